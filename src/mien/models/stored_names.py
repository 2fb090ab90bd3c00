"""The names under which format 1 model files store operator parameters."""

STORED_NAMES = {
    "centers": "centres",
    "class_indices": "classes",
    "class_mask": "owners",
    "mean": "centre",
    "min_probability": "least",
    "neighbor_count": "count",
    "screened_classes": "screened",
    "support_vectors": "vectors",
    "whitening_matrices": "whiteners",
}
"""Parameter name to stored name. Other parameters are stored under their own names."""
PARAMETER_NAMES = {stored_name: name for name, stored_name in STORED_NAMES.items()}
