"""Emotion analysis of files, pipes and live streams. `pipeline.py` describes the stages."""
