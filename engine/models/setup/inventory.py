"""Asking a server what it is and what it has. A look-alike that answers none of this still gets to chat."""

import contextlib
import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx

from ....registry.errors import InputError, ModelError
from ...config.addresses import OLLAMA_PORT, is_local
from ...config.settings import Settings
from ..http.endpoint import Endpoint
from ..http.faults import ServerFault
from ..traits import Traits, ollama_context, openai_context, parameters_in
from . import catalog

USUAL_HOST = f"http://127.0.0.1:{OLLAMA_PORT}"
_QUESTION_SECONDS = 30.0
# What vLLM, OpenRouter, Groq and Mistral call a model's window in their lists.
_WINDOW_KEYS = ("max_model_len", "context_length", "context_window", "max_context_length")


def running_ollama(settings: Settings) -> tuple[Endpoint, str] | None:
    """The configured server or the usual one, with its version. Only the usual one may be absent."""
    key, host = settings.api_key if settings.host else "", urlsplit(settings.host)
    if not key and (host.scheme, host.hostname) == ("https", "ollama.com"):
        key = os.environ.get("OLLAMA_API_KEY", "")
    endpoint = Endpoint(settings.host or USUAL_HOST, settings.model_timeout, key)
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
    sizes: dict[str, int] = {}
    for entry in _rows(listing["models"]):
        listed = entry.get("model") or entry.get("name")
        if listed and not entry.get("remote_host"):
            sizes[str(listed).removesuffix(":latest")] = _count(entry.get("size")) or 0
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
    info, abilities = _table(shown.get("model_info")), shown.get("capabilities")
    if not (isinstance(abilities, list) and abilities):
        abilities = ["completion"]
    # Each key begins with the name of the architecture, or with "general".
    facts = {key.partition(".")[2]: value for key, value in info.items() if _count(value)}
    return Traits(
        context=facts.get("context_length"),
        thinks="thinking" in abilities,
        chats="completion" in abilities,
        parameters=facts.get("parameter_count"),
        bytes_a_token=_bytes_a_token(facts),
        sorts_keys=_sorts_keys(str(_ask(endpoint, "/api/version").get("version"))),
    )


def _bytes_a_token(facts: dict[str, int]) -> int | None:
    """Each layer keeps a key and a value for each of its heads, in 16-bit numbers."""
    try:
        heads = facts["attention.head_count"]
        width = facts.get("attention.key_length") or facts["embedding_length"] // heads
        return facts["block_count"] * facts.get("attention.head_count_kv", heads) * width * 2 * 2
    except KeyError:
        return None


def _sorts_keys(ollama_version: str) -> bool:
    """Ollama does from 0.30 on. A build from source calls itself 0.0.0."""
    found = re.match(r"(\d{1,6})\.(\d{1,6})", ollama_version)
    return found is not None and not (0, 0) < (int(found[1]), int(found[2])) < (0, 30)


def openai_traits(endpoint: Endpoint, name: str) -> Traits:
    """A key may be good for chat alone, so a server that will not tell is no error here."""
    told = Traits()
    with contextlib.suppress(ModelError):
        told = _listed_traits(endpoint, name)
        if told.context is None and endpoint.url.endswith("/v1") and not _is_hosted(endpoint):
            told = _own_servers_traits(replace(endpoint, url=endpoint.url.removesuffix("/v1")), name, told)
    return replace(told, parameters=told.parameters or parameters_in(name))


def _listed_traits(endpoint: Endpoint, name: str) -> Traits:
    for entry in _rows(_ask(endpoint, "/models").get("data")):
        if entry.get("id") == name:
            windows = [entry[key] for key in _WINDOW_KEYS if _count(entry.get(key))]
            parameters = _count(_table(entry.get("meta")).get("n_params"))
            return Traits(context=min(windows, default=None), parameters=parameters)
    return Traits()


def _own_servers_traits(root: Endpoint, name: str, listed: Traits) -> Traits:
    """Ollama, llama.cpp and LM Studio tell more on routes of their own."""
    if "version" in _ask(root, "/api/version"):
        # On this route Ollama runs the model with a context of its own choosing, not the model's.
        return replace(traits(root, name) or listed, context=None)
    served = _table(_ask(root, "/props").get("default_generation_settings"))
    if context := _count(served.get("n_ctx")):
        return replace(listed, context=context)
    entry = next(
        (row for row in _rows(_ask(root, "/api/v0/models").get("data")) if row.get("id") == name), {}
    )
    return replace(listed, context=_count(entry.get("loaded_context_length")))


def context_for(settings: Settings, endpoint: Endpoint, traits: Traits) -> int:
    """Tokens for a prompt and its reply: the setting, else what suits the model and its machine."""
    if settings.context:
        return min(settings.context, traits.context or settings.context)
    if settings.provider == "openai":
        return openai_context(traits, _is_hosted(endpoint))
    return ollama_context(traits, catalog.memory() if is_local(endpoint.url) else None, settings.parallel)


def _is_hosted(endpoint: Endpoint) -> bool:
    return endpoint.url.startswith("https:") and not is_local(endpoint.url)


class _Unreachable(ModelError):
    """Nothing listens at that address."""


def _ask(endpoint: Endpoint, path: str, body: object = None) -> dict[str, Any]:
    """A route that the server lacks gives an empty answer; a 404's words are kept under "not found"."""
    seconds = min(endpoint.timeout, _QUESTION_SECONDS)
    try:
        return replace(endpoint, timeout=seconds).ask(path, body)
    except ServerFault as fault:
        if fault.status == 401:
            raise ModelError(f"The model server at {endpoint} wants a valid key.", fault.advice) from None
        return {"not found": fault.said} if fault.status == 404 else {}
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


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _rows(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
