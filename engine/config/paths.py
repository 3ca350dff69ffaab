"""The folders in which toolcrib keeps things."""

import os
from pathlib import Path


def data_dir() -> Path:
    """Holds the shared registry and what toolcrib installs. It may not exist yet."""
    return _folder("data")


def cache_dir() -> Path:
    """Holds what can be made again. It may not exist yet."""
    return _folder("cache")


def config_dir() -> Path:
    """Holds the user's toolcrib.toml. It may not exist yet."""
    return _folder("config")


def _folder(kind: str) -> Path:
    if home := os.environ.get("TOOLCRIB_HOME"):
        return Path(os.path.abspath(os.path.expanduser(home)), "cache" if kind == "cache" else "")
    import platformdirs

    return getattr(platformdirs, f"user_{kind}_path")("toolcrib", appauthor=False)
