"""The server's token, and the browsers that have signed in with it."""

import asyncio
import hmac
import os
import re
import secrets
import tempfile
from asyncio import sleep
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import FileLock
from starlette.requests import Request

from ..registry.errors import InputError, SurroundingsError

SHORTEST_TOKEN = 16
WRONG_TRY_SECONDS = 0.5


def check_token(token: str) -> str:
    if not _is_strong(token):
        raise InputError(
            f"A token has at least {SHORTEST_TOKEN} characters, all ASCII.",
            "Set TOOLCRIB_TOKEN to a longer one, or unset it to have one made.",
        )
    return token


def load_token(path: Path) -> str:
    """The token in this file. A new one is made if there is none, or if other users could have read it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            is_private = path.is_file() and not path.stat().st_mode & 0o077
            if is_private and _is_strong(token := path.read_text(errors="replace").strip()):
                return token
            token = secrets.token_hex(24)
            descriptor, partial = tempfile.mkstemp(dir=path.parent)  # Only its owner can read it.
            with open(descriptor, "w") as file:
                file.write(f"{token}\n")
            os.replace(partial, path)
            return token
    except OSError as error:
        raise SurroundingsError(
            f"The server's token cannot be kept in {path}: {error.strerror}.",
            "Make that folder writable, or set TOOLCRIB_TOKEN.",
        ) from error


def _is_strong(token: str) -> bool:
    return len(token) >= SHORTEST_TOKEN and token.isascii() and token.isprintable()


def cookie_name(request: Request) -> str:
    """Browsers keep cookies by host alone, so the port in the name keeps two servers apart."""
    port = re.search(r":([0-9]+)\Z", request.headers.get("host", ""))
    return f"toolcrib_session_{port[1]}" if port else "toolcrib_session"


class Access:
    """Sessions are kept in memory, so they end with the server."""

    def __init__(self, token: str) -> None:
        self._token = check_token(token).encode()
        self._sessions: set[str] = set()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def try_token(self, request: Request, given: str) -> bool:
        """The tries from one address take turns, so guessing in parallel is no faster."""
        address = request.client.host if request.client else ""
        async with self._turns.setdefault(address, asyncio.Lock()):
            is_right = hmac.compare_digest(given.strip().encode(errors="replace"), self._token)
            if not is_right:
                await sleep(WRONG_TRY_SECONDS)
            return is_right

    def start_session(self, request: Request) -> str:
        """Returns the value for the browser's cookie."""
        self.end_session(request)
        session = secrets.token_urlsafe()
        self._sessions.add(session)
        return session

    def has_session(self, request: Request) -> bool:
        return request.cookies.get(cookie_name(request)) in self._sessions

    def end_session(self, request: Request) -> None:
        self._sessions.discard(request.cookies.get(cookie_name(request), ""))
