"""Tries a model on a few small tasks, so that a user can see what to expect of it."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..engine.events import Attempted, Event, Listener, Notice
from ..engine.templates.text import template
from .plans.request import Request
from .runs.lifecycle import carry_out, queue
from .services import Services

PROFILES = ("small", "capable")


@dataclass(frozen=True)
class Score:
    """A `wrong` result passed its example, and failed the checks that the model did not see."""

    profile: str
    right: int
    wrong: int
    unfinished: int
    tokens: int
    seconds: float

    @property
    def rank(self) -> tuple[int, bool]:
        """Of profiles that do equally well, `capable` writes the docstrings."""
        return self.right - self.wrong, self.profile == "capable"


def try_model(settings: Mapping[str, Any], listener: Listener) -> Iterator[Score]:
    """A score for each profile. Each task is built in a registry that is then thrown away."""
    for profile in PROFILES:
        replies: list[Attempted] = []

        def listen(event: Event, replies: list[Attempted] = replies) -> None:
            replies += [event] if isinstance(event, Attempted) else []
            listener(event)

        listener(Notice(f"Trying the profile {profile}."))
        endings = [
            _try_task(task, {**settings, "profile": profile}, listen) for task in template("trial")["tasks"]
        ]
        right, wrong, unfinished = map(endings.count, ("right", "wrong", "unfinished"))
        cost = sum(each.tokens_out for each in replies), round(sum(each.seconds for each in replies), 1)
        yield Score(profile, right, wrong, unfinished, *cost)


def _try_task(task: Mapping[str, Any], settings: Mapping[str, Any], listener: Listener) -> str:
    with (
        tempfile.TemporaryDirectory() as folder,
        Services(
            {**settings, "db": Path(folder, "trial.db"), "effort": "low", "fallback_model": ""}, listener
        ) as services,
    ):
        result = carry_out(
            services, queue(services, Request(task["task"], examples=(task["example"],)), None)
        )
        if not result.ok:
            return "unfinished"
        values = services.verifier.evaluate(services.store.closure(result.components), task["checks"])
        return "right" if all(value.ok and value.data is True for value in values) else "wrong"
