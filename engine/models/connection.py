"""From settings to a model that is ready to answer."""

import contextlib
from collections.abc import Iterator

from ...registry.errors import InputError
from ..config.addresses import is_cloud_model
from ..config.settings import Settings
from ..events import Consent, Listener, Notice
from .http.endpoint import Endpoint
from .profile import ModelProfile, profile_for
from .protocol import Model
from .setup import catalog, inventory
from .setup.install_ollama import require_program
from .setup.private_server import shared_server
from .traits import Traits


@contextlib.contextmanager
def open_model(settings: Settings, listener: Listener, consent: Consent, name: str) -> Iterator[Model]:
    with contextlib.ExitStack() as stack:
        if settings.provider == "openai":
            endpoint = inventory.openai_endpoint(settings)
            model = _openai_model(endpoint, name, settings)
        else:
            endpoint = stack.enter_context(_ollama(settings, listener, consent))
            model = _ollama_model(endpoint, name, settings, listener, consent)
        listener(Notice(f"Using {model.name} at {endpoint}."))
        if is_cloud_model(model.name):
            listener(Notice(f"{model.name} is a cloud model: prompts leave this machine."))
        yield model


@contextlib.contextmanager
def _ollama(settings: Settings, listener: Listener, consent: Consent) -> Iterator[Endpoint]:
    if running := inventory.running_ollama(settings):
        yield running[0]
        return
    program = require_program(listener, consent)
    listener(Notice(f"No Ollama server is running, so toolcrib runs {program} until this command ends."))
    with shared_server(program, settings.parallel) as server:
        yield Endpoint(server.url, settings.model_timeout)


def _ollama_model(
    endpoint: Endpoint, name: str, settings: Settings, listener: Listener, consent: Consent
) -> Model:
    from .http.ollama_chat import OllamaModel

    if name and (source := catalog.source_named(name)):
        name = source.repo
    name = name or inventory.best_installed(endpoint) or ""
    traits = inventory.traits(endpoint, name) if name else None
    if traits is None:
        from .setup.download import fetch

        name = fetch(endpoint, name, listener, consent)
        traits = inventory.traits(endpoint, name) or Traits()
    if not traits.chats:
        raise InputError(f"{name} cannot write text.", f"Choose a chat model such as {catalog.RECOMMENDED}.")
    context = inventory.context_for(settings, endpoint, traits)
    profile = _profile(settings, traits)
    return OllamaModel(endpoint, name, context, profile, traits, may_shrink=settings.context is None)


def _openai_model(endpoint: Endpoint, name: str, settings: Settings) -> Model:
    from .http.openai_chat import OpenAIModel

    name = name or inventory.best_offered(endpoint)
    traits = inventory.openai_traits(endpoint, name)
    context = inventory.context_for(settings, endpoint, traits)
    return OpenAIModel(endpoint, name, context, _profile(settings, traits), traits)


def _profile(settings: Settings, traits: Traits) -> ModelProfile:
    return profile_for(traits.parameters, thinks=traits.thinks, name=settings.profile)
