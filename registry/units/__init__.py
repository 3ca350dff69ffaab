"""A unit's files: indexing, editing and merging them, and choosing which snapshots run together."""
