"""How one question is going: what the next turn may do, and when more turns are of no use."""

from dataclasses import dataclass, field

from ...engine.models import Reply
from ...registry.errors import ModelError, ToolcribError, UnsolvedError
from .actions import TOOLS
from .toolbox import ToolResult

_MOST_ALIKE = 3


@dataclass(frozen=True)
class Response:
    """One reply that was no answer. `action` is None if it was sent back unused."""

    reply: Reply
    action: dict[str, object] | None
    result: ToolResult


@dataclass
class Course:
    """`at_first` are the tools that are no way to begin, and `room` the tokens for the next reply."""

    is_guided: bool
    at_first: set[str]
    room: int
    most_room: int
    troubles: int = 0
    _responses: int = 0
    _barred: set[str] = field(default_factory=set)
    _failure: object = None
    _alike: int = 0
    _last_error: str = ""

    def __post_init__(self) -> None:
        self._barred = self.at_first
        self.room = min(self.room, self.most_room)

    @property
    def tools(self) -> set[str]:
        """A weak model would sooner guess than look, and tries again what has just failed."""
        return set(TOOLS) - self._barred if self.is_guided else set(TOOLS)

    @property
    def temperature(self) -> float:
        return min(0.4 * self.troubles, 0.8) if self.is_guided else 0.0

    def note(self, response: Response, *, found_nothing: bool) -> None:
        """Raises once the model is stuck. `found_nothing` is about all the steps so far."""
        self._responses += 1
        self.troubles = 0 if response.result.ok else self.troubles + 1
        if response.action is not None:
            self._barred = set(response.result.useless_next)
        failed_at_once = self._responses == 1 and not response.result.ok
        if failed_at_once or (found_nothing and self._responses < 3):
            self._barred = self._barred | self.at_first

        # With more room, the same failure is not yet a sign that nothing will change.
        failure = None if response.result.ok else (response.action, response.result.text, self.room)
        self._alike = self._alike + 1 if failure == self._failure else 1
        self._failure = failure
        self._last_error = "" if response.result.ok else response.result.text
        if failure and self._alike == _MOST_ALIKE:
            raise _stuck(response)
        if response.reply.ending == "length":
            self.room = min(2 * self.room, self.most_room)

    def out_of_steps(self, steps: int) -> UnsolvedError:
        message = f"There was no answer within {steps} steps. {self._last_error[:600]}".strip()
        return UnsolvedError(message, "Ask for less, or raise `ask_steps`.")


def _stuck(response: Response) -> ToolcribError:
    reply, times = response.reply, f"{_MOST_ALIKE} times in a row"
    if reply.ending == "broken":
        cause = reply.detail or "the server gave no reason"
        return ModelError(f"The model's reply broke off {times}: {cause}.", "Run `toolcrib doctor`.")
    if reply.ending in ("length", "overflow"):
        return UnsolvedError(f"The model ran out of room {times}.", "Ask for less, or raise `context`.")
    if not reply.text.strip():
        return UnsolvedError(
            f"The model's reply was empty {times}.", "Run `toolcrib doctor`, or try another model."
        )
    return UnsolvedError(
        f"The model failed in the same way {times}. {response.result.text[:600]}",
        "Reword the question, or try another model.",
    )
