"""Stand-ins for the ways in which real servers differ."""

import json

import pytest
from jsonschema import Draft202012Validator
from scripted import MODEL, Raw, ScriptedServer, Status
from services import adder, adder_task

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.models import Prompt, connect
from toolcrib.engine.models.setup import catalog, inventory
from toolcrib.engine.models.traits import Traits, parameters_in
from toolcrib.registry.errors import ModelError

GB = 10**9
TEXT = {"type": "string"}


def record(required, **properties):
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


STEP = record(["name", "dependencies"], name=TEXT, dependencies={"type": "array", "items": TEXT}, about=TEXT)
STEPS = {"type": "array", "items": {"$ref": "#/$defs/Step"}}
ACTION = {"anyOf": [record(["tool", "steps"], tool={"const": "plan"}, steps=STEPS)], "$defs": {"Step": STEP}}
PLAN = {"tool": "plan", "steps": [{"name": "f", "dependencies": []}]}


def opened(server, provider="openai", **more):
    settings = Settings(provider=provider, host=server.url, base_url=f"{server.url}/v1", **more)
    return connect(settings, repr, None)


def complete(model, schema=None, max_tokens=500, text="hello"):
    return model.complete(Prompt((("user", text),), schema, max_tokens), repr)


def sent_schema(body):
    return body.get("format") or body["response_format"]["json_schema"]["schema"]


def keys_as_written(schema):
    """The order in which llama.cpp's grammar has a model write an object's keys."""
    keys = list(schema.get("properties", ()))
    for part in schema.get("allOf", ()):
        keys += part.get("anyOf", [part])[0]["properties"]
    return keys


@pytest.fixture
def other():
    """A server that is no Ollama, and tells nothing until a test gives it a route."""
    with ScriptedServer(chat_only=True) as server:
        yield server


@pytest.mark.parametrize("provider", ["ollama", "openai"])
@pytest.mark.parametrize(("version", "sorts"), [("0.24.0", False), ("0.30.0-rc1", True), ("1.2.0", True)])
def test_keys_keep_their_order(server, provider, version, sorts):
    server.routes["/api/version"] = lambda _: (200, [{"version": version}])
    server.add(PLAN)
    with opened(server, provider) as model:
        complete(model, ACTION)
    schema = json.loads(json.dumps(sent_schema(server.requests[0]), sort_keys=sorts))
    assert keys_as_written(schema["anyOf"][0]) == ["tool", "steps"]
    assert keys_as_written(schema["$defs"]["Step"]) == ["name", "dependencies", "about"]
    assert Draft202012Validator(schema).is_valid(PLAN)
    assert not Draft202012Validator(schema).is_valid({"tool": "plan", "steps": [{"name": "f"}]})


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_what_the_grammar_misreads_is_not_sent(server, provider):
    digits = {"type": "string", "pattern": r"^\d+$", "maxLength": 5000}
    server.add("{}")
    with opened(server, provider) as model:
        complete(model, record([], items={"type": "array", "items": {}}, pattern=digits, empty={"const": {}}))
    fields = sent_schema(server.requests[0])["properties"]
    assert {"type": "number"} in fields["items"]["items"]["anyOf"]
    assert Draft202012Validator(fields["items"]).is_valid([1, "a", None, {"b": 2}, [[3]]])
    assert (fields["pattern"], fields["empty"]) == (TEXT, {"const": {}})


