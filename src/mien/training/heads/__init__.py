"""Functions that fit a model head to a dataset."""
