"""Writes a manifest that git can merge: it says only what the package's files do not.

Every line stands alone and names what it is about, so keeping the lines of both sides is a sound merge.
It holds no date and no verdict, so the same components with the same history give the same bytes.
"""

import base64
import json
from collections.abc import Iterable, Sequence
from typing import Any

from ..component import Pin, Suite
from ..versions import number
from . import texts
from .records import Record, digest
from .render import render_module
from .revisions import added_heading

FORMAT = 2

Json = dict[str, Any]


def dumps(records: Iterable[Record]) -> str:
    ordered = sorted(records, key=lambda each: (each.key, number(each.component.version), each.code))
    packaged = {each.key: each for each in ordered if each.is_packaged}
    shipped = {suite.code for each in ordered if each.place == "member" for suite in each.component.suites}
    blocks = []
    for each in ordered:
        if each.is_packaged:
            blocks.append(_packaged(each))
        else:
            blocks.append(_apart(each, packaged.get(each.key), shipped))
    # With blank lines between them, changes to neighbours merge even where .gitattributes is not obeyed.
    text = "\n".join(["{", *blocks, *_bundles(ordered), f'"format": {FORMAT}\n}}\n'])
    # A lone surrogate becomes an escape that JSON reads back.
    return text.encode(errors="backslashreplace").decode()


def _line(key: str, facts: Json) -> str:
    stated = {name: value for name, value in facts.items() if value or name == "description"}
    return json.dumps({key: stated}, ensure_ascii=False)[1:-1] + ",\n"


def _packaged(record: Record) -> str:
    """Two lines, so that a new number does not bring the component's other facts into a diff."""
    component = record.component
    module, heading = texts.plain(render_module(component)), added_heading(component)
    facts = {"chosen": record.chosen, "helper": record.place == "helper", "heading": heading}
    facts |= _facts(record, texts.heading(module) if heading else None)
    facts["tests"] = [_suite(record, each, in_package=record.place == "member") for each in component.suites]
    patch = texts.patch(texts.source_in(module, heading), component.source_code)
    version = {"file": digest(module), "patch": patch} | _version(record)
    return _line(record.key, facts) + _line(record.mark, version)


def _apart(record: Record, packaged: Record | None, shipped: set[str]) -> str:
    """A backup's versions are whole, so that no edit of the package costs any history."""
    component, base = record.component, None if record.archived else packaged
    facts = _version(record) | _facts(record, None)
    if base:
        facts |= {"base": base.code, "patch": texts.patch(base.component.source_code, component.source_code)}
    else:
        facts["source"] = component.source_code
    facts["tests"] = [
        _suite(record, each, in_package=not record.archived and each.code in shipped)
        for each in component.suites
    ]
    return _line(record.mark, facts)


def _version(record: Record) -> Json:
    return {
        "reason": record.component.reason,
        "pins": _pins(record, record.component.pins),
        "after": " ".join(record.ancestors),
        "archived": record.archived,
        "yanked": record.component.yanked,
    }


def _facts(record: Record, heading: str | None) -> Json:
    component = record.component
    facts: Json = {"names": component.names} if len(component.names) > 1 else {}
    if component.description != (heading or texts.summary(component.source_code, component.name)):
        facts["description"] = component.description
    facts |= {key: getattr(component, key) for key in ("module", "requirements", "request", "model")}
    return facts | {"doubts": [doubt.to_json() for doubt in component.doubts]}


def _pins(record: Record, pins: Sequence[Pin]) -> list[str]:
    written = []
    for pin in pins:
        takes_its_name = pin.names == (pin.name.rpartition(".")[2],)
        written.append(record.mark_of(pin) + ("" if takes_its_name else f": {', '.join(pin.names)}"))
    return written


def _suite(record: Record, suite: Suite, *, in_package: bool) -> Json:
    facts: Json = {"author": suite.exported_author}
    text = texts.plain(suite.code)
    if in_package:
        facts["file"] = digest(text)
    if not in_package or text != suite.code:
        facts["source"] = suite.code
    if suite.pins:
        facts["pins"] = _pins(record, suite.pins)
    if suite.files:
        facts["support"] = _bundle_key(suite)
    return facts


def _bundle_key(suite: Suite) -> str:
    return "support " + digest(json.dumps([(file.path, file.digest) for file in suite.files]))


def _bundles(records: Sequence[Record]) -> list[str]:
    """A line for each set of support files. Its data is there only if the package does not hold it."""
    lines: dict[str, str] = {}
    for record in sorted(records, key=lambda each: each.place != "member"):
        for suite in record.component.suites:
            if suite.files and (key := _bundle_key(suite)) not in lines:
                in_package = record.place == "member"
                lines[key] = _line(key, _digests(suite) if in_package else _data(suite))
    return [lines[key] for key in sorted(lines)]


def _digests(suite: Suite) -> Json:
    return {"files": {file.path: digest(file.data) for file in suite.files}}


def _data(suite: Suite) -> Json:
    return {"data": {file.path: base64.b64encode(file.data).decode() for file in suite.files}}
