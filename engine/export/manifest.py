"""toolcrib.json: what an export's files do not say. Each line stands alone, so git may keep both sides."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from ...registry.component import Author, Doubt, is_module_name
from ...registry.errors import ConflictError, InputError
from ...registry.user_files import read_text
from ...registry.versions import number
from .replacing import is_interrupted

FILE_NAME = "toolcrib.json"
FORMAT = 3
CONFLICT_MARKER = re.compile(r"^(<{7}|={7}|>{7}|\|{7})( .*)?$", re.MULTILINE)

Layout = Literal["nested", "own", "flat"]
Pairs = list[tuple[str, Any]]
"""The entries of a manifest, in which a merge may have left a key twice."""
T = TypeVar("T")


def check_path(path: str) -> str:
    if {"", ".", "..", ".git"} & set(path.lower().split("/")) or re.search(r"[\\\0]|^\w:", path):
        raise ValueError(f"{path!r} is not a path inside the export")
    return path


def check_name(name: str) -> str:
    if name and not is_module_name(name):
        raise ValueError(f"{name!r} is not a name")
    return name


Name = Annotated[str, AfterValidator(check_name)]
FilePath = Annotated[str, AfterValidator(check_path)]
FolderPath = Annotated[str, AfterValidator(lambda path: path and check_path(path))]


@dataclass(frozen=True)
class Entry:
    """A component in the export. `code` is a digest of its source, and `hash` is of its pins' ids as well."""

    key: Name
    version: Annotated[str, Field(pattern=r"^(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){2}$")]
    unit: Name
    path: FilePath
    names: Annotated[tuple[Name, ...], Field(min_length=1)]
    code: str = ""
    hash: str = ""
    module: Name = ""
    chosen: bool = False
    hidden: tuple[str, ...] = ()
    """Those of its names that mean something else in the package's `__init__.py`."""
    requirements: tuple[str, ...] = ()
    description: str = ""
    model: str = ""
    reason: str = ""
    doubts: tuple[Doubt, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.key}@{self.version}"


@dataclass(frozen=True)
class Record:
    """A unit in the export. The fields from `module` on are its snapshot's."""

    tops: Annotated[dict[Name, Name], Field(min_length=1)]
    """The export's name for each top-level module. It is empty for the one that is the export itself."""
    files: dict[FilePath, str]
    """By path in the unit, the digest of the file as it lies in the export."""
    beside: tuple[FolderPath, FolderPath] = ("", "")
    """The folder that holds its tests and their helpers: in the unit, and in the export."""
    idle_tops: tuple[Name, ...] = ()
    """Where it is the export itself: its other top-level modules that it does not import."""
    history: tuple[str, ...] = ()
    """The marks of the states that its files come from. See lineage.py."""
    module: Name = ""
    test_paths: tuple[FilePath, ...] = ()
    data_paths: tuple[FilePath, ...] = ()
    authors: dict[str, Author] = field(default_factory=dict)
    requirements: tuple[str, ...] = ()
    pytest_settings: dict[str, str] = field(default_factory=dict)

    def is_inside(self, path: str) -> bool:
        return name_top(path) in self.tops or path in self.data_paths

    def place(self, path: str) -> str:
        """Where a file of the unit lies in the export."""
        if path in self.data_paths:
            return path
        if (top := name_top(path)) not in self.tops:
            return f"{self.beside[1]}/{path.removeprefix(self.beside[0] + '/')}".lstrip("/")
        if self.tops[top]:
            return self.tops[top] + path.removeprefix(top)
        return path.partition("/")[2] or "__init__.py"


@dataclass(frozen=True)
class Manifest:
    """`package` is the dotted name that the folder was written for. `archive` holds the lines of a backup."""

    layout: Layout
    package: Name
    units: dict[str, Record] = field(default_factory=dict)
    entries: tuple[Entry, ...] = ()
    archive: dict[str, Any] = field(default_factory=dict)


def name_package(folder: Path) -> str:
    """How the project imports the folder, which may lie inside a package."""
    whole = Path(os.path.abspath(folder))
    is_inside = os.path.isfile(whole.parent / "__init__.py") and whole.parent.name.isidentifier()
    return f"{name_package(whole.parent)}.{whole.name}" if is_inside else whole.name


def name_top(path: str) -> str:
    return path.partition("/")[0].removesuffix(".py")


@lru_cache(maxsize=4096)
def digest(data: bytes) -> str:
    """Git changes the line endings of text on some systems, so they do not count."""
    return hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()[:12]


