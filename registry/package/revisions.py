"""Where an edit or a merge has overtaken the manifest, the files say what the component now is."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..component import Component, Pin, Suite
from ..errors import InputError
from ..source.syntax import parse, parse_file
from ..user_files import read_text
from ..versions import number
from . import texts
from .records import Manifest, Record, code_of, digest
from .render import module_path, render_module, suite_paths
from .soundness import UnsoundError, analysed

Owners = Mapping[str, Component]
"""The package's components, by the names of their files less `.py`."""


@dataclass(frozen=True)
class Claim:
    """What a manifest says of one version: the `paths` that it was written to, some of them since `edited`.

    `heading` is the digest of the docstring that rendering added.
    """

    record: Record
    paths: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    heading: str = ""


def added_heading(component: Component) -> str:
    heading = texts.heading(render_module(component))
    return digest(heading) if heading and not texts.heading(component.source_code) else ""


def settle(claims: Sequence[Claim], folder: Path | None) -> Manifest:
    """Gives each key one record in the package. With no `folder`, edits are passed over."""
    records = [claim.record for claim in claims if not claim.record.is_packaged]
    rivals: dict[str, list[Claim]] = {}
    for claim in sorted(claims, key=lambda claim: number(claim.record.component.version)):
        if claim.record.is_packaged:
            rivals.setdefault(claim.record.key, []).append(claim)
    newest = [group[-1].record.component for group in rivals.values()]
    owners = {module_path(each).removesuffix(".py"): each for each in newest}
    edits, unreadable = {}, {}
    for key, lines in rivals.items():
        group = [claim for claim in lines if not _follows(lines[-1], claim)]
        records += (replace(claim.record, place="replaced") for claim in lines if claim not in group)
        if folder is None or (len(group) == 1 and not group[0].edited):
            records.append(group[-1].record)
            continue
        edits[key] = sorted({path for claim in group for path in claim.edited})
        for path in edits[key]:
            texts.refuse_conflict(folder / path, texts.read(folder / path) or "")
        try:
            records.append(_revised(group, folder, owners))
            records += (replace(claim.record, place="replaced") for claim in group)
        except InputError as error:
            unreadable[key] = error
            records.append(group[-1].record)
    files = frozenset(path for claim in claims for path in claim.paths)
    return Manifest(records, files, edits, unreadable)


def _follows(newest: Claim, other: Claim) -> bool:
    """Whether `other` is only an earlier line, which a merge has brought back."""
    is_earlier = other.record.component.version != newest.record.component.version
    return is_earlier and not newest.edited and other.record.code in newest.record.ancestors


def _revised(claims: Sequence[Claim], folder: Path, owners: Owners) -> Record:
    olds = [claim.record for claim in claims]
    is_member = any(old.place == "member" for old in olds)
    component = _with_code(claims, folder, owners)
    if is_member:
        component = replace(component, suites=_suites(claims, folder, owners))
    doubts = [doubt for old in olds for doubt in old.component.doubts]
    component = replace(component, doubts=tuple(dict.fromkeys(doubts)))
    is_whole = bool(component.source_code)
    code = code_of(component) if is_whole else olds[-1].code
    earlier = [each for old in olds for each in (*old.ancestors, old.code) if each != code]
    return Record(
        component,
        code,
        "member" if is_member else "helper",
        ancestors=tuple(dict.fromkeys(earlier)),
        chosen=any(old.chosen for old in olds),
        revised=True,
        whole=is_whole,
    )


def _with_code(claims: Sequence[Claim], folder: Path, owners: Owners) -> Component:
    """Its pins have no links, so they lead to whatever the package holds."""
    last = claims[-1].record.component
    path = module_path(last)
    for claim in reversed(claims):
        if path not in claim.edited:
            return replace(claim.record.component, version=last.version)
    text = read_text(folder / path)
    parse_file(text, str(folder / path))
    heading = texts.heading(text)
    is_added = any(claim.heading == digest(heading) for claim in claims)
    source = texts.source_in(text, digest(heading) if is_added else "")
    pins = _pins(text, folder / path, owners)
    try:
        component = analysed(replace(last, source_code=source, pins=pins, suites=()))
    except UnsoundError:
        message = f"{folder / path} no longer defines {', '.join(last.names)}."
        raise InputError(message, "Undo that, or store the new code with `toolcrib add FILE`.") from None
    description = last.description or (heading if is_added else texts.summary(source, last.name))
    return replace(component, description=description, suites=last.suites)


def _pins(text: str, path: Path, owners: Owners) -> tuple[Pin, ...]:
    taken: dict[str, set[str]] = {}
    for node in texts.sibling_imports(text):
        if node.level > 1 or not node.module or node.module not in owners or node.names[0].name == "*":
            raise InputError(
                f"{path}, line {node.lineno}: it imports something that is no component of this export.",
                "Import each name from its component's file, as in `from ._slugify import slugify`.",
            )
        taken.setdefault(node.module, set()).update(ast.unparse(alias) for alias in node.names)
    pins = [Pin(owners[file].key, owners[file].version, tuple(sorted(taken[file]))) for file in taken]
    return tuple(sorted(pins))


def _suites(claims: Sequence[Claim], folder: Path, owners: Owners) -> tuple[Suite, ...]:
    found: dict[str, Suite] = {}
    for claim in claims:
        component = claim.record.component
        for path, suite in zip(suite_paths(component), component.suites, strict=True):
            if path in claim.edited:
                code = read_text(folder / path)
                parse_file(code, str(folder / path))
                pins = {pin.name: pin for pin in (*suite.pins, *_test_pins(code, owners))}
                for key in (component.key, *(pin.name for pin in component.pins)):
                    pins.pop(key, None)
                found.setdefault(path, replace(suite, code=code, pins=tuple(sorted(pins.values()))))
            elif suite.code:
                found[path] = suite
    return tuple(found.values())


def _test_pins(code: str, owners: Owners) -> list[Pin]:
    imported = set()
    for node in ast.walk(parse(code)):
        if isinstance(node, ast.ImportFrom) and node.level == 2:
            imported.update([node.module] if node.module else (alias.name for alias in node.names))
    pins = []
    for file, owner in owners.items():
        if file in imported or not imported.isdisjoint(map(owner.ref, owner.names)):
            pins.append(Pin(owner.key, owner.version, owner.names))
    return pins
