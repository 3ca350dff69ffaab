"""Which version bump a change needs."""
