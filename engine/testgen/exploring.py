"""Collects recordings of one module, and weeds out what must not be recorded."""

import contextlib
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from ...registry.component import Doubt
from ...registry.source import syntax
from ...registry.units.program import Program
from ..sandbox.wire import Message
from ..verifier import Verifier
from ..verifier.observer import Observer
from .docstrings import contradicts_example, read_value
from .inputs import Inputs
from .recordings import Place, Recording, drop_idle_variables, name_arguments, read_steps
from .rendering import list_standard_imports
from .scripts import Script, list_names

T = TypeVar("T")

_ROUNDS, _GUESSES, _VARIATIONS = 6, 30, 25
# A script is stopped after so many statements. A made-up input is often one that never ends.
_FUEL, _WRITTEN_FUEL = 10_000, 500_000


class Explorer:
    """`pool` holds the recordings. `notes` and `crashes` are by subject, and `suspects` by topic too."""

    def __init__(self, verifier: Verifier, program: Program, unit: str, path: str) -> None:
        self.verifier, self.program, self.unit, self.path = verifier, program, unit, path
        self.source = program.snapshots[unit].text(path)
        self.inputs = Inputs(syntax.parse(self.source))
        self.subjects = self.inputs.subjects
        self.imports = list_standard_imports(self.source)
        self.pool: list[Recording] = []
        self.suspects: dict[tuple[str, str], Doubt] = {}
        self.notes: dict[str, str] = {}
        self.crashes: dict[str, str] = {}
        self.needy: set[str] = set()
        """The subjects that need their surroundings. No model can help those."""
        self._parents: dict[str, list[Recording]] = {name: [] for name in self.subjects}
        self._reached: dict[str, set[int]] = {name: set() for name in self.subjects}
        self._tried: set[tuple[str, ...]] = set()
        self._barred: set[Place] = set()
        self._chance = random.Random(0)

    def observe(self, work: Callable[[Observer], T], hash_seed: int = 0) -> T:
        return self.verifier.observe(self.program, self.unit, self.path, work, hash_seed)

    def write_prelude(self, *unused: str) -> str:
        return "\n".join(str(each) for name, each in self.imports.items() if name not in unused)

    def explore(
        self, written: Mapping[str, Sequence[Script]], goals: Mapping[str, set[int]]
    ) -> list[Recording]:
        """Starts from the `written` scripts of each subject, and varies those that reach something new."""
        fresh = self.observe(lambda observer: self._search(observer, written, goals))
        # One run backwards, as another user in another century, keeps most flaky tests from being chosen.
        # One of each subject runs twice, which shows a counter that only this subject moves.
        again = [*fresh[::-1], *{each.name: each for each in fresh}.values()]
        self.observe(lambda observer: self._bar_unsteady(observer, again, elsewhere=True), hash_seed=1)
        for each in self.strip(fresh):
            if contradicts_example(each):
                claim = each.script.claim
                self.reject(each, "that it raises" if claim.startswith("Traceback") else claim)
        fresh = self.strip(fresh)
        self.pool = [*self.strip(self.pool), *fresh]
        return fresh

    def reject(self, recording: Recording, said: str, topic: str = "") -> None:
        """Reports that the last step is not as the docstring `said`, and bars all that take the same path."""
        step = recording.steps[-1]
        self._suspect(
            (recording.name, topic),
            recording.call,
            f"{step.describe()}, but the docstring says {said}",
            step.value,
        )
        self._barred.update(map(step.locate, step.checks))

    def keep_independent(self, recordings: Sequence[Recording]) -> list[Recording]:
        """Runs each by itself, and leaves out the results that came of an earlier script."""
        self.observe(lambda observer: [self._bar_unsteady(observer, [each]) for each in recordings])
        return self.strip(recordings)

    def strip(self, recordings: Iterable[Recording]) -> list[Recording]:
        return [kept for each in recordings if (kept := each.without(self._barred))]

    def _search(
        self, observer: Observer, written: Mapping[str, Sequence[Script]], goals: Mapping[str, set[int]]
    ) -> list[Recording]:
        # An example in one docstring may call only another subject, and is then that one's test.
        given = [
            (name if name in called else min(called), script)
            for name, scripts in written.items()
            for script in scripts
            if (called := list_names("\n".join(script.steps)) & self.subjects.keys())
        ]
        fresh = self._record(observer, given, is_written=True)
        for each in fresh:
            if not self._adopt(each):
                self._parents[each.name].append(each)
        for turn in range(_ROUNDS):
            is_late = turn >= _ROUNDS - 2
            guesses = [guess for name in written for guess in self._guess(name, goals[name], is_late)]
            guesses.sort(key=lambda guess: guess[0])
            found = self._record(observer, [guess[1:] for guess in guesses])
            for name in written:
                # An input of the wrong type is often refused, so at first only those that work count.
                own = [each for each in found if each.name == name and (is_late or not each.raises)]
                while own and self._adopt(best := max(own, key=lambda each: len(self._find_news(each)))):
                    fresh.append(best)
                    if len(self._parents[name]) == 1:
                        break
            # A guess that was passed over may come again as a variation, which is kept.
            self._tried -= {each.script.steps for each in set(found).difference(fresh)}
            variations = [(name, script) for name in written for script in self._vary(name, fresh)]
            fresh += (found := self._record(observer, variations))
            for each in found:
                self._adopt(each)
        return fresh

    def _guess(self, name: str, goals: set[int], is_late: bool) -> list[tuple[int, str, Script]]:
        """Once some types work, others are tried only late: what the code merely tolerates is a poor test."""
        parents, subject = self._parents[name], self.subjects[name]
        working = [each.script for each in parents if not each.raises]
        bases = [*(working if subject.methods else ()), *[None] * (is_late or not working)]
        if not bases or goals <= self._reached[name]:
            return []
        bases = self._chance.choices(bases, k=self._scale(name, _GUESSES if working else 2 * _GUESSES))
        return [(rank, name, script) for rank, script in (self.inputs.guess(name, base) for base in bases)]

    def _vary(self, name: str, fresh: Sequence[Recording]) -> list[Script]:
        parents = [each.script for each in self._parents[name]]
        others = [each.script for each in (*self.pool, *fresh) if each.name == name] or parents
        groups = self._chance.choices([parents, others], k=self._scale(name, _VARIATIONS) if parents else 0)
        return [self.inputs.vary(name, self._chance.choice(group), parents) for group in groups]

    def _scale(self, name: str, count: int) -> int:
        return count * min(6, 1 + len(self.subjects[name].methods) // 3)

    def _find_news(self, recording: Recording) -> frozenset[int]:
        return recording.lines - self._reached[recording.name]

    def _adopt(self, recording: Recording) -> bool:
        if is_new := bool(self._find_news(recording)):
            self._parents[recording.name].append(recording)
            self._reached[recording.name] |= recording.lines
        return is_new

    def _record(
        self, observer: Observer, scripts: Sequence[tuple[str, Script]], is_written: bool = False
    ) -> list[Recording]:
        jobs = []
        for name, script in scripts:
            if script.steps not in self._tried:
                self._tried.add(script.steps)
                with contextlib.suppress(SyntaxError):
                    jobs.append((name, script, name_arguments(script, self.inputs.signatures, self._parents)))
        fuel, seconds = (_WRITTEN_FUEL, 1) if is_written else (_FUEL, 0.1)
        prelude = self.write_prelude("pytest")
        outcomes = observer.run([job[2] for job in jobs], seconds, fuel=fuel, prelude=prelude)
        found = []
        for (name, script, codes), outcome in zip(jobs, outcomes, strict=True):
            if is_written and syntax.free_names("\n".join(codes)) - observer.names - syntax.BUILTINS:
                continue  # It may run, as with an unknown name in a lambda, but no test could import that.
            steps = read_steps(codes, outcome)
            self._take_notes(name, script, script.claim if len(steps) + 1 >= len(codes) else "", outcome)
            claim = script.claim if len(steps) == len(codes) else ""
            steps = drop_idle_variables(script, codes, steps)
            if steps and any(step.lines for step in steps):
                ran = Script(script.steps[: len(steps)], claim)
                found.append(Recording(name, ran, tuple(steps), float(outcome.get("cpu", 0)), is_written))
        return found

    def _take_notes(self, name: str, script: Script, claim: str, outcome: Message) -> None:
        call, crash = "; ".join(script.steps), outcome.get("text")
        if outcome.get("needs"):
            self.needy.add(name)
            self.notes[name] = f"{name} needs {outcome['needs']}, so such calls are not recorded."
        elif outcome.get("bug"):
            self._suspect((name, ""), "; ".join(script.steps[: len(outcome["steps"]) + 1]), outcome["bug"])
        elif crash and read_value(claim):
            self._suspect((name, ""), call, f"raises {crash}, but the docstring says {claim}")
        elif crash and not claim:
            self.crashes.setdefault(name, f"{call} raises {crash}")

    def _suspect(self, key: tuple[str, str], call: str, words: str, answer: str = "") -> None:
        self.suspects.setdefault(key, Doubt("open", f"{call} {words}.", call, answer))

    def _bar_unsteady(self, observer: Observer, recordings: Sequence[Recording], **order: bool) -> None:
        """A result that differs now bars all that were reached by the same path, as they may be luck."""
        scripts = [[step.code for step in each.steps] for each in recordings]
        prelude = self.write_prelude("pytest")
        outcomes = observer.run(scripts, 1, fuel=_WRITTEN_FUEL, prelude=prelude, **order)
        for each, codes, outcome in zip(recordings, scripts, outcomes, strict=True):
            again = [step.checks for step in read_steps(codes, outcome)]
            for step, checks in zip(each.steps, again + [{}] * len(codes), strict=False):
                for subject in (key for key, value in step.checks.items() if checks.get(key) != value):
                    self._barred.add(step.locate(subject))
                    self.notes[each.name] = (
                        f"{each.name} has results that vary between runs, which are not recorded."
                    )
