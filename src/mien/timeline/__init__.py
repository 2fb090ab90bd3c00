"""Segments, turns, summaries, timelines and their JSON schema. This package does no I/O."""
