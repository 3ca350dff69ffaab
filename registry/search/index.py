"""Keeps the table of newest versions, and the inverted index over it, in step with the components.

The index is plain tables, so ranking is the same on both databases. A term's postings are ordered by weight,
which lets a search read only the strongest of them; the full-text engines of both read them all.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, text, update

from ..component import Component
from ..db import rows
from ..db.queries import add, among, batches, drop
from ..db.tables import HIGHEST_FIRST, components, newest, postings, requests, terms, vectors
from . import words

Entry = dict[str, Any]
"""A row of `newest`."""

EVERY = ""
"""The term that every component has. Its count is the size of the index."""

FULL_WEIGHT = 100

# BM25F: each field's boost and usual length in terms. The lengths are fixed, so that old weights stay valid.
_FIELDS = {
    "names": (4.0, 4),
    "description": (2.0, 10),
    "requests": (2.0, 12),
    "signature": (0.5, 8),
    "code": (1.0, 45),
}
_SATURATION = 2.0
_LENGTH_PENALTY = 0.9
_MOST_TERMS = 1000

_COUNT = text(
    "INSERT INTO terms (term, components) VALUES (:term, :change) "
    "ON CONFLICT (term) DO UPDATE SET components = terms.components + excluded.components"
)
_UNPOST = delete(postings).where(*(column == bindparam(column.name) for column in postings.c))


def refresh(connection: Connection, names: Iterable[str]) -> None:
    """To be called after any change to these components."""
    for batch in batches(sorted(names)):
        old = {row.name: row._asdict() for row in among(connection, select(newest), newest.c.name, batch)}
        new = _entries(connection, batch)
        for name in old.keys() & new.keys():
            if old[name] | {"evidence": new[name]["evidence"]} == new[name]:
                del old[name]
                connection.execute(
                    update(newest).where(newest.c.name == name).values(evidence=new.pop(name)["evidence"])
                )
        _replace(connection, [*old.values()], [*new.values()])


def wordings(connection: Connection, names: Sequence[str]) -> dict[str, list[str]]:
    """The requests that each of these components has answered."""
    found: dict[str, list[str]] = {name: [] for name in names}
    query = select(requests).order_by(requests.c.name, requests.c.digest)
    for row in among(connection, query, requests.c.name, names):
        found[row.name].append(row.wording)
    return found


def _weigh(component: Component, asked: Sequence[str]) -> dict[str, int]:
    """How strongly each term speaks for the component, from 1 to FULL_WEIGHT."""
    fields = [
        ("names", " ".join(component.names)),
        ("description", component.description),
        ("signature", component.signature),
        ("code", component.source_code),
        *(("requests", wording) for wording in asked),
    ]
    strength: dict[str, float] = defaultdict(float)
    for field, content in fields:
        boost, usual = _FIELDS[field]
        found = words.terms(content)
        for term in found:
            strength[term] += boost / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(found) / usual)
    strongest = sorted(strength.items(), key=lambda item: -item[1])[:_MOST_TERMS]
    return {term: max(1, round(FULL_WEIGHT * value / (value + _SATURATION))) for term, value in strongest}


def _entries(connection: Connection, names: Sequence[str]) -> dict[str, Entry]:
    """The rows that `newest` should have for these names."""
    unyanked = select(components.c.name, components.c.serial).where(~components.c.yanked)
    serials: dict[str, int] = {}
    for row in among(connection, unyanked.order_by(*HIGHEST_FIRST), components.c.name, names):
        serials.setdefault(row.name, row.serial)
    asked = wordings(connection, names)
    return {
        each.key: {
            "component": serials[each.key],
            "name": each.key,
            "kind": each.kind,
            "evidence": each.evidence,
            "weights": _weigh(each, asked[each.key]),
        }
        for each in rows.load(connection, [*serials.values()])
    }


def _replace(connection: Connection, old: list[Entry], new: list[Entry]) -> None:
    if stale := _postings(old):
        connection.execute(_UNPOST, stale)
    for table in (vectors, newest):
        drop(connection, table.c.component, [entry["component"] for entry in old])
    add(connection, newest, new)
    _post(connection, new)
    changes = Counter(term for entry in new for term in (EVERY, *entry["weights"]))
    changes.subtract(term for entry in old for term in (EVERY, *entry["weights"]))
    if changed := [{"term": term, "change": change} for term, change in sorted(changes.items()) if change]:
        connection.execute(_COUNT, changed)
    fewer = [term for term, change in changes.items() if change < 0]
    drop(connection, terms.c.term, fewer, terms.c.components == 0)


def _post(connection: Connection, entries: list[Entry]) -> None:
    """Straight to the driver, in key order: these are most of the rows that storing writes."""
    values = sorted((term, weight, e["component"]) for e in entries for term, weight in e["weights"].items())
    marks = "?, ?, ?" if connection.dialect.name == "sqlite" else "%s, %s, %s"
    if values:
        connection.exec_driver_sql(f"INSERT INTO postings (term, weight, component) VALUES ({marks})", values)


def _postings(entries: list[Entry]) -> list[dict[str, Any]]:
    return [
        {"term": term, "weight": weight, "component": entry["component"]}
        for entry in entries
        for term, weight in entry["weights"].items()
    ]
