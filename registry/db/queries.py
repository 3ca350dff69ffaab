"""Statements that take any number of values, on either database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Column, ColumnElement, Connection, Row, Select, Table, delete, func, select

T = TypeVar("T")

BATCH = 500


def batches(values: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """Both databases limit how many parameters a statement has."""
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def among(
    connection: Connection, query: Select[*tuple[Any, ...]], key: ColumnElement[Any], values: Iterable[Any]
) -> list[Row[Any]]:
    """The rows of `query` whose `key` is one of `values`, however many those are."""
    return [row for batch in batches(values) for row in connection.execute(query.where(key.in_(batch)))]


def drop(connection: Connection, key: Column[Any], values: Iterable[Any], *only: ColumnElement[bool]) -> None:
    """Deletes the rows whose `key` is one of `values`, and that meet the conditions."""
    for batch in batches(values):
        connection.execute(delete(key.table).where(key.in_(batch), *only))


def add(connection: Connection, into: Table, values: Sequence[Mapping[str, Any]]) -> None:
    if values:
        connection.execute(into.insert(), values)


def add_numbered(connection: Connection, into: Table, values: Mapping[str, Any]) -> int:
    """Returns the new row's id: under the write lock, the highest. RETURNING would need SQLite 3.35."""
    connection.execute(into.insert(), values)
    return connection.execute(select(func.max(into.c.id))).scalar_one()


def bounded(number: int) -> int:
    """A caller's number, brought into the range that an id or a LIMIT can have."""
    return max(0, min(number, 2**31 - 1))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
