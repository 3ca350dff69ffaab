"""A real Ollama with SmolLM2-135M-Instruct, set up once for all the tests that ask for its `url`."""

import socket
from collections.abc import Iterator

import pytest

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.models import connect
from toolcrib.engine.models.setup import inventory
from toolcrib.engine.models.setup.install_ollama import require_program
from toolcrib.engine.models.setup.private_server import shared_server

SETTINGS = Settings(model="HuggingFaceTB/SmolLM2-135M-Instruct", context=512)


@pytest.fixture(scope="session")
def url(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """Goes the newcomer's way, from no server and no model, and keeps that server up."""
    home = tmp_path_factory.mktemp("a home")
    with pytest.MonkeyPatch.context() as patch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        patch.setattr(inventory, "USUAL_HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("TOOLCRIB_HOME", str(home))
        patch.setenv("OLLAMA_MODELS", str(home / "models"))
        with (
            connect(SETTINGS, print, lambda question: print(question) is None),
            shared_server(require_program(print, bool), 1) as server,
        ):
            yield server.url
    assert not list((home / "cache").iterdir())
