"""The files that the model has in variables, and what keeps it from writing away what it has not seen."""

import difflib
import re
from dataclasses import dataclass, field

from ...engine.templates.text import render_template
from ...registry.errors import InputError
from .line_ends import unix
from .workspace import Workspace

_COMPARED = 2000
_SHORTEST_COPY = 40


@dataclass
class OpenFiles:
    """`variables` holds each variable's path and text, and `unsent` the texts that the sandbox lacks.

    `seen` are the texts that the model has in view whole, and `typed` those in its code for this question.
    """

    workspace: Workspace
    variables: dict[str, tuple[str, str]] = field(default_factory=dict)
    unsent: dict[str, str] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)
    typed: set[str] = field(default_factory=set)

    def open(self, path: str, shown: int) -> str:
        """Puts the file in a variable, and gives the line that tells the model so."""
        text, name = self.workspace.read(path), re.sub(r"\W", "_", path.rpartition("/")[2], flags=re.ASCII)
        name = name if name[0].isalpha() and "_" in name else f"file_{name}"
        while name in self.variables and self.variables[name][0] != path:
            name += "_2"
        self.variables[name], self.unsent[name] = (path, text), text
        if len(text) <= shown:
            self.seen.add(text)
            return render_template("agent.file", name=name, path=path, start=repr(text))
        return render_template("agent.file", name=name, path=path, start=f"{text[:shown]!r}...")

    def read(self, path: str) -> str:
        """For code that reads a file itself. What it then writes is not based on a stale variable."""
        text = self.workspace.read(path)
        self._refresh(path, text)
        return text

    def resend(self) -> None:
        self.unsent = {name: text for name, (_, text) in self.variables.items()}

    def write(self, path: str, text: str, *, is_typed: bool) -> str:
        """`is_typed` says that the model wrote `text` out, and did not compute it."""
        if self.workspace.has(path):
            old = self.workspace.read(path)
            if stale := self._refresh(path, old):
                raise InputError(render_template("agent.stale", path=path, names=", ".join(stale)))
            is_unseen = bool(old) and old not in self.seen and old not in unix(text)
            if is_unseen and (is_typed or self._is_retyped_start(path, text, old)):
                raise InputError(render_template("agent.unseen", path=path, quoted=repr(path)))
        report = self.workspace.write(path, text)
        self._refresh(path, unix(text))
        if is_typed:
            self.seen.add(unix(text))
        return report

    def _refresh(self, path: str, text: str) -> list[str]:
        """Gives the variables that held another text of this file."""
        stale = []
        for name, (known, held) in self.variables.items():
            if held != text and self.workspace.is_same(known, path):
                self.variables[name], self.unsent[name] = (known, text), text
                stale.append(name)
        return stale

    def _is_retyped_start(self, path: str, text: str, old: str) -> bool:
        """Whether code is about to put the model's copy of a preview in place of the whole file."""
        typed = sum(map(len, self.typed - {path}))
        if not _SHORTEST_COPY <= len(text) < min(2 * typed, 0.9 * len(old)):
            return False
        start = text[:_COMPARED]
        return difflib.SequenceMatcher(None, start, old[: len(start)], autojunk=False).ratio() > 0.6
