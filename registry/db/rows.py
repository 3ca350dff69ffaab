"""Reads whole components from their rows, in a fixed number of queries per batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, select

from ..component import Check, Component, Doubt, Pin, Suite, Verification
from ..user_files import decode_text, pick_lines
from .queries import among, batches
from .tables import components, contents, definitions, doubts, edges, memberships, snapshots, verifications

_FACTS = frozenset(field.name for field in fields(Verification))
_PLAIN = "kind signature description source_code model request reason yanked created_at language path unit"

_WANTED = bindparam("serials", expanding=True)
_LAST_VERIFICATION = (
    select(verifications.c.facts)
    .where(verifications.c.component == components.c.serial)
    .order_by(verifications.c.serial.desc())
    .limit(1)
    .scalar_subquery()
)
_COMPONENTS = (
    select(components, memberships.c.module, _LAST_VERIFICATION.label("facts"))
    .add_columns(definitions.c.path, definitions.c.suites, snapshots.c.unit, snapshots.c.id.label("home"))
    .join_from(components, definitions, definitions.c.component == components.c.serial)
    .join(snapshots, snapshots.c.serial == definitions.c.snapshot)
    .outerjoin(memberships, memberships.c.name == components.c.name)
    .where(components.c.serial.in_(_WANTED))
)
_DOUBTS = select(doubts).where(doubts.c.component.in_(_WANTED), ~doubts.c.settled).order_by(doubts.c.serial)


def load(connection: Connection, serials: Sequence[int], snapshot: int | None = None) -> list[Component]:
    """In the order of `serials`, each with the tests that it has in `snapshot`; by default in its newest."""
    found: dict[int, Component] = {}
    query = _COMPONENTS.where(definitions.c.snapshot == (snapshot or components.c.snapshot))
    for batch in batches(serials):
        unsettled: dict[int, list[Doubt]] = defaultdict(list)
        for row in connection.execute(_DOUBTS, {"serials": batch}):
            unsettled[row.component].append(doubt(row.facts))
        loaded = connection.execute(query, {"serials": batch}).all()
        digests = {suite["digest"] for row in loaded for suite in row.suites if "digest" in suite}
        test_files = among(connection, select(contents), contents.c.digest, digests)
        lines = {row.digest: decode_text(row.data, "tests.py").split("\n") for row in test_files}
        for row in loaded:
            suites = [_suite(each, lines.get(each.get("digest"), [])) for each in row.suites]
            found[row.serial] = _component(row, suites, unsettled[row.serial])
    return [found[serial] for serial in serials]


def load_selected(connection: Connection, serials: Select[Any]) -> list[Component]:
    return load(connection, connection.scalars(serials).all())


def load_reachable(connection: Connection, ids: Iterable[str]) -> list[Component]:
    """These versions and all that they pin, however deep."""
    serials: set[int] = set()
    for batch in batches(ids):
        reached = select(components.c.serial).where(components.c.id.in_(batch)).cte(recursive=True)
        reached = reached.union(select(edges.c.target).where(edges.c.component == reached.c.serial))
        serials.update(connection.scalars(select(reached)))
    return load(connection, sorted(serials))


def serials_by_id(connection: Connection, ids: Iterable[str]) -> dict[str, int]:
    """Ids that are not stored are left out."""
    query = select(components.c.id, components.c.serial)
    return {row.id: row.serial for row in among(connection, query, components.c.id, ids)}


def pins_as_json(pins: Iterable[Pin]) -> list[Any]:
    return [[pin.name, pin.version, pin.names] for pin in pins]


def doubt(facts: dict[str, Any]) -> Doubt:
    return Doubt(facts["kind"], facts["text"], facts["call"], facts["answer"], tuple(facts["others"]))


def suite_as_json(suite: Suite, digest: str) -> dict[str, Any]:
    """Tests that are lines of the file with this `digest` are not stored a second time."""
    facts = {"path": suite.path, "author": suite.author, "tests": suite.tests, "indirect": suite.indirect}
    return facts | ({"digest": digest, "lines": suite.lines} if suite.lines else {"code": suite.code})


def _suite(facts: dict[str, Any], text: Sequence[str]) -> Suite:
    lines = tuple((first, last) for first, last in facts.get("lines", ()))
    code = pick_lines(text, lines) if lines else facts["code"]
    tests, indirect = tuple(facts["tests"]), tuple(facts["indirect"])
    return Suite(code, facts["author"], path=facts["path"], tests=tests, indirect=indirect, lines=lines)


def read_pins(stored: list[Any]) -> tuple[Pin, ...]:
    return tuple(Pin(name, version, tuple(names)) for name, version, names in stored)


def _component(row: Row[Any], tests: list[Suite], unsettled: list[Doubt]) -> Component:
    return Component(
        **{name: getattr(row, name) for name in _PLAIN.split()},
        name=row.name.rpartition(".")[2],
        module=row.module or "",
        qualified="." in row.name,
        version=f"{row.major}.{row.minor}.{row.patch}",
        names=tuple(row.names),
        pins=read_pins(row.pins),
        snapshot=row.home,
        requirements=tuple(row.requirements),
        suites=tuple(tests),
        doubts=tuple(unsettled),
        checks=tuple(
            Check(each["requirement"], tuple(each["tests"]), each["verdict"]) for each in row.checks
        ),
        # A newer release may record facts that this one does not know.
        verification=Verification(**{key: value for key, value in row.facts.items() if key in _FACTS}),
    )
