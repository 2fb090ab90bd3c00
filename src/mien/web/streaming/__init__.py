"""State of a WebSocket stream."""
