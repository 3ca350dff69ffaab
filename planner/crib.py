"""The Python API."""

from .library import Library


class Toolcrib(Library):
    """A registry of verified components, and the model that extends it."""
