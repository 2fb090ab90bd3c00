"""Whisper encoder layers, pooling and fine-tuned weights."""
