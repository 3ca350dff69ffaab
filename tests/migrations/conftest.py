from stored import location, store

__all__ = ["location", "store"]
