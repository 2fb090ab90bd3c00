"""Work on many recordings: checkpoints, output paths and saved timelines."""
