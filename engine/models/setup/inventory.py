"""Asking a server what it is and what it has. A look-alike that answers none of this still gets to chat."""

import os
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import httpx

from ....registry.errors import InputError, ModelError
from ...config.addresses import OLLAMA_PORT, is_local
from ...config.settings import Settings
from ..http.endpoint import Endpoint, ServerFault
from ..http.streaming import advice_on
from . import catalog

USUAL_HOST = f"http://127.0.0.1:{OLLAMA_PORT}"
_QUESTION_SECONDS = 30.0


@dataclass(frozen=True)
class Traits:
    context: int | None = None
    thinks: bool = False
    chats: bool = True
    parameters: int | None = None


def ollama_endpoint(settings: Settings, url: str) -> Endpoint:
    parts = urlsplit(url)
    makers = parts.scheme == "https" and parts.hostname == "ollama.com"
    key = settings.api_key if settings.host else ""
    return Endpoint(
        url, settings.model_timeout, key or (os.environ.get("OLLAMA_API_KEY", "") if makers else "")
    )


def running_ollama(settings: Settings) -> tuple[Endpoint, str] | None:
    """The configured server or the usual one, with its version. Only the usual one may be absent."""
    endpoint = ollama_endpoint(settings, settings.host or USUAL_HOST)
    try:
        return endpoint, str(_ask(endpoint, "/api/version").get("version", ""))
    except _Unreachable:
        if settings.host:
            raise
        return None


def openai_endpoint(settings: Settings) -> Endpoint:
    if not settings.base_url:
        raise InputError(
            "The provider is openai, but no base_url is set.",
            "Set OPENAI_BASE_URL or TOOLCRIB_BASE_URL, for example to http://localhost:11434/v1.",
        )
    return Endpoint(settings.base_url, settings.model_timeout, settings.api_key)


def offered(endpoint: Endpoint) -> list[str]:
    """The models that an OpenAI-compatible server lists."""
    return [str(each["id"]) for each in _rows(_ask(endpoint, "/models").get("data")) if "id" in each]


def best_offered(endpoint: Endpoint) -> str:
    names = offered(endpoint)
    # Among a paid service's models, the choice is the user's.
    may_choose = is_local(endpoint.url) or len(names) == 1
    if may_choose and (name := catalog.best_installed([(name, 0) for name in names], None)):
        return name
    some = f" The server offers: {', '.join(names[:10])}." if names else ""
    raise InputError(f"No model is chosen for {endpoint}.", f"Set TOOLCRIB_MODEL.{some}")


def best_installed(endpoint: Endpoint) -> str | None:
    listing = _ask(endpoint, "/api/tags")
    if "models" not in listing:
        return catalog.RECOMMENDED
    sizes = {
        str(name).removesuffix(":latest"): size if isinstance(size := each.get("size"), int) else 0
        for each in _rows(listing["models"])
        if (name := each.get("model") or each.get("name")) and not each.get("remote_host")
    }
    while name := catalog.best_installed(sizes.items(), catalog.memory() if is_local(endpoint.url) else None):
        if (traits(endpoint, name) or Traits()).chats:
            return name
        del sizes[name]
    return None


def is_listed(endpoint: Endpoint, name: str) -> bool:
    names = {str(each.get("model")).lower() for each in _rows(_ask(endpoint, "/api/tags").get("models"))}
    return f"{name.lower()}:latest" in names


def traits(endpoint: Endpoint, name: str) -> Traits | None:
    """None when the server says that it does not have the model."""
    shown = _ask(endpoint, "/api/show", {"model": name})
    if "model" in shown.get("not found", ""):
        return None
    info, abilities = shown.get("model_info"), shown.get("capabilities")
    facts = info.items() if isinstance(info, dict) else ()
    lengths = [n for key, n in facts if key.partition(".")[2] == "context_length" and isinstance(n, int)]
    abilities = abilities if isinstance(abilities, list) and abilities else ["completion"]
    thinks, count = "thinking" in abilities, dict(facts).get("general.parameter_count")
    parameters = count if isinstance(count, int) else None
    return Traits(max(lengths, default=None), thinks, "completion" in abilities, parameters)


class _Unreachable(ModelError):
    """Nothing listens at that address."""


def _ask(endpoint: Endpoint, path: str, body: object = None) -> dict[str, Any]:
    """A route that the server lacks gives an empty answer; a 404's words are kept under "not found"."""
    seconds = min(endpoint.timeout, _QUESTION_SECONDS)
    try:
        return replace(endpoint, timeout=seconds).ask(path, body)
    except ServerFault as fault:
        if fault.status == 401:
            raise ModelError(f"The model server at {endpoint} wants a valid key.", advice_on(fault)) from None
        return {"not found": fault.text} if fault.status == 404 else {}
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL) as error:
        raise _Unreachable(
            f"No model server answers at {endpoint} ({error}).",
            "Start it (`ollama serve`), or correct its address (OLLAMA_HOST, host or base_url).",
        ) from None
    except httpx.TimeoutException:
        raise ModelError(
            f"The model server at {endpoint} was silent for {seconds:g} s.", "Restart it and try again."
        ) from None
    except httpx.HTTPError:
        return {}


def _rows(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
