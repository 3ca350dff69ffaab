"""The protocol against a real Ollama with SmolLM2-135M-Instruct, both set up by toolcrib itself."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

import ollama
import pytest

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.models import Model, Prompt, Reply, connect, diagnose
from toolcrib.engine.models.setup import catalog, conversion, hub, inventory
from toolcrib.engine.models.setup.install_ollama import require_program
from toolcrib.engine.models.setup.private_server import scratch_server
from toolcrib.registry.errors import ModelError

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = Settings(model=NAME, context=512)
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}, "bright": {"type": "boolean"}},
    "required": ["colour", "bright"],
}


def ask(model: Model, text: str, schema: dict | None = None, max_tokens: int = 60, **more: int) -> Reply:
    return model.complete(Prompt((("user", text),), schema, max_tokens, **more), lambda count: None)


@pytest.fixture(params=["ollama", "openai"])
def model(request: pytest.FixtureRequest, url: str) -> Iterator[Model]:
    with connect(
        replace(SETTINGS, provider=request.param, host=url, base_url=f"{url}/v1"), print, None
    ) as model:
        yield model


def test_only_the_finished_model_is_installed(url: str) -> None:
    (installed,) = ollama.Client(url).list().models
    assert installed.model == f"{NAME}:latest"
    assert installed.details.quantization_level == "Q4_K_M"
    assert [finding.ok for finding in diagnose(Settings(host=url))] == [True, True]


def test_the_reply_follows_the_schema(model: Model) -> None:
    reply = ask(model, 'Answer in JSON with "colour" and "bright": what is the sky like?', SCHEMA)
    assert reply.ending == "stop"
    assert json.loads(reply.text)["colour"] in ("red", "blue")
    assert reply.tokens_in > 10 and reply.tokens_out > 3


@pytest.mark.parametrize("sorts_keys", [False, True])
def test_the_grammar_keeps_the_order_of_keys(
    url: str, sorts_keys: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(inventory, "_sorts_keys", lambda version: sorts_keys)
    colours = {"type": "array", "items": {"$ref": "#/$defs/Colour"}, "minItems": 1, "maxItems": 2}
    fields = {"tool": {"const": "paint"}, "colours": colours, "again": {"type": "boolean"}}
    action = {"type": "object", "properties": fields, "required": ["tool", "colours"]}
    with connect(replace(SETTINGS, host=url), print, None) as model:
        reply = ask(model, "Paint the sky, in JSON.", {"anyOf": [action], "$defs": {"Colour": SCHEMA}}, 150)
    answer = json.loads(reply.text)
    assert list(answer)[:2] == ["tool", "colours"]
    assert list(answer["colours"][0]) == ["colour", "bright"]


def test_a_list_of_anything_holds_more_than_objects(model: Model) -> None:
    schema = {"type": "array", "items": {}, "minItems": 1}
    replies = [ask(model, "Repeat this list: [1, 2]", schema, 8, temperature=1, seed=n) for n in range(8)]
    assert any(re.match(r'\[\s*[\d"]', reply.text) for reply in replies)


def test_a_reply_out_of_room_ends_with_length(model: Model) -> None:
    reply = ask(model, "Tell a long story.", max_tokens=4)
    assert (reply.ending, reply.tokens_out) == ("length", 4)


def test_the_seed_decides_the_draw(model: Model) -> None:
    first, other, again = (
        ask(model, "Tell a story.", None, 8, temperature=2, seed=n).text for n in (1, 2, 1)
    )
    assert first == again != other


def test_a_long_prompt_is_refused_not_cut(url: str) -> None:
    with connect(replace(SETTINGS, host=url), print, None) as model:
        assert ask(model, "one two three " * 400).ending == "overflow"


def test_a_missing_model_is_named(url: str) -> None:
    with (
        pytest.raises(ModelError, match="absent is not installed"),
        connect(Settings(host=url), print, None, model="absent"),
    ):
        pass


def test_the_tokenizer_check_catches_an_unmended_import(url: str) -> None:
    files = hub.download(catalog.source_named(NAME), print)
    conversion.check_tokenizer(ollama.Client(url), NAME, files["tokenizer.json"])
    with scratch_server(require_program(print, bool)) as server:
        client = ollama.Client(server.url)
        client.create("raw", files={name: client.create_blob(path) for name, path in files.items()})
        if client.show("raw").modelinfo["tokenizer.ggml.pre"] == "smollm":
            pytest.skip("this Ollama picks the right pre-tokenizer by itself")
        with pytest.raises(ModelError, match="reads a sample as"):
            conversion.check_tokenizer(client, "raw", files["tokenizer.json"])
