"""Finding or installing a server and a model."""
