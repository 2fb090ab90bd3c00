"""Atomic writes, text decoding, table reading and the disk cache."""