def test_a_root_that_must_be_an_object(other):
    said = "Invalid schema for response_format 'reply': schema must be of 'type: \"object\"'."
    raw = json.dumps({"error": {"message": said}})

    def open_router(body):
        if sent_schema(body).get("type") != "object":
            return Status(
                400, body={"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}
            )
        Draft202012Validator(sent_schema(body)).validate({"reply": PLAN})
        return {"reply": PLAN}

    other.responder = open_router
    with opened(other, model="any") as model:
        assert [json.loads(complete(model, ACTION).text) for _ in range(2)] == [PLAN, PLAN]
    assert len(other.requests) == 3


@pytest.mark.parametrize("status", [422, 500])
@pytest.mark.parametrize("schema", [STEP, ACTION])
def test_llama_cpp_python_gets_its_own_form(other, schema, status):
    refusal = Status(status, "('body', 'response_format', 'type'): Input should be 'text' or 'json_object'")
    other.responder = lambda body: "{}" if body["response_format"]["type"] == "json_object" else refusal
    with opened(other, model="any") as model:
        assert complete(model, schema).text == "{}"
    assert other.requests[-1]["response_format"]["schema"] == schema


@pytest.mark.parametrize("listed", [True, False])
def test_vllm_is_asked_for_no_more_than_its_window(other, listed):
    def vllm(body):
        if 200 + body["max_tokens"] <= 6000:
            return "{}"
        return Status(400, "'max_tokens' is too large. This model's maximum context length is 6000 tokens.")

    other.responder = vllm
    if listed:
        other.routes["/v1/models"] = lambda _: (200, [{"data": [{"id": "any", "max_model_len": 6000}]}])
    with opened(other, model="any", context=32000) as model:
        assert complete(model, max_tokens=8192, text="word " * 200).ending == "stop"
        assert model.context == 6000
    assert other.requests[-1]["max_tokens"] > 5000 and len(other.requests) == (1 if listed else 2)


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, "max_tokens is too large: 8192. This model supports at most 4096 completion tokens."),
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]"),
        (400, "input length and `max_tokens` exceed context limit"),
        (402, "This request requires more credits, or fewer max_tokens."),
        (413, "Request too large on tokens per minute: Limit 6000, Requested 8200. See billing."),
    ],
)
def test_a_refused_limit_is_lowered_once_for_all(other, status, said):
    other.responder = lambda body: "{}" if body["max_tokens"] <= 4096 else Status(status, said)
    with opened(other, model="any") as model:
        assert complete(model, max_tokens=8192).ending == "stop"
        other.requests.clear()
        complete(model, max_tokens=8192)
    (body,) = other.requests
    assert body["max_tokens"] >= 3000


def all_reasoning(usage):
    choice = {"message": {"content": ""}, "finish_reason": "length"}
    return Raw(json.dumps({"choices": [choice], "usage": {"prompt_tokens": 9, **usage}}).encode())


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 500, "completion_tokens_details": {"reasoning_tokens": 500}},
        {"total_tokens": 509},
    ],
    ids=["OpenAI", "Gemini"],
)
def test_unseen_reasoning_gets_room_and_is_counted(other, usage):
    other.responder = lambda body: "{}" if body["max_tokens"] > 10000 else all_reasoning(usage)
    with opened(other, model="any") as model:
        first, second = complete(model), complete(model)
    assert (first.text, second.text, len(other.requests)) == ("{}", "{}", 3)
    assert first.tokens_out == 500 + second.tokens_out


def test_reasoning_that_never_ends_is_not_paid_for_again_and_again(other):
    other.responder = lambda body: all_reasoning({})
    with opened(other, model="any") as model, pytest.raises(ModelError, match="reasoned for all"):
        complete(model), complete(model)
    assert len(other.requests) == 3


@pytest.mark.parametrize(
    "refusal",
    [
        Status(429, "Rate limit reached. Upgrade under billing.", (("Retry-After", "0.1"),)),
        Status(
            429, body=[{"error": {"message": "You exceeded your quota. " * 30 + "Please retry in 0.1s."}}]
        ),
    ],
    ids=["Groq", "Gemini"],
)
def test_a_limit_by_the_minute_is_waited_out(other, refusal):
    other.add(refusal, "{}")
    with opened(other, model="any") as model:
        assert complete(model).text == "{}"


def events(*documents):
    return Raw("".join(f"data: {json.dumps(each)}\n\n" for each in documents).encode(), "text/event-stream")


BEGUN = {"choices": [{"delta": {"content": '{"na'}}]}


@pytest.mark.parametrize("before", [[], [BEGUN]])
def test_openrouters_429_inside_a_stream_is_waited_out(other, before):
    other.add(*[events(*before, {"error": {"code": 429, "message": "Rate limit exceeded"}})] * 4, "{}")
    with opened(other, model="any") as model:
        assert complete(model).text == "{}"


def test_a_request_timeout_is_tried_again(other):
    other.add(Status(408, "Request timed out."), "{}")
    with opened(other, model="any") as model:
        assert complete(model).text == "{}"


@pytest.mark.parametrize("streamed", [False, True])
def test_groqs_failed_validation_is_one_bad_draw(other, streamed):
    error = {"error": {"message": "The JSON does not match the schema.", "code": "json_validate_failed"}}
    other.add(*[events(BEGUN, error) if streamed else Status(400, body=error)] * 2, "{}")
    with opened(other, model="any") as model:
        assert [complete(model, STEP).ending for _ in range(3)] == ["broken", "broken", "stop"]
    assert [sent_schema(body) for body in other.requests] == [STEP] * 3


