"""The server's and the model's lines of `toolcrib doctor`."""

from ...registry.errors import ToolcribError
from ..config.settings import Settings
from .http.endpoint import Endpoint
from .protocol import Finding
from .setup import catalog, inventory
from .setup.install_ollama import INSTALL_YOURSELF, find_program
from .setup.private_server import shared_server


def examine(settings: Settings) -> list[Finding]:
    try:
        return _openai(settings) if settings.provider == "openai" else _ollama(settings)
    except ToolcribError as error:
        return _no_server(error.message, error.hint)


def _no_server(detail: str, advice: str) -> list[Finding]:
    return [
        Finding("server", False, detail, advice),
        Finding("model", False, "Unknown until there is a server.", "See to the server first."),
    ]


def _ollama(settings: Settings) -> list[Finding]:
    if running := inventory.running_ollama(settings):
        endpoint, version = running
        what = f"Ollama {version}" if version else "A server that gives no Ollama version"
        return [Finding("server", True, f"{what} at {endpoint}"), _ollama_model(endpoint, settings)]
    if not (program := find_program()):
        advice = f"`toolcrib build` offers to install it; or {INSTALL_YOURSELF}."
        return _no_server("Ollama is not running and not installed.", advice)
    with shared_server(program, settings.parallel) as server:
        model = _ollama_model(Endpoint(server.url, settings.model_timeout), settings)
    advice = f"Keep `{program} serve` running to save loading the model for each command."
    return [
        Finding("server", True, f"Not running; toolcrib starts {program} when it needs it", advice),
        model,
    ]


def _ollama_model(endpoint: Endpoint, settings: Settings) -> Finding:
    source = catalog.source_named(settings.model)
    name = source.repo if source else settings.model or inventory.best_installed(endpoint)
    if not name:
        advice = f"`toolcrib build` offers to fetch {catalog.source_for_this_machine()}."
        return Finding("model", False, "No model that can write code is installed.", advice)
    if not (traits := inventory.traits(endpoint, name)):
        return Finding("model", False, f"{name} is not installed.", "`toolcrib build` offers to fetch it.")
    if not traits.chats:
        return Finding("model", False, f"{name} cannot write text.", f"Choose {catalog.RECOMMENDED} instead.")
    context = inventory.context_for(settings, endpoint, traits)
    better = f"A model made for code should do better: `ollama pull {catalog.RECOMMENDED}`."
    advice = better if "smollm" in name.lower() else ""
    return Finding("model", True, f"{name}, with a context of {context:,} tokens", advice)


def _openai(settings: Settings) -> list[Finding]:
    endpoint = inventory.openai_endpoint(settings)
    names = inventory.offered(endpoint)
    server = Finding("server", True, f"An OpenAI-compatible server at {endpoint}")
    try:
        name = settings.model or inventory.best_offered(endpoint)
    except ToolcribError as error:
        return [server, Finding("model", False, error.message, error.hint)]
    if names and not {name, f"{name}:latest"} & set(names):
        advice = f"Set TOOLCRIB_MODEL to one of: {', '.join(names[:10])}."
        return [server, Finding("model", False, f"The server does not list {name}.", advice)]
    context = inventory.context_for(settings, endpoint, inventory.openai_traits(endpoint, name))
    unlisted = "" if names else " (the server lists no models)"
    return [server, Finding("model", True, f"{name}{unlisted}, with a context of {context:,} tokens")]
