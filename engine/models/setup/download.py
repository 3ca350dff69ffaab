"""Getting a model that the server lacks, with the user's consent."""

import httpx

from ....registry.errors import ModelError
from ...events import Consent, Listener, Notice, Progress
from ..http.endpoint import Endpoint
from ..http.ollama_package import ollama
from . import catalog, hub, inventory
from .catalog import Source
from .conversion import add_gguf, converted, require_converter
from .install_ollama import require_program
from .steps import my_turn, require_consent


def fetch(endpoint: Endpoint, name: str, listener: Listener, consent: Consent) -> str:
    """Installs `name` on the server, or the best that can be had when it is empty. Returns its name."""
    try:
        if not name:
            return _fetch_best(endpoint, listener, consent)
        if source := catalog.source_named(name):
            return _fetch_source(endpoint, source, listener, consent)
        return _pull(endpoint, name, listener, consent)
    except (ollama.ResponseError, httpx.HTTPError, OSError) as error:
        raise ModelError(
            f"Installing {name or 'a model'} at {endpoint} failed: {str(error) or type(error).__name__}.",
            "Check the name, the network and the free disk space, then try again.",
        ) from None


def _fetch_best(endpoint: Endpoint, listener: Listener, consent: Consent) -> str:
    try:
        return _fetch_source(endpoint, catalog.source_for_this_machine(), listener, consent)
    except hub.Refused as refusal:
        listener(Notice(f"{refusal.message} The fallback is {catalog.FALLBACK.repo}, a weaker model."))
        return _fetch_source(endpoint, catalog.FALLBACK, listener, consent)


def _fetch_source(endpoint: Endpoint, source: Source, listener: Listener, consent: Consent) -> str:
    if source.pre_tokenizer:
        require_converter(source)
    question = f"Download the model {source} from {hub.name()} and add it to Ollama?"
    require_consent(consent, question, source.repo, f"install one with `ollama pull {catalog.RECOMMENDED}`")
    program = require_program(listener, consent) if source.pre_tokenizer else None
    with my_turn("download", listener):
        if inventory.is_listed(endpoint, source.repo):
            return source.repo
        files = hub.download(source, listener)
        if program is None:
            add_gguf(endpoint, source.repo, files[source.files[0]], listener)
        else:
            with converted(program, source, files, listener) as gguf:
                add_gguf(endpoint, source.repo, gguf, listener)
    return source.repo


def _pull(endpoint: Endpoint, name: str, listener: Listener, consent: Consent) -> str:
    question = f"The model {name} is not installed. Have Ollama at {endpoint} download it?"
    require_consent(consent, question, name, f"run `ollama pull {name}`, or choose another model")
    label, layers, status = f"Downloading {name}", dict[str, tuple[int, int]](), None
    with ollama.Client(endpoint.url, **endpoint.options()) as client:
        for part in client.pull(name, stream=True):
            status = part.status
            if part.digest and part.total:
                layers[part.digest] = (part.completed or 0, part.total)
                done, total = map(sum, zip(*layers.values(), strict=True))
                listener(Progress(label, min(done, total - 1), total, "B"))
    if status != "success":
        raise ModelError(f"The download of {name} broke off.", "Try again: Ollama keeps what has arrived.")
    total = sum(size for _, size in layers.values())
    listener(Progress(label, total, total, "B"))
    return name
