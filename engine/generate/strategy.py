"""What to ask one model next. Every request stands alone, so nothing grows and the server's cache is hit."""

from dataclasses import dataclass

from ...registry.source.rewrite import fingerprint
from ..models import Model, Prompt
from ..models.protocol import estimate_tokens, size
from ..replies.truncation import finished_code
from ..templates.text import render_template
from .candidates import Attempt, Candidates
from .prompt import StepPrompt, reply_schema
from .spec import StepSpec

LEAST_ROOM = 256
CAREFUL, VARIED, BOLD = 0.4, 0.8, 1.1


@dataclass(frozen=True)
class NextRequest:
    """A fresh draw, or with `report` an answer to a fault; with `code` too, a repair of that code.

    It is `stuck` when the last fresh draw was a program that had failed before.
    """

    wants_tests: bool
    report: str = ""
    code: str = ""
    stuck: bool = False


class Strategy:
    """It alone decides between JSON and fenced code, and on temperature, seed, room and narrowing."""

    def __init__(self, spec: StepSpec, prompt: StepPrompt, candidates: Candidates) -> None:
        self._spec, self._prompt, self._candidates = spec, prompt, candidates
        self._draws = self._answers = spec.tried
        self._doublings, self._slack = 0, 1.0

    def begin(self, model: Model) -> None:
        self._context, self._profile = model.context, model.profile
        self._next, self._replies = NextRequest(wants_tests=not self._spec.tests), 0
        self._prompt.fenced = False

    def next_prompt(self) -> Prompt:
        request, profile = self._next, self._profile
        self._prompt.fenced |= self._replies >= profile.json_replies
        limit = int(self._context * self._slack)
        kept_free = min(profile.room, limit // 4)
        self._prompt.fit(limit - max(kept_free, LEAST_ROOM))
        spare = limit - kept_free - size(self._prompt.messages()) + LEAST_ROOM // 2
        shorter = render_template("step.shorter") if self._doublings else ""
        messages = self._prompt.messages(shorter, self._feedback(spare))
        temperature, seed = self._sampling()
        fields = ["source_code"]
        if request.wants_tests:
            fields.append("test_code")
        if seed == self._spec.tried + 1:
            fields.append("description")
        room = max(min(profile.room << self._doublings, self._context - size(messages)), 64)
        schema = None if self._prompt.fenced else reply_schema(fields)
        enough = finished_code if profile.cuts_overruns and not request.wants_tests else None
        return Prompt(messages, schema, room, temperature, seed, enough)

    def learn(self, attempt: Attempt, report: str) -> None:
        self._replies += 1
        self._doublings += attempt.ending == "length"
        self._slack *= 0.7 if attempt.ending == "overflow" else 1
        self._prompt.fenced |= attempt.garbled or attempt.ending == "repeating"
        if report and attempt.number > 1 and self._profile.narrows:
            self._prompt.narrow()
        self._next = self._after(attempt, report)

    def _feedback(self, spare: int) -> str:
        """As much of what went wrong as there is room for."""
        request, forms = self._next, []
        if request.code:
            forms.append(render_template("step.repair", code=request.code.strip(), report=request.report))
        if request.report:
            forms.append(render_template("step.mend", report=request.report))
        return next((form for form in forms if estimate_tokens(form) <= spare), "")

    def _sampling(self) -> tuple[float, int]:
        if self._next.report:
            self._answers += 1
            return CAREFUL if self._next.code else VARIED, 1000 + self._answers
        self._draws += 1
        return 0.0 if self._draws == 1 else BOLD if self._next.stuck else VARIED, self._draws

    def _after(self, attempt: Attempt, report: str) -> NextRequest:
        """Repairs where that stands a chance, and otherwise draws afresh."""
        pool, last, candidate = self._candidates, self._next, attempt.candidate
        tried = len(pool.candidates)
        wants_tests = not pool.given and (not pool.files or tried % 2 == 0)
        if candidate is None or not (pool.given or pool.files or candidate.refusal):
            return NextRequest(wants_tests, "" if last.report else report, stuck=last.stuck)
        if candidate.refusal:
            return NextRequest(not pool.given, report, candidate.draft.source_code)
        failed = {
            fingerprint(each.draft) for each in pool.candidates if each.report and each is not candidate
        }
        stuck, best = not last.code and fingerprint(candidate.draft) in failed, pool.best()
        gained = bool(last.code) and candidate is best
        if (
            self._profile.repairs
            and best
            and best.user_failures
            and (gained or (tried == 2 and not last.code))
        ):
            return NextRequest(False, best.report, best.draft.source_code, stuck)
        errors = {case.error for case in candidate.model_failures.values()}
        if tried == 1 and not candidate.passes and errors - {"AssertionError"}:
            return NextRequest(True, report, candidate.draft.source_code, stuck)
        return NextRequest(wants_tests, stuck=stuck)
