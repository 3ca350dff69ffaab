"""Writes the tests of one module: count those it has, explore, ask a model, choose, and run the file."""

import ast
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain, count
from posixpath import basename, dirname, join
from textwrap import indent

from ...registry.errors import ModelError
from ...registry.snapshot import Snapshot, is_recorded, module_of
from ...registry.source import syntax
from ...registry.units.program import Program
from ...registry.units.test_files import name_test_file
from ..events import Listener, Notice, Progress
from ..generate.budget import Budget, Spending
from ..generate.environment import StepEnvironment
from ..models.client import ModelClient
from ..replies.fences import python_blocks
from ..verifier import Case, TestRun, Verifier
from ..verifier.measures import list_goals
from ..verifier.observer import UnloadableError
from .asking import make_prompt
from .choosing import SECONDS_FOR_MUTANTS, Mutant, choose, list_mutants
from .exploring import Explorer
from .recordings import Recording
from .rendering import write_file
from .results import Recorded, Score
from .scripts import Script, find_calls, read_doctest, read_reply


def write_tests(
    verifier: Verifier,
    program: Program,
    unit: str,
    path: str,
    *,
    lines: Collection[int] | None = None,
    client: ModelClient | None = None,
    budget: Budget | None = None,
    listener: Listener = lambda event: None,
    old_run: TestRun | None = None,
    test_path: str = "",
) -> Recorded:
    """Tests for the code file at `path`, or for these `lines` of it.

    A model is asked only with a `client` and a `budget`. `old_run` saves a traced run of the unit's tests.
    """
    listener(Progress(f"Trying calls of {module_of(path)}", 0, None))
    test_path = test_path or place_file(program.snapshots[unit], path)
    try:
        writer = _Writer(verifier, program, unit, path, lines)
    except SyntaxError as error:
        return Recorded(module_of(path), notes=(f"It is not valid Python: {error}",))
    try:
        writer.count_old_tests(old_run or verifier.run_unit(program, unit, doctests=False, trace=True))
        writer.probe()
        try:
            if client and budget:
                writer.ask(client, budget)
        except ModelError as error:
            return writer.finish(test_path, f"The model could not be asked: {error}")
        return writer.finish(test_path)
    except UnloadableError as error:
        return Recorded(module_of(path), notes=(f"It cannot be imported in the sandbox: {error}",))


def pin_lines(env: StepEnvironment, program: Program, unit: str, lines: Mapping[str, set[int]]) -> str:
    """The source of tests that reach these lines, by path. They are not run under pytest."""
    bodies = []
    for path in lines:
        with contextlib.suppress(UnloadableError):
            writer = _Writer(env.verifier, program, unit, path, lines[path])
            writer.probe()
            bodies += [each.body for each in writer.chosen]
    return "\n".join(f"def test_{at}():\n{indent(body, '    ')}\n" for at, body in enumerate(bodies))


