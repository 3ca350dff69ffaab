"""Reads a manifest of format 2, and takes the texts that it leaves out from the package's files."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..component import Component, Doubt, Pin, Suite, SupportFile
from . import texts
from .records import Place, Record, code_of, digest
from .render import module_path, suite_paths
from .revisions import Claim
from .soundness import (
    NAME,
    TEXT,
    VERSION,
    UnsoundError,
    analysed,
    array,
    check_identity,
    newer_syntax,
    record,
    validate,
)

Json = Mapping[str, Any]

_MARK = re.compile(rf"(?P<key>[^@\s]+)@(?P<version>{VERSION})#(?P<code>[0-9a-f]+)(?:: (?P<names>.+))?")


@dataclass(frozen=True)
class _Bundle:
    """The support files of a suite. It is `whole` if none is missing."""

    files: tuple[SupportFile, ...] = ()
    paths: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    whole: bool = True


def claims(pairs: Sequence[tuple[str, Any]], folder: Path) -> list[Claim]:
    lines: dict[str, list[Json]] = {}
    for key, facts in pairs:
        if key != "format" and facts not in lines.setdefault(key, []):
            lines[key].append(facts)
    validate(lines, {"additionalProperties": array(_schema())})
    reader = _Reader(folder, lines)
    marked = [(mark, facts) for key in lines if (mark := _MARK.fullmatch(key)) for facts in lines[key]]
    found = []
    for mark, version in marked:
        if "file" in version:
            # A merge may have left several lines of either kind, and the files tell which hold.
            found += (reader.packaged(mark, {**facts, **version}) for facts in lines.get(mark["key"], [{}]))
    return found + [reader.apart(mark, facts) for mark, facts in marked if "file" not in facts]


class _Reader:
    """Remembers the texts in the package, since the versions apart from it refer to them."""

    def __init__(self, folder: Path, lines: Mapping[str, list[Json]]) -> None:
        self._folder = folder
        self._texts: dict[str, str] = {}
        self._bundles: dict[str, _Bundle] = {}
        for key, facts in lines.items():
            if key.startswith("support "):
                self._bundles[key] = _bundle(folder, max(facts, key=lambda each: "data" in each))

    def packaged(self, mark: re.Match[str], facts: Json) -> Claim:
        bare = _record(mark, facts, "helper" if facts.get("helper") else "member")
        written = {module_path(bare.component): facts["file"]}
        for path, suite in zip(suite_paths(bare.component), facts.get("tests", ()), strict=True):
            if "file" in suite:
                written[path] = suite["file"]
        paths, edited, intact = list(written), [], {}
        for path, then in written.items():
            text = texts.read(self._folder / path)
            if text is not None and digest(text) == then:
                intact[then] = text
            elif text is not None:
                edited.append(path)
        self._texts |= intact
        for suite in facts.get("tests", ()):
            paths += self._support(suite).paths
            edited += self._support(suite).edited
        source, description = "", None
        if module := intact.get(facts["file"]):
            try:
                source = texts.source_in(module, facts.get("heading", ""))
            except SyntaxError as error:
                raise newer_syntax(bare.component, error) from None
            source = self._texts[bare.code] = texts.patched(source, facts.get("patch", ()))
            description = texts.heading(module) if "heading" in facts else None
        filled = self._filled(bare, facts, source, description, intact)
        return Claim(filled, tuple(paths), tuple(edited), facts.get("heading", ""))

    def apart(self, mark: re.Match[str], facts: Json) -> Claim:
        source = facts.get("source", "")
        if base := self._texts.get(facts.get("base", "")):
            source = texts.patched(base, facts.get("patch", ()))
        return Claim(self._filled(_record(mark, facts, "apart"), facts, source, None, self._texts))

    def _filled(
        self, bare: Record, facts: Json, source: str, heading: str | None, tests: Mapping[str, str]
    ) -> Record:
        """A text that is no longer in the folder is left empty."""
        suites, is_whole = [], bool(source)
        for suite, stated in zip(bare.component.suites, facts.get("tests", ()), strict=True):
            support = self._support(stated)
            code = stated.get("source") or tests.get(stated.get("file", ""), "")
            suites.append(replace(suite, code=code if support.whole else "", files=support.files))
            is_whole = is_whole and bool(code) and support.whole and not support.edited
        component = replace(bare.component, source_code=source, suites=tuple(suites))
        if source:
            if code_of(component) != bare.code:
                raise UnsoundError(f"the code of {component.id} does not match its digest")
            component = analysed(component)
            if "description" not in facts:
                component = replace(component, description=heading or texts.summary(source, component.name))
        return replace(bare, component=component, whole=is_whole)

    def _support(self, suite: Json) -> _Bundle:
        return self._bundles.get(suite["support"], _Bundle(whole=False)) if "support" in suite else _Bundle()


def _bundle(folder: Path, facts: Json) -> _Bundle:
    files, paths, edited = [], [], []
    for path, encoded in facts.get("data", {}).items():
        files.append(SupportFile(path, base64.b64decode(encoded)))
    for path, then in facts.get("files", {}).items():
        # Making a SupportFile checks that the path stays inside the folder.
        paths.append(SupportFile(f"tests/{path}", b"").path)
        if (data := texts.read_bytes(folder / paths[-1])) is not None:
            files.append(SupportFile(path, data))
            if digest(data) != then:
                edited.append(paths[-1])
    return _Bundle(tuple(files), tuple(paths), tuple(edited), whole=len(files) >= len(paths))


def _record(mark: re.Match[str], facts: Json, place: Place) -> Record:
    """All but its texts."""
    links: dict[str, str] = {}
    module, _, name = mark["key"].rpartition(".")
    suites = [Suite("", each["author"], _pins(each, links)) for each in facts.get("tests", ())]
    component = Component(
        name=name,
        kind="function",
        signature="",
        source_code="",
        names=tuple(facts.get("names", [name])),
        version=mark["version"],
        pins=_pins(facts, links),
        requirements=tuple(facts.get("requirements", ())),
        suites=tuple(suites),
        yanked=facts.get("yanked", False),
        doubts=tuple(map(_doubt, facts.get("doubts", ()))),
        module=module or facts.get("module", ""),
        qualified=bool(module),
        **{key: facts.get(key, "") for key in ("description", "request", "reason", "model")},
    )
    check_identity(component)
    ancestors = tuple(facts.get("after", "").split())
    chosen, archived = facts.get("chosen", False), facts.get("archived", False)
    return Record(component, mark["code"], place, links, ancestors, chosen, archived)


def _pins(facts: Json, links: dict[str, str]) -> tuple[Pin, ...]:
    """Adds the code of each pinned id to `links`."""
    pins = []
    for text in facts.get("pins", ()):
        if not (mark := _MARK.fullmatch(text)):
            raise UnsoundError(f"{text[:200]!r} is not a pin")
        names = mark["names"] or mark["key"].rpartition(".")[2]
        pins.append(Pin(mark["key"], mark["version"], tuple(names.split(", "))))
        links[pins[-1].id] = mark["code"]
    return tuple(pins)


def _doubt(facts: Json) -> Doubt:
    return Doubt(facts["kind"], facts["text"], facts["call"], facts["answer"], tuple(facts["others"]))


def _schema() -> dict[str, Any]:
    """Of any line."""
    words = ("file", "heading", "base", "source", "after", "reason", "description", "request", "model")
    flag = {"type": "boolean"}
    line_number = {"type": "integer", "minimum": 0}
    said = {"kind": {"enum": ["overruled", "open", "unstable"]}, "others": array(TEXT)}
    said |= dict.fromkeys(("text", "call", "answer"), TEXT)
    suite = {"author": {"enum": ["user", "model"]}, "pins": array(TEXT)}
    suite |= dict.fromkeys(("file", "source", "support"), TEXT)
    encoded = TEXT | {"pattern": r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?\Z"}
    return record(
        **dict.fromkeys(words, TEXT),
        **dict.fromkeys(("chosen", "helper", "archived", "yanked"), flag),
        module=NAME,
        names=array(NAME, 1),
        pins=array(TEXT),
        requirements=array(TEXT),
        patch=array(array(False, 3) | {"prefixItems": [line_number, line_number, TEXT]}),
        doubts=array(record(*said, **said)),
        tests=array(record("author", **suite)),
        files={"type": "object", "additionalProperties": TEXT},
        data={"type": "object", "additionalProperties": encoded},
    )
