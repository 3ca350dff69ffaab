"""A patch: edits to files on disk that are not written yet."""

import difflib
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Patch:
    """`old` and `new` hold the files that change, by their paths from `root`, the repository's folder."""

    root: Path
    old: dict[str, bytes] = field(default_factory=dict, repr=False)
    new: dict[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def paths(self) -> list[str]:
        return sorted({*self.old, *self.new})

    @property
    def diff(self) -> str:
        """A unified diff for people to read."""
        from ...registry.compatibility.changes import diff_files

        return diff_files(self.old, self.new)

    def to_bytes(self) -> bytes:
        """A diff that `git apply` takes. It keeps each file's encoding and line endings."""
        return b"".join(line for path in self.paths for line in self._format_file(path))

    def to_json(self) -> dict[str, Any]:
        return {"root": str(self.root), "files": self.paths, "diff": self.diff}

    def write(self) -> None:
        """Writes all the files or none. Raises ConflictError if one has been edited since it was read."""
        from ..export.writing import write_files

        write_files({self.root / path: (self.old.get(path), self.new.get(path)) for path in self.paths})

    def _format_file(self, path: str) -> Iterator[bytes]:
        names = [_quote(f"{side}/{path}") for side in "ab"]
        yield b"diff --git %b %b\n" % tuple(names)
        for at, (files, verb) in enumerate([(self.old, b"new"), (self.new, b"deleted")]):
            if path not in files:
                names[at] = b"/dev/null"
                yield verb + b" file mode 100644\n"
        old, new = (io.BytesIO(files.get(path, b"")).readlines() for files in (self.old, self.new))
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, names[0], names[1]):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quote(name: str) -> bytes:
    """A name as git writes it, in quotes and with octal escapes if it is not plain."""
    plain = os.fsencode(name)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], plain)
    return plain if escaped == plain and b" " not in plain else b'"%b"' % escaped
