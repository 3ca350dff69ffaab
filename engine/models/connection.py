"""From settings to a model that is ready to answer, and what `toolcrib doctor` says of that."""

import contextlib
import sys
from collections.abc import Iterator

from ...registry.errors import InputError, ModelError, ToolcribError
from ..config.addresses import is_cloud_model
from ..config.settings import Settings
from ..events import Consent, Listener, Notice
from .http.endpoint import Endpoint
from .profile import profile_for
from .protocol import Finding, Model
from .setup import catalog, inventory
from .setup.install_ollama import require_program
from .setup.private_server import shared_server
from .traits import Traits


@contextlib.contextmanager
def open_model(settings: Settings, listener: Listener, consent: Consent, name: str) -> Iterator[Model]:
    with _open_server(settings, listener, consent) as (endpoint, _):
        model = _load_model(endpoint, name, settings, listener, consent)
        listener(Notice(f"Using {model.name} at {endpoint}."))
        if is_cloud_model(model.name):
            listener(Notice(f"{model.name} is a cloud model: prompts leave this machine."))
        yield model


def examine(settings: Settings) -> list[Finding]:
    """Takes the steps of `open_model`, and agrees to no download."""
    try:
        with _open_server(settings, lambda event: None, lambda question: False) as (endpoint, server):
            offered = inventory.offered(endpoint) if settings.provider == "openai" else []
            return [server, _examine_model(endpoint, offered, settings)]
    except ToolcribError as error:
        unknown = Finding("model", False, "Unknown until there is a server.", "See to the server first.")
        return [Finding("server", False, error.message, error.hint), unknown]


def _examine_model(endpoint: Endpoint, offered: list[str], settings: Settings) -> Finding:
    try:
        model = _load_model(endpoint, settings.model, settings, lambda event: None, lambda question: False)
    except ToolcribError as error:
        return Finding("model", False, error.message, error.hint)
    if offered and not {model.name, f"{model.name}:latest"} & set(offered):
        advice = f"Set TOOLCRIB_MODEL to one of: {', '.join(offered[:10])}."
        return Finding("model", False, f"The server does not list {model.name}.", advice)
    is_weak = settings.provider == "ollama" and "smollm" in model.name.lower()
    advice = (
        f"A model made for code should do better: `ollama pull {catalog.RECOMMENDED}`." if is_weak else ""
    )
    return Finding("model", True, f"{model.name}, with a context of {model.context:,} tokens", advice)


@contextlib.contextmanager
def _open_server(
    settings: Settings, listener: Listener, consent: Consent
) -> Iterator[tuple[Endpoint, Finding]]:
    if sys.platform == "win32":
        raise ModelError("toolcrib cannot use a model on this system.", "On Windows, run it under WSL 2.")
    if settings.provider == "openai":
        endpoint = inventory.openai_endpoint(settings)
        yield endpoint, Finding("server", True, f"An OpenAI-compatible server at {endpoint}")
    elif running := inventory.running_ollama(settings):
        endpoint, version = running
        what = f"Ollama {version}" if version else "A server that gives no Ollama version"
        yield endpoint, Finding("server", True, f"{what} at {endpoint}")
    else:
        program = require_program(listener, consent)
        listener(Notice(f"No Ollama server is running, so toolcrib runs {program} until this command ends."))
        advice = f"Keep `{program} serve` running to save loading the model for each command."
        found = Finding("server", True, f"Not running; toolcrib starts {program} when it needs it", advice)
        with shared_server(program, settings.parallel) as server:
            yield Endpoint(server.url, settings.model_timeout), found


def _load_model(
    endpoint: Endpoint, name: str, settings: Settings, listener: Listener, consent: Consent
) -> Model:
    if settings.provider == "openai":
        from .http.openai_chat import OpenAIModel as Chat

        name = name or inventory.best_offered(endpoint)
        traits = inventory.openai_traits(endpoint, name)
    else:
        from .http.ollama_chat import OllamaModel as Chat

        name, traits = _find_or_fetch(endpoint, name, listener, consent)
    context = inventory.context_for(settings, endpoint, traits)
    profile = profile_for(traits.parameters, thinks=traits.thinks, name=settings.profile)
    return Chat(endpoint, name, context, profile, traits, may_shrink=settings.context is None)


def _find_or_fetch(endpoint: Endpoint, name: str, listener: Listener, consent: Consent) -> tuple[str, Traits]:
    source = catalog.source_named(name)
    name = source.repo if source else name or inventory.best_installed(endpoint) or ""
    traits = inventory.traits(endpoint, name) if name else None
    if traits is None:
        from .setup.download import fetch

        name = fetch(endpoint, name, listener, consent)
        traits = inventory.traits(endpoint, name) or Traits()
    if not traits.chats:
        raise InputError(f"{name} cannot write text.", f"Choose a chat model such as {catalog.RECOMMENDED}.")
    return name, traits
