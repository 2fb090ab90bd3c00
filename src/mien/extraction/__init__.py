"""Feature extraction from many files, with table writers and plots."""
