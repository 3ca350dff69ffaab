"""Carrying out a plan, and resuming it."""