class _Writer:
    def __init__(
        self, verifier: Verifier, program: Program, unit: str, path: str, lines: Collection[int] | None
    ) -> None:
        self._verifier, self._program, self._snapshot = verifier, program, program.snapshots[unit]
        self._path, self._module = path, module_of(path)
        self._explorer = explorer = Explorer(verifier, program, unit, path)
        statements = [
            node
            for node in syntax.parse(explorer.source).body
            if lines is None or any(node.lineno <= line <= (node.end_lineno or 0) for line in lines)
        ]
        self._goals, self._mutants = list_goals(statements), list_mutants(explorer.source, statements)
        if not self._goals:
            self._mutants = []
        if lines is not None:
            self._goals = {goal for goal in self._goals if abs(goal) in lines}
            self._mutants = [each for each in self._mutants if each.line in lines or not each.line]
        found = syntax.statements(explorer.source, outlined=True)
        self._reach = {
            name: list_goals(each.node for each in syntax.reachable(found, [name])) & self._goals
            for name in explorer.inputs.subjects
        }
        self.chosen: list[Recording] = []
        self._old_tests, self._excused, self._reached = set[str](), set[str](), set[int]()
        self._living = self._survivors = self._mutants

    def count_old_tests(self, run: TestRun) -> None:
        """Mutants that there is no time to try are left out of the figures."""
        unit, path = self._snapshot.unit, self._path
        self._excused = {case.id for case in run.cases if not case.passed}
        tests = {c.id for c in run.cases if any(each[0] == path for each in c.entered)} - self._excused
        self._old_tests, self._reached = tests, run.lines.get(path, set()) & self._goals if tests else set()
        self._living, caught, deadline = [], [], time.monotonic() + SECONDS_FOR_MUTANTS
        for mutant in self._mutants:
            if not tests or (mutant.line and mutant.line not in self._reached):
                self._living.append(mutant)
            elif time.monotonic() < deadline:
                program = self._replace(self._snapshot.with_text(path, mutant.source))
                is_caught = self._verifier.catches(program, unit, tests, run.seconds)
                (caught if is_caught else self._living).append(mutant)
        self._mutants, self._survivors = [*caught, *self._living], self._living

    def probe(self) -> None:
        """Starts from the calls that the docstrings, the module and its tests make."""
        source, gaps = self._explorer.source, self._find_gaps(set())
        texts = "\n".join(
            [source, *map(self._snapshot.text, {id_.partition("::")[0] for id_ in self._old_tests})]
        )
        written: dict[str, list[Script]] = {name: [] for name in gaps}
        for name in gaps:
            for node in ast.walk(self._explorer.inputs.subjects[name].node):
                if isinstance(node, syntax.Definition):
                    written[name] += read_doctest(ast.get_docstring(node) or "", self._module)
            written[name] += list(find_calls(texts, [name]))[:30]
        self._explore(written)
        for _ in range(2):
            self._explore({name: [] for name in self._find_gaps(self._explorer.needy)})

    def ask(self, client: ModelClient, budget: Budget) -> None:
        """Asks about the widest gap first, and again about the same subject only while that gains."""
        spending, attempts, done = Spending(budget), Counter[str](), set(self._explorer.needy)
        # A survivor or two are most often mutants that make no difference, and not worth a reply.
        while gaps := self._find_gaps(done, fewest_survivors=3):
            missed = self._find_missed()
            name = max(gaps, key=lambda name: (len(gaps[name] & missed), len(gaps[name])))
            attempts[name] += 1
            spending.allow(1)
            if spending.is_over():
                return
            if (
                not self._ask_about(name, gaps[name], attempts[name], client, spending)
                or attempts[name] >= budget.attempts
            ):
                done.add(name)

    def _ask_about(
        self, name: str, gap: set[int], attempt: int, client: ModelClient, spending: Spending
    ) -> bool:
        model, explorer, before = client.connect(), self._explorer, self._score()
        prompt = make_prompt(model, explorer.source, name, set(map(abs, gap)), attempt)
        if prompt is None:
            return False
        client.listener(Notice(f"Asking for calls of {name}"))
        reply = client.ask(prompt, name, attempt)
        spending.charge(reply.tokens_out, confirming=False)
        self._explore({name: read_reply("\n".join(python_blocks(reply.text)) or reply.text, self._module)})
        client.report(name, attempt, prompt, reply, self._score() != before, f"Tests reach {self._score()}.")
        return self._score() != before

    def finish(self, test_path: str, *notes: str) -> Recorded:
        explorer = self._explorer
        if explorer.pool:
            # Tests that were chosen early may be needless now.
            self._choose(explorer.strip([*self.chosen, *(each for each in explorer.pool if each.is_written)]))
        for is_last in (False, False, True):
            if not self.chosen or explorer.shake(self.chosen):
                break
            self._choose(explorer.strip(self.chosen) if is_last else explorer.pool)
        files, tests, reached = self._write_passing_file(test_path)
        after = self._score()
        for name in (name for name, reach in self._reach.items() if reach and not reach & reached):
            if name not in explorer.suspects:
                example = f" For one, {explorer.crashes[name]}" if name in explorer.crashes else ""
                explorer.notes.setdefault(name, f"No call of {name} was found that can be recorded.{example}")
        return Recorded(
            self._module,
            files,
            tests,
            Score(len(self._reached), after.total, after.mutants - len(self._living), after.mutants),
            Score(len(reached), after.total, after.caught, after.mutants),
            tuple(sorted({abs(line) for line in self._goals - reached})),
            tuple(explorer.suspects.values()),
            (*notes, *explorer.notes.values()),
        )

    def _write_passing_file(self, path: str) -> tuple[dict[str, str], int, set[int]]:
        """pytest has the last word, in both orders and with all the old tests. What fails is dropped."""
        explorer, is_first = (
            self._explorer,
            not any(each.startswith("tests/") for each in self._snapshot.files),
        )
        # With this, plain pytest puts the project's folder on sys.path.
        files = {"tests/__init__.py": ""} if is_first and path.startswith("tests/") else {}
        while self.chosen:
            old = self._snapshot.text(path)
            files[path], tests = write_file(
                old, self._module, explorer.imports, explorer.inputs.signatures, self.chosen
            )
            program = self._replace(Recorded(self._module, files).apply(self._snapshot))
            ids = {f"{path}::{name}": group for name, group in tests.items()}
            unit = self._snapshot.unit
            run = self._verifier.run_unit(program, unit, doctests=False, trace=True)
            failed = [
                c
                for c in run.cases
                if c.id not in self._excused and (c.failed or (c.id in ids and c.skipped))
            ]
            failed = failed or self._list_failures_backwards(program)
            if not failed:
                return (
                    files,
                    len(self.chosen),
                    self._reached | (run.lines.get(self._path, set()) & self._goals),
                )
            dropped = {each for case in failed for each in ids.get(case.id, ())} or set(self.chosen)
            explorer.notes["pytest"] = (
                f"Some tests were dropped, as {failed[0].id} failed: {failed[0].report}"
            )
            self._choose([each for each in self.chosen if each not in dropped])
        return {}, 0, self._reached

    def _list_failures_backwards(self, program: Program) -> list[Case]:
        """An old test that fails in that order by itself is no fault of the new ones."""

        def run(program: Program) -> list[Case]:
            cases = self._verifier.run_unit(
                program, self._snapshot.unit, doctests=False, backwards=True
            ).cases
            return [case for case in cases if case.failed and case.id not in self._excused]

        failed = run(program)
        known = {case.id for case in run(self._program)} if failed else ()
        return [case for case in failed if case.id not in known]

    def _explore(self, written: dict[str, list[Script]]) -> None:
        """Goes on from the tests chosen so far, so that only the survivors are tried again."""
        if written:
            fresh = self._explorer.explore(written, self._reach)
            more, self._survivors = self._try(fresh, self._find_missed(), self._survivors)
            self.chosen += more

    def _choose(self, pool: Sequence[Recording]) -> None:
        self.chosen, self._survivors = self._try(pool, self._goals - self._reached, self._living)

    def _try(
        self, pool: Sequence[Recording], goals: set[int], living: Sequence[Mutant]
    ) -> tuple[list[Recording], list[Mutant]]:
        prelude = self._explorer.write_prelude()
        return self._explorer.observe(lambda observer: choose(observer, pool, goals, living, prelude))

    def _find_missed(self) -> set[int]:
        return self._goals.difference(self._reached, *(each.lines for each in self.chosen))

    def _find_gaps(self, done: Collection[str], fewest_survivors: int = 1) -> dict[str, set[int]]:
        """For each subject, the lines that it can reach which are missed, or else which have survivors."""
        missed, gaps = self._find_missed(), {}
        for name, reach in self._reach.items():
            weak = [each.line for each in self._survivors if each.line in reach]
            if name not in done and (reach & missed or len(weak) >= fewest_survivors):
                gaps[name] = reach & missed or set(weak)
        return gaps

    def _score(self) -> Score:
        total, mutants = len(self._goals), len(self._mutants)
        return Score(total - len(self._find_missed()), total, mutants - len(self._survivors), mutants)

    def _replace(self, snapshot: Snapshot) -> Program:
        return Program(self._program.snapshots | {snapshot.unit: snapshot})


def place_file(
    snapshot: Snapshot,
    module_path: str,
    *,
    at_root: bool = False,
    is_taken: Callable[[str], bool] = lambda path: False,
) -> str:
    """The path for a module's tests: among the others, or `at_root`. Only a recorded file is added to."""
    folders = Counter(dirname(path) for path in snapshot.test_paths if snapshot.is_for_tests(path))
    folder = min(
        folders, key=lambda each: (each.count("/"), -folders[each]), default="tests" * ("/" in module_path)
    )
    stem, taken = name_test_file(module_path)[:-3], set(map(basename, snapshot.files))
    for name in chain([stem, f"{stem}_recorded"], (f"{stem}_recorded_{n}" for n in count(2))):
        text = snapshot.text(path := join("" if at_root else folder, f"{name}.py"))
        is_ours = is_recorded(text) and f"from {module_of(module_path)} import" in text
        if is_ours or not (basename(path) in taken or is_taken(path)):
            return path
    raise AssertionError
