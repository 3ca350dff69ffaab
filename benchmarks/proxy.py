"""Keeps an Ollama server's replies by request, so that a benchmark resumes and a second run costs nothing."""

import hashlib
import json
import sys
import threading
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import httpx
from loopback import Exchange, Json

from toolcrib.engine.events import Attempted, Event

CACHE = Path(__file__).parent / ".cache"
_SECONDS_TO_HANG_UP = 5.0


@dataclass
class Reply:
    """`lines` is the stream as far as it was read, and `seconds` what that took when it was first asked."""

    lines: list[Json] = field(default_factory=list)
    tokens_in: int = 0
    tokens_out: int = 0
    seconds: float = 0.0

    @property
    def is_whole(self) -> bool:
        return bool(self.lines and self.lines[-1].get("done"))


class Proxy:
    """`answer` is for `loopback.serve`. `replies` holds all that it has handed out.

    Once they add up to `budget` written tokens, requests are `refused`.
    """

    def __init__(self, upstream: str, cache: Path, budget: float = float("inf")) -> None:
        self._upstream, self._cache, self._budget = upstream, cache, budget
        self.refused: list[Json] = []
        self.replies: list[Reply] = []
        self._taken: list[int] = []

    def listen(self, event: Event) -> None:
        """The product stops a reply that runs on. It pays only that far, even if the cache holds more."""
        if isinstance(event, Attempted):
            self._taken.append(event.tokens_out)

    @property
    def written(self) -> int:
        return sum(self._taken or [reply.tokens_out for reply in self.replies])

    @property
    def cost(self) -> Json:
        return {
            "replies": len(self.replies),
            "tokens_in": sum(reply.tokens_in for reply in self.replies),
            "tokens_out": self.written,
            "minutes": round(sum(reply.seconds for reply in self.replies) / 60, 3),
        }

    def answer(self, exchange: Exchange) -> None:
        with httpx.Client(base_url=self._upstream, timeout=None, trust_env=False) as server:
            if exchange.path == "/api/chat" and self.written >= self._budget:
                self.refused.append(exchange.body or {})
                exchange.begin(404)
                exchange.send({"error": "the budget is spent"})
            elif exchange.path == "/api/chat":
                self.replies.append(self._chat(server, exchange))
            else:
                response = server.request(exchange.command, exchange.path, json=exchange.body)
                exchange.begin(response.status_code)
                exchange.write(response.content)

    def _chat(self, server: httpx.Client, exchange: Exchange) -> Reply:
        key = hashlib.sha256(json.dumps(exchange.body).encode()).hexdigest()
        path = self._cache / f"chat-{key}.json"
        kept = Reply()
        if path.exists():
            kept = Reply(**json.loads(path.read_text())["reply"])
            exchange.begin()
            for line in kept.lines:
                exchange.send(line)
            if kept.is_whole or exchange.hangs_up(_SECONDS_TO_HANG_UP):
                return kept
            # This client reads further than the one that hung up.
            path.unlink(missing_ok=True)
        reply = _relay(server, exchange, kept.lines)
        if reply.is_whole or (reply.lines and "error" not in reply.lines[-1] and exchange.hangs_up()):
            self._cache.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{threading.get_native_id()}.part")
            partial.write_text(json.dumps({"request": exchange.body, "reply": asdict(reply)}))
            partial.replace(path)
        return reply


def _relay(server: httpx.Client, exchange: Exchange, sent: list[Json]) -> Reply:
    """Streams the server's reply, less the lines already `sent`, until it ends or the client hangs up."""
    reply, started = Reply(), time.monotonic()
    with server.stream("POST", "/api/chat", json=exchange.body) as response:
        if not sent:
            exchange.begin(response.status_code)
        if response.is_error:
            exchange.write(response.read())
            return reply
        for position, line in enumerate(map(json.loads, response.iter_lines())):
            if exchange.hangs_up():
                break
            reply.lines.append(line)
            if position >= len(sent):
                exchange.send(line)
            elif line.get("message") != sent[position].get("message"):
                print("A reply that was cut off came out otherwise: run this task again.", file=sys.stderr)
                return Reply()
    reply.seconds = time.monotonic() - started
    if reply.is_whole:
        reply.tokens_in = reply.lines[-1].get("prompt_eval_count", 0)
        reply.tokens_out = reply.lines[-1].get("eval_count", 0)
    elif reply.lines:
        # Ollama sends a line for each token, and its counts only at the end.
        reply.tokens_in = _prompt_tokens(server, exchange.body or {})
        reply.tokens_out = len(reply.lines)
    return reply


def _prompt_tokens(server: httpx.Client, request: Json) -> int:
    """Asks for one token, which is quick while the server still holds the prompt."""
    options = request.get("options", {}) | {"num_predict": 1}
    response = server.post("/api/chat", json=request | {"options": options})
    return json.loads(response.content.splitlines()[-1]).get("prompt_eval_count", 0)
