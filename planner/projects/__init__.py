"""Work on a user's own files, with nothing stored: changing them, and comparing two releases."""