def test_an_error_line_of_an_older_llama_cpp_is_read(other):
    other.add(Raw(b'error: {"code": 400, "message": "the request exceeds the available context size"}\n\n'))
    with opened(other, model="any") as model:
        assert complete(model).ending == "overflow"


def test_lm_studio_tells_the_context_that_it_loaded(other):
    listed = [{"id": "another", "loaded_context_length": 512}, {"id": "any", "loaded_context_length": 20000}]
    other.routes["/api/v0/models"] = lambda _: (200, [{"data": listed}])
    with opened(other, model="any") as model:
        assert model.context == 20000


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_proxy_in_the_environment_does_not_stop_a_local_model(cli, server, other, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", other.url.replace("http", scheme))
    server.responder = adder
    assert cli("build", adder_task(1)).status == 0


def test_a_proxy_that_cannot_be_used_is_explained(other, monkeypatch):
    remote = inventory.Endpoint("https://api.example/v1", 1)
    monkeypatch.setenv("ALL_PROXY", other.url.replace("http", "socks5"))
    assert remote.options()["trust_env"]
    monkeypatch.setenv("ALL_PROXY", other.url.replace("http", "socks"))
    with pytest.raises(ModelError, match="ALL_PROXY"):
        remote.options()


def test_a_wait_beyond_the_timeout_is_told_at_once(other):
    other.add(Status(429, "Daily quota reached.", (("Retry-After", "7200"),)))
    with opened(other, model="any") as model, pytest.raises(ModelError, match="wait of 7200 s"):
        complete(model)


@pytest.mark.parametrize(
    ("memory", "settings", "context"),
    [
        (64, {}, 32768),
        (16, {}, 16384),
        (8, {}, 4096),
        (16, {"parallel": 2}, 8192),
        (8, {"context": 50000}, 50000),
        (8, {"context": 500000}, 131072),
    ],
)
def test_the_context_follows_the_model_and_the_memory(server, monkeypatch, memory, settings, context):
    llama = {"context_length": 131072, "block_count": 32, "embedding_length": 4096}
    llama |= {"attention.head_count": 32, "attention.head_count_kv": 8}
    info = {f"llama.{key}": value for key, value in llama.items()}
    server.models[MODEL] = {"model_info": info | {"general.parameter_count": 8 * GB}}
    monkeypatch.setattr(catalog, "memory", lambda: memory * GB)
    server.add("{}")
    with opened(server, "ollama", **settings) as model:
        complete(model)
    assert model.context == server.requests[0]["options"]["num_ctx"] == context


@pytest.mark.parametrize(
    ("provider", "url", "context"),
    [
        ("ollama", "http://box.example:11434", 16384),
        ("openai", "https://api.example/v1", 32768),
        ("openai", "http://box.example/v1", 4096),
    ],
)
def test_the_context_where_little_is_known(provider, url, context):
    endpoint = inventory.Endpoint(url, 1)
    assert inventory.context_for(Settings(provider=provider), endpoint, Traits()) == context


def test_llama_cpp_tells_its_context(other):
    other.routes["/props"] = lambda _: (200, [{"default_generation_settings": {"n_ctx": 12000}}])
    with opened(other, model="any") as model:
        assert model.context == 12000


def test_a_context_of_our_choosing_gives_way_to_a_lack_of_memory(server, monkeypatch):
    monkeypatch.setattr(catalog, "memory", lambda: 64 * GB)
    refusal = Status(500, "model requires more system memory")
    server.responder = lambda body: "{}" if body["options"]["num_ctx"] <= 8192 else refusal
    with opened(server, "ollama") as model:
        assert (complete(model).ending, model.context) == ("stop", 8192)
    with (
        opened(server, "ollama", context=16384) as model,
        pytest.raises(ModelError, match="TOOLCRIB_CONTEXT"),
    ):
        complete(model)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Qwen2.5-Coder-1.5B-Instruct", 1.5e9),
        ("qwen3:30b-a3b", 30e9),
        ("SmolLM2-135M", 135e6),
        ("mixtral-8x7b", None),
        ("gpt-4o-mini", None),
        ("sonnet-1m", None),
    ],
)
def test_the_size_in_a_name(name, parameters):
    assert parameters_in(name) == parameters
