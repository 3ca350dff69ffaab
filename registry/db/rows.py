"""Reads whole components from their rows, in a fixed number of queries per batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, select

from ..component import Component, Doubt, Pin, Suite, Verification
from . import bundles
from .tables import (
    among,
    batches,
    components,
    doubts,
    edges,
    memberships,
    suite_bundles,
    suites,
    verifications,
)

_FACTS = frozenset(field.name for field in fields(Verification))
_PLAIN = "kind signature description source_code model request reason yanked created_at language"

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
    .outerjoin(memberships, memberships.c.name == components.c.name)
    .where(components.c.serial.in_(_WANTED))
)
SUITE_ROWS = select(suites, suite_bundles.c.bundle).outerjoin_from(suites, suite_bundles)
_SUITES = SUITE_ROWS.where(suites.c.component.in_(_WANTED)).order_by(suites.c.component, suites.c.serial)
_DOUBTS = select(doubts).where(doubts.c.component.in_(_WANTED), ~doubts.c.settled).order_by(doubts.c.serial)


def load(connection: Connection, serials: Sequence[int]) -> list[Component]:
    """In the order of `serials`."""
    found: dict[int, Component] = {}
    for batch in batches(serials):
        tests: dict[int, list[Suite]] = defaultdict(list)
        suite_rows = connection.execute(_SUITES, {"serials": batch}).all()
        files = bundles.load(connection, {row.bundle for row in suite_rows if row.bundle})
        for row in suite_rows:
            tests[row.component].append(
                Suite(row.code, row.author, _pins(row.pins), files.get(row.bundle, ()))
            )
        unsettled: dict[int, list[Doubt]] = defaultdict(list)
        for row in connection.execute(_DOUBTS, {"serials": batch}):
            unsettled[row.component].append(doubt(row.facts))
        for row in connection.execute(_COMPONENTS, {"serials": batch}):
            found[row.serial] = _component(row, tests[row.serial], unsettled[row.serial])
    return [found[serial] for serial in serials]


def load_selected(connection: Connection, serials: Select[Any]) -> list[Component]:
    return load(connection, connection.scalars(serials).all())


def load_reachable(connection: Connection, ids: Iterable[str]) -> list[Component]:
    """These versions and all that they pin at run time, however deep."""
    serials: set[int] = set()
    for batch in batches(ids):
        reached = select(components.c.serial).where(components.c.id.in_(batch)).cte(recursive=True)
        reached = reached.union(
            select(edges.c.target).where(edges.c.component == reached.c.serial, edges.c.runtime)
        )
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


def _pins(stored: list[Any]) -> tuple[Pin, ...]:
    return tuple(Pin(name, version, tuple(names)) for name, version, names in stored)


def _component(row: Row[Any], tests: list[Suite], unsettled: list[Doubt]) -> Component:
    return Component(
        **{name: getattr(row, name) for name in _PLAIN.split()},
        name=row.name.rpartition(".")[2],
        module=row.module or "",
        qualified="." in row.name,
        version=f"{row.major}.{row.minor}.{row.patch}",
        names=tuple(row.names),
        pins=_pins(row.pins),
        requirements=tuple(row.requirements),
        suites=tuple(tests),
        doubts=tuple(unsettled),
        # A newer release may record facts that this one does not know.
        verification=Verification(**{key: value for key, value in row.facts.items() if key in _FACTS}),
    )
