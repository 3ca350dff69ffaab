"""Reads manifests of formats 1 and 2. Format 2 leaves out what the package's files say."""

import ast
import base64
import keyword
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from .old_versions import Pin, Suite, Version, digest, digest_code, name_old_module, parse_number
from .syntax import Definition, parse

Json = Mapping[str, Any]

_MARK = re.compile(r"(?P<key>[^@\s]+)@(?P<version>[\d.]+)#(?P<code>[0-9a-f]+)(?:: (?P<names>.+))?")
_NUMBER = re.compile(r"(?!0\.0\.0)(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){2}")
_WORDS = ("request", "reason", "model", "yanked", "doubts")


@dataclass(frozen=True)
class Doubt:
    kind: Literal["overruled", "open", "unstable"]
    text: str
    call: str
    answer: str
    others: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Line:
    """A version under the export's number. A text that the folder no longer has is left empty.

    `ancestors` are the codes that came before `code`. `digests` are of its files in the package, as they
    were written. It has none if it is only in the manifest.
    """

    version: Version
    code: str
    ancestors: tuple[str, ...] = ()
    digests: dict[str, str] = field(default_factory=dict)
    chosen: bool = False
    archived: bool = False
    yanked: bool = False
    request: str = ""
    reason: str = ""
    model: str = ""
    doubts: tuple[Doubt, ...] = ()

    @property
    def path(self) -> str:
        return f"{name_old_module(self.version.key)}.py"

    @property
    def suite_paths(self) -> list[str]:
        suites = enumerate(self.version.suites, 1)
        return [f"tests/test{self.path[:-3]}__{suite.author}{n}.py" for n, suite in suites]


def read_lines(folder: Path, pairs: Sequence[tuple[str, Any]]) -> list[Line]:
    """By key and number. `pairs` are the manifest's. Damage raises a built-in error."""
    data = dict(pairs)
    found = _read_format_1(data) if data["format"] == 1 else _read_format_2(pairs, folder)
    lines = TypeAdapter(list[Line]).validate_python(list(map(asdict, found)))
    keys = {line.version.key for line in lines}
    for version in (line.version for line in lines):
        _check_names(version)
        if lacking := {pin.name for pin in version.pins} - keys:
            raise KeyError(min(lacking))
    return sorted(
        lines, key=lambda e: (e.version.key, parse_number(e.version.version), e.version.source_code)
    )


def list_edited(folder: Path, lines: Sequence[Line]) -> set[str]:
    """The files that are there, and are not as any line says that they were written."""
    paths, intact = set(), set()
    for line in lines:
        for path, then in line.digests.items():
            if (data := _read_bytes(folder, path)) is not None:
                paths.add(path)
                if then in (digest(data)[:10], digest(_read_text(folder, path))[:10]):
                    intact.add(path)
    return paths - intact


def _check_names(version: Version) -> None:
    """They become paths and imports."""
    pins = (*version.pins, *(pin for suite in version.suites for pin in suite.pins))
    words = [part for pin in pins for name in pin.names for part in name.split(" as ", 1)]
    words += [*version.key.split("."), *version.names, *filter(None, version.module.split("."))]
    is_named = all(word.isidentifier() and not keyword.iskeyword(word) for word in words)
    is_named &= version.names[:1] == (version.key.rpartition(".")[2],)
    if not (is_named and _NUMBER.fullmatch(version.version)):
        raise ValueError(f"{version.id} is not the id of a stored component")


def _read_format_1(data: Json) -> Iterator[Line]:

    def read_pins(holder: Json) -> tuple[Pin, ...]:
        return tuple(Pin(**pin) for pin in holder["pins"])

    for facts in data["versions"]:
        plain = {
            name: facts[name] for name in ("version", "names", "source_code", "description", "requirements")
        }
        suites = tuple(Suite(each["code"], each["author"], read_pins(each)) for each in facts["suites"])
        version = Version(facts["name"], pins=read_pins(facts), suites=suites, **plain)
        words = {name: facts[name] for name in _WORDS if name in facts}
        flags = {name: version.id in data[name] for name in ("chosen", "archived")}
        line = Line(version, digest_code(version.source_code, version.requirements), **words, **flags)  # pyright: ignore[reportArgumentType]
        # The format does not list the helpers, but each has a file.
        is_helper = not any(id_.startswith(f"{version.key}@") for id_ in data["members"])
        if version.id in data["members"] or (is_helper and line.path in data["files"]):
            paths = [line.path, *(() if is_helper else line.suite_paths)]
            line.digests.update((path, data["files"][path].removeprefix("sha256:")[:10]) for path in paths)
        yield line


def _read_format_2(pairs: Sequence[tuple[str, Any]], folder: Path) -> Iterator[Line]:
    """A merge may have left several lines with one key. Each counts."""
    lines: dict[str, list[Json]] = {}
    for key, facts in pairs:
        if facts not in lines.setdefault(key, []):
            lines[key].append(facts)
    marked = [(mark, facts) for key in lines if (mark := _MARK.fullmatch(key)) for facts in lines[key]]
    # By digest, since versions that are apart from the package refer to the texts in it.
    texts: dict[str, str] = {}
    for mark, own in sorted(marked, key=lambda pair: "file" not in pair[1]):
        for shared in lines.get(mark["key"], [{}]) if "file" in own else [{}]:
            yield _read_line(mark, {**shared, **own}, lines, texts, folder)


