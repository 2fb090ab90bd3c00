"""The model file, prediction from its arrays, and the built-in models."""
