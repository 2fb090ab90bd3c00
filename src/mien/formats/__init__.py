"""Readers and writers of turns and timelines."""
