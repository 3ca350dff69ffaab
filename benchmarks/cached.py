"""Keeps a model's replies by request, so that a benchmark resumes, and a second run costs nothing."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from toolcrib.engine.models import Model, Prompt, Reply
from toolcrib.planner import Toolcrib

CACHE = Path(__file__).parent / ".cache"


class CachedModel:
    """`replies` holds all that it has handed out; `waited` is the part of their time spent in this run."""

    def __init__(self, model: Model, folder: Path) -> None:
        self.name, self.context, self.profile = model.name, model.context, model.profile
        self._model, self._folder = model, folder
        self.replies: list[Reply] = []
        self.waited = 0.0

    def complete(self, prompt: Prompt, on_tokens: Callable[[int], None] = lambda tokens: None) -> Reply:
        request = {field: value for field, value in asdict(prompt).items() if field != "enough"}
        key = hashlib.sha256(json.dumps([self.name, request]).encode()).hexdigest()
        path = self._folder / f"{key}.json"
        if path.exists():
            reply = Reply(**json.loads(path.read_text())["reply"])
        else:
            reply = self._model.complete(prompt, on_tokens)
            self.waited += reply.seconds
            if reply.ending != "broken":
                self._folder.mkdir(parents=True, exist_ok=True)
                record = {"model": self.name, "prompt": request, "reply": asdict(reply)}
                path.with_suffix(".part").write_text(json.dumps(record))
                path.with_suffix(".part").replace(path)
        self.replies.append(reply)
        return reply

    @property
    def cost(self) -> dict[str, Any]:
        fields = ("tokens_in", "tokens_out", "seconds")
        return {field: sum(getattr(reply, field) for reply in self.replies) for field in fields}


class CachedCrib(Toolcrib):
    """The product as it is, but for where its replies come from."""

    def __init__(self, db: Path, model: CachedModel, **options: Any) -> None:
        super().__init__(db, **options)
        self._services.model = lambda name="": model