def _read_line(
    mark: re.Match[str], facts: Json, lines: Mapping[str, list[Json]], texts: dict[str, str], folder: Path
) -> Line:
    module, _, name = mark["key"].rpartition(".")
    tests = facts.get("tests", ())
    version = Version(
        mark["key"],
        mark["version"],
        tuple(facts.get("names", [name])),
        _read_pins(facts),
        module=module or facts.get("module", ""),
        requirements=tuple(facts.get("requirements", ())),
        suites=tuple(Suite("", each["author"], _read_pins(each)) for each in tests),
    )
    plain = {name: facts[name] for name in (*_WORDS, "chosen", "archived") if name in facts}
    line = Line(version, mark["code"], tuple(facts.get("after", "").split()), **plain)
    if "file" in facts:
        written = zip([line.path, *line.suite_paths], [facts, *tests], strict=True)
        line.digests.update((path, each["file"]) for path, each in written if "file" in each)
    for path, then in line.digests.items():
        if digest(text := _read_text(folder, path))[:10] == then:
            texts[then] = text
    file, heading = texts.get(facts.get("file", ""), ""), facts.get("heading", "")
    base = _strip_module(file, heading) if file else texts.get(facts.get("base", ""), "")
    source = _patch(base, facts.get("patch", ())) if base else facts.get("source", "")
    if source and digest_code(source, version.requirements) != line.code:
        raise ValueError(f"the code of {version.id} does not match its digest")
    texts[line.code] = source or texts.get(line.code, "")
    suites = []
    for suite, stated in zip(version.suites, tests, strict=True):
        bundle = max(lines.get(stated.get("support"), [{}]), key=lambda each: "data" in each)
        files = {_check_path(path): base64.b64decode(data) for path, data in bundle.get("data", {}).items()}
        listed = {f"tests/{path}": then for path, then in bundle.get("files", {}).items()}
        line.digests.update(listed if "file" in facts and not facts.get("helper") else {})
        found = {
            path.removeprefix("tests/"): data
            for path in listed
            if (data := _read_bytes(folder, path)) is not None
        }
        code = stated.get("source") or texts.get(stated.get("file"), "")
        suites.append(replace(suite, code=code if len(found) == len(listed) else "", files=files | found))
    description = facts.get("description", _read_heading(file) if heading else _read_summary(source, name))
    return replace(
        line, version=replace(version, source_code=source, description=description, suites=tuple(suites))
    )


def _read_bytes(folder: Path, path: str) -> bytes | None:
    return (folder / path).read_bytes() if (folder / _check_path(path)).is_file() else None


def _read_text(folder: Path, path: str) -> str:
    """Git changes line endings on some systems, and that is no edit."""
    return (_read_bytes(folder, path) or b"").decode(errors="surrogateescape").replace("\r\n", "\n")


def _check_path(path: str) -> str:
    if not {"", ".", ".."}.isdisjoint(path.split("/")) or not path.isprintable() or re.search(r"[\\:]", path):
        raise ValueError(f"{path!r} is no path inside the export")
    return path


def _read_heading(module: str) -> str:
    return " ".join((ast.get_docstring(parse(module)) or "").split())


def _strip_module(module: str, heading: str) -> str:
    """A file less what the export added: its imports of others, and the docstring with this digest."""
    body, lines = parse(module).body, module.split("\n")
    added = body[:1] if heading == digest(_read_heading(module))[:10] else []
    for node in reversed(
        [*added, *(node for node in body if isinstance(node, ast.ImportFrom) and node.level)]
    ):
        start = node.lineno - 1
        while start and not lines[start - 1]:
            start -= 1
        del lines[start : node.end_lineno]
    return re.sub(r"\n+__test__ = False  #.*\n\Z", "\n", "\n".join(lines)).strip("\n") + "\n"


def _read_summary(source: str, name: str) -> str:
    found = [node for node in ast.walk(parse(source)) if isinstance(node, Definition) and node.name == name]
    outermost = min(reversed(found), key=lambda node: node.col_offset, default=None)
    return " ".join(((outermost and ast.get_docstring(outermost)) or "").partition("\n\n")[0].split())


def _read_pins(facts: Json) -> tuple[Pin, ...]:
    pins = []
    for text in facts.get("pins", ()):
        if not (mark := _MARK.fullmatch(text)):
            raise ValueError(f"{text[:200]!r} is not a pin")
        names = mark["names"] or mark["key"].rpartition(".")[2]
        pins.append(Pin(mark["key"], mark["version"], tuple(names.split(", "))))
    return tuple(pins)


def _patch(old: str, changes: Iterable[tuple[int, int, str]]) -> str:
    lines = old.splitlines(keepends=True)
    for start, end, text in reversed(list(changes)):
        lines[start:end] = [text]
    return "".join(lines)
