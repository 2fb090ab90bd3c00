"""Definitions of the functions in `mien.voice`."""
