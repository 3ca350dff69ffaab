"""`@implement`."""