def format_manifest(manifest: Manifest) -> bytes:
    def format_line(key: str, value: object) -> str:
        return f"{json.dumps(key)}: {json.dumps(value)},\n"

    members: dict[str, str] = {}
    for entry in sorted(manifest.entries, key=lambda entry: entry.key):
        facts = {key: value for key, value in to_json(entry).items() if key not in ("key", "version")}
        members[entry.unit] = members.get(entry.unit, "") + format_line(entry.id, facts)
    units = sorted(manifest.units.items())
    blocks = [format_line(f"unit {name}", to_json(record)) + members.get(name, "") for name, record in units]
    blocks += ["".join(format_line(*pair) for pair in manifest.archive.items())] if manifest.archive else []
    last = format_line("layout", manifest.layout) + format_line("package", manifest.package)
    return ("{\n" + "\n".join([*blocks, last]) + f'"format": {FORMAT}\n}}\n').encode()


def read_pairs(folder: Path) -> Pairs:
    """After a merge there may be conflict markers. Both sides count."""
    path, objects = folder / FILE_NAME, []
    if not path.is_file():
        problem = f"{folder} is not an export: it has no {FILE_NAME}."
        raise InputError(problem, "Name a folder that `toolcrib export` wrote.")
    if is_interrupted(folder):
        raise ConflictError(f"An update of {folder} was interrupted.", "`toolcrib sync` finishes it.")
    text = CONFLICT_MARKER.sub("", read_text(path, limit=1_000_000_000))
    with catch_damage(folder):
        data = json.loads(text, object_pairs_hook=lambda pairs: objects.append(pairs) or dict(pairs))
        if (found := data["format"]) > FORMAT:
            problem = f"{path} has format {found}, and this release of toolcrib reads up to format {FORMAT}."
            raise InputError(problem, "Upgrade toolcrib.")
    return objects[-1]


def is_old(pairs: Pairs) -> bool:
    return dict(pairs)["format"] < FORMAT


def parse_manifest(folder: Path, pairs: Pairs) -> Manifest:
    claims: dict[str, list[Record]] = {}
    entries, archive, data = [], {}, dict(pairs)
    with catch_damage(folder):
        for key, value in pairs:
            kind, _, name = key.partition(" ")
            if kind == "unit":
                claims.setdefault(check_name(name), []).append(from_json(Record, value))
            elif name:
                archive[key] = value
            elif "@" in key:
                name, _, version = key.partition("@")
                entries.append(from_json(Entry, value | {"key": name, "version": version}))
        manifest = from_json(Manifest, {"layout": data["layout"], "package": data["package"]})
    units = {name: _join_claims(folder, records) for name, records in claims.items()}
    chosen = {(entry.unit, entry.key) for entry in entries if entry.chosen}
    highest = {(each.unit, each.key): each for each in sorted(entries, key=lambda each: number(each.version))}
    kept = (replace(entry, chosen=at in chosen) for at, entry in highest.items() if entry.unit in units)
    return Manifest(manifest.layout, manifest.package or name_package(folder), units, tuple(kept), archive)


@contextmanager
def catch_damage(folder: Path) -> Iterator[None]:
    """Explains the built-in errors that come of reading a damaged manifest."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, SyntaxError, RecursionError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        if isinstance(error, ValidationError):
            why = "{loc}: {msg}".format_map(error.errors()[0])
        problem = f"{folder / FILE_NAME} is not a sound manifest ({why[:200]})."
        raise InputError(problem, "Restore it from version control, or export to a new folder.") from None


def read_file(folder: Path, path: str) -> bytes | None:
    file = folder / path
    if not file.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{file} is behind a link that leads out of the export.", "Remove the link.")
    return file.read_bytes() if file.is_file() else None


def to_json(value: object) -> dict[str, Any]:
    return _adapt(type(value)).dump_python(value, exclude_defaults=True)


def from_json(kind: type[T], data: object) -> T:
    return _adapt(kind).validate_python(data)


@cache
def _adapt(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _join_claims(folder: Path, records: Sequence[Record]) -> Record:
    """The one that the files agree with. If git has mixed them, the digests that differ are left empty."""

    def is_on_disk(record: Record) -> bool:
        found = {path: read_file(folder, record.place(path)) for path in record.files}
        return record.files == {path: data is not None and digest(data) for path, data in found.items()}

    if len(records) == 1:
        return records[0]
    history = tuple(dict.fromkeys(mark for record in records for mark in record.history))
    if whole := sorted(filter(is_on_disk, records), key=lambda record: len(record.files)):
        return replace(whole[-1], history=history)
    digests = {path: {each.files.get(path, "") for each in records} for one in records for path in one.files}
    return replace(
        records[-1],
        history=history,
        files={path: found.pop() if len(found) == 1 else "" for path, found in digests.items()},
        test_paths=tuple(sorted({path for record in records for path in record.test_paths})),
        data_paths=tuple(sorted({path for record in records for path in record.data_paths})),
        authors={test: author for record in records for test, author in record.authors.items()},
        requirements=tuple(sorted({text for record in records for text in record.requirements})),
    )
