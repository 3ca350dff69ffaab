"""Collects recordings of one module, and weeds out what must not be recorded."""

import ast
import contextlib
import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from ...registry.component import Doubt
from ...registry.source import syntax
from ...registry.units.program import Program
from ..sandbox.wire import Message
from ..verifier import Verifier
from ..verifier.confined.observing import RAISES, VALUE
from ..verifier.flakiness import makes_sets
from ..verifier.observer import Observer
from .inputs import Inputs
from .recordings import Place, Recording, drop_idle_variables, name_arguments, read_steps
from .rendering import list_standard_imports
from .scripts import Script

T = TypeVar("T")

_ROUNDS, _GUESSES, _VARIATIONS, _REPEATS = 6, 30, 25, 10
# A script is stopped after so many statements. A made-up input is often one that never ends.
_FUEL, _WRITTEN_FUEL = 10_000, 500_000


class Explorer:
    """`pool` holds the recordings. `suspects`, `notes` and `crashes` are by subject."""

    def __init__(self, verifier: Verifier, program: Program, unit: str, path: str) -> None:
        self._verifier, self._place = verifier, (program, unit, path)
        self.source = program.snapshots[unit].text(path)
        self.inputs = Inputs(syntax.parse(self.source))
        self.imports = list_standard_imports(self.source)
        self.pool: list[Recording] = []
        self.suspects: dict[str, Doubt] = {}
        self.notes: dict[str, str] = {}
        self.crashes: dict[str, str] = {}
        self.needy: set[str] = set()
        """The subjects that need their surroundings. No model can help those."""
        self._parents: dict[str, list[Recording]] = {name: [] for name in self.inputs.subjects}
        self._reached: dict[str, set[int]] = {name: set() for name in self.inputs.subjects}
        self._tried: set[tuple[str, ...]] = set()
        self._barred: set[Place] = set()
        self._chance = random.Random(0)

    def observe(self, work: Callable[[Observer], T], hash_seed: int = 0) -> T:
        return self._verifier.observe(*self._place, work, hash_seed)

    def write_prelude(self, *unused: str) -> str:
        return "\n".join(str(each) for name, each in self.imports.items() if name not in unused)

    def explore(self, written: dict[str, list[Script]], goals: dict[str, set[int]]) -> list[Recording]:
        """Starts from the `written` scripts of each subject, and varies those that reach something new."""
        fresh = self.observe(lambda observer: self._search(observer, written, goals))
        # One run in other circumstances shows most of what is unsteady, before any test is chosen.
        self.observe(lambda observer: self._repeat(observer, fresh[::-1], seed=1, days_ahead=36_500), 1)
        for each in fresh:
            self._hold_to_claim(each)
        fresh = self.strip(fresh)
        self.pool = [*self.strip(self.pool), *fresh]
        return fresh

    def shake(self, chosen: Sequence[Recording]) -> bool:
        """Runs these alone, and in other orders, on other dates and with other seeds. Says if all held."""
        barred = len(self._barred)

        def repeat(observer: Observer) -> None:
            self._repeat(observer, [], days_ahead=-18_000)
            for each in chosen:
                self._repeat(observer, [each])
            for seed in range(2, 2 + _REPEATS):
                self._repeat(
                    observer,
                    self._chance.sample([*chosen, *chosen], 2 * len(chosen)),
                    seed=seed,
                    days_ahead=1_201,
                )

        self.observe(repeat, 2)
        # A set of two strings has the same order under half of all hash seeds.
        for seed in range(3, 10) if makes_sets(self.source) else ():
            self.observe(lambda observer: self._repeat(observer, chosen), seed)
        self.pool = self.strip(self.pool) if len(self._barred) > barred else self.pool
        return len(self._barred) == barred

    def strip(self, recordings: Iterable[Recording]) -> list[Recording]:
        return [kept for each in recordings if (kept := each.without(self._barred))]

    def _search(
        self, observer: Observer, written: dict[str, list[Script]], goals: dict[str, set[int]]
    ) -> list[Recording]:
        fresh = self._record(observer, [(name, each) for name in written for each in written[name]], True)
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
        parents, subject = self._parents[name], self.inputs.subjects[name]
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
        return count * min(6, 1 + len(self.inputs.subjects[name].methods) // 3)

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
            steps = read_steps(codes, outcome)
            self._take_notes(name, script, len(steps) + 1 >= len(codes) and script.claim, outcome)
            claim = script.claim if len(steps) == len(codes) else ""
            steps = drop_idle_variables(script, codes, steps)
            if steps and any(step.lines for step in steps):
                ran = Script(script.steps[: len(steps)], claim)
                found.append(Recording(name, ran, tuple(steps), float(outcome.get("cpu", 0)), is_written))
        return found

    def _take_notes(self, name: str, script: Script, claim: object, outcome: Message) -> None:
        if outcome.get("needs"):
            self.needy.add(name)
            self.notes[name] = f"{name} needs {outcome['needs']}, so such calls are not recorded."
        elif outcome.get("bug"):
            self._suspect(
                name, replace(script, steps=script.steps[: len(outcome["steps"]) + 1]), outcome["bug"]
            )
        elif not claim and outcome.get("text"):
            self.crashes.setdefault(name, f"{'; '.join(script.steps)} raises {outcome['text']}")
        elif claim and outcome.get("text") and _read_value(script.claim):
            self._suspect(name, script, f"raises {outcome['text']}, but the docstring says {script.claim}")

    def _suspect(self, name: str, script: Script, words: str, answer: str = "") -> None:
        call = "; ".join(script.steps)
        self.suspects.setdefault(name, Doubt("open", f"{call} {words}.", call, answer))

    def _hold_to_claim(self, recording: Recording) -> None:
        """No call is recorded that takes the same path as one that contradicts the docstring."""
        step, claim = recording.steps[-1], recording.script.claim
        if not claim or VALUE not in step.checks or step.locate(VALUE) in self._barred:
            return
        got, wanted = _read_value(step.checks[VALUE]), _read_value(claim)
        if claim.startswith("Traceback"):
            claim, wanted = "that it raises", [RAISES]
        if got and wanted and got != wanted:
            words = f"gives {got[0]!r}, but the docstring says {claim}"
            self._suspect(recording.name, recording.script, words, repr(got[0]))
            self._barred.add(step.locate(VALUE))

    def _repeat(self, observer: Observer, recordings: Sequence[Recording], **conditions: int) -> None:
        """A result that differs now bars all that were reached by the same path, as they may be luck."""
        scripts = [[step.code for step in each.steps] for each in recordings]
        outcomes = observer.run(
            scripts, 1, fuel=_WRITTEN_FUEL, prelude=self.write_prelude("pytest"), **conditions
        )
        for each, codes, outcome in zip(recordings, scripts, outcomes, strict=True):
            again = [step.checks for step in read_steps(codes, outcome)]
            for step, checks in zip(each.steps, again + [{}] * len(codes), strict=False):
                for subject in (key for key, value in step.checks.items() if checks.get(key) != value):
                    self._barred.add(step.locate(subject))
                    self.notes[each.name] = (
                        f"{each.name} has results that vary between runs, which are not recorded."
                    )


def _read_value(source: str) -> list[object]:
    """A list of the literal's value, with its floats rounded. Empty if it is no literal."""
    source = re.sub(r"pytest\.approx(?=\()", "", source)
    with contextlib.suppress(SyntaxError, ValueError, TypeError):
        tree = syntax.parse_expression(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, float):
                node.value = float(f"{node.value:.6g}")
        return [ast.literal_eval(tree)]
    return []
