"""Named feature sets, each of which maps a clip to named columns."""
