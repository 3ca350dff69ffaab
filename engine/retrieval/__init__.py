"""Which stored components bear on a task."""
