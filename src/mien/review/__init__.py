"""Stored timelines, and the corrections, speaker names and baselines that a reviewer adds to them."""
