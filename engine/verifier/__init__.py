"""Deciding whether a component is proven."""
