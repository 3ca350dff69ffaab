"""The one folder in which a coding agent may have files read and written."""

import os
from pathlib import Path

from ..registry.errors import InputError


class ProjectFolder:
    """With no `root`, every path is refused."""

    def __init__(self, root: Path | None) -> None:
        self._root = root and root.resolve()

    def locate(self, path: str | Path, *, may_be_root: bool = True) -> Path:
        """Raises InputError for what is hidden or outside, once links are followed."""
        if self._root is None:
            raise InputError(
                "This server has no project: it was started in a home folder or above one.",
                "Start it with `toolcrib mcp --project FOLDER`.",
            )
        hint = f"Name a path below {self._root}."
        try:
            place = Path(os.path.realpath(self._root / path))
        except ValueError:
            raise InputError(f"{str(path)!r} is not a path.", hint) from None
        if not place.is_relative_to(self._root) or (place == self._root and not may_be_root):
            raise InputError(f"{str(path)!r} is not inside the project.", hint)
        if any(part.startswith(".") for part in place.relative_to(self._root).parts):
            raise InputError(f"{str(path)!r} is in a hidden folder.", hint)
        return place

    def locate_export(self, to: str) -> Path:
        folder = self.locate(to, may_be_root=False)
        for place, folders, files in os.walk(folder):
            for path in (Path(place, name) for name in (*folders, *files)):
                if folder not in Path(os.path.realpath(path)).parents:
                    raise InputError(f"{path} is a link that leads out of {to!r}.", "Name another folder.")
        return folder
