import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted import (
    MODEL,
    OVERFLOW,
    Blanks,
    ErrorLine,
    Forever,
    Length,
    NoDone,
    Raw,
    ScriptedServer,
    Silence,
    Status,
    Thinking,
)

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.models import Prompt, connect
from toolcrib.engine.models.client import Cancelled, ModelClient
from toolcrib.engine.models.http.draft import Chunk, Draft
from toolcrib.engine.models.http.repeats import has_surplus_tests, is_repeating
from toolcrib.registry.errors import ModelError

SCHEMA = {"type": "object", "properties": {"z": {"type": "string"}, "a": {"type": "string"}}}


@pytest.fixture(params=["ollama", "openai"])
def provider(request):
    return request.param


def opened(server, provider="ollama", **more):
    return connect(
        Settings(provider=provider, host=server.url, base_url=f"{server.url}/v1", **more), repr, None
    )


def complete(model, text="hello", on_tokens=repr, max_tokens=500):
    return model.complete(Prompt((("user", text),), SCHEMA, max_tokens, 0.5, 7), on_tokens)


def ask(server, provider="ollama", **more):
    with opened(server, provider, **more) as model:
        return complete(model)


@pytest.mark.parametrize(
    ("scripted", "ending", "text"),
    [
        ({"z": "é\u2028😀"}, "stop", json.dumps({"z": "é\u2028😀"})),
        ("half \ud83d", "stop", "half \ufffd"),
        (Length("{"), "length", "{"),
        (NoDone("{"), "broken", "{"),
        (ErrorLine("gone", "{"), "broken", "{"),
        (OVERFLOW, "overflow", ""),
        (Status(400, "This model's maximum context length is 8192 tokens; lower max_tokens"), "overflow", ""),
        (Thinking("{}"), "stop", "{}"),
        (Thinking("hmm", "{}"), "stop", "{}"),
        ("<think>hmm</think>\n{}", "stop", "{}"),
        ('Perhaps\n{"z": "wrong"}\n</think>\n\n{}', "stop", "{}"),
        ('{"z": "a</think>b"}', "stop", '{"z": "a</think>b"}'),
        ("Cut at `</think>`.", "stop", "Cut at `</think>`."),
        ("So:\n```\n# drops </think>\n```", "stop", "So:\n```\n# drops </think>\n```"),
    ],
)
def test_endings(server, provider, scripted, ending, text):
    server.add(scripted)
    reply = ask(server, provider)
    assert (reply.ending, reply.text) == (ending, text)


@pytest.mark.parametrize(
    ("scripted", "ending"),
    [
        (Blanks(), "repeating"),
        (Forever('{"test_code": "', "assert f(1) == 1\\n"), "repeating"),
        (Forever("{", lambda count: f"{count}, "), "length"),
    ],
)
def test_a_reply_without_end_is_cut_off_and_the_server_let_go(server, provider, scripted, ending):
    server.add(scripted)
    reply = ask(server, provider)
    assert reply.ending == ending and reply.text.startswith(scripted.text)
    assert server.hung_up.wait(10)


@pytest.mark.parametrize(
    ("scripted", "said"),
    [
        (Silence(), "was silent"),
        (Silence("{"), "was silent"),
        (Forever("", "", pause=0.01), "was silent"),
        (Forever("{", str, pause=0.01), "still writing"),
    ],
)
def test_silence_and_trickles_are_bounded(server, scripted, said):
    server.add(scripted)
    with pytest.raises(ModelError, match=f"{said}.*model_timeout"):
        ask(server, "openai", model=MODEL, model_timeout=0.5)


def test_a_loading_server_is_waited_for_and_a_passing_fault_retried(server, provider):
    server.add(Status(503), Status(429), Status(500), "{}")
    assert ask(server, provider).ending == "stop"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ([Status(404, "model not found")], "model not found.*TOOLCRIB_MODEL"),
        ([Status(401, "bad key sesame")], r"bad key \*\*\*.*API key"),
        ([Status(500, "model requires more system memory")], "smaller model"),
        ([Status(429, "you exceeded your quota")], "quota"),
        ([Status(500, "crashed")] * 3, "HTTP 500: crashed"),
        ([Raw(b"<html>hello</html>")] * 3, "not a JSON object"),
        ([Raw(b'{"message": 1, "choices": [1]}')] * 3, "not in .* format"),
    ],
)
def test_a_refusal_is_explained(server, provider, script, said):
    server.add(*script)
    with pytest.raises(ModelError, match=said):
        ask(server, provider, api_key="sesame", context=4096)
    assert server.remaining == 0


