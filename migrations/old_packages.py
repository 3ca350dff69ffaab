"""What an old export holds now. Where an edit or a merge has overtaken its manifest, the files decide."""

import ast
import json
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from .old_manifests import (
    Record,
    check_path,
    read_bytes,
    read_format_1,
    read_format_2,
    read_heading,
    read_text,
    strip_module,
)
from .old_versions import Pin, Suite, digest, digest_code, parse_number
from .syntax import parse

_NUMBER = re.compile(r"(?!0\.0\.0)(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){2}")
# The files that list the components have no digest on record, as every merge would change it. So each of
# their lines must be one that toolcrib wrote: one of these, or one that matches `_LISTED`.
_FIXED_LINES = '''\
"""Verified components. toolcrib wrote this package, which runs without it."""
# Each name has a line of its own,|# so that git can merge two exports.|__all__ = [|]|]:|}||__live__ = {
# Functions rebind these with `global`, so an import here would keep their first values.
def __getattr__(name: str):|from importlib import import_module|if name not in __live__:
raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
return getattr(import_module(__live__[name], __name__), name)|from contextlib import suppress
# These are components, which pytest would take for tests because of their names.
for _file, _name in [|for _place in ("..", _file):|with suppress(AttributeError, TypeError):
getattr(import_module(_place, __name__), _name).__test__ = False|import asyncio|import inspect|import pytest
"""Runs the tests in this folder as they were run when they were verified."""|@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):|monkeypatch.chdir(tmp_path)|def pytest_configure(config):
for mark in [|config.addinivalue_line("markers", mark)|@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):|test = pyfuncitem.obj|if inspect.iscoroutinefunction(test):
pyfuncitem.obj = lambda **fixtures: asyncio.run(test(**fixtures))|collect_ignore_glob = ["support_*"]
# These hold the tests' helpers and data, whatever their files are called.'''
_LISTED = re.compile(
    r'"""The module [\w.]+"""|"\w+"(: "[.\w]+")?,|\("\.\.\w+", "\w+"\),|from \.\w+ import __all__  #.*'
    r"|from \.+(?P<module>_\w+) import \w+|from \.+ import (?P<whole>_\w+)"
)


class DamagedError(ValueError):
    """Says what is wrong with the manifest, as a clause."""


class EditError(ValueError):
    """Says which edited file makes no component, and what to do."""


@dataclass
class Package:
    """`records` are what the manifest says, and `current` what the files hold, by key.

    `edits` has the changed files of each key. `lists` are the files that belong to no component and are
    as toolcrib wrote them, and `edited_lists` the others.
    """

    records: list[Record]
    current: dict[str, Record] = field(default_factory=dict)
    edits: dict[str, list[str]] = field(default_factory=dict)
    lists: list[str] = field(default_factory=list)
    edited_lists: list[str] = field(default_factory=list)


def read_package(folder: Path, text: str, *, with_edits: bool = True) -> Package:
    """`text` is the manifest's. Nothing in it is taken on trust."""
    try:
        data, pairs = json.loads(text), _read_pairs(text)
        found = read_format_1(data) if data["format"] == 1 else read_format_2(pairs, folder)
        adapter = TypeAdapter(list[Record])
        package = Package(adapter.validate_python(list(map(asdict, found))))
        for record in package.records:
            _check_record(record)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split("\n")[:3])
        raise DamagedError(" ".join(why.split())[:200]) from None
    rivals: dict[str, list[Record]] = {}
    for record in sorted(package.records, key=lambda record: parse_number(record.version.version)):
        if record.place != "apart":
            rivals.setdefault(record.version.key, []).append(record)
    package.current = {key: group[-1] for key, group in rivals.items()}
    owners = {record.path[:-3]: record for record in package.current.values()}
    for key, group in rivals.items():
        paths = {path for record in group for path in record.digests if (folder / path).is_file()}
        edited = sorted(path for path in paths if not any(_is_intact(folder, path, each) for each in group))
        package.current[key] = _settle(folder, group, edited if with_edits else [], owners)
        package.edits |= {key: edited} if edited and with_edits else {}
    modules = {record.version.module for record in package.records} - {""}
    fronts = {
        "/".join([*parts[:n], "__init__.py"])
        for m in modules
        for parts in [m.split(".")]
        for n in range(1, len(parts) + 1)
    }
    for path in sorted({"__init__.py", "py.typed", "tests/__init__.py", "tests/conftest.py", *fronts}):
        is_ours = data.get("files", {}).get(path) == f"sha256:{digest(read_text(folder, path))}"
        is_ours = is_ours or all(
            _is_our_line(line.strip(), folder, owners) for line in read_text(folder, path).split("\n")
        )
        if (folder / path).is_file():
            (package.lists if is_ours else package.edited_lists).append(path)
    return package


