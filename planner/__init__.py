"""Whole tasks: plans, runs and the Python API."""
