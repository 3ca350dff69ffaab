"""Full-text search: BM25 over the index, with work that does not grow with the registry."""

import math
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Float, func, literal, select, union_all

from . import words
from .index import EVERY
from .tables import batches, exports, newest, postings, terms

Filters = Sequence[ColumnElement[bool]]

_MOST_TERMS = 24
_DEPTH = 1000
_CANDIDATES = 60


def filters(kind: str | None, evidence: str | None) -> Filters:
    return [
        column == value for column, value in ((newest.c.kind, kind), (newest.c.evidence, evidence)) if value
    ]


def named(connection: Connection, text: str, only: Filters) -> list[int]:
    """The components that export exactly this name."""
    query = select(newest.c.component).join(exports, exports.c.component == newest.c.component)
    return list(
        connection.scalars(query.where(exports.c.name == text.strip(), *only).order_by(newest.c.name))
    )


def scores(connection: Connection, text: str, only: Filters, limit: int) -> dict[int, float]:
    """The best matches by serial, best first. There may be more than `limit`."""
    wanted = _weigh_query(connection, text)
    if not wanted:
        return {}
    found: list[tuple[float, str, int]] = []
    for batch in batches(_candidates(connection, wanted, only, limit)):
        for row in connection.execute(select(newest).where(newest.c.component.in_(batch))):
            score = sum(row.weights.get(term, 0) * weight for term, weight in wanted.items())
            found.append((-score, row.name, row.component))
    return {serial: -score for score, _, serial in sorted(found)}


def _weigh_query(connection: Connection, text: str) -> dict[str, float]:
    asked = list(dict.fromkeys(words.terms(text)))[:400]
    counts = {
        row.term: row.components
        for row in connection.execute(select(terms).where(terms.c.term.in_([EVERY, *asked])))
    }
    total = counts.pop(EVERY, 0)
    weights = {term: math.log(1 + (total - count + 0.5) / (count + 0.5)) for term, count in counts.items()}
    return dict(sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:_MOST_TERMS])


def _candidates(connection: Connection, wanted: dict[str, float], only: Filters, limit: int) -> Sequence[int]:
    strongest = []
    for term, weight in wanted.items():
        query = select(postings.c.component, (postings.c.weight * literal(weight, Float)).label("score"))
        if only:
            query = query.where(newest.c.component == postings.c.component, *only)
        query = query.where(postings.c.term == term).order_by(
            postings.c.weight.desc(), postings.c.component.desc()
        )
        strongest.append(select(query.limit(max(limit, _DEPTH)).subquery()))
    partial = union_all(*strongest).subquery()
    best = select(partial.c.component).group_by(partial.c.component)
    return connection.scalars(
        best.order_by(func.sum(partial.c.score).desc(), partial.c.component).limit(max(limit, _CANDIDATES))
    ).all()
