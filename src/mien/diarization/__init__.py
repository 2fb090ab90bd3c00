"""Speaker diarization: mono audio in, speaker turns out."""
