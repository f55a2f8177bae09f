"""Administration that is done on the server."""
