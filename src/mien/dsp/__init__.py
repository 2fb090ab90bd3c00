"""Framing, spectra, filter banks and filters."""
