"""Decoding and validation of files, arrays and streams into 16 kHz audio and upright video frames."""
