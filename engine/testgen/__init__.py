"""Writes tests for code that lacks them, by recording what it does."""
