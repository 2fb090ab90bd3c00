"""Recipes: the feature sets and the estimator for each modality."""
