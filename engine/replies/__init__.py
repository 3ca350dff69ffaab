"""How a model's text becomes code and tests."""
