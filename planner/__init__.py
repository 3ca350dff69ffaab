"""Whole tasks, and the Python API."""

from .crib import Toolcrib

__all__ = ["Toolcrib"]
