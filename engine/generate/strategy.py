"""What to ask next. Every request stands alone, so nothing grows and the server's cache is hit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.source.rewrite import fingerprint
from ...registry.source.signatures import stub
from ..events import Listener, Notice
from ..models import Prompt
from ..models.protocol import Messages, estimate_tokens, size
from ..replies.truncation import finished_code
from ..templates.text import render_template
from .candidates import Candidate, Candidates
from .prompt import example_for, reply_schema, step_messages, test_excerpts
from .spec import StepSpec

ROOM = 768
LEAST_ROOM = 256
VARIED = 0.8
BOLD = 1.1


@dataclass(frozen=True)
class NextRequest:
    """A fresh draw, or with `report` an answer to a fault; with `code` too, a repair of that code.

    It is `stuck` when the last fresh draw was a program that had failed before.
    """

    wants_tests: bool
    report: str = ""
    code: str = ""
    stuck: bool = False


def next_move(
    pool: Candidates, last: NextRequest, candidate: Candidate | None, report: str, *, small: bool
) -> NextRequest:
    """Repairs where that stands a chance, and otherwise draws afresh.

    A `small` model that is shown its wrong code copies it, while a large one may mend it. So only the others
    get a turn at a repair, and more only while it gains ground.
    """
    tried = len(pool.candidates)
    wants_tests = not pool.given and (not pool.files or tried % 2 == 0)
    if candidate is None or not (pool.given or pool.files or candidate.refusal):
        return NextRequest(wants_tests, "" if last.report else report, stuck=last.stuck)
    if candidate.refusal:
        return NextRequest(not pool.given, report, candidate.draft.source_code)
    failed = {
        fingerprint(other.draft) for other in pool.candidates if other.report and other is not candidate
    }
    stuck, best = not last.code and fingerprint(candidate.draft) in failed, pool.best()
    gained = bool(last.code) and candidate is best
    crashed = not candidate.passes and any(c.error != "AssertionError" for c in candidate.doubts.values())
    if not small and best and best.faults and (gained or (tried == 2 and not last.code)):
        return NextRequest(False, best.report, best.draft.source_code, stuck)
    if crashed and tried == 1:
        return NextRequest(True, report, candidate.draft.source_code, stuck)
    return NextRequest(wants_tests, stuck=stuck)


class Prompter:
    """`offer` is dependencies first. What `required` does not name may be left out to make room.

    With `fenced`, it asks for a block of code in place of JSON.
    """

    def __init__(
        self, spec: StepSpec, offer: Sequence[Component], required: set[str], listener: Listener
    ) -> None:
        self._spec, self._listener = spec, listener
        self._offer, self._required = list(offer), required
        files = (*spec.tests, *spec.later_tests)
        self._excerpts = [excerpt for file in files for excerpt in test_excerpts(file.code, spec.task)]
        self._kind = example_for(spec.task, spec.names[0] if spec.names else "")
        self._room = ROOM
        self._slack = 1.0
        self._draws = self._others = spec.tried
        self.fenced = False
        self.define = spec.signature or ", ".join(spec.names)

    def prompt(self, move: NextRequest, context: int) -> Prompt:
        limit = int(context * self._slack)
        tail = [render_template("step.shorter") if self._room > ROOM else ""]
        spare = limit - min(ROOM, limit // 4) - size(self._fitted(limit))
        repair = (
            render_template("step.repair", code=move.code.strip(), report=move.report) if move.code else ""
        )
        for answer in (repair, render_template("step.mend", report=move.report) if move.report else ""):
            if answer and estimate_tokens(answer) <= spare + LEAST_ROOM // 2:
                tail.append(answer)
                break
        messages = self._messages(*tail)
        if move.report:
            self._others += 1
            temperature, seed = 0.4 if move.code else VARIED, 1000 + self._others
        else:
            self._draws += 1
            temperature, seed = 0.0 if self._draws == 1 else BOLD if move.stuck else VARIED, self._draws
        fields = [
            "source_code",
            *["test_code"] * move.wants_tests,
            *["description"] * (seed == self._spec.tried + 1),
        ]
        room = max(min(self._room, context - size(messages)), 64)
        schema = None if self.fenced else reply_schema(fields)
        return Prompt(messages, schema, room, temperature, seed, None if move.wants_tests else finished_code)

    def narrow(self) -> None:
        """Stops showing what is merely related, because a small model takes it for the task."""
        needed = set(self._required)
        for member in reversed(self._offer):
            needed |= {pin.name for pin in member.pins} if member.name in needed else set()
        self._offer = [member for member in self._offer if member.name in needed]

    def ran_out(self, ending: str) -> None:
        if ending == "length":
            self._room *= 2
        elif ending == "overflow":
            self._slack *= 0.7

    def _fitted(self, limit: int) -> Messages:
        """Leaves out what can be spared until the prompt fits, and says so."""
        left_out, hidden = [], 0
        while size(self._messages()) > limit - max(min(ROOM, limit // 4), LEAST_ROOM):
            depended_on = {pin.name for member in self._offer for pin in member.pins}
            optional = [member for member in self._offer if member.name not in self._required]
            if optional:
                member = next((m for m in reversed(optional) if m.name not in depended_on), optional[0])
                self._offer.remove(member)
                left_out.append(member.name)
            elif self._excerpts:
                surplus = max(len(self._excerpts) // 8, 1)
                del self._excerpts[-surplus:]
                hidden += surplus
            else:
                message = f"The task and what it needs do not fit the model's context of {limit:,} tokens."
                raise InputError(message, "Shorten or split the task, or raise the `context` setting.")
        if left_out:
            self._listener(Notice(f"The model's context has no room for: {', '.join(left_out)}."))
        if hidden:
            self._listener(
                Notice(f"The model's context has no room for {hidden} of the tests; they still run.")
            )
        return self._messages()

    def _messages(self, *tail: str) -> Messages:
        spec = self._spec
        sections = [
            render_template("step.goal", goal=spec.goal) if spec.goal else "",
            render_template("step.existing", stubs="\n\n".join(map(stub, self._offer)))
            if self._offer
            else "",
            render_template("step.packages", modules=", ".join(sorted(spec.modules)[:12]))
            if spec.modules
            else "",
            render_template("step.current", code=spec.current.source_code.strip()) if spec.current else "",
            spec.task,
            render_template("step.must_pass", tests="\n".join(self._excerpts)) if self._excerpts else "",
        ]
        known = not spec.goal and self.define in "".join(sections[3:])
        header = re.sub(r"^(async )?(?=[a-z_]\w*\()", r"\1def ", self.define)
        define = "" if known or not self.define else render_template("step.define", signature=header)
        kind = "dependent" if self._offer and self._kind == "function" else self._kind
        return step_messages([*sections, define, *tail], kind, tests=not spec.tests, fenced=self.fenced)
