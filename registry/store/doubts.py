"""Doubts on record. A settled one keeps its row, so that reporting it again does not reopen it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Select, select, update

from ..component import Component, Doubt
from ..db import rows
from ..db.queries import add, among
from ..db.tables import components, doubts, newest


def append(connection: Connection, reported: Mapping[int, Sequence[Doubt]], *, settled: bool = False) -> None:
    """Takes doubts by a version's serial, and adds those on a topic that the version has no record of."""
    serials = [serial for serial in reported if reported[serial]]
    stored = among(connection, select(doubts), doubts.c.component, serials)
    known = {(row.component, rows.doubt(row.facts).topic) for row in stored}
    fresh = []
    for serial in serials:
        for doubt in reported[serial]:
            if (serial, doubt.topic) not in known:
                known.add((serial, doubt.topic))
                fresh.append({"component": serial, "settled": settled, "facts": asdict(doubt)})
    add(connection, doubts, fresh)


def settle(connection: Connection, serial: int, answered: Sequence[Doubt]) -> None:
    topics = {doubt.topic for doubt in answered}
    for row in connection.execute(select(doubts).where(doubts.c.component == serial)).all():
        if rows.doubt(row.facts).topic in topics:
            connection.execute(update(doubts).where(doubts.c.serial == row.serial).values(settled=True))


def inherit_settled(connection: Connection, versions: Mapping[int, Component]) -> None:
    """What was settled about some source stays settled in a new version with the same source."""
    query = select(components.c.name, components.c.source_code, doubts.c.facts)
    query = query.where(doubts.c.component == components.c.serial, doubts.c.settled)
    settled: dict[tuple[str, str], list[Doubt]] = {}
    for row in among(connection, query, components.c.name, {each.key for each in versions.values()}):
        settled.setdefault((row.name, row.source_code), []).append(rows.doubt(row.facts))
    inherited = {serial: settled.get((each.key, each.source_code), []) for serial, each in versions.items()}
    append(connection, inherited, settled=True)


def doubted() -> Select[Any]:
    unsettled = select(doubts.c.component).where(~doubts.c.settled)
    return select(newest.c.component).where(newest.c.component.in_(unsettled)).order_by(newest.c.name)
