"""The one way into the registry: verify, number, store."""
