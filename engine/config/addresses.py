"""Addresses of model servers and databases: their full form, and whether they stay on this machine."""

import ipaddress
import re
from urllib.parse import parse_qs, urlsplit

OLLAMA_PORT = 11434


def ollama_url(host: str) -> str:
    """Reads an address as Ollama reads OLLAMA_HOST. A ValueError says what was expected."""
    scheme, has_scheme, rest = host.strip("\"'").rpartition("://")
    if rest in ("::", "::1"):
        rest = f"[{rest}]"
    return _url(scheme or "http", rest, None if has_scheme else OLLAMA_PORT, ("/v1", "/api"))


def openai_url(base_url: str) -> str:
    scheme, _, rest = base_url.rpartition("://")
    return _url(scheme or ("http" if is_local(f"//{rest}") else "https"), rest, None, ("/chat/completions",))


def _url(scheme: str, rest: str, usual_port: int | None, surplus: tuple[str, ...]) -> str:
    expected = "an address such as http://localhost:11434"
    try:
        parts = urlsplit(f"{scheme}://{rest}")
        name, port = parts.hostname or "127.0.0.1", parts.port or usual_port
        name.encode("idna")
    except ValueError:
        raise ValueError(expected) from None
    if parts.scheme not in ("http", "https") or parts.query or re.search(r"[\s\\]", rest):
        raise ValueError(expected)
    # People set these to make the server listen everywhere; not every system can connect to them.
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(name, name)
    path = parts.path.rstrip("/")
    for ending in surplus:
        path = path.removesuffix(ending)
    login = "".join(parts.netloc.rpartition("@")[:2])
    return f"{parts.scheme}://{login}{f'[{name}]' if ':' in name else name}{f':{port}' if port else ''}{path}"


def is_local(url: str) -> bool:
    """True for loopback, and for an address that names no host."""
    try:
        name = urlsplit(url).hostname
        return name in (None, "localhost") or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def is_local_database(db: str) -> bool:
    if "://" not in db or db.startswith("sqlite"):
        return True
    # Drivers let the query name the host, and parsers disagree on where an odd login ends.
    address, _, query = db.partition("?")
    plain = db.count("@") <= 1 and "@" not in query and not re.search(r"://.*[/#].*@", address)
    options = parse_qs(query)
    sockets_only = all(host.startswith("/") and "," not in host for host in options.pop("host", []))
    return (
        plain
        and sockets_only
        and options.keys() <= {"sslmode", "port"}
        and is_local(f"//{db.split('://', 1)[1]}")
    )


def is_cloud_model(name: str) -> bool:
    """A local Ollama forwards such a model's prompts off the machine."""
    return name.lower().endswith(("-cloud", ":cloud"))


def without_secrets(url: str) -> str:
    return re.sub(r"(?<=password=)[^&]*", "***", re.sub(r"(?<=://).*@", "", url))
