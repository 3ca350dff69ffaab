"""Format 1: components with their proof, the search index, runs and conversations."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

# Names sort by code point on both databases, whatever the server's locale.
KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    stamp = op.create_table(
        "toolcrib_format",
        *_columns(sa.Integer(), "format"),
        *_columns(sa.Text(), "oldest_reader oldest_writer"),
    )
    op.bulk_insert(stamp, [{"format": 1, "oldest_reader": "0.1.0", "oldest_writer": "0.1.0"}])
    _components()
    _search()
    _history()


def _components() -> None:
    op.create_table(
        "components",
        _serial("serial"),
        *_columns(KEY, "id name"),
        *_columns(sa.Integer(), "major minor patch"),
        *_columns(sa.Boolean(), "yanked"),
        *_columns(sa.Text(), "kind language hash signature description names pins requirements"),
        *_columns(sa.Text(), "model request reason created_at source_code"),
    )
    op.create_index("components_by_id", "components", ["id"], unique=True)
    op.create_index("components_by_number", "components", ["name", "major", "minor", "patch"], unique=True)
    op.create_table("suites", _serial("serial"), _component(), *_columns(sa.Text(), "author pins code"))
    op.create_table("verifications", _serial("serial"), _component(), *_columns(sa.Text(), "facts"))
    op.create_index("suites_by_component", "suites", ["component", "serial"])
    op.create_index("verifications_by_component", "verifications", ["component", "serial"])
    _keyed(
        "edges",
        "component target runtime",
        _component(),
        _component("target"),
        *_columns(sa.Boolean(), "runtime"),
    )
    op.create_index("edges_by_target", "edges", ["target"])
    _keyed("exports", "name component", *_columns(KEY, "name"), _component())
    op.create_index("exports_by_component", "exports", ["component"])
    _keyed("pruned", "name version", *_columns(KEY, "name version"), *_columns(sa.Text(), "hash"))
    op.create_table(
        "requests", _serial("serial"), *_columns(KEY, "digest name"), *_columns(sa.Text(), "wording")
    )
    op.create_index("requests_by_digest", "requests", ["digest", "name"], unique=True)
    op.create_index("requests_by_name", "requests", ["name"])


def _search() -> None:
    op.create_table(
        "newest",
        sa.Column(
            "component", SERIAL, sa.ForeignKey("components.serial"), primary_key=True, autoincrement=False
        ),
        *_columns(KEY, "name"),
        *_columns(sa.Text(), "kind evidence weights"),
    )
    op.create_index("newest_by_name", "newest", ["name"], unique=True)
    _keyed("terms", "term", *_columns(KEY, "term"), *_columns(sa.Integer(), "components"))
    _keyed(
        "postings",
        "term weight component",
        *_columns(KEY, "term"),
        *_columns(sa.Integer(), "weight"),
        *_columns(SERIAL, "component"),
    )
    op.create_table(
        "vectors",
        _component(),
        *_columns(KEY, "embedder"),
        *_columns(sa.LargeBinary(), "vector"),
        sa.PrimaryKeyConstraint("component", "embedder"),
    )


def _history() -> None:
    op.create_table(
        "runs",
        _serial("id"),
        *_columns(KEY, "status digest"),
        *_columns(sa.Boolean(), "cancel_requested"),
        *_columns(sa.Text(), "owner created_at updated_at task request plan result"),
    )
    op.create_index("runs_by_status", "runs", ["status", "id"])
    op.create_index("runs_by_digest", "runs", ["digest", "status", "id"])
    op.create_table(
        "steps",
        _serial("serial"),
        _reference("run", "runs.id"),
        *_columns(sa.Text(), "name outcome component_id"),
    )
    op.create_index("steps_by_run", "steps", ["run"])
    op.create_table(
        "events", _serial("id"), _reference("run", "runs.id"), *_columns(sa.Text(), "kind at data")
    )
    op.create_index("events_by_run", "events", ["run", "id"])
    op.create_table(
        "conversations", _serial("id"), *_columns(sa.Text(), "title folder created_at updated_at")
    )
    op.create_table(
        "turns",
        _serial("id"),
        _reference("conversation", "conversations.id"),
        *_columns(sa.Text(), "role at data"),
    )
    op.create_index("turns_by_conversation", "turns", ["conversation", "id"])


def _keyed(table: str, key: str, *columns: sa.Column[Any]) -> None:
    op.create_table(table, *columns, sa.PrimaryKeyConstraint(*key.split()), sqlite_with_rowid=False)


def _columns(kind: sa.types.TypeEngine[Any], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _serial(name: str) -> sa.Column[int]:
    return sa.Column(name, SERIAL, primary_key=True)


def _reference(name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, SERIAL, sa.ForeignKey(target), nullable=False)


def _component(name: str = "component") -> sa.Column[int]:
    return _reference(name, "components.serial")
