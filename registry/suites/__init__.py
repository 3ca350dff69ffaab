"""Test files: reading them, picking tests, and binding those to components."""
