"""A run's events, gathered by step for its page."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..engine import events
from ..engine.models import Reply
from ..engine.replies.reading import UnusableReplyError, read_component, read_tests
from ..registry.store.runs import Run


@dataclass(frozen=True)
class Attempt:
    """`code` and `tests` are empty unless the reply was well-formed."""

    serial: int
    event: events.Attempted
    code: str
    tests: str


@dataclass
class Step:
    """`state` is waiting, running, stopped, skipped, kept, or what became of the step.

    The state "aside" marks the model's work on no one step, such as a plan or a whole module's draft.
    """

    name: str
    task: str = ""
    state: str = "waiting"
    component: str = ""
    reason: str = ""
    attempts: list[Attempt] = field(default_factory=list)


class Timeline:
    """`writing` is the reply that is under way, if its tokens are known."""

    def __init__(self, stored: Sequence[tuple[int, events.Event]], run: Run) -> None:
        self.steps: list[Step] = []
        self.notices: list[str] = []
        self.writing: events.Writing | None = None
        for serial, event in stored:
            self._take(serial, event)
        for step in self.steps:
            if step.name in run.steps and not step.component:
                # Trying harder takes finished steps over from another run, without their events.
                step.state, step.component = "kept", run.steps[step.name][1]
            elif step.state == "proposed" and run.status != "running":
                step.state = {"done": "accepted", "cancelled": "discarded"}.get(run.status, step.state)
            elif step.state == "running" and run.status != "running":
                step.state = "stopped"
            elif step.state == "waiting" and run.status not in ("queued", "running"):
                step.state = "skipped"

    def _take(self, serial: int, event: events.Event) -> None:
        self.writing = event if isinstance(event, events.Writing) else None
        match event:
            case events.Notice(text) if text not in self.notices:
                self.notices.append(text)
            case events.Planned(planned):
                # A task starts as one step, whose first reply may bring a plan that replaces it.
                for step in self.steps:
                    if step.state == "running" and step.name not in dict(planned):
                        step.name, step.task, step.state = "first reply", "", "aside"
                self.steps = [
                    step
                    for step in self.steps
                    if step.state != "waiting" and (step.attempts or step.state != "aside")
                ]
                for name, task in planned:
                    self._step(name).task = task
            case events.StepStarted(name, task):
                step = self._step(name)
                step.task, step.state, step.reason = task, "running", ""
            case events.Attempted(name):
                step = self._named(name) or self._aside(name)
                step.attempts.append(Attempt(serial, event, *_read_parts(event.reply)))
            case events.StepEnded(name, outcome, component, reason):
                step = self._step(name)
                step.state, step.component, step.reason = outcome, component, reason
            case _:
                pass

    def _named(self, name: str) -> Step | None:
        return next((step for step in self.steps if step.name == name), None)

    def _step(self, name: str) -> Step:
        if (step := self._named(name)) is None:
            self.steps.append(step := Step(name))
        return step

    def _aside(self, name: str) -> Step:
        """It goes before the steps that it prepares."""
        unfinished = (at for at, step in enumerate(self.steps) if step.state in ("running", "waiting"))
        step = Step(name, state="aside")
        self.steps.insert(next(unfinished, len(self.steps)), step)
        return step


def _read_parts(text: str) -> tuple[str, str]:
    """The code and the tests in a reply."""
    reply = Reply(text, "stop", 0, 0, 0)
    try:
        fields = read_component(reply)
    except UnusableReplyError:
        return "", read_tests(reply)
    return fields["source_code"], fields.get("test_code", "")
