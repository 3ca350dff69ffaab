"""The two things that the service needs of the facade beyond its public surface."""

from sqlalchemy import URL

from ..planner import Toolcrib


def database_url(crib: Toolcrib) -> URL:
    """It holds the password."""
    return crib._store.url


def waiting(crib: Toolcrib) -> int:
    """How many runs no worker has begun."""
    return crib._store.runs.count("queued")
