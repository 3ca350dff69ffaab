"""HTTP to a model server: who gets the key, small requests, and reading whatever framing comes back."""

import contextlib
import functools
import json
import socket
import ssl
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx

from ....registry.errors import ModelError
from ...config.addresses import is_local, without_secrets
from .faults import ServerFault

_LARGEST_DOCUMENT = 16_000_000
_CONNECT_SECONDS = 10.0
# OpenRouter answers HTTP 200 at once, and sends a refusal's real status as the code of an error.
_STATUSES_IN_STREAM = ("401", "402", "403", "408", "429", "503")


@dataclass(frozen=True)
class Endpoint:
    """`timeout` is how many seconds the server may stay silent."""

    url: str
    timeout: float
    key: str = field(default="", repr=False)

    def __str__(self) -> str:
        return without_secrets(self.url)

    def options(self, line: "Line | None" = None) -> dict[str, Any]:
        """Arguments for an httpx client, or for the ollama client that wraps one."""
        secure = self.url.startswith("https")
        if not is_local(self.url):
            _check_proxies()
        return {
            "timeout": httpx.Timeout(self.timeout, connect=min(self.timeout, _CONNECT_SECONDS)),
            "follow_redirects": False,
            # A proxy from the environment must not see prompts that were meant to stay on this machine.
            "trust_env": not is_local(self.url),
            "verify": _certificates() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            "event_hooks": {"request": [self._sign, *([line.watch] if line else [])], "response": []},
        }

    def ask(self, path: str, body: object = None) -> dict[str, Any]:
        """GET, or POST when there is a body. Raises ServerFault or httpx.HTTPError."""
        deadline = time.monotonic() + self.timeout

        def in_time(chunks: Iterable[bytes]) -> Iterator[bytes]:
            for chunk in chunks:
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("timed out")
                yield chunk

        with (
            httpx.Client(**self.options()) as client,
            client.stream("GET" if body is None else "POST", self.url + path, json=body) as response,
        ):
            check(response)
            return next(documents(in_time(response.iter_bytes())), {})

    def _sign(self, request: httpx.Request) -> None:
        # The ollama package adds OLLAMA_API_KEY to every request, whatever the host.
        if request.headers.get("authorization", "").startswith("Bearer"):
            del request.headers["authorization"]
        if self.key:
            request.headers["authorization"] = f"Bearer {self.key}"


class Line:
    """Lets one thread hang up on a request that another is blocked on, which stops the generation."""

    def __init__(self) -> None:
        self.dropped = False
        self._socket: socket.socket | None = None

    def watch(self, request: httpx.Request) -> None:
        request.extensions["trace"] = self._trace

    def hang_up(self) -> None:
        self.dropped = True
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")
            if self.dropped:
                self.hang_up()


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _check_proxies() -> None:
    try:
        httpx.Client(verify=_certificates()).close()
    except (ValueError, httpx.InvalidURL):
        raise ModelError(
            "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used.",
            "Give it an address that begins with http://, https:// or socks5://, or unset it.",
        ) from None


def check(response: httpx.Response) -> None:
    """Raises ServerFault with the server's own words unless the response is a success."""
    if response.is_success:
        return
    status = response.status_code
    if response.has_redirect_location:
        raise ServerFault(status=status, observed=f"moved to {response.headers['location']}")
    body = next(response.iter_bytes(65536), b"").decode(errors="replace")
    wait = 0.0
    with contextlib.suppress(ValueError):
        wait = float(response.headers.get("retry-after", ""))
    raise ServerFault(
        _error_text(body), status, code=_error_code(body), wait=wait, observed=response.reason_phrase
    )


def _error_text(value: object) -> str:
    """The message inside an error. OpenRouter passes its provider's on as JSON text, under metadata.raw."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, dict):
        return str(value)
    metadata = value.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    inner = raw or value.get("error") or value.get("message")
    return _error_text(inner) if inner else str(value)


def _error_code(value: Any) -> str:
    """The `code` of an error in OpenAI's format, from the whole document or its text."""
    with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
        return str((json.loads(value) if isinstance(value, str) else value)["error"]["code"])
    return ""


def documents(chunks: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """The JSON objects in a body of JSON lines, of server-sent events, or of one object laid out anyhow."""
    pending = b""
    for line in _lines(chunks):
        if line.startswith((b":", b"event:", b"id:", b"retry:")):
            continue
        if line.startswith(b"error:"):  # Older releases of llama.cpp send this in place of `data:`.
            raise ServerFault(_error_text(line.removeprefix(b"error:").decode(errors="replace")))
        line = line.removeprefix(b"data:").strip()
        if line == b"[DONE]":
            return
        pending += line
        if pending[:1] not in b"{" or len(pending) > _LARGEST_DOCUMENT:
            break
        if pending.endswith(b"}"):
            try:
                document = json.loads(pending.decode(errors="replace"))
            except ValueError:
                continue
            pending = b""
            if document.get("error"):
                code = _error_code(document)
                status = int(code) if code in _STATUSES_IN_STREAM else 0
                raise ServerFault(_error_text(document), status, code=code)
            yield document
    if pending:
        beginning = pending[:80].decode(errors="replace")
        raise ServerFault(observed=f"the answer is not a JSON object: {beginning}")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
        if len(rest) > _LARGEST_DOCUMENT:
            raise ServerFault(observed="the answer has a line without end")
    yield rest
