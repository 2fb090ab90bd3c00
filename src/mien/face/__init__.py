"""Face detection, landmark tracking, geometric features and active speaker detection."""
