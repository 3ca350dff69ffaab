"""Finding a model and talking to it. The HTTP libraries load only when a model is needed."""

from contextlib import AbstractContextManager

from ..config.settings import Settings
from ..events import Consent, Listener
from .protocol import Finding, Model, Prompt, Reply

__all__ = ["Finding", "Model", "Prompt", "Reply", "connect", "diagnose"]


def connect(
    settings: Settings, listener: Listener, consent: Consent | None, *, model: str = ""
) -> AbstractContextManager[Model]:
    """Finds, starts or installs a server, and picks or fetches a model; `model` overrides the settings.

    Nothing is downloaded without `consent`. A server that was started for this block stops with it.
    """
    from .connection import open_model

    return open_model(settings, listener, consent or (lambda question: False), model or settings.model)


def diagnose(settings: Settings) -> list[Finding]:
    """What `connect` would find, as the topics "server" and "model". Installs and downloads nothing."""
    from .connection import examine

    return examine(settings)
