"""Format 4: snapshots of whole files, with the components as an index over them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

# Alembic loads this file by its path, so it has no package to import from.
from toolcrib.migrations.old_rows import convert_rows  # pyright: ignore[reportMissingImports]

revision = "0004"
down_revision = "0003"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_tables()
    # Release 0.1.0 left a component's membership behind when it pruned it.
    op.execute(
        "DELETE FROM memberships WHERE NOT EXISTS (SELECT 1 FROM components WHERE name = memberships.name)"
    )
    convert_rows(op.get_bind())
    op.execute(
        "DELETE FROM contents WHERE digest IN (SELECT content FROM bundles EXCEPT SELECT digest FROM files)"
    )
    _drop_test_edges()
    for table in ("suite_bundles", "bundles", "suites", "toolcrib_format"):
        op.drop_table(table)
    op.bulk_insert(op.create_table("toolcrib_format", *_columns(sa.Integer(), "format")), [{"format": 4}])


def _create_tables() -> None:
    op.add_column("components", sa.Column("snapshot", SERIAL, nullable=False, server_default="0"))
    op.add_column("components", sa.Column("checks", sa.Text(), nullable=False, server_default="[]"))
    op.create_index("components_by_snapshot", "components", ["snapshot"])
    _create_keyed("units", "name", *_columns(KEY, "name head"))
    _create_keyed("tops", "name unit", *_columns(KEY, "name unit"))
    op.create_index("tops_by_unit", "tops", ["unit"])
    op.create_table(
        "snapshots",
        sa.Column("serial", SERIAL, primary_key=True),
        *_columns(KEY, "id unit parent"),
        *_columns(sa.Text(), "facts"),
    )
    op.create_index("snapshots_by_id", "snapshots", ["id"], unique=True)
    op.create_index("snapshots_by_unit", "snapshots", ["unit", "serial"])
    _create_keyed("files", "snapshot path", _refer("snapshot", "snapshots"), *_columns(KEY, "path digest"))
    _create_keyed(
        "imports",
        "snapshot target",
        _refer("snapshot", "snapshots"),
        _refer("target", "snapshots"),
        *_columns(sa.Boolean(), "runtime"),
    )
    op.create_index("imports_by_target", "imports", ["target"])
    op.create_table(
        "definitions",
        _refer("snapshot", "snapshots"),
        _refer("component", "components"),
        *_columns(sa.Text(), "path suites"),
        sa.PrimaryKeyConstraint("snapshot", "component"),
    )
    op.create_index("definitions_by_component", "definitions", ["component"])
    op.create_table(
        "copies",
        *_columns(KEY, "location unit"),
        *_columns(sa.Text(), "project digests places"),
        sa.PrimaryKeyConstraint("location"),
    )
    op.create_index("copies_by_unit", "copies", ["unit"])


def _drop_test_edges() -> None:
    """What only tests need is now among a snapshot's imports. SQLite cannot change a primary key in place."""
    op.execute("CREATE TABLE runtime_edges AS SELECT component, target FROM edges WHERE runtime")
    op.drop_table("edges")
    _create_keyed(
        "edges", "component target", _refer("component", "components"), _refer("target", "components")
    )
    op.execute("INSERT INTO edges SELECT component, target FROM runtime_edges")
    op.drop_table("runtime_edges")
    op.create_index("edges_by_target", "edges", ["target"])


def _create_keyed(table: str, key: str, *columns: sa.Column[Any]) -> None:
    op.create_table(table, *columns, sa.PrimaryKeyConstraint(*key.split()), sqlite_with_rowid=False)


def _columns(kind: sa.types.TypeEngine[Any], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _refer(name: str, table: str) -> sa.Column[int]:
    return sa.Column(name, SERIAL, sa.ForeignKey(f"{table}.serial"), nullable=False)
