"""One step: from what is asked for to a stored component."""
