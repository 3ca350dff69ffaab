"""What an export holds, whichever format its manifest has."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..component import Component, Pin
from ..errors import InputError

Place = Literal["member", "helper", "apart", "replaced"]
"""A `member` is in the package, and so is a `helper`, which only tests need. A version is kept `apart` for
a backup, or because something pins it. An edit or a merge has `replaced` what the manifest says."""


@dataclass(frozen=True, eq=False)
class Record:
    """A version in an export, under the number that the export gives it.

    Two registries may have used that number, so its `code` tells it apart: a digest that no number enters.
    `ancestors` are the codes that came before it, and `links` gives the code for each id that it pins.
    It is `revised` if an edit or a merge made it, and then it has the highest number that it replaces.
    It is `whole` unless some of its text is no longer in the folder.
    """

    component: Component
    code: str
    place: Place
    links: Mapping[str, str] = field(default_factory=dict)
    ancestors: tuple[str, ...] = ()
    chosen: bool = False
    archived: bool = False
    revised: bool = False
    whole: bool = True

    @property
    def key(self) -> str:
        return self.component.key

    @property
    def mark(self) -> str:
        return f"{self.component.id}#{self.code}"

    @property
    def is_packaged(self) -> bool:
        return self.place in ("member", "helper")

    def mark_of(self, pin: Pin) -> str:
        return f"{pin.id}#{self.links.get(pin.id, '')}"


class Manifest:
    """`packaged` holds the members and helpers by key.

    `files` are the paths that were written for them, and `edits` gives, by key, those that have changed.
    `unreadable` says, by key, why the changed files make no component.
    """

    def __init__(
        self,
        records: list[Record],
        files: frozenset[str] = frozenset(),
        edits: Mapping[str, list[str]] | None = None,
        unreadable: Mapping[str, InputError] | None = None,
    ) -> None:
        self.records = records
        self.files = files
        self.edits = edits or {}
        self.unreadable = unreadable or {}
        self.packaged = {record.key: record for record in records if record.is_packaged}
        self._replaced = {record.mark: record for record in records if record.place == "replaced"}
        self._by_mark = {record.mark: record for record in records if record.place == "apart"}
        self._by_mark |= {record.mark: record for record in self.packaged.values()}

    def target(self, record: Record, pin: Pin) -> Record | None:
        """What a pin leads to. The package follows an edit or a merge, while its history stays as it was."""
        mark = record.mark_of(pin)
        found = self._by_mark.get(mark)
        if record.place == "apart" and mark in self._replaced:
            found = self._replaced[mark]
        return found or self.packaged.get(pin.name)

    def targets(self, record: Record) -> Iterator[Record]:
        for pin in every_pin(record.component):
            if target := self.target(record, pin):
                yield target


def every_pin(component: Component) -> list[Pin]:
    """Those of the code, and those of its tests."""
    return [*component.pins, *(pin for suite in component.suites for pin in suite.pins)]


def code_of(component: Component) -> str:
    """The same in every registry, whatever numbers the component and its dependencies have there."""
    return digest(json.dumps([component.source_code, sorted(component.requirements)]))


def digest(content: str | bytes) -> str:
    """Short enough to read in a diff. It tells versions apart; verification is what vouches for them."""
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:10]
