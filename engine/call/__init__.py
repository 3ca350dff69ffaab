"""Calling a stored component."""
