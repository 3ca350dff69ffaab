"""Keeps the table of newest versions, and the inverted index over it, in step with the components.

The index is plain tables, so ranking is the same on both databases. A term's postings are ordered by weight,
which lets a search read only the strongest of them; the full-text engines of both read them all.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select, text, update

from . import rows, words
from .records import Component
from .tables import HIGHEST_FIRST, components, newest, postings, requests, terms, vectors

EVERY = ""
"""The term that every component has. Its count is the size of the index."""

FULL_WEIGHT = 100

# BM25F: each field's boost and usual length in terms. The lengths are fixed, so that old weights stay valid.
_FIELDS = {
    "names": (3.0, 4),
    "description": (2.0, 10),
    "requests": (2.0, 12),
    "signature": (0.5, 8),
    "code": (1.0, 45),
}
_SATURATION = 2.0
_LENGTH_PENALTY = 0.75
_MOST_TERMS = 1000

_COUNT = text(
    "INSERT INTO terms (term, components) VALUES (:term, :change) "
    "ON CONFLICT (term) DO UPDATE SET components = terms.components + excluded.components"
)
_UNPOST = delete(postings).where(*(column == bindparam(column.name) for column in postings.c))


def refresh(connection: Connection, names: Iterable[str]) -> None:
    """To be called after any change to these components."""
    changes: Counter[str] = Counter()
    for name in sorted(names):
        _refresh(connection, name, changes)
    if changed := [{"term": term, "change": change} for term, change in sorted(changes.items()) if change]:
        connection.execute(_COUNT, changed)
    if fewer := [{"fewer": term} for term, change in changes.items() if change < 0]:
        connection.execute(
            delete(terms).where(terms.c.term == bindparam("fewer"), terms.c.components == 0), fewer
        )


def wordings(connection: Connection, name: str) -> Sequence[str]:
    return connection.scalars(
        select(requests.c.wording).where(requests.c.name == name).order_by(requests.c.digest)
    ).all()


def weigh(component: Component, asked: Sequence[str]) -> dict[str, int]:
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


def _refresh(connection: Connection, name: str, changes: Counter[str]) -> None:
    old = connection.execute(select(newest).where(newest.c.name == name)).first()
    unyanked = select(components.c.serial).where(components.c.name == name, ~components.c.yanked)
    serial = connection.scalar(unyanked.order_by(*HIGHEST_FIRST).limit(1))
    new = None
    if serial is not None:
        [component] = rows.load(connection, [serial])
        weights = weigh(component, wordings(connection, name))
        new = {
            "component": serial,
            "name": name,
            "kind": component.kind,
            "evidence": component.evidence,
            "weights": weights,
        }
        if old and (old.component, old.weights) == (serial, weights):
            connection.execute(
                update(newest).where(newest.c.name == name).values(evidence=component.evidence)
            )
            return
    if old:
        if old.weights:
            connection.execute(_UNPOST, _postings(old.component, old.weights))
        connection.execute(delete(vectors).where(vectors.c.component == old.component))
        connection.execute(delete(newest).where(newest.c.name == name))
        changes.subtract([EVERY, *old.weights])
    if new:
        connection.execute(insert(newest), new)
        if new["weights"]:
            connection.execute(insert(postings), _postings(new["component"], new["weights"]))
        changes.update([EVERY, *new["weights"]])


def _postings(serial: int, weights: dict[str, int]) -> list[dict[str, str | int]]:
    return [{"term": term, "weight": weight, "component": serial} for term, weight in weights.items()]
