"""What to ask one model next. Every request stands alone, so nothing grows and the server's cache is hit."""

from dataclasses import dataclass

from ...registry.errors import ModelError
from ...registry.source.rewrite import fingerprint
from ..models import Model, Prompt
from ..models.protocol import estimate_tokens, size
from ..replies.truncation import fence_is_closed, finished_code
from ..templates.text import render_template
from .candidates import Attempt, Candidate, Candidates
from .prompt import StepPrompt, reply_schema
from .spec import StepSpec

LEAST_ROOM = 256
CAREFUL, VARIED = 0.4, 0.8
_SAME_FAULTS = {"broken": 2, "overflow": 3}
"""How often in a row a reply may end so, before the server is taken to be at fault."""


@dataclass(frozen=True)
class NextRequest:
    """A fresh draw, or with `report` an answer to a fault; with `code` too, a repair of that code."""

    wants_tests: bool
    report: str = ""
    code: str = ""


class Strategy:
    """It decides between JSON and fenced code, and on temperature, seed and room."""

    def __init__(self, spec: StepSpec, prompt: StepPrompt, candidates: Candidates, model: Model) -> None:
        self._spec, self._prompt, self._pool, self._model = spec, prompt, candidates, model
        self._profile = model.profile
        self._draws = self._answers = spec.tried + bool(spec.first and not spec.goal)
        self._repairs = self._doublings = 0
        self._endings: list[str] = []
        self._slack = 1.0
        self._next = NextRequest(self._lacks_tests)
        self.fenced = model.profile.terse
        self.out_of_room = self._has_all_room = False

    def next_prompt(self) -> Prompt:
        request, profile, context = self._next, self._profile, self._model.context
        self._prompt.opening = opening = None if self.fenced or self._pool.all else self._spec.opening
        self._prompt.fenced, self._prompt.with_tests = self.fenced, request.wants_tests
        if self._pool.all and not self._prompt.define:
            # Later candidates must answer to the same tests.
            self._prompt.define = self._pool.all[0].draft.signature
        limit = int(context * self._slack)
        limit -= max(min(profile.room, limit // 4), LEAST_ROOM)
        self._prompt.fit(limit)
        shorter = render_template("step.shorter") if self._doublings and profile.terse else ""
        feedback = self._feedback(limit - size(self._prompt.messages()) + LEAST_ROOM // 2)
        messages = self._prompt.messages(shorter, feedback)
        wanted, free = profile.room << self._doublings, max(context - size(messages), 64)
        self._has_all_room = free <= wanted
        temperature, seed = self._sampling()
        fields = ["source_code", "test_code"] if request.wants_tests else ["source_code"]
        enough = (
            (fence_is_closed if request.wants_tests else finished_code) if profile.cuts_overruns else None
        )
        return Prompt(
            messages,
            opening.schema if opening else None if self.fenced else reply_schema(fields),
            min(wanted, free),
            temperature,
            seed,
            enough,
        )

    def learn(self, attempt: Attempt) -> None:
        """Raises ModelError when the server keeps failing in one way, as no wording can cure that."""
        self._endings.append(attempt.ending)
        times = _SAME_FAULTS.get(attempt.ending)
        if times and self._endings[-times:] == [attempt.ending] * times:
            message = f"{self._model.name} failed {times} times in the same way. {attempt.problem}"
            raise ModelError(message, "See the server's log, and `toolcrib doctor`.")
        unfinished = attempt.ending == "length" and attempt.candidate is None
        self.out_of_room = unfinished and self._has_all_room and self._endings.count("length") > 1
        self._doublings += unfinished
        self._slack *= 0.7 if attempt.ending == "overflow" else 1
        self.fenced |= attempt.garbled or attempt.ending == "repeating"
        self.consider(attempt)

    def consider(self, attempt: Attempt) -> None:
        """Repairs where that stands a chance, and otherwise draws afresh."""
        pool, last, candidate = self._pool, self._next, attempt.candidate
        if candidate is None or (self._lacks_tests and not candidate.refusal):
            # Running out of room is cured by more room, not by a reproach.
            told = "" if last.report or attempt.ending == "length" else attempt.problem
            self._next = NextRequest(self._lacks_tests, told)
        elif pool.leader():
            self._next = NextRequest(False)
        elif target := self._worth_repairing(candidate):
            self._repairs += 1
            own_tests_failed = bool(target.model_failures) and not (target.user_failures or target.refusal)
            self._next = NextRequest(
                self._lacks_tests or own_tests_failed, target.report, target.draft.source_code
            )
        else:
            self._repairs = 0
            # Where the code keeps coming out the same, it may be the tests that are wrong.
            is_repeat = sum(fingerprint(each.draft) == fingerprint(candidate.draft) for each in pool.all) > 1
            doubts_tests = not (pool.given or self._spec.model_tests) and (
                is_repeat or len(pool.all) % 2 == 0
            )
            crash = candidate.crash if self._spec.model_tests else ""
            told = "" if last.report else candidate.refusal or candidate.flaw or crash
            self._next = NextRequest(doubts_tests or self._lacks_tests, told)

    @property
    def _lacks_tests(self) -> bool:
        return not self._pool.given and not self._pool.model_tests

    def _worth_repairing(self, latest: Candidate) -> Candidate | None:
        if self._repairs >= self._profile.repair_turns:
            return None
        if latest.refusal or (latest.flaw and latest.report == latest.flaw):
            return latest
        best = self._pool.best() or latest
        return best if best.report else None

    def _feedback(self, spare: int) -> str:
        """As much of what went wrong as there is room for."""
        request, forms = self._next, []
        if request.code:
            key = "step.repair_either" if request.wants_tests and not self._lacks_tests else "step.repair"
            forms.append(render_template(key, code=request.code.strip(), report=request.report))
        if request.report:
            forms.append(render_template("step.mend", report=request.report))
        return next((form for form in forms if estimate_tokens(form) <= spare), "")

    def _sampling(self) -> tuple[float, int]:
        if self._next.report:
            self._answers += 1
            return CAREFUL if self._next.code else VARIED, 1000 + self._answers
        self._draws += 1
        return 0.0 if self._draws == 1 else VARIED, self._draws
