"""Third-party model files: downloaded once, verified, and cached under MIEN_HOME."""
