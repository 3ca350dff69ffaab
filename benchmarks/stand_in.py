"""Stands in for an Ollama server with a model's recorded solutions and tests. It never reads the prompt."""

import itertools
import json
from collections.abc import Sequence

from loopback import Exchange, Json

_TRAITS = {"general.parameter_count": 8_000_000_000, "llama.context_length": 32768}
_NEUTRAL = {"string": "", "array": [], "boolean": False, "integer": 0, "number": 0}


class StandIn:
    """`answer` is for `loopback.serve`. After the last solution it starts again with the first."""

    def __init__(self, model: str, solutions: Sequence[str], tests: str) -> None:
        self._solutions, self._tests = itertools.cycle(solutions), tests
        self._facts = {
            "/api/version": {"version": "0.24.0"},
            "/api/tags": {"models": [{"name": model, "model": model}]},
            "/api/show": {"capabilities": ["completion"], "model_info": _TRAITS},
        }
        self.replies = 0

    def answer(self, exchange: Exchange) -> None:
        if exchange.path != "/api/chat" or exchange.body is None:
            exchange.begin(200 if exchange.path in self._facts else 404)
            exchange.send(self._facts.get(exchange.path, {"error": "not recorded"}))
            return
        self.replies += 1
        schema = exchange.body.get("format")
        text = json.dumps(self._fill(schema)) if schema else f"```python\n{next(self._solutions)}\n```"
        exchange.begin()
        exchange.send({"message": {"role": "assistant", "content": text}, "done": False})
        ending = {"done": True, "done_reason": "stop", "eval_count": len(text) // 4}
        exchange.send({"message": {"role": "assistant", "content": ""}} | ending)

    def _fill(self, schema: Json, field: str = "") -> object:
        if field == "source_code":
            return next(self._solutions)
        if field == "test_code":
            return self._tests
        if "enum" in schema:
            return schema["enum"][0]
        if "anyOf" in schema:
            return self._fill(schema["anyOf"][0])
        if "properties" in schema:
            return {name: self._fill(inner, name) for name, inner in schema["properties"].items()}
        return _NEUTRAL.get(str(schema.get("type")))
