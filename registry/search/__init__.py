"""Finding components by their words or their meaning."""
