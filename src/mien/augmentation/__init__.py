"""Audio augmentation, for training only."""
