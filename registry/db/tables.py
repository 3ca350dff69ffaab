"""The tables of the current format. The migrations make them, and a test has Alembic compare the two.

A column called `name` holds a component's key; in `exports`, the reference to one of its names.
"""

import json
import re
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column, Dialect, Index, PrimaryKeyConstraint, Table, TypeDecorator
from sqlalchemy.types import TypeEngine

_ESCAPED = "\x01"
_UNSTORABLE = re.compile("[\x00\x01\ud800-\udfff]")


class AnyText(TypeDecorator[str]):
    """Text that may hold a NUL or a lone surrogate, as a test's output may. The drivers refuse both."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return _ESCAPED + json.dumps(value) if value and _UNSTORABLE.search(value) else value

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return json.loads(value[1:]) if value and value[0] == _ESCAPED else value


class Json(TypeDecorator[Any]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


metadata = sa.MetaData()

# SQLite numbers rows only in a column that is declared as INTEGER.
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _columns(kind: TypeEngine[Any], names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names.split()]


def _serial(name: str = "serial") -> Column[int]:
    return Column(name, _SERIAL, primary_key=True)


def _reference(name: str, target: str = "components.serial", ondelete: str | None = None) -> Column[int]:
    return Column(name, _SERIAL, sa.ForeignKey(target, ondelete=ondelete), nullable=False)


stamp = Table("toolcrib_format", metadata, *_columns(sa.Integer(), "format"))
components = Table(
    "components",
    metadata,
    _serial(),
    *_columns(sa.Integer(), "major minor patch"),
    *_columns(sa.Boolean(), "yanked"),
    *_columns(AnyText(), "id name kind language hash signature description"),
    *_columns(AnyText(), "model request reason created_at source_code"),
    *_columns(Json(), "names pins requirements checks"),
    *_columns(_SERIAL, "snapshot"),
    Index("components_by_id", "id", unique=True),
    Index("components_by_number", "name", "major", "minor", "patch", unique=True),
    Index("components_by_snapshot", "snapshot"),
)
units = Table("units", metadata, *_columns(AnyText(), "name head"), PrimaryKeyConstraint("name"))
tops = Table(
    "tops",
    metadata,
    *_columns(AnyText(), "name unit"),
    PrimaryKeyConstraint("name", "unit"),
    Index("tops_by_unit", "unit"),
)
snapshots = Table(
    "snapshots",
    metadata,
    _serial(),
    *_columns(AnyText(), "id unit parent"),
    *_columns(Json(), "facts"),
    Index("snapshots_by_id", "id", unique=True),
    Index("snapshots_by_unit", "unit", "serial"),
)
files = Table(
    "files",
    metadata,
    _reference("snapshot", "snapshots.serial"),
    *_columns(AnyText(), "path digest"),
    PrimaryKeyConstraint("snapshot", "path"),
)
imports = Table(
    "imports",
    metadata,
    _reference("snapshot", "snapshots.serial"),
    _reference("target", "snapshots.serial"),
    *_columns(sa.Boolean(), "runtime"),
    PrimaryKeyConstraint("snapshot", "target"),
    Index("imports_by_target", "target"),
)
definitions = Table(
    "definitions",
    metadata,
    _reference("snapshot", "snapshots.serial"),
    _reference("component"),
    *_columns(AnyText(), "path"),
    *_columns(Json(), "suites"),
    PrimaryKeyConstraint("snapshot", "component"),
    Index("definitions_by_component", "component"),
)
copies = Table(
    "copies",
    metadata,
    *_columns(AnyText(), "location unit project"),
    *_columns(Json(), "digests places"),
    PrimaryKeyConstraint("location"),
    Index("copies_by_unit", "unit"),
)
contents = Table(
    "contents",
    metadata,
    *_columns(AnyText(), "digest"),
    *_columns(sa.LargeBinary(), "data"),
    PrimaryKeyConstraint("digest"),
)
memberships = Table(
    "memberships",
    metadata,
    *_columns(AnyText(), "name module"),
    PrimaryKeyConstraint("name"),
    Index("memberships_by_module", "module", "name"),
)
verifications = Table(
    "verifications",
    metadata,
    _serial(),
    _reference("component"),
    *_columns(Json(), "facts"),
    Index("verifications_by_component", "component", "serial"),
)
doubts = Table(
    "doubts",
    metadata,
    _serial(),
    _reference("component", ondelete="CASCADE"),
    *_columns(sa.Boolean(), "settled"),
    *_columns(Json(), "facts"),
    Index("doubts_by_component", "component", "serial"),
)
edges = Table(
    "edges",
    metadata,
    _reference("component"),
    _reference("target"),
    PrimaryKeyConstraint("component", "target"),
    Index("edges_by_target", "target"),
)
exports = Table(
    "exports",
    metadata,
    *_columns(AnyText(), "name"),
    _reference("component"),
    PrimaryKeyConstraint("name", "component"),
    Index("exports_by_component", "component"),
)
pruned = Table(
    "pruned", metadata, *_columns(AnyText(), "name version hash"), PrimaryKeyConstraint("name", "version")
)
requests = Table(
    "requests",
    metadata,
    _serial(),
    *_columns(AnyText(), "digest name wording"),
    Index("requests_by_digest", "digest", "name", unique=True),
    Index("requests_by_name", "name"),
)
newest = Table(
    "newest",
    metadata,
    _reference("component"),
    *_columns(AnyText(), "name kind evidence"),
    *_columns(Json(), "weights"),
    PrimaryKeyConstraint("component"),
    Index("newest_by_name", "name", unique=True),
)
terms = Table(
    "terms",
    metadata,
    *_columns(AnyText(), "term"),
    *_columns(sa.Integer(), "components"),
    PrimaryKeyConstraint("term"),
)
postings = Table(
    "postings",
    metadata,
    *_columns(AnyText(), "term"),
    *_columns(sa.Integer(), "weight"),
    *_columns(_SERIAL, "component"),
    PrimaryKeyConstraint("term", "weight", "component"),
)
vectors = Table(
    "vectors",
    metadata,
    _reference("component"),
    *_columns(AnyText(), "embedder"),
    *_columns(sa.LargeBinary(), "vector"),
    PrimaryKeyConstraint("component", "embedder"),
)
runs = Table(
    "runs",
    metadata,
    _serial("id"),
    *_columns(sa.Boolean(), "cancel_requested"),
    *_columns(AnyText(), "status digest owner created_at updated_at task"),
    *_columns(Json(), "request plan result"),
    Index("runs_by_status", "status", "id"),
    Index("runs_by_digest", "digest", "status", "id"),
)
steps = Table(
    "steps",
    metadata,
    _serial(),
    _reference("run", "runs.id"),
    *_columns(AnyText(), "name outcome component_id"),
    Index("steps_by_run", "run"),
)
events = Table(
    "events",
    metadata,
    _serial("id"),
    _reference("run", "runs.id"),
    *_columns(AnyText(), "kind at"),
    *_columns(Json(), "data"),
    Index("events_by_run", "run", "id"),
)
conversations = Table(
    "conversations", metadata, _serial("id"), *_columns(AnyText(), "title folder created_at updated_at")
)
turns = Table(
    "turns",
    metadata,
    _serial("id"),
    _reference("conversation", "conversations.id"),
    *_columns(AnyText(), "role at"),
    *_columns(Json(), "data"),
    Index("turns_by_conversation", "conversation", "id"),
)

HIGHEST_FIRST = (components.c.major.desc(), components.c.minor.desc(), components.c.patch.desc())
