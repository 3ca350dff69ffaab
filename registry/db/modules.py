"""Which module each component belongs to. That is a fact about its key, so every version shares it."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Select, func, select

from .queries import add, drop
from .tables import AnyText, memberships, newest


def keys_in(module: str) -> Select[Any]:
    return select(memberships.c.name).where(memberships.c.module == module)


def keys_under(module: str) -> Select[Any]:
    """A package's name covers its modules too."""
    # Not LIKE, which ignores case on SQLite.
    below = func.substr(memberships.c.module, 1, len(module) + 1, type_=AnyText()) == f"{module}."
    return select(memberships.c.name).where((memberships.c.module == module) | below)


def sizes(connection: Connection) -> dict[str, int]:
    listed = select(memberships.c.module, func.count()).join(newest, newest.c.name == memberships.c.name)
    return dict(
        sorted((module, size) for module, size in connection.execute(listed.group_by(memberships.c.module)))
    )


def join(connection: Connection, modules: Mapping[str, str]) -> None:
    """Takes modules by key."""
    drop(connection, memberships.c.name, modules)
    add(connection, memberships, [{"name": key, "module": module} for key, module in modules.items()])
