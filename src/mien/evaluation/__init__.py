"""Evaluation of recipes and models: `mien.evaluate`, protocols, metrics and reports."""
