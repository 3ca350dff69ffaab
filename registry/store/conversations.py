"""The agent's stored conversations."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select, update

from ..db.database import Database
from ..db.queries import add_numbered, bounded, now
from ..db.tables import conversations, turns
from ..errors import NotFoundError


@dataclass(frozen=True)
class Conversation:
    id: int
    title: str
    folder: str
    created_at: str
    updated_at: str


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self, title: str, folder: str) -> int:
        values = {"title": title, "folder": folder, "created_at": now(), "updated_at": now()}
        with self._database.write() as connection:
            return add_numbered(connection, conversations, values)

    def append(self, conversation: int, role: str, data: dict[str, Any]) -> int:
        values = {"conversation": conversation, "role": role, "data": data, "at": now()}
        with self._database.write() as connection:
            _check_exists(connection, conversation)
            connection.execute(
                update(conversations).where(conversations.c.id == conversation).values(updated_at=now())
            )
            return add_numbered(connection, turns, values)

    def turns(self, conversation: int) -> list[tuple[str, dict[str, Any]]]:
        """Each turn's role and data, oldest first."""
        query = select(turns).where(turns.c.conversation == conversation).order_by(turns.c.id)
        with self._database.read() as connection:
            _check_exists(connection, conversation)
            return [(row.role, row.data) for row in connection.execute(query)]

    def recent(self, limit: int = 20, folder: str | None = None) -> list[Conversation]:
        """The one that was last spoken in comes first."""
        last_turn = (
            select(func.max(turns.c.id)).where(turns.c.conversation == conversations.c.id).scalar_subquery()
        )
        order = (conversations.c.updated_at.desc(), last_turn.desc().nulls_first(), conversations.c.id.desc())
        query = select(conversations).order_by(*order).limit(bounded(limit))
        if folder is not None:
            query = query.where(conversations.c.folder == folder)
        with self._database.read() as connection:
            return [Conversation(**row) for row in connection.execute(query).mappings()]


def _check_exists(connection: Connection, conversation: int) -> None:
    if not connection.scalar(select(conversations.c.id).where(conversations.c.id == bounded(conversation))):
        raise NotFoundError(f"There is no conversation {conversation}.", "Start one with `toolcrib ask`.")
