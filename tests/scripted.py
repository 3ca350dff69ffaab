"""A real HTTP server that speaks Ollama's protocol and OpenAI's, and replies from a script.

A reply is a dict (sent as JSON content), a str (sent as it is) or one of the faults below.
"""

import itertools
import json
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "qwen2.5-coder:7b"


@dataclass(frozen=True)
class Length:
    """The reply runs out of room."""

    text: object = '{"source_code": "def f('


@dataclass(frozen=True)
class NoDone:
    """The stream ends without its last line."""

    text: object = '{"source_code": "def f('


@dataclass(frozen=True)
class ErrorLine:
    """An error under HTTP 200, after output began."""

    error: str = "the model runner stopped"
    text: object = '{"source_code":'


@dataclass(frozen=True)
class Forever:
    """`text`, then `unit` without end: blanks by default. A callable unit is given the count so far."""

    text: str = '{"name":'
    unit: object = " "
    pause: float = 0.0


@dataclass(frozen=True)
class Silence:
    """`text` if there is any, then nothing for as long as the server lives."""

    text: str = ""


@dataclass(frozen=True)
class Thinking:
    """`thought` arrives in the thinking field, and the content is `text`: empty by default."""

    thought: object
    text: object = ""


@dataclass(frozen=True)
class Status:
    """An HTTP error."""

    code: int = 500
    error: str = "something went wrong"
    headers: tuple = ()
    body: object = None
    """Sent as JSON in place of the usual form of `error`."""


@dataclass(frozen=True)
class Raw:
    """These very bytes under HTTP 200."""

    body: bytes
    content_type: str = "application/json"


Blanks = Forever
OVERFLOW = Status(400, "the input length exceeds the context length")


class ScriptedServer:
    """Queued replies go first, then `responder(body)`; with neither, the request and the test fail.

    `requests` holds the chat bodies and `seen` every (method, path, headers). `models` maps installed names
    to what /api/show adds for them. `routes` maps a path to `handler(body) -> (status, JSON lines)`.
    """

    def __init__(self, *replies, responder=None, delay=0.0, models=(MODEL,), chat_only=False, port=0):
        self.responder = responder
        self.delay = delay
        self.models = dict(models) if isinstance(models, dict) else {name: {} for name in models}
        self.requests = []
        self.seen = []
        self.routes = {} if chat_only else self._usual_routes()
        self.hung_up = threading.Event()
        self.closing = threading.Event()
        self._script = deque(replies)
        self._unanswered = 0
        self._lock = threading.Lock()
        self._http = _Server(("127.0.0.1", port), _Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, error, traceback):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        if kind is None:
            assert not self._unanswered, f"the script ran out: {self._unanswered} request(s) had no reply"

    def add(self, *replies):
        with self._lock:
            self._script.extend(replies)

    @property
    def remaining(self):
        return len(self._script)

    def reply_to(self, body):
        with self._lock:
            self.requests.append(body)
            if self._script:
                return self._script.popleft()
            if self.responder is None:
                self._unanswered += 1
                return Status(410, "the script ran out")
        return self.responder(body)

    def _usual_routes(self):
        return {
            "/api/version": lambda _: (200, [{"version": "0.24.0"}]),
            "/api/tags": lambda _: (200, [{"models": [self._tag(name) for name in self.models]}]),
            "/api/show": self._show,
            "/v1/models": lambda _: (200, [{"data": [{"id": name} for name in self.models]}]),
        }

    def _tag(self, name):
        return {"name": name, "model": name, "size": self.models[name].get("size", 10**9), "details": {}}

    def _show(self, body):
        extra = self.models.get(body["model"], self.models.get(f"{body['model']}:latest"))
        if extra is None:
            return 404, [{"error": f"model '{body['model']}' not found"}]
        return 200, [{"capabilities": ["completion"], "model_info": {"llama.context_length": 32768}, **extra}]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        script = self.server.script
        data = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        script.seen.append((self.command, self.path, {k.lower(): v for k, v in self.headers.items()}))
        try:
            if self.path in ("/api/chat", "/v1/chat/completions"):
                self._chat(script, json.loads(data))
            elif route := script.routes.get(self.path):
                status, lines = route(json.loads(data) if data.startswith(b"{") else data)
                self._begin(status)
                for line in lines:
                    self.wfile.write(json.dumps(line).encode() + b"\n")
            else:
                self._begin(404, "text/plain")
                self.wfile.write(b"404 page not found")
        except ConnectionError:
            script.hung_up.set()

    do_GET = do_POST

    def _begin(self, status, content_type="application/json", headers=()):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def _chat(self, script, body):
        reply = script.reply_to(body)
        script.closing.wait(script.delay)
        openai = self.path.startswith("/v1")
        if isinstance(reply, Status):
            self._begin(reply.code, headers=reply.headers)
            usual = {"error": {"message": reply.error} if openai else reply.error}
            self.wfile.write(json.dumps(reply.body or usual).encode())
        elif isinstance(reply, Raw):
            self._begin(200, reply.content_type)
            self.wfile.write(reply.body)
        elif reply == Silence():
            script.closing.wait()
        else:
            self._begin(200, "text/event-stream" if openai else "application/x-ndjson")
            for line in _lines(reply, body, script.closing):
                self.wfile.write(_as_event(line) if openai else json.dumps(line).encode() + b"\n")


def _pieces(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return [text[start : start + 16] for start in range(0, len(text), 16)]


def _lines(reply, body, closing):
    def line(content="", thinking="", **more):
        message = {"role": "assistant", "content": content} | ({"thinking": thinking} if thinking else {})
        return {"model": body["model"], "message": message, "done": False, **more}

    thoughts = _pieces(reply.thought) if isinstance(reply, Thinking) else []
    pieces = _pieces(getattr(reply, "text", reply))
    yield from (line(thinking=piece) for piece in thoughts)
    yield from map(line, pieces)
    if isinstance(reply, Forever):
        for count in itertools.count():
            if closing.wait(reply.pause):
                return
            yield line(reply.unit(count) if callable(reply.unit) else reply.unit)
    elif isinstance(reply, Silence):
        closing.wait()
    elif isinstance(reply, ErrorLine):
        yield {"error": reply.error}
    elif not isinstance(reply, NoDone):
        yield line(
            done=True,
            done_reason="length" if isinstance(reply, Length) else "stop",
            prompt_eval_count=sum(len(message["content"]) for message in body["messages"]) // 4,
            eval_count=sum(map(len, thoughts + pieces)) // 4,
        )


def _as_event(line):
    if "error" in line:
        return f"data: {json.dumps({'error': {'message': line['error']}})}\n\n".encode()
    delta = {"content": line["message"]["content"], "reasoning": line["message"].get("thinking")}
    events = [json.dumps({"choices": [{"delta": delta, "finish_reason": line.get("done_reason")}]})]
    if line["done"]:
        usage = {"prompt_tokens": line["prompt_eval_count"], "completion_tokens": line["eval_count"]}
        events += [json.dumps({"choices": [], "usage": usage}), "[DONE]"]
    return "".join(f"data: {event}\n\n" for event in events).encode()


class StepByStep(ScriptedServer):
    """Unless `whole_modules` is set, it says nothing about a whole module, and keeps no record of that."""

    whole_modules = False

    def reply_to(self, body):
        request = body["messages"][-1]["content"]
        if ("The outline:" in request or "and are imported:" in request) and not self.whole_modules:
            return "No."
        return super().reply_to(body)