def test_a_server_that_stays_busy_is_given_up(server):
    server.responder = lambda body: Status(503, "server busy")
    with pytest.raises(ModelError, match="model_timeout"):
        ask(server, "openai", model=MODEL, model_timeout=0.5)


def test_a_server_that_goes_away_is_an_error(provider):
    with ScriptedServer() as server, opened(server, provider) as model:
        server.__exit__(None, None, None)
        with pytest.raises(ModelError, match=server.url):
            complete(model)


@pytest.mark.parametrize("scripted", [Forever("{", str, pause=0.01), Silence()])
def test_on_tokens_can_cancel_even_a_silent_wait(server, scripted):
    def interrupt(count):
        raise KeyboardInterrupt

    server.add(scripted)
    with opened(server) as model, pytest.raises(KeyboardInterrupt):
        complete(model, on_tokens=interrupt)
    assert isinstance(scripted, Silence) or server.hung_up.wait(10)


def test_ollama_is_told_never_to_forget(server):
    server.models[MODEL] = {"model_info": {"qwen2.context_length": 2048}}
    server.add("x" * 40)
    counts = []
    with opened(server) as model:
        reply = complete(model, "y" * 80, counts.append)
    (body,) = server.requests
    assert (body["truncate"], body["shift"], list(body["format"]["properties"])) == (False, False, ["z", "a"])
    assert body["options"] == {
        "num_ctx": 2048,
        "num_predict": 500,
        "temperature": 0.5,
        "seed": 7,
        "repeat_penalty": 1,
    }
    assert (model.context, reply.tokens_in, reply.tokens_out, counts[-1]) == (2048, 20, 10, 3)


def test_a_thinking_model_gets_room_to_think(server):
    server.models[MODEL] = {"capabilities": ["completion", "thinking"]}
    server.add("{}")
    ask(server)
    (body,) = server.requests
    assert body["options"]["num_predict"] > 4000 and body["options"]["num_ctx"] > 8000 and "think" not in body


@pytest.mark.parametrize(("capabilities", "temperature"), [([], 0.5), (["thinking"], 0.6)])
def test_a_thinking_model_is_not_asked_at_a_low_temperature(server, capabilities, temperature):
    server.models[MODEL] = {"capabilities": ["completion", *capabilities]}
    server.add("{}")
    ask(server)
    assert server.requests[0]["options"]["temperature"] == temperature


@pytest.mark.parametrize(("counted", "tokens"), [(1, 31), (50, 50)])
def test_a_thought_is_charged_though_the_server_counts_only_the_answer(counted, tokens):
    draft = Draft(Prompt((("user", "hello"),), SCHEMA, 500), 500, thinks=True)
    for chunk in [*[Chunk(thought="so ")] * 30, Chunk("{}", reason="stop", tokens_out=counted)]:
        draft.add(chunk)
    assert draft.finished().tokens_out == tokens


def test_a_model_found_thinking_gets_room_too(server):
    server.add(Length("<think>so"), "{}")
    assert ask(server, "openai").text == "{}"
    assert [body["max_tokens"] > 4000 for body in server.requests] == [False, True]


@pytest.mark.parametrize("shape", ["field", "tags", "lone tag"])
def test_a_thought_may_say_assert_often(server, provider, shape):
    thought = 'In "test_code" I need: ' + "".join(f"assert f({n}) == {n * n}\n" for n in range(40))
    inline = f"{thought}</think>{{}}"
    server.add({"field": Thinking(thought, "{}"), "tags": f"<think>{inline}", "lone tag": inline}[shape])
    reply = ask(server, provider, profile="small")
    assert (reply.ending, reply.text) == ("stop", "{}")


def test_code_within_a_thought_is_not_enough(server):
    server.models[MODEL] = {"capabilities": ["completion", "thinking"]}
    server.add("Is it finished? " * 3 + "</think>{}")
    with opened(server) as model:
        reply = model.complete(
            Prompt((("user", "hi"),), None, 99, enough=lambda text: "finished" in text), repr
        )
    assert (reply.ending, reply.text) == ("stop", "{}")


