"""Finding a model and talking to it."""
