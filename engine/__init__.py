"""Whatever runs code or a model."""
