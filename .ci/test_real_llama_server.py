"""The OpenAI protocol against conda-forge's llama-server, with SmolLM2-135M-Instruct.

That build uses no vector instructions, so prompts and replies are kept to a few tokens.
"""

import json
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import httpx
import ollama
import pytest
from services import eventually

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.models import Model, Prompt, Reply, connect, diagnose
from toolcrib.registry.errors import ModelError

NAME = "tiny"
KEY = "a-key-for-the-tests"
CONTEXT = 512
COLOUR = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}, "bright": {"type": "boolean"}},
    "required": ["colour", "bright"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def settings(url: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Settings]:
    """Serves the GGUF file that toolcrib made for Ollama."""
    folder = tmp_path_factory.mktemp("llama")
    installer = Path(__file__).with_name("conda_install.py")
    subprocess.run([sys.executable, installer, folder / "prefix", "llama.cpp * cpu*"], check=True)
    client = ollama.Client(url)
    gguf = re.findall(r"^FROM (.+)$", client.show(client.list().models[0].model).modelfile, re.M)[0]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [folder / "prefix/bin/llama-server", "--model", gguf, "--alias", NAME, "--api-key", KEY]
    command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", str(CONTEXT), "--parallel", "1"]
    command += ["--chat-template", "chatml", "--offline"]
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:

        def is_ready() -> bool:
            assert server.poll() is None, log.read_text()
            try:
                return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
            except httpx.TransportError:
                return False

        try:
            eventually(is_ready, "llama-server")
            yield Settings(provider="openai", base_url=f"http://127.0.0.1:{port}/v1", api_key=KEY)
        finally:
            server.kill()


@pytest.fixture
def model(settings: Settings) -> Iterator[Model]:
    with connect(settings, print, None) as model:
        yield model


def ask(model: Model, text: str, schema: dict | None = None, max_tokens: int = 60, **more: int) -> Reply:
    return model.complete(Prompt((("user", text),), schema, max_tokens, **more), lambda count: None)


def test_the_model_and_its_context_are_found(settings: Settings, model: Model) -> None:
    assert (model.name, model.context) == (NAME, CONTEXT)
    assert all(finding.ok for finding in diagnose(settings))


def test_the_reply_follows_a_schema_whose_root_is_a_choice(model: Model) -> None:
    schema = {"anyOf": [{"$ref": "#/$defs/Colour"}], "$defs": {"Colour": COLOUR}}
    reply = ask(model, "The sky, in JSON.", schema)
    answer = json.loads(reply.text)
    assert (reply.ending, list(answer)) == ("stop", ["colour", "bright"])
    assert answer["colour"] in ("red", "blue")


def test_a_reply_out_of_room_ends_with_length_and_the_servers_counts(model: Model) -> None:
    reply = ask(model, "Tell a story.", max_tokens=4)
    assert (reply.ending, reply.tokens_out) == ("length", 4)
    assert reply.tokens_in > 10  # Our own estimate, which knows no chat template, would be 3.


def test_the_seed_decides_the_draw(model: Model) -> None:
    ask(model, "Tell a story.", max_tokens=1)  # A cached prompt gives slightly other numbers than a new one.
    first, other, again = (
        ask(model, "Tell a story.", None, 6, temperature=2, seed=n).text for n in (1, 2, 1)
    )
    assert first == again != other


def test_a_long_prompt_is_refused_not_cut(model: Model) -> None:
    assert ask(model, "one two three " * 400).ending == "overflow"


def test_a_wrong_key_is_named(settings: Settings) -> None:
    with (
        pytest.raises(ModelError, match="TOOLCRIB_API_KEY"),
        connect(replace(settings, api_key="wrong", model=NAME), print, None) as model,
    ):
        ask(model, "Hello")
