"""The HTTP edge and the server's life cycle."""
