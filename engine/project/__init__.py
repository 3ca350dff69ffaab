"""A user's own repository: reading it into a snapshot, and turning an edit of that into a patch."""
