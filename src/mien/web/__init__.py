"""`mien serve`: the page, the HTTP API and the WebSocket."""
