"""An export's manifest: the versions that it holds, whole, and the digests of its files.

It holds no date and no verdict, so the same components always give the same bytes.
"""

import ast
import json
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..component import DRAFT, Component, Pin, Suite
from ..errors import InputError
from ..source.signatures import definition, kind_of, signature
from ..source.syntax import parse, statements
from ..user_files import read_text
from ..versions import number

FILE_NAME = "toolcrib.json"
FORMAT = 1

_LARGEST = 1_000_000_000
_TEXTS = ("description", "request", "reason", "model", "language", "source_code")


@dataclass(frozen=True)
class Manifest:
    """`members` are the ids in the package, and `chosen` those of them that were asked for.

    `archived` are the ids that a backup keeps beside the package. `versions` holds all of these by id,
    and every version that they or their tests pin. `files` maps each path to its digest.
    """

    chosen: tuple[str, ...]
    members: tuple[str, ...]
    archived: tuple[str, ...]
    versions: Mapping[str, Component]
    files: Mapping[str, str]


def dumps(manifest: Manifest) -> str:
    versions = sorted(manifest.versions.values(), key=lambda each: (each.name, number(each.version)))
    data = {
        "format": FORMAT,
        **{key: sorted(getattr(manifest, key)) for key in ("chosen", "members", "archived")},
        "files": dict(sorted(manifest.files.items())),
        "versions": [_record(version) for version in versions],
    }
    # A lone surrogate becomes an escape that JSON reads back.
    return json.dumps(data, indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"


def read(path: Path) -> Manifest:
    """Takes nothing on trust: what the code can tell is read from the code."""
    try:
        data = json.loads(read_text(path, limit=_LARGEST))
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON ({error})") from None
    found = data.get("format") if isinstance(data, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this release of toolcrib reads up to format {FORMAT}.",
            "Upgrade toolcrib.",
        )
    try:
        _validate(data)
        versions = {version.id: version for version in map(_component, data["versions"])}
        if len(versions) < len(data["versions"]):
            raise ValueError("it lists a version twice")
        chosen, members, archived = (tuple(data[key]) for key in ("chosen", "members", "archived"))
        _check_links(versions, [*chosen, *members, *archived])
    except ValueError as error:
        raise _damaged(path, str(error)) from None
    return Manifest(chosen, members, archived, versions, data["files"])


def every_pin(component: Component) -> list[Pin]:
    """Those of the code, and those of its tests."""
    return [*component.pins, *(pin for suite in component.suites for pin in suite.pins)]


def _damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} is not a sound manifest: {why}.", "Restore it from version control, or export again."
    )


def _record(component: Component) -> dict[str, Any]:
    return {
        "name": component.name,
        "version": component.version,
        "hash": component.hash,
        "names": component.names,
        "pins": [asdict(pin) for pin in component.pins],
        "requirements": component.requirements,
        "yanked": component.yanked,
        **{key: getattr(component, key) for key in _TEXTS},
        "suites": [asdict(suite) for suite in component.suites],
    }


def _component(record: Mapping[str, Any]) -> Component:
    def pins(found: Sequence[Mapping[str, Any]]) -> tuple[Pin, ...]:
        return tuple(Pin(pin["name"], pin["version"], tuple(pin["names"])) for pin in found)

    component = Component(
        name=record["name"],
        kind="function",
        signature="",
        names=tuple(record["names"]),
        version=record["version"],
        pins=pins(record["pins"]),
        requirements=tuple(record["requirements"]),
        suites=tuple(Suite(s["code"], s["author"], pins(s["pins"])) for s in record["suites"]),
        yanked=record["yanked"],
        **{key: record[key] for key in _TEXTS},
    )
    if component.hash != record["hash"]:
        raise ValueError(f"the code of {component.id} does not match its hash")
    node = _definition(component)
    _check_requirements(component)
    return replace(component, kind=kind_of(node), signature=signature(node))


def _definition(component: Component) -> ast.stmt:
    if component.version == DRAFT or component.names[0] != component.name:
        raise ValueError(f"{component.id} is not the id of a stored component")
    try:
        bound = {name for statement in statements(component.source_code) for name in statement.binds}
        for suite in component.suites:
            parse(suite.code)
    except SyntaxError as error:
        raise InputError(
            f"The export's {component.id} is not valid in this version of Python ({error.msg}).",
            "Run toolcrib on the Python that exported it, or a newer one.",
        ) from None
    for name in component.names:
        if name not in bound or not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"the code of {component.id} does not define {name!r}")
    return definition(component.source_code, component.name)


def _check_requirements(component: Component) -> None:
    from packaging.requirements import InvalidRequirement, Requirement

    for text in component.requirements:
        try:
            Requirement(text)
        except InvalidRequirement:
            raise ValueError(f"{component.id} requires {text!r}, which is not a requirement") from None


def _check_links(versions: Mapping[str, Component], listed: Sequence[str]) -> None:
    if missing := [id_ for id_ in listed if id_ not in versions]:
        raise ValueError(f"it lists {missing[0]} but does not hold it")
    for component in versions.values():
        for pin in every_pin(component):
            if pin.id not in versions:
                raise ValueError(f"{component.id} pins {pin.id}, which it does not hold")
            if unknown := [name for name in pin.names if name not in versions[pin.id].names]:
                raise ValueError(f"{component.id} takes {unknown[0]!r} from {pin.id}, which has no such name")


def _validate(data: Any) -> None:
    from jsonschema import Draft202012Validator

    if error := next(Draft202012Validator(_schema()).iter_errors(data), None):
        place = error.json_path.removeprefix("$").removeprefix(".")
        problem = re.sub(r"(?s)^(.{60}).{20,}(.{60})$", r"\1 ... \2", error.message)
        raise ValueError(f"at {place}, {problem}" if place else problem)


def _schema() -> dict[str, Any]:
    """Unknown keys are let by, so that a later release can add some within this format."""

    def record(**properties: object) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(properties)}

    def array(items: object, least: int = 0) -> dict[str, Any]:
        return {"type": "array", "items": items, "minItems": least}

    text = {"type": "string"}
    name = text | {"maxLength": 200}
    version = text | {"pattern": r"^(0|[1-9][0-9]{0,8})(\.(0|[1-9][0-9]{0,8})){2}\Z"}
    pins = array(record(name=name, version=version, names=array(name, 1)))
    component = record(
        **dict.fromkeys(("hash", *_TEXTS), text) | {"language": {"const": "python"}},
        name=name,
        version=version,
        names=array(name, 1),
        pins=pins,
        requirements=array(text),
        yanked={"type": "boolean"},
        suites=array(record(code=text, author={"enum": ["user", "model"]}, pins=pins)),
    )
    paths = {"pattern": r"^((tests/)?[a-z0-9_]+\.py|py\.typed)\Z"}
    return record(
        format={"const": FORMAT},
        **dict.fromkeys(("chosen", "members", "archived"), array(text)),
        files={"type": "object", "propertyNames": paths, "additionalProperties": text},
        versions=array(component),
    )
