"""Transactions on the database: components, runs and conversations."""
