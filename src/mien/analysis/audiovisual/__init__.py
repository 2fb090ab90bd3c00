"""Face scoring, and its fusion with the voice."""
