"""Whose database this is, whether this release may use it, and bringing it up to date."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, select

from ..errors import DatabaseError
from .tables import stamp

FORMAT = 4

_SQLITE_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
_POSTGRES_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"


def migrate(connection: Connection, location: str) -> None:
    """The caller holds the write lock; whoever held it before may have done the work."""
    found = read_format(connection, location)
    if found >= FORMAT:
        return
    if found and connection.dialect.name == "sqlite":
        _back_up_file(connection, found)
    elif found:
        _back_up_schema(connection, found)
    upgrade(connection)


def upgrade(connection: Connection) -> None:
    """Migrates with no backup."""
    from ...migrations import runner

    runner.upgrade(connection, FORMAT)


def refuse_newer(connection: Connection, location: str) -> int:
    """Returns the database's format, unless that is newer than this release knows."""
    found = connection.execute(select(stamp.c.format)).scalar_one()
    if found > FORMAT:
        raise DatabaseError(
            f"The registry {location} has format {found}, and this toolcrib knows formats up to {FORMAT}.",
            "It was left as it is. Upgrade toolcrib.",
        )
    return found


def read_format(connection: Connection, location: str) -> int:
    """0 for an empty database."""
    tables = _tables(connection)
    if not tables:
        return 0
    if stamp.name not in tables or connection.scalar(select(stamp.c.format)) is None:
        raise DatabaseError(
            f"{location} is another program's database, not a toolcrib registry.",
            "It was left as it is. Name a new file or an empty database with --db.",
        )
    return refuse_newer(connection, location)


def _tables(connection: Connection) -> list[str]:
    query = _SQLITE_TABLES if connection.dialect.name == "sqlite" else _POSTGRES_TABLES
    return list(connection.exec_driver_sql(query).scalars())


def _back_up_file(connection: Connection, found: int) -> None:
    path = connection.exec_driver_sql("PRAGMA database_list").all()[0].file
    backup = Path(f"{path}.format-{found}.bak")
    partial = Path(f"{backup}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(Path(path).stat().st_mode & 0o777)
        # SQLite cannot back up through the connection that holds the write lock.
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(partial)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            source.backup(target)
        partial.replace(backup)
    except (OSError, sqlite3.Error) as error:
        if partial.exists():
            partial.unlink()
        raise DatabaseError(
            f"The registry {path} needs migrating, and the backup that comes first failed: {error}.",
            "It was left as it is. Check that its folder is writable and has room for a copy.",
        ) from error


def _back_up_schema(connection: Connection, found: int) -> None:
    quote = connection.dialect.identifier_preparer.quote
    backup = quote(f"{connection.exec_driver_sql('SELECT current_schema()').scalar()}_format_{found}_bak")
    connection.exec_driver_sql(f"CREATE SCHEMA {backup}")
    for name in map(quote, _tables(connection)):
        connection.exec_driver_sql(f"CREATE TABLE {backup}.{name} AS TABLE {name}")
