"""The tables as queries see them. Their keys and indexes are defined once, in the migrations."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    Dialect,
    LargeBinary,
    Row,
    Select,
    TableClause,
    Text,
    TypeDecorator,
    column,
    func,
    select,
    table,
)
from sqlalchemy.types import TypeEngine

T = TypeVar("T")

_ESCAPED = "\x01"
_UNSTORABLE = re.compile("[\x00\x01\ud800-\udfff]")


class AnyText(TypeDecorator[str]):
    """Text that may hold a NUL or a lone surrogate, as a test's output may. The drivers refuse both."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return _ESCAPED + json.dumps(value) if value and _UNSTORABLE.search(value) else value

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return json.loads(value[1:]) if value and value[0] == _ESCAPED else value


class Json(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


_TYPES: dict[str, TypeEngine[Any]] = {
    "numbers": BigInteger(),
    "flags": Boolean(),
    "texts": AnyText(),
    "values": Json(),
    "blobs": LargeBinary(),
}


def _table(name: str, **columns: str) -> TableClause:
    return table(
        name, *(column(each, _TYPES[kind]) for kind, names in columns.items() for each in names.split())
    )


stamp = _table("toolcrib_format", numbers="format", texts="oldest_reader oldest_writer")

components = _table(
    "components",
    numbers="serial major minor patch",
    flags="yanked",
    texts="id name kind language hash signature description model request reason created_at source_code",
    values="names pins requirements",
)
suites = _table("suites", numbers="serial component", texts="author code", values="pins")
verifications = _table("verifications", numbers="serial component", values="facts")
doubts = _table("doubts", numbers="serial component", flags="settled", values="facts")
edges = _table("edges", numbers="component target", flags="runtime")
exports = _table("exports", numbers="component", texts="name")
pruned = _table("pruned", texts="name version hash")
requests = _table("requests", numbers="serial", texts="digest name wording")

newest = _table("newest", numbers="component", texts="name kind evidence", values="weights")
terms = _table("terms", numbers="components", texts="term")
postings = _table("postings", numbers="weight component", texts="term")
vectors = _table("vectors", numbers="component", texts="embedder", blobs="vector")

runs = _table(
    "runs",
    numbers="id",
    flags="cancel_requested",
    texts="status digest owner created_at updated_at task",
    values="request plan result",
)
steps = _table("steps", numbers="serial run", texts="name outcome component_id")
events = _table("events", numbers="id run", texts="kind at", values="data")
conversations = _table("conversations", numbers="id", texts="title folder created_at updated_at")
turns = _table("turns", numbers="id conversation", texts="role at", values="data")

HIGHEST_FIRST = (components.c.major.desc(), components.c.minor.desc(), components.c.patch.desc())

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


def add(connection: Connection, into: TableClause, values: Sequence[Mapping[str, Any]]) -> None:
    if values:
        connection.execute(into.insert(), values)


def add_numbered(connection: Connection, into: TableClause, values: Mapping[str, Any]) -> int:
    """Returns the new row's id: under the write lock, the highest. RETURNING would need SQLite 3.35."""
    connection.execute(into.insert(), values)
    return connection.execute(select(func.max(into.c.id))).scalar_one()


def bounded(number: int) -> int:
    """A caller's number, brought into the range that an id or a LIMIT can have."""
    return max(0, min(number, 2**31 - 1))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
