"""Works a change out: the model writes what must change, and the rest is carried along without it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ...engine import events
from ...engine.admission.old_tests import carry, names_test, reread
from ...engine.admission.proposals import Pending
from ...engine.call.differences import find_differences, summarize
from ...engine.call.outcomes import RAISES
from ...engine.call.probes import find_tested_calls
from ...engine.generate.commit import finished
from ...engine.generate.environment import StepEnvironment
from ...engine.generate.loop import Step
from ...engine.generate.scope import Scope
from ...engine.generate.spec import FirstDraft, StepSpec
from ...engine.models import Reply
from ...engine.replies.reading import UnusableReplyError, read_component
from ...engine.results import Delivered, Failure, delivered
from ...engine.templates.text import render_template
from ...registry.compatibility.changes import diff_files
from ...registry.component import DRAFT, Component
from ...registry.source.syntax import imported_modules
from ...registry.store.runs import Run
from ...registry.suites.testfile import TestFile
from ..plans.due_tests import due_at
from ..plans.plan import Plan, PlanStep, plan_from_json
from ..plans.request import Request
from .members import ask_for_members
from .proposal import Conflict, Proposal
from .stale_tests import Refreshed, refreshed
from .target import Target, contradicted

_COMPARED = 8
"""Of so many versions, the nearest to the change first, the behaviour is compared."""


class Proposer:
    def __init__(self, env: StepEnvironment, run: Run, request: Request, target: Target) -> None:
        self._env, self._run, self._request = env, run, request
        self._store = env.finder.store
        self._target = target
        self._pending = Pending(self._store, env.verifier)
        self._conflicts: list[Conflict] = []
        self._rewritten: set[str] = set()
        self._unchanged: list[Failure] = []
        self._made: list[str] = []
        self._tried = self._store.runs.attempts(run.id)

    def propose(self) -> Proposal:
        if done := self._find_done():
            return Proposal(components=(delivered(done, "reused"),), run=self._run.id)
        plan = self._plan()
        if isinstance(plan, Failure):
            return Proposal(failures=(plan,), run=self._run.id)
        self._env.listener(events.Planned(tuple((step.name, step.description) for step in plan.steps)))
        failure = self._work_through(plan)
        if failure or not self._rewritten:
            return Proposal(failures=(failure or self._unchanged[0],), run=self._run.id)
        return self._proposal()

    def _find_done(self) -> Component | None:
        """The same `build` again changes nothing, whereas the same `change` goes on from the last one."""
        member = self._target.members[0]
        is_same = self._request.update and member.request == self._word_request(member.name)
        is_sound = not member.yanked and member.evidence != "failing"
        return (
            member if is_same and is_sound and not (self._target.tests and self._stored_fails != "") else None
        )

    @cached_property
    def _stub(self) -> PlanStep | None:
        """The stub whose new version is asked for, if the request came from a file of stubs."""
        given = self._run.request.get("plan")
        return plan_from_json(given).steps[0] if given else None

    def _word_request(self, name: str) -> str:
        """The wording by which the new version is found again."""
        return self._stub.key if self._stub and self._stub.name == name else f"{name}: {self._request.task}"

    def _plan(self) -> Plan | Failure:
        """One step for each member that changes or is added, in the order in which they are to be written."""
        target, words = self._target, self._request.words or render_template("change.pass_tests")
        if stored := self._run.plan or self._run.request.get("plan"):
            return plan_from_json(stored)
        if not self._request.words and self._stored_fails == "":
            reason = "Nothing changed: the stored code passes these tests already."
            return Failure(
                self._request.change, reason, "Give an example that it fails, or say what to change."
            )
        steps: Sequence[PlanStep] = [PlanStep(member.name, words) for member in target.members]
        if len(target.members) > 1:
            steps = ask_for_members(self._env.clients[0], target.members, words, target.tests)
        if not steps:
            return Failure(
                self._request.change,
                "The model named no member to change.",
                "Name one in place of the module.",
            )
        place = {name: at for at, component in enumerate(target.affected) for name in component.names}
        for added in (step for step in steps if step.name not in place):
            # What is added comes just before the first member that is to use it.
            users = [
                place[s.name]
                for s in steps
                if s.name in place and re.search(rf"\b{added.name}\b", s.description)
            ]
            place[added.name] = min(users, default=0 if added.name[0].isupper() else len(place))
        members = {name for member in target.members for name in member.names}
        plan = Plan(words, tuple(sorted(steps, key=lambda step: (place[step.name], step.name in members))))
        self._store.runs.update(self._run.id, plan=plan.to_json())
        return plan

    @cached_property
    def _stored_fails(self) -> str | None:
        """How the stored code fails the new tests: empty if it passes, and None if they cannot be run yet."""
        target, subject = self._target, self._target.members[-1]
        suites = tuple(file.suite(subject, target.find) for file in target.tests)
        needed = [target.find(name) for file in target.tests for name in file.needs]
        if not suites or not all(each and each.version != DRAFT for each in needed):
            return None
        subject = replace(subject, suites=suites)
        closure = [
            subject if each.key == subject.key else each
            for each in self._store.closure([subject], tests=True)
        ]
        result = self._env.verifier.run(closure, [subject])
        return "" if result.passed else result.report

    def _work_through(self, plan: Plan) -> Failure | None:
        waiting = {component.key: component for component in self._target.affected}
        for step in plan.steps:
            old = next((each for each in waiting.values() if step.name in each.names), None)
            # What stands between the last step and this one moves first, so that this one can stand on it.
            between = {each.key for each in self._store.closure([old])} - {old.key} if old else set()
            if failure := self._carry([waiting.pop(key) for key in list(waiting) if key in between]):
                return failure
            if failure := self._write(step, plan, old):
                return failure
            self._made.append(step.description)
            if old and old.key in self._pending.entries:
                del waiting[old.key]
        return self._carry(list(waiting.values()))

    def _carry(self, components: list[Component]) -> Failure | None:
        """Moves these onto the new versions, a layer at a time. One that breaks is repaired."""
        total = len(components)
        while components:
            keys = {component.key for component in components}
            layer = [
                each for each in components if all(pin.name not in keys for pin in each.pins)
            ] or components[:1]
            for broken in self._pending.move(list(filter(self._pending.moves, layer))):
                if failure := self._repair(broken):
                    return failure
            components = [each for each in components if each not in layer]
            self._env.listener(events.Progress("Verifying dependents", total - len(components), total))
        return None

    def _write(self, step: PlanStep, plan: Plan, old: Component | None) -> Failure | None:
        tests = due_at(step, plan, self._target.tests, beneath=self._target.beneath)
        current = self._up_to_date(old) if old else None
        base = current.component if current else None
        if base and base.evidence == "failing" and not tests:
            # The user's answer in a review is what it must come to pass.
            tests = tuple(reread(base, suite) for suite in base.suites if suite.author != "model")
        goal = plan.task if len(self._target.members) > 1 else ""
        task = step.description + self._callers(old)
        if not goal and self._stored_fails:
            task += "\n\n" + render_template("change.fails_now", report=self._stored_fails)
        attempt = self._step(step.name, task, current, goal=goal, tests=tests)
        outcome = self._built(attempt, step.name)
        if isinstance(outcome, Failure) and attempt.came_back_the_same and not tests:
            self._unchanged.append(outcome)
            return None
        return outcome if isinstance(outcome, Failure) else None

    def _repair(self, old: Component) -> Failure | None:
        """If only tests are out of date, the code is left alone."""
        current = self._up_to_date(old)
        base = current.component
        draft = replace(self._pending.repinned(base), suites=())
        carried = carry(self._env.verifier, self._pending.closure, base, draft, ())
        # With updated tests that pass, a failing one of the user's is a conflict, for them to decide.
        if base is not old and not carried.outdated and not self._admit(draft, current):
            return None
        report = "\n".join(report for _, report in (*carried.outdated, *carried.refusing)[:3])
        task = render_template("change.repair", change=self._request.words, report=report)
        outcome = self._built(self._step(old.name, task, current, is_repair=True), old.name)
        return outcome if isinstance(outcome, Failure) else None

    def _up_to_date(self, old: Component) -> Refreshed:
        if not self._pending.moves(old):
            return Refreshed(old)
        # Told of what is still to come, a model puts that into the tests, where it cannot hold yet.
        made = " ".join(self._made) if self._request.words else ""
        return refreshed(self._env, self._pending, old, made or self._request.task)

    def _step(
        self,
        name: str,
        task: str,
        current: Refreshed | None,
        goal: str = "",
        tests: Sequence[TestFile] = (),
        is_repair: bool = False,
    ) -> Step:
        """A repair is judged by the tests that there are. Any other step needs new ones."""
        target, drafts = self._target, self._pending.drafts
        base = current.component if current else None
        gone = [*target.retiring(base), *contradicted(base, tests)] if base else []
        old_tests = [reread(base, suite) for suite in base.suites if suite.code] if base else []
        # A model copies what it is shown, so it sees no test that cannot pass.
        hidden = {"user": [*gone, *(current.superseded if current else ())], "model": gone}
        hidden["export"] = hidden["user"]
        shown = [
            (file, [test for test in file.tests if not any(names_test(n, test) for n in hidden[file.author])])
            for file in old_tests
        ]
        lasting = tuple(file.only(kept) for file, kept in shown if kept)
        words = set(re.findall(r"\w+", f"{task} {goal}")).union(*(file.needs for file in tests))
        words |= {name for file in lasting for name in file.needs if name in drafts}
        signature = self._stub.signature if self._stub and self._stub.name == name else ""
        words.update(re.findall(r"\w+", signature))
        own = filter(None, map(target.context.find, sorted(words)))
        mentioned = self._env.finder.mentioned(f"{task} {signature}")
        nearby = {each.key: each for each in (*mentioned, *own, *target.members)} | drafts
        needed = [
            each for each in nearby.values() if name not in each.names and (words & {*each.names} or not base)
        ]
        above = (
            {
                each.key
                for each in target.affected
                if base and any(m.key == base.key for m in self._store.closure([each]))
            }
            if needed
            else set()
        )
        spec = StepSpec(
            label=name,
            task=task,
            request=self._word_request(name),
            context=target.context,
            names=base.names if base else (name,),
            signature=signature,
            goal=goal,
            tests=tuple(tests),
            later_tests=lasting,
            model_tests=lasting if is_repair else (),
            needed=tuple(each for each in needed if each.key not in above),
            current=base and self._pending.with_new_helpers(base),
            requirements=tuple(dict.fromkeys((*target.requirements, *(base.requirements if base else ())))),
            modules=target.modules.union(imported_modules(base.source_code) if base else ()),
            tried=self._tried[name],
            first=self._paid_for(name),
            pending=drafts,
            proposes=True,
            module=(base or target.members[0]).module,
        )

        def commit(
            env: StepEnvironment, spec: StepSpec, scope: Scope, draft: Component, files: Sequence[TestFile]
        ) -> Delivered | Failure:
            subject = finished(draft, draft.name, scope, spec)
            suites = tuple(file.suite(subject, scope.lookup) for file in _without_copies(files, lasting))
            subject = replace(subject, suites=suites)
            entries = dict(self._pending.entries)
            if failure := self._admit_context(subject) or self._admit(subject, current):
                self._pending.entries = entries
                return failure
            return delivered(subject, "updated" if base else "created")

        return Step(replace(self._env, retire=tuple(gone)), spec, commit)

    def _built(self, step: Step, name: str) -> Delivered | Failure:
        self._env.listener(events.StepStarted(name, self._request.task))
        outcome = step.build()
        if isinstance(outcome, Delivered):
            self._rewritten.add(outcome.key)
            self._env.listener(events.StepEnded(name, "proposed", "", ""))
        else:
            self._env.listener(events.StepEnded(name, "failed", "", outcome.reason))
        return outcome

    def _admit_context(self, subject: Component) -> Failure | None:
        """Adds the definitions of the user's that the subject needs, and that are not stored yet."""
        context = self._target.context
        below = [each for each in context.needed_by(subject) if each.key not in self._pending.entries]
        if obstacle := context.obstacle(below):
            return obstacle
        for member in below:
            self._pending.add_unproven(member)
        return None

    def _admit(self, draft: Component, current: Refreshed | None) -> Failure | None:
        """Verifies the draft as if each of the user's tests that it fails were retired, and notes those."""
        base = current.component if current else None
        named = self._target.retiring(base) if base else []
        failing = (
            carry(
                self._env.verifier, self._pending.closure, base, self._pending.repinned(draft), named
            ).refusing
            if base and not base.yanked
            else ()
        )
        if failure := self._pending.add(
            draft, base, [*named, *dict(failing)], current.outdated if current else {}
        ):
            return failure
        self._conflicts += [Conflict(draft.key, test, report) for test, report in failing]
        return None

    def _callers(self, old: Component | None) -> str:
        dependents = [
            each for each in self._target.affected if old and any(p.name == old.key for p in each.pins)
        ]
        lines = [line.strip() for each in dependents for line in each.source_code.split("\n")]
        calls = [line for line in dict.fromkeys(lines) if old and re.search(rf"\b{old.name}[(.]", line)][:8]
        return "\n\n" + render_template("change.callers", lines="\n".join(calls)) if calls else ""

    def _paid_for(self, label: str) -> FirstDraft | None:
        """The last reply that passed before this run was interrupted."""
        for event in reversed(self._store.runs.events(self._run.id, 0)):
            if event.kind == "Attempted" and event.data["step"] == label and event.data["passed"]:
                try:
                    fields = read_component(Reply(event.data["reply"], "stop", 0, 0, 0))
                except UnusableReplyError:
                    return None
                return FirstDraft(fields["source_code"], event.data["model"], fields.get("test_code", ""))
        return None

    def _proposal(self) -> Proposal:
        old = {component.key: component for component in self._target.affected}
        checked, drafts = self._pending.check(), self._pending.drafts
        if not checked.revisions:
            return Proposal(failures=checked.failures, run=self._run.id)
        news = (each for revision in checked.revisions for each in revision.components)
        versions = [each for each in news if checked.outcomes[each.id] != "reused"]
        snapshots = [revision.snapshot for revision in checked.revisions if not revision.snapshot.serial]
        parents = [self._store.units.snapshot(each.parent).files if each.parent else {} for each in snapshots]
        keys = sorted((key for key in drafts if key in old), key=lambda key: key not in self._rewritten)[
            :_COMPARED
        ]
        asked = [file.code for file in self._target.tests]
        # A version fails because of the user's answer in a review, which is then the example to meet.
        failing = [member for member in self._target.members if member.evidence == "failing"]
        asked += [suite.code for member in failing for suite in member.suites if suite.author != "model"]
        comparisons, unasked = [], []
        for key in keys:
            closures = self._store.closure([old[key]], tests=True), self._pending.closure(drafts[key])
            tried, found = find_differences(self._env.verifier, old[key], drafts[key], *closures)
            comparisons.append(summarize(key, tried, found))
            covered = {call for name in old[key].names for call in find_tested_calls(asked, name)}
            unasked += [
                each for each in found if each.call not in covered and not each.old.startswith(RAISES)
            ]
        return Proposal(
            run=self._run.id,
            versions=tuple(versions),
            diff="".join(
                diff_files(before, each.files) for before, each in zip(parents, snapshots, strict=True)
            ),
            comparisons=tuple(comparisons),
            conflicts=tuple(self._conflicts),
            unasked=tuple(unasked[:4]),
            retired=self._request.retire,
            bases={key: component.id for key, component in old.items()},
            revisions=checked.revisions,
        )


def _without_copies(files: Sequence[TestFile], stored: Sequence[TestFile]) -> Iterator[TestFile]:
    """A model repeats the tests that it was shown. Left out here, they are carried over as written."""
    bodies = {file.body(test) for file in stored for test in file.tests}
    for file in files:
        if file.author != "model":
            yield file
        elif fresh := [test for test in file.tests if file.body(test) not in bodies]:
            yield file.only(fresh)
