"""Evaluation on numeric ratings."""
