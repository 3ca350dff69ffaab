"""Writes the tests of one module: count those it has, explore, ask a model, choose, and screen the file."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator

from ...registry.errors import ModelError
from ...registry.snapshot import module_of
from ...registry.units.program import Program
from ..events import Listener, Notice, Progress
from ..generate.budget import Budget, Spending
from ..models.client import ModelClient
from ..replies.fences import python_blocks
from ..verifier import TestRun, Verifier
from ..verifier.observer import UnloadableError
from .asking import make_prompt
from .choosing import Selection
from .docstrings import find_contradictions
from .exploring import Explorer
from .rendering import place_file, write_file
from .results import Recorded
from .screening import blame, find_unsound, list_newly_failing
from .scripts import Script, find_calls, read_doctest, read_reply

_MODEL = ""
"""The key of the note about the model, which comes before those about subjects."""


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
    try:
        writer = _Writer(verifier, program, unit, path, lines, test_path)
    except SyntaxError as error:
        return Recorded(module_of(path), notes=(f"It is not valid Python: {error}",))
    old_run = old_run or verifier.run_unit(program, unit, doctests=False, trace=True)
    try:
        writer.probe(writer.selection.count_old_tests(old_run))
        if client and budget:
            writer.consult(client, budget)
        else:
            writer.selection.thin_out()
        return writer.finish(old_run)
    except UnloadableError as error:
        return Recorded(module_of(path), notes=(f"It cannot be imported in the sandbox: {error}",))


def pin_lines(verifier: Verifier, program: Program, unit: str, path: str, lines: set[int]) -> Recorded:
    """Tests of these lines, one for each call, so that each can be dropped alone. Old tests are not run."""
    try:
        writer = _Writer(verifier, program, unit, path, lines, tables=False)
        writer.probe(())
        writer.selection.thin_out()
        return writer.finish(None)
    except UnloadableError:
        return Recorded(module_of(path))


class _Writer:
    def __init__(
        self,
        verifier: Verifier,
        program: Program,
        unit: str,
        path: str,
        lines: Collection[int] | None,
        test_path: str = "",
        tables: bool = True,
    ) -> None:
        self._snapshot, self._module, self._tables = program.snapshots[unit], module_of(path), tables
        self._test_path = test_path or place_file(self._snapshot, path)
        self._explorer = Explorer(verifier, program, unit, path)
        self.selection = Selection(self._explorer, lines)

    def probe(self, old_tests: Collection[str]) -> None:
        """Starts from the calls that the docstrings, the module and the files of its `old_tests` make."""
        explorer, selection = self._explorer, self.selection
        paths = sorted({id_.partition("::")[0] for id_ in old_tests})
        texts = "\n".join([explorer.source, *map(self._snapshot.text, paths)])
        written: dict[str, list[Script]] = {name: [] for name in selection.find_gaps()}
        for name, scripts in written.items():
            for docstring in explorer.subjects[name].docstrings.values():
                scripts += read_doctest(docstring, self._module)
            scripts += list(find_calls(texts, [name]))[:30]
        selection.extend(written)
        for _ in range(2):
            selection.extend({name: [] for name in selection.find_gaps(explorer.needy)})

    def consult(self, client: ModelClient, budget: Budget) -> None:
        """Has the model fill the gaps, and then compare the results with the docstrings."""
        explorer, selection, spending = self._explorer, self.selection, Spending(budget)
        with self._note_model_error():
            self._fill_gaps(client, spending, budget.attempts)
        selection.thin_out()
        if _MODEL not in explorer.notes:
            with self._note_model_error():
                for wrong, quote in find_contradictions(
                    client, spending, explorer.subjects, selection.chosen
                ):
                    explorer.reject(wrong, f'"{quote.rstrip(".")}"', topic=quote)
            selection.keep(explorer.strip(selection.chosen))

    @contextlib.contextmanager
    def _note_model_error(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            self._explorer.notes[_MODEL] = f"The model could not be asked: {error}"

    def _fill_gaps(self, client: ModelClient, spending: Spending, most_attempts: int) -> None:
        """Asks about the widest gap first, and again about the same subject only while that gains."""
        selection, attempts, done = self.selection, Counter[str](), set(self._explorer.needy)
        # A survivor or two are most often mutants that make no difference, and not worth a reply.
        while gaps := selection.find_gaps(done, fewest_survivors=3):
            spending.allow(1)
            if spending.is_over():
                return
            missed, before = selection.missed, selection.score
            name = max(gaps, key=lambda name: (len(gaps[name] & missed), len(gaps[name])))
            attempts[name] += 1
            marked = set(map(abs, gaps[name]))
            if prompt := make_prompt(client.connect(), self._explorer.source, name, marked, attempts[name]):
                client.listener(Notice(f"Asking for calls of {name}"))
                reply = client.ask(prompt, name, attempts[name])
                spending.charge(reply.tokens_out, confirming=False)
                code = "\n".join(python_blocks(reply.text)) or reply.text
                selection.extend({name: read_reply(code, self._module)})
                after = selection.score
                client.report(name, attempts[name], prompt, reply, after != before, f"Tests reach {after}.")
            if selection.score == before or attempts[name] >= most_attempts:
                done.add(name)

    def finish(self, old_run: TestRun | None) -> Recorded:
        explorer, selection = self._explorer, self.selection
        files = self._write_sound_file(old_run)
        for name in selection.list_unreached():
            if all(name != suspect for suspect, _ in explorer.suspects):
                example = f" For one, {explorer.crashes[name]}" if name in explorer.crashes else ""
                explorer.notes.setdefault(name, f"No call of {name} was found that can be recorded.{example}")
        return Recorded(
            self._module,
            files,
            len(selection.chosen),
            selection.old_score,
            selection.score,
            tuple(sorted(set(map(abs, selection.missed)))),
            tuple(explorer.suspects.values()),
            tuple(note for _, note in sorted(explorer.notes.items())),
        )

    def _write_sound_file(self, old_run: TestRun | None) -> dict[str, str]:
        """Drops tests until the verifier accepts the file. With `old_run`, old tests must pass beside it."""
        explorer, selection, test_path = self._explorer, self.selection, self._test_path
        verifier, unit = explorer.verifier, explorer.unit
        files = {}
        if test_path.startswith("tests/") and not any(p.startswith("tests/") for p in self._snapshot.files):
            files["tests/__init__.py"] = ""  # With this, plain pytest puts the project's folder on sys.path.
        while selection.chosen:
            old, signatures = self._snapshot.text(test_path), explorer.inputs.signatures
            files[test_path], tests = write_file(
                old, self._module, explorer.imports, signatures, selection.chosen, tables=self._tables
            )
            program = explorer.program.with_snapshot(Recorded(self._module, files).apply(self._snapshot))
            subjects = {test: group[0].name for test, group in tests.items()}
            unsound = find_unsound(verifier, program, unit, explorer.path, test_path, subjects)
            if old_run and not unsound:
                excused = {case.id for case in old_run.failures}
                failing = list_newly_failing(verifier, explorer.program, program, unit, excused)
                unsound = blame(failing, test_path, tests)
            if not unsound:
                return files
            for reason in dict.fromkeys(unsound.values()):
                first, *others = dict.fromkeys(subjects[test] for test in unsound if unsound[test] == reason)
                explorer.notes[first] = f"A test of {', '.join([first, *others])} was dropped, as {reason}."
            selection.keep([each for test in tests if test not in unsound for each in tests[test]])
        return {}
