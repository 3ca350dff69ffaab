"""Search by meaning: vectors kept beside the components, and their fusion with the full-text scores."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection, exists, insert, select

from ..component import Component
from ..db import rows
from ..db.database import Database
from ..db.queries import batches
from ..db.tables import newest, vectors
from ..errors import DatabaseError
from . import index, words
from .fulltext import Filters, conditions

_TEXT_SHARE = 0.2
# Everything is somewhat like everything else: below this a component is no hit unless words match too.
_LEAST_SIMILARITY = 0.2


class Embedder(Protocol):
    """Turns texts into vectors. Stored vectors are kept under `name`, so it changes when they would."""

    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]: ...


@dataclass(frozen=True)
class Meaning:
    """A query's vector, and those of the components that the database could not take."""

    embedder: str
    query: Sequence[float]
    unsaved: dict[int, bytes]


def prepare(database: Database, embedder: Embedder, text: str) -> Meaning:
    """Embeds what has no vector yet. No lock is held while the model runs, and each batch is kept."""
    lacking = select(newest.c.component).where(
        ~exists().where(vectors.c.component == newest.c.component, vectors.c.embedder == embedder.name)
    )
    with database.read() as connection:
        serials = connection.scalars(lacking).all()
    unsaved: dict[int, bytes] = {}
    for batch in batches(serials):
        wanted = lacking.where(newest.c.component.in_(batch))
        with database.read() as connection:
            texts = _texts(connection, connection.scalars(wanted).all())
        made = dict(zip(texts, map(_pack, embedder.embed([*texts.values()])), strict=True))
        try:
            with database.write() as connection:
                # Meanwhile another process may have embedded, replaced or reworded some of them.
                still = _texts(connection, connection.scalars(wanted).all())
                if fresh := [{"component": s, "vector": made[s]} for s in still if still[s] == texts.get(s)]:
                    connection.execute(insert(vectors).values(embedder=embedder.name), fresh)
        except DatabaseError:
            # A registry that can only be read can still be searched.
            unsaved |= made
    return Meaning(embedder.name, embedder.embed([text])[0], unsaved)


def fuse(
    connection: Connection, meaning: Meaning, scores: dict[int, float], only: Filters, limit: int
) -> dict[int, float]:
    """Cosine similarity, plus a share of the full-text score relative to the best one. Best first."""
    import numpy as np

    query = np.array(meaning.query, dtype=np.float32)
    query /= np.linalg.norm(query) or 1
    best_text = max(scores.values(), default=1.0)
    joined = newest.outerjoin(
        vectors, (vectors.c.component == newest.c.component) & (vectors.c.embedder == meaning.embedder)
    )
    stored = (
        select(newest.c.component, newest.c.name, vectors.c.vector)
        .select_from(joined)
        .where(*conditions(only))
    )
    blank = bytes(2 * len(query))
    best: list[tuple[float, str, int]] = []
    for batch in batches(connection.execute(stored)):
        packed = b"".join(vector or meaning.unsaved.get(serial, blank) for serial, _, vector in batch)
        matrix = np.frombuffer(packed, dtype="<f2").reshape(len(batch), -1).astype(np.float32)
        for (serial, name, _), similarity in zip(batch, (matrix @ query).tolist(), strict=True):
            if serial in scores or similarity >= _LEAST_SIMILARITY:
                best.append((-similarity - _TEXT_SHARE * scores.get(serial, 0) / best_text, name, serial))
        best = heapq.nsmallest(limit, best)
    return {serial: -score for score, _, serial in best}


def _texts(connection: Connection, serials: Sequence[int]) -> dict[int, str]:
    loaded = rows.load(connection, serials)
    asked = index.wordings(connection, [component.key for component in loaded])
    return {serial: _text(each, asked[each.key]) for serial, each in zip(serials, loaded, strict=True)}


def _text(component: Component, asked: Sequence[str]) -> str:
    """Prose first: the model reads only the beginning of a long text."""
    title = " ".join(words.split_identifier(component.name))
    return "\n".join([f"{title}: {component.description}", *asked, component.source_code])


def _pack(vector: Sequence[float]) -> bytes:
    import numpy as np

    values = np.asarray(vector, dtype=np.float32)
    return (values / (np.linalg.norm(values) or 1)).astype("<f2").tobytes()