def _read_pairs(text: str) -> list[tuple[str, object]]:
    """The entries of the outermost object, of which a merge can leave several with one key."""
    objects = []
    json.loads(text, object_pairs_hook=lambda pairs: objects.append(pairs) or dict(pairs))
    return objects[-1]


def _check_record(record: Record) -> None:
    """Its names become paths and imports."""
    version = record.version
    taken = [part for pin in version.all_pins for name in pin.names for part in name.split(" as ", 1)]
    words = [
        *version.key.split("."),
        *version.names,
        *(version.module.split(".") if version.module else ()),
        *taken,
    ]
    is_named = all(word.isidentifier() and not keyword.iskeyword(word) for word in words)
    if not (
        is_named
        and _NUMBER.fullmatch(version.version)
        and version.names[:1] == (version.key.rpartition(".")[2],)
    ):
        raise ValueError(f"{version.id} is not the id of a stored component")
    for path in (path for suite in version.suites for path in suite.files):
        check_path(path)


def _is_intact(folder: Path, path: str, record: Record) -> bool:
    contents = read_bytes(folder, path) or b"", read_text(folder, path)
    return record.digests.get(path) in [digest(content)[:10] for content in contents]


def _is_our_line(line: str, folder: Path, owners: Mapping[str, Record]) -> bool:
    if not (listed := _LISTED.fullmatch(line)):
        return line in re.split(r"[|\n]", _FIXED_LINES)
    module = listed["module"] or listed["whole"]
    return not module or module in owners or not (folder / f"{module}.py").exists()


def _settle(
    folder: Path, group: Sequence[Record], edited: Sequence[str], owners: Mapping[str, Record]
) -> Record:
    """One record from all that a merge left for a key, with the code and the tests that the files have."""
    record = next((each for each in reversed(group) if _is_intact(folder, each.path, each)), group[-1])
    if record.path in edited:
        record = _read_edited_code(folder, group, owners)
    suites: dict[str, Suite] = {}
    for each in [each for each in group if each.place == "member"] or [record]:
        for path, suite in zip(each.suite_paths, each.version.suites, strict=True):
            if path in edited:
                words = set(re.findall(r"\w+", code := _read_python(folder, path)))
                used = [
                    other.version for name, other in owners.items() if words & {name, *other.version.names}
                ]
                suites[path] = replace(
                    suite, code=code, pins=tuple(Pin(v.key, v.version, v.names) for v in used)
                )
            elif suite.code:
                suites[path] = suite
    return replace(
        record,
        version=replace(record.version, suites=tuple(suites.values())),
        place=max(each.place for each in group),
        chosen=any(each.chosen for each in group),
        doubts=tuple(doubt for each in group for doubt in each.doubts),
    )


def _read_edited_code(folder: Path, group: Sequence[Record], owners: Mapping[str, Record]) -> Record:
    """Its pins have no code, so they mean whatever the package holds."""
    last, text = group[-1], _read_python(folder, group[-1].path)
    heading = digest(read_heading(text))[:10]
    is_added = any(each.heading == heading for each in group)
    source, taken = strip_module(text, heading if is_added else ""), {}
    for node in (node for node in ast.walk(parse(text)) if isinstance(node, ast.ImportFrom) and node.level):
        if node.level > 1 or node.col_offset or node.module not in owners or node.names[0].name == "*":
            raise EditError(
                f"{folder / last.path}, line {node.lineno}: this imports no component of the export.",
                "Import each name at the top, from its own file: `from ._slugify import slugify`.",
            )
        taken.setdefault(owners[node.module or ""], set()).update(map(ast.unparse, node.names))
    pins = tuple(Pin(each.version.key, each.version.version, tuple(sorted(taken[each]))) for each in taken)
    description = last.version.description or (read_heading(text) if is_added else "")
    ancestors = tuple(code for each in group for code in (*each.ancestors, each.code))
    version = replace(last.version, source_code=source, pins=pins, description=description)
    return replace(
        last,
        version=version,
        code=digest_code(source, version.requirements),
        ancestors=ancestors,
        yanked=False,
    )


def _read_python(folder: Path, path: str) -> str:
    text = read_text(folder, path).removeprefix("\ufeff")
    try:
        ast.parse(text)
    except (SyntaxError, ValueError) as error:
        is_merging = re.search(r"(?m)^<{7} ", text)
        why = "a merge has left conflict markers" if is_merging else getattr(error, "msg", error)
        raise EditError(
            f"{folder / path}, line {getattr(error, 'lineno', 1)}: {why}.", "Mend it, and run this again."
        ) from None
    return text
