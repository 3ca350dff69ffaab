"""Changes files: asks a model for edits until one passes, and takes the least of those that do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import count

from ...engine.events import Notice, StepEnded, StepStarted
from ...engine.generate.budget import Spending
from ...engine.generate.environment import StepEnvironment
from ...engine.models import Prompt, Reply
from ...engine.models.client import ModelClient
from ...engine.models.protocol import size
from ...engine.replies.fences import is_python
from ...engine.replies.reading import UnusableReplyError
from ...engine.replies.truncation import fence_is_closed
from ...engine.results import Failure
from ...engine.templates.text import render_template
from ...engine.verifier import Verifier
from ...engine.verifier.results import report_failures
from ...registry.errors import Advice, InputError, ModelError
from ...registry.source.syntax import free_names
from ...registry.units.parts import Part
from .assessing import assess
from .bench import Bench, Candidate
from .edit import SCHEMA, Edit, find_part, infer_renames, read_edit, set_unseen_aside
from .goal import Goal, Revised
from .prompt import ChangePrompt

_MOST_HUNKS = 8


def revise(env: StepEnvironment, goal: Goal) -> Revised | Failure:
    """No model is asked if the code passes already, and only tests are to go."""
    bench, label = Bench(env.verifier, goal), _name_goal(goal)
    if not goal.words and not goal.signature and not bench.failing:
        if bench.outdated:
            return assess(bench, bench.try_edits([]))
        reason = "Nothing changed: the code passes these tests already."
        hint = "Give an example that it fails, or say what to change."
        return Failure(label, reason, hint, advice=(Advice("say_more"), Advice("give_tests")))
    env.listener(StepStarted(label, goal.words or "make the failing tests pass"))
    search = _Search(env, bench, label)
    for client in env.clients:
        if client is not env.clients[0]:
            env.listener(Notice(f"Trying the fallback model, {client.connect().name}."))
        if revised := search.run(client):
            env.listener(StepEnded(label, "proposed", "", ""))
            return revised
    failure = search.explain()
    env.listener(StepEnded(label, "failed", "", failure.reason))
    return failure


def operate(verifier: Verifier, goal: Goal, edit: Edit) -> Revised | Failure:
    """Carries out an edit that is given, with no model. Raises InputError if it does not fit the files."""
    for name in (*edit.remove, *(old for old, _ in edit.rename)):
        if (path := find_part(goal.program, goal, name).path) not in goal.paths and goal.paths:
            raise InputError(f"{name} is not in {goal.paths[0]}.", f"There is one in {path}.")
    bench = Bench(verifier, replace(goal, words=goal.words or "An edit"))
    candidate = bench.judge([edit], bench.apply([edit]))
    if candidate.problem:
        return Failure(_name_goal(goal), candidate.problem, "Nothing was changed.", edit.source)
    if candidate.broken and not edit.source:
        reason = f"After that, these tests would fail:\n{report_failures([*candidate.broken.values()])}"
        return Failure(_name_goal(goal), reason, "Ask for it in words, with `change`.")
    return assess(bench, candidate)


def _name_goal(goal: Goal) -> str:
    if goal.names:
        return goal.names[0]
    return goal.paths[0] if len(goal.paths) == 1 else goal.units[0].lstrip("_")


class _Search:
    def __init__(self, env: StepEnvironment, bench: Bench, label: str) -> None:
        self._env, self._bench, self._label = env, bench, label
        self._numbers = count(1)
        self._tried: list[Candidate] = []
        self._passed: dict[tuple[int, int, int], Revised] = {}
        """By how much each changes: outdated tests, unasked differences, and lines."""

    def run(self, client: ModelClient) -> Revised | None:
        try:
            for candidate in self._draw(client):
                if self._is_settled(candidate):
                    break
        except ModelError:
            # The model server failed. If a candidate has passed already, it is used.
            if not self._passed:
                raise
        if self._passed:
            return self._passed[min(self._passed)]
        if usable := [each for each in self._tried if not each.problem]:
            # It fails old tests that the request may have made wrong. That is for the user to say.
            return assess(self._bench, min(usable, key=lambda each: (len(each.outdated), len(each.mistaken))))
        return None

    def explain(self) -> Failure:
        last = next((each for each in reversed(self._tried) if each.failed or each.mistaken), self._tried[-1])
        regresses = bool(last.broken and last.failed)
        source = "".join(edit.source for edit in last.edits[-1:])
        reason = f"Tests that passed before now fail:\n{last.problem}" if regresses else last.problem
        hint = "Say more, give an example, or try --effort high or a larger model."
        hint += " If such a test is out of date, name it with --retire." * regresses
        advice = (Advice("say_more"), Advice("give_tests"), Advice("try_harder"), Advice("larger_model"))
        return Failure(self._label, reason, hint, source, advice)

    def _draw(self, client: ModelClient) -> Iterator[Candidate]:
        """A failure is answered in the same conversation once or twice, and then a new one begins."""
        model, spending, bench = client.connect(), Spending(self._env.budget), self._bench
        terse, room = model.profile.terse, model.profile.room
        prompts = ChangePrompt(bench, terse=terse, style=self._env.style, context=model.context)
        messages, previous, turns = prompts.open(), None, 0
        if size(messages) + 256 > model.context:
            problem = "The code to change does not fit the model's context."
            raise InputError(problem, "Raise the `context` setting.").advising(Advice("more_context"))
        while not spending.is_over(confirming=bool(self._passed)):
            number = next(self._numbers)
            longest = room + sum(len(part.text) for part in prompts.shown) // 3
            limit = min(longest, model.context - size(messages))
            enough = fence_is_closed if model.profile.cuts_overruns else None
            temperature = 0.7 if number > 1 and not turns else 0.0
            prompt = Prompt(messages, None if terse else SCHEMA, limit, temperature, number, enough)
            reply = client.ask(prompt, self._label, number)
            spending.charge(reply.tokens_out, confirming=bool(self._passed))
            candidate, unread = self._try(reply, prompts, previous, terse=terse)
            candidate.model, room = model.name, room * (2 if reply.ending == "length" else 1)
            report = "" if candidate.is_clean else candidate.problem or prompts.describe(candidate)
            client.report(self._label, number, prompt, reply, candidate.is_clean, report)
            yield candidate
            is_copy = candidate.problem == render_template("change.same")
            # A weak model cannot say that a test is outdated, and would undo the change to pass it.
            is_lost_on_it = terse and (is_copy or not candidate.problem)
            following = (*messages, ("assistant", reply.text), ("user", prompts.follow_up(candidate, unread)))
            is_long = turns >= (1 if terse else 2) or size(following) > model.context * 2 // 3
            if candidate.is_clean or is_lost_on_it or is_long:
                if number % 3 == 0:
                    prompts.widen()
                hides_body = terse and is_copy and not bench.goal.words
                messages, previous, turns = prompts.open(hides_body=hides_body), None, 0
            else:
                messages, turns = following, turns + 1
                previous = candidate if candidate.broken else previous

    def _try(
        self, reply: Reply, prompts: ChangePrompt, previous: Candidate | None, *, terse: bool
    ) -> tuple[Candidate, Sequence[Part]]:
        """The reply as a candidate, and the parts that the model has yet to read."""
        bench, goal = self._bench, self._bench.goal
        try:
            edit = read_edit(reply)
        except UnusableReplyError as error:
            return Candidate([], bench.start, str(error)), ()
        if not goal.may_outdate:
            edit = Edit(edit.source, show=edit.show, has_demos=edit.has_demos)
        parts = [part for part in prompts.parts if part.path == bench.home or not goal.adds]
        edit, unread = set_unseen_aside(infer_renames(edit, prompts.shown, goal.words), parts, prompts.shown)
        asked = [part for part in prompts.find(edit.show) if part not in prompts.shown]
        if (unread and (goal.words or not terse)) or (asked and not edit.source.strip()):
            problem = render_template("change.unseen" if unread else "change.read")
            return Candidate([edit], bench.start, problem), [*unread, *asked]
        candidate = bench.try_edits([edit], prompts.shown)
        if previous and not candidate.is_clean:
            # It may have sent only what was still missing.
            stacked = bench.try_edits([*previous.edits, edit], prompts.shown)
            candidate = stacked if stacked.is_clean else candidate
        if terse and candidate.is_clean and not goal.words:
            candidate = self._shrink(candidate)
        return candidate, asked

    def _shrink(self, candidate: Candidate) -> Candidate:
        """Undoes each stretch of the edit that the tests do not need: a weak model rewrites as it copies."""
        bench = self._bench
        for unit, path in bench.list_edited_code(candidate.program):
            old, new = bench.start.text(unit, path), candidate.program.text(unit, path)
            hunks, unbound = _list_hunks(old, new), free_names(old) | free_names(new)
            for rows, restored in reversed(hunks) if 1 < len(hunks) <= _MOST_HUNKS else ():
                lines = candidate.program.text(unit, path).split("\n")
                lines[rows] = restored
                if is_python(text := "\n".join(lines)) and free_names(text) <= unbound:
                    smaller = bench.judge(candidate.edits, candidate.program.with_text(unit, path, text))
                    candidate = smaller if smaller.is_clean and not smaller.outdated else candidate
        return candidate

    def _is_settled(self, candidate: Candidate) -> bool:
        """Whether another reply is unlikely to be better."""
        bench, program = self._bench, candidate.program
        is_repeated = any(not x.problem and x.broken.keys() == candidate.broken.keys() for x in self._tried)
        self._tried.append(candidate)
        if not candidate.is_clean:
            return bool(candidate.broken) and not candidate.problem and is_repeated
        revised, gone, fresh = assess(bench, candidate), 0, 0
        for file in bench.list_edited_code(program):
            for rows, old in _list_hunks(bench.start.text(*file), program.text(*file)):
                gone, fresh = gone + len(old), fresh + rows.stop - rows.start
        measure = len(revised.outdated), len(revised.unasked), gone + fresh
        if measure in self._passed:
            return True
        self._passed[measure] = revised
        is_meant = revised.outdated or revised.renamed or candidate.edits[-1].remove
        is_harmless = not revised.unasked and not revised.effects.is_blind
        return bool(is_meant) or is_harmless or gone <= 1


def _list_hunks(old: str, new: str) -> list[tuple[slice, list[str]]]:
    """Each stretch of the new lines that differs, with the old lines that stood there."""
    was = old.split("\n")
    steps = SequenceMatcher(None, was, new.split("\n"), autojunk=False).get_opcodes()
    return [(slice(low, high), was[start:end]) for tag, start, end, low, high in steps if tag != "equal"]
