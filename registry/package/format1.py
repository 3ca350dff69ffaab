"""Manifests of format 1, which hold every version whole. They are read, and no longer written."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..component import Component, Pin, Suite
from . import texts
from .records import Place, Record, code_of, every_pin
from .render import module_path, suite_paths
from .revisions import Claim, added_heading
from .soundness import NAME, TEXT, VERSION, UnsoundError, analysed, array, check_identity, record, validate

_TEXTS = ("description", "request", "reason", "model", "language", "source_code")
_LISTS = ("__init__.py", "tests/__init__.py", "tests/conftest.py")


def claims(data: Mapping[str, Any], folder: Path) -> list[Claim]:
    validate(data, _schema())
    versions = {version.id: version for version in map(_component, data["versions"])}
    if len(versions) < len(data["versions"]):
        raise UnsoundError("it lists a version twice")
    _check_links(versions, [*data["chosen"], *data["members"], *data["archived"]])
    places: dict[str, Place] = dict.fromkeys(data["members"], "member")
    places |= dict.fromkeys(_helpers(versions, data), "helper")
    # The release wrote these otherwise than we do, so only their digests show that they are unedited.
    lists = [path for path in _LISTS if data["files"].get(path) == _digest(texts.read(folder / path) or "")]
    found = []
    for id_, version in versions.items():
        links = {pin.id: code_of(versions[pin.id]) for pin in every_pin(version)}
        held = Record(
            version,
            code_of(version),
            places.get(id_, "apart"),
            links,
            chosen=id_ in data["chosen"],
            archived=id_ in data["archived"],
        )
        found.append(_claim(held, data["files"], folder, lists) if held.is_packaged else Claim(held))
    return found


def _claim(held: Record, digests: Mapping[str, str], folder: Path, lists: Sequence[str]) -> Claim:
    suites = suite_paths(held.component) if held.place == "member" else []
    paths = [module_path(held.component), *suites]
    edited = []
    for path in paths:
        text = texts.read(folder / path)
        if text is not None and digests.get(path) != _digest(text):
            edited.append(path)
    return Claim(held, (*paths, *lists), tuple(edited), added_heading(held.component))


def _digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _helpers(versions: Mapping[str, Component], data: Mapping[str, Any]) -> list[str]:
    """The format does not list them. Each has a file, and is the highest version that the package pins."""
    waiting, reached = list(data["members"]), set()
    while waiting:
        if (id_ := waiting.pop()) not in reached:
            reached.add(id_)
            waiting += (pin.id for pin in every_pin(versions[id_]))
    members = {versions[id_].name for id_ in data["members"]}
    helpers = {}
    for id_, version in versions.items():
        if id_ in reached and version.name not in members and module_path(version) in data["files"]:
            helpers[version.name] = id_
    return list(helpers.values())


def _component(facts: Mapping[str, Any]) -> Component:
    def pins(found: Sequence[Mapping[str, Any]]) -> tuple[Pin, ...]:
        return tuple(Pin(pin["name"], pin["version"], tuple(pin["names"])) for pin in found)

    component = Component(
        name=facts["name"],
        kind="function",
        signature="",
        names=tuple(facts["names"]),
        version=facts["version"],
        pins=pins(facts["pins"]),
        requirements=tuple(facts["requirements"]),
        suites=tuple(Suite(each["code"], each["author"], pins(each["pins"])) for each in facts["suites"]),
        yanked=facts["yanked"],
        **{key: facts[key] for key in _TEXTS},
    )
    if component.hash != facts["hash"]:
        raise UnsoundError(f"the code of {component.id} does not match its hash")
    check_identity(component)
    return analysed(component)


def _check_links(versions: Mapping[str, Component], listed: Sequence[str]) -> None:
    if missing := [id_ for id_ in listed if id_ not in versions]:
        raise UnsoundError(f"it lists {missing[0]} but does not hold it")
    for component in versions.values():
        for pin in every_pin(component):
            if pin.id not in versions:
                raise UnsoundError(f"{component.id} pins {pin.id}, which it does not hold")
        # Tests may also take private names, which a version does not list.
        for pin in component.pins:
            if unknown := [name for name in pin.names if name not in versions[pin.id].names]:
                raise UnsoundError(f"{component.id} takes {unknown[0]!r} from {pin.id}, which has none")


def _schema() -> dict[str, Any]:
    def whole(**properties: object) -> dict[str, Any]:
        return record(*properties, **properties)

    version = TEXT | {"pattern": rf"^{VERSION}\Z"}
    pins = array(whole(name=NAME, version=version, names=array(NAME, 1)))
    component = whole(
        **dict.fromkeys(("hash", *_TEXTS), TEXT) | {"language": {"const": "python"}},
        name=NAME,
        version=version,
        names=array(NAME, 1),
        pins=pins,
        requirements=array(TEXT),
        yanked={"type": "boolean"},
        suites=array(whole(code=TEXT, author={"enum": ["user", "model"]}, pins=pins)),
    )
    return whole(
        **dict.fromkeys(("chosen", "members", "archived"), array(TEXT)),
        files={"type": "object", "additionalProperties": TEXT},
        versions=array(component),
    )