def test_a_reply_that_is_cut_off_estimates_what_was_read(server, provider):
    server.add(Blanks())
    with opened(server, provider) as model:
        assert complete(model, "word " * 80).tokens_in == 100


def test_a_fault_that_repeats_is_an_error_with_its_cause(server, provider):
    server.add(ErrorLine("CUDA error"), "{}", ErrorLine("CUDA error"), ErrorLine("CUDA error"))
    with opened(server, provider) as model:
        assert [complete(model).ending for _ in range(3)] == ["broken", "stop", "broken"]
        with pytest.raises(ModelError, match="CUDA error"):
            complete(model)


@pytest.mark.parametrize("scripted", [Silence(), Status(429, headers=(("Retry-After", "200"),))])
def test_a_client_is_cancelled_while_it_waits(server, scripted):
    server.add(scripted)
    threads = set()
    with opened(server) as model, pytest.raises(Cancelled):
        client = ModelClient(
            lambda: model,
            lambda event: threads.add(threading.current_thread()),
            lambda: bool(server.requests),
        )
        client.ask(Prompt((("user", "hi"),), None, 99), "step", 1)
    assert threads == {threading.current_thread()}


def test_openai_parameters_that_are_refused_are_given_up_for_good(server):
    server.add(Status(400, "'max_tokens' is not supported"), *[Status(400, "bad response_format")] * 2)
    server.add("{}", "{}")
    with opened(server, "openai") as model:
        assert complete(model).ending == complete(model).ending == "stop"
    last = server.requests[-1]
    assert (last["max_completion_tokens"], last["response_format"]) == (500, {"type": "json_object"})


@pytest.mark.parametrize("indent", [None, 2])
def test_a_simple_server_that_only_chats_and_does_not_stream(provider, indent):
    message = {"content": "{}"}
    body = json.dumps({"message": message, "done": True, "choices": [{"message": message}]}, indent=indent)
    with ScriptedServer(Raw(b"\n" + body.encode()), chat_only=True) as server:
        reply = ask(server, provider, model="any" if provider == "openai" else "")
    assert (reply.text, reply.ending) == ("{}", "stop")


def test_threads_share_a_model(server, provider):
    server.responder = lambda body: body["messages"][0]["content"]
    texts = [f"request number {number} of eight" for number in range(8)]
    with opened(server, provider) as model, ThreadPoolExecutor(8) as pool:
        assert [reply.text for reply in pool.map(lambda text: complete(model, text), texts)] == texts


@pytest.mark.parametrize("key", ["", "mine"])
def test_only_the_configured_key_is_sent_and_never_through_a_proxy(server, provider, monkeypatch, key):
    monkeypatch.setenv("OLLAMA_API_KEY", "for-the-cloud")
    server.add("{}")
    with ScriptedServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        ask(server, provider, api_key=key)
    assert {headers.get("authorization") for _, _, headers in server.seen} == {
        f"Bearer {key}" if key else None
    }
    assert not proxy.seen


def first_alarm(code, field="test_code"):
    text = json.dumps({field: code})[:-2]
    for end in range(0, len(text), 7):
        if is_repeating(text[:end]) or has_surplus_tests(text[:end]):
            return end
    return None


@pytest.mark.parametrize(
    "code",
    [
        "\n \t" * 200,
        "    assert f(1) == 1\n" * 100,
        "9" * 2000,
        "".join(f"def test_{n}():\n    assert f(1) == 1\n    assert f(2) == 4\n\n" for n in range(50)),
        "".join(f"assert f({n}) == {n * n}\n" for n in range(15)) * 9,
    ],
)
def test_loops_are_seen_promptly_through_json_escapes(code):
    assert first_alarm(code) < 1300


@pytest.mark.parametrize(
    "code",
    [
        "".join(f"    assert is_prime({n}) is False\n" for n in range(100)),
        "".join(
            f"def test_{n}():\n    with pytest.raises(ValueError):\n        f(-{n})\n\n" for n in range(40)
        ),
        "    game.roll(0)\n" * 20,
        "    assert limiter.allow('user')\n" * 10,
        "board = [\n" + "    [0, 0, 0, 0, 0, 0, 0, 0, 0],\n" * 9 + "]",
        "# " + "-" * 100,
    ],
)
def test_ordinary_repetition_raises_no_alarm(code):
    assert first_alarm(code, "source_code") is None
    assert (first_alarm(code) is None) == (code.count("assert") <= 12)
