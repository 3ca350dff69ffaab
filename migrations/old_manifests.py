"""Reads manifests of formats 1 and 2 into plain records. Format 2 leaves out what the package's files say."""

import ast
import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from .old_versions import Pin, Suite, Version, digest, digest_code, name_old_module, parse_number
from .syntax import Definition, parse

Json = Mapping[str, Any]

_MARK = re.compile(r"(?P<key>[^@\s]+)@(?P<version>[\d.]+)#(?P<code>[0-9a-f]+)(?:: (?P<names>.+))?")
_WORDS = ("request", "reason", "model", "yanked", "doubts")


@dataclass(frozen=True)
class Doubt:
    kind: Literal["overruled", "open", "unstable"]
    text: str
    call: str
    answer: str
    others: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Record:
    """A version under the export's number. A text that the folder no longer has is left empty.

    A `member` is in the package, and so is a `helper`, which only tests need. `ancestors` are the codes
    that came before `code`. `digests` are of the files as they were written, and `heading` is that of the
    docstring which the export added to the source.
    """

    version: Version
    code: str
    place: Literal["member", "helper", "apart"]
    ancestors: tuple[str, ...] = ()
    digests: dict[str, str] = field(default_factory=dict)
    heading: str = ""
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


def read_format_1(data: Json) -> Iterator[Record]:
    ordered = sorted(data["versions"], key=lambda facts: parse_number(facts["version"]))
    codes = {f"{v['name']}@{v['version']}": digest_code(v["source_code"], v["requirements"]) for v in ordered}

    def read_pins(holder: Json) -> tuple[Pin, ...]:
        return tuple(Pin(**pin, code=codes[f"{pin['name']}@{pin['version']}"]) for pin in holder["pins"])

    for facts in ordered:
        plain = {
            name: facts[name] for name in ("version", "names", "source_code", "description", "requirements")
        }
        suites = tuple(Suite(each["code"], each["author"], read_pins(each)) for each in facts["suites"])
        version = Version(facts["name"], pins=read_pins(facts), suites=suites, **plain)
        words = {name: facts[name] for name in _WORDS if name in facts}
        flags = {name: version.id in data[name] for name in ("chosen", "archived")}
        record = Record(version, codes[version.id], "apart", **words, **flags)  # pyright: ignore[reportArgumentType]
        # The format does not list the helpers, but each has a file.
        is_helper = not any(id_.startswith(f"{version.key}@") for id_ in data["members"])
        if version.id in data["members"] or (is_helper and record.path in data["files"]):
            paths = [record.path, *(() if is_helper else record.suite_paths)]
            digests = {path: data["files"][path].removeprefix("sha256:")[:10] for path in paths}
            heading = (
                "" if read_heading(version.source_code) else digest(" ".join(version.description.split()))
            )
            record = replace(
                record, place="helper" if is_helper else "member", digests=digests, heading=heading[:10]
            )
        yield record


def read_format_2(pairs: Sequence[tuple[str, Any]], folder: Path) -> Iterator[Record]:
    """A merge may have left several lines with one key. Each gives a record."""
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
) -> Record:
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
    place = "apart" if "file" not in facts else "helper" if facts.get("helper") else "member"
    plain = {name: facts[name] for name in (*_WORDS, "heading", "chosen", "archived") if name in facts}
    record = Record(version, mark["code"], place, tuple(facts.get("after", "").split()), **plain)
    if place != "apart":
        written = zip([record.path, *record.suite_paths], [facts, *tests], strict=True)
        record.digests.update((path, each["file"]) for path, each in written if "file" in each)
    for path, then in record.digests.items():
        if digest(text := read_text(folder, path))[:10] == then:
            texts[then] = text
    file = texts.get(facts.get("file", ""), "")
    base = strip_module(file, record.heading) if file else texts.get(facts.get("base", ""), "")
    source = _patch(base, facts.get("patch", ())) if base else facts.get("source", "")
    if source and digest_code(source, version.requirements) != record.code:
        raise ValueError(f"the code of {version.id} does not match its digest")
    texts[record.code] = source or texts.get(record.code, "")
    suites = []
    for suite, stated in zip(version.suites, tests, strict=True):
        bundle = max(lines.get(stated.get("support"), [{}]), key=lambda each: "data" in each)
        files = {path: base64.b64decode(data) for path, data in bundle.get("data", {}).items()}
        listed = {f"tests/{path}": then for path, then in bundle.get("files", {}).items()}
        record.digests.update(listed if place == "member" else {})
        found = {
            path.removeprefix("tests/"): data
            for path in listed
            if (data := read_bytes(folder, path)) is not None
        }
        code = stated.get("source") or texts.get(stated.get("file"), "")
        suites.append(replace(suite, code=code if len(found) == len(listed) else "", files=files | found))
    description = facts.get(
        "description", read_heading(file) if record.heading else _read_summary(source, name)
    )
    return replace(
        record, version=replace(version, source_code=source, description=description, suites=tuple(suites))
    )


def read_bytes(folder: Path, path: str) -> bytes | None:
    check_path(path)
    return (folder / path).read_bytes() if (folder / path).is_file() else None


def read_text(folder: Path, path: str) -> str:
    """Git changes line endings on some systems, and that is no edit."""
    return (read_bytes(folder, path) or b"").decode(errors="surrogateescape").replace("\r\n", "\n")


def check_path(path: str) -> None:
    if not {"", ".", ".."}.isdisjoint(path.split("/")) or not path.isprintable() or re.search(r"[\\:]", path):
        raise ValueError(f"{path!r} is no path inside the export")


def read_heading(module: str) -> str:
    return " ".join((ast.get_docstring(parse(module)) or "").split())


def strip_module(module: str, heading: str) -> str:
    """A file less what the export added: its imports of others, and the docstring with this digest."""
    body, lines = parse(module).body, module.split("\n")
    added = body[:1] if heading == digest(read_heading(module))[:10] else []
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
        pins.append(Pin(mark["key"], mark["version"], tuple(names.split(", ")), mark["code"]))
    return tuple(pins)


def _patch(old: str, changes: Iterable[tuple[int, int, str]]) -> str:
    lines = old.splitlines(keepends=True)
    for start, end, text in reversed(list(changes)):
        lines[start:end] = [text]
    return "".join(lines)
