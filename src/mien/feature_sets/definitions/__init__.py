"""One module for each family of feature sets."""
