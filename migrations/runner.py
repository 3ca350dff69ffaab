"""Runs the migrations. Importing this module imports Alembic, which is slow."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

SCRIPTS = Path(__file__).parent

# Alembic keeps the running migration in module globals.
_one_at_a_time = threading.Lock()


def upgrade(connection: Connection, to_format: int) -> None:
    """Brings the database to a format, inside the caller's transaction. A revision's id is its format."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with _one_at_a_time:
        command.upgrade(config, f"{to_format:04}")
