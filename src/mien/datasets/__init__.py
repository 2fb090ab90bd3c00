"""Conversion of a `Corpus` to a `Dataset`: feature cache, audit, fingerprints and splits."""
