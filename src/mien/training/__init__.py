"""Training: recipes, model heads, fusion weights and export to inference graphs."""
