"""Progress as typed events. The terminal, the web page and the run history are their listeners."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Later releases add kinds and fields, so a listener ignores what it does not know."""


@dataclass(frozen=True)
class Notice(Event):
    """Something that the user should know."""

    text: str


@dataclass(frozen=True)
class Progress(Event):
    """A long job such as a download. It is over when `done` reaches `total`; None means unknown."""

    label: str
    done: int
    total: int | None
    unit: str = ""


@dataclass(frozen=True)
class RunStarted(Event):
    run: int
    task: str


@dataclass(frozen=True)
class Planned(Event):
    """The steps in order, each as its name and its task."""

    steps: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class StepStarted(Event):
    step: str
    task: str


@dataclass(frozen=True)
class Writing(Event):
    """The model is reading (no tokens yet) or writing."""

    step: str
    attempt: int
    tokens: int


@dataclass(frozen=True)
class Attempted(Event):
    """One model reply and its verdict. `prompt` holds (role, text) pairs."""

    step: str
    attempt: int
    model: str
    prompt: tuple[tuple[str, str], ...]
    reply: str
    tokens_in: int
    tokens_out: int
    seconds: float
    passed: bool
    report: str


@dataclass(frozen=True)
class StepEnded(Event):
    """`outcome` is created, updated, reused, failed or blocked; `component` is an id, or empty."""

    step: str
    outcome: str
    component: str
    reason: str


@dataclass(frozen=True)
class RunEnded(Event):
    """`status` is done, failed, interrupted or error."""

    run: int
    status: str


@dataclass(frozen=True)
class Acted(Event):
    """The agent used a tool. `result` is what the model was told."""

    tool: str
    detail: str
    result: str
    ok: bool


Listener = Callable[[Event], None]

Consent = Callable[[str], bool]
"""Is given a yes-or-no question, such as whether to download a model."""


class Question(str):
    """A question for `choose`, with the answer that a bare Enter stands for."""

    default: str

    def __new__(cls, text: str, default: str = "") -> "Question":
        question = super().__new__(cls, text)
        question.default = default
        return question


Choose = Callable[[str, Sequence[str]], str | None]
"""Is given a question and some answers. Returns one of them, another, or None to leave it open."""
