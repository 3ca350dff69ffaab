"""Confined processes: who may do what, and the fork servers that start them. Used by the verifier alone."""
