"""What two versions do differently, found by running both on their tests' inputs and variations."""

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile

from ...registry.compatibility.changes import Change, compare
from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.snapshot import module_of
from ...registry.source import syntax
from ...registry.source.signatures import definition, kind_of, signature
from ...registry.source.stdlib import import_for
from ...registry.suites.examples import doctest_tests
from ...registry.units.doctests import find_doctests
from ...registry.units.index import Place, read_file
from ...registry.units.modules import Module
from ...registry.units.parts import list_parts, list_sources
from ...registry.units.program import Program
from ...registry.units.test_files import pick_tests
from ..verifier import Verifier
from ..verifier.results import LIMITS
from .boundaries import Literal, aim_calls, list_literals
from .comparison import Comparison, Difference, Effects
from .impact import Line, find_affected, find_changed, list_changed_lines, list_edited
from .outcomes import RAISES, answer_calls, answers_of, comparable, in_words, watch
from .probes import find_tested_calls, probes
from .scripts import names_in, scripts, split

_SHOWN = 4
_CALLS, _ALL_CALLS, _FIRST_CALLS = 120, 2400, 5
_TRACER = """\
import collections.abc, contextlib, itertools

def test_calls():
    for steps, last in {!r}:
        with contextlib.suppress(BaseException):
            exec(steps, scope := {{}})
            if isinstance(value := eval(last, scope), collections.abc.Iterator):
                list(itertools.islice(value, 100))
"""

Reached = Callable[[str, str], Container[int]]
"""Given a unit and a path, the lines that its tests ran."""


def compare_behaviour(
    verifier: Verifier,
    before: Component,
    after: Component,
    old: Sequence[Component],
    new: Sequence[Component],
) -> Comparison:
    """For two stored versions. `old` and `new` are their closures, with all that their tests need."""
    tests = [suite.code for suite in (*after.suites, *before.suites)]
    shared = {each.source_code for each in old} & {each.source_code for each in new}
    trees = (
        [syntax.outline(x.source_code) for x in side if x.source_code not in shared] for side in (old, new)
    )
    literals, calls = list_literals(*trees), []
    for name in (name for name in after.names if name in before.names):
        calls += _list_calls(name, definition(after.source_code, name), tests, literals, _CALLS)
    answers = [answers_of(verifier, *side, calls) for side in ((old, before), (new, after))]
    # A call that names what only the newer tests have says nothing about the older code.
    rows = [row for row in zip(calls, *answers, strict=True) if not row[1].startswith("raises NameError")]
    return _summarize(after.key, len(rows), _mix(_keep_different(rows)))


def compare_files(
    verifier: Verifier,
    old: Program,
    new: Program,
    units: Sequence[str],
    reached: tuple[Reached, Reached],
    tops: Collection[str] = (),
) -> Effects:
    """Compares each public definition of the units that changed, or that uses something that did.

    `reached` says what the tests ran in the old and the new files. With `tops`, only those top-level modules
    and packages are compared.
    """
    sides = before, after = _Side(verifier, old), _Side(verifier, new)
    changed = find_changed(old, new, units)
    affected = find_affected(new, units, changed)
    defined = [place for place in affected if before.find(place) or after.find(place)]
    defined = [place for place in defined if not tops or module_of(place[1]).partition(".")[0] in tops]
    counts = Counter(place[2] for place in defined)
    public = [place for place in defined if not place[2].startswith("_")]
    compared = {place: node for place in public if before.find(place) and (node := after.find(place))}
    calls = {}
    for place, node in compared.items():
        tests = list(dict.fromkeys([*after.list_tests(place, units), *before.list_tests(place, units)]))
        literals = _gather_literals(before, after, affected[place])
        calls[place] = _list_calls(place[2], node, tests, literals, max(_ALL_CALLS // len(compared), 20))
    tried, found = _run_both(sides, calls)
    gone, fresh = list_changed_lines(old, new, units)
    gone, fresh = (
        before.find_unreached(gone, reached[0], tried),
        after.find_unreached(fresh, reached[1], tried),
    )

    changes, comparisons, differences, crashes = {}, [], {}, {}
    for place in defined:
        name = place[2] if counts[place[2]] == 1 else f"{module_of(place[1])}.{place[2]}"
        own = differences[name] = found.get(place, [])
        unreached = [f"{place[1]}:{x.number}, as it was: {x.code}" for x in gone if x.place == place]
        unreached += [f"{place[1]}:{x.number}: {x.code}" for x in fresh if x.place == place]
        if place in compared or unreached:
            comparisons.append(_summarize(name, len(tried.get(place, ())), own, unreached))
        if place in public and (reasons := _explain(sides, place, place in changed, own)):
            is_offered = before.is_offered(place)
            changes[name] = tuple(each if is_offered else replace(each, bump="patch") for each in reasons)
            if is_offered and (crash := next(filter(_is_crash, own), None)):
                crashes[name] = crash
    return Effects(changes, tuple(comparisons), differences, crashes, bool(gone))


def list_broken_promises(found: Sequence[Difference]) -> list[Difference]:
    """The calls that had a result, and now have another or none."""
    return [each for each in found if not each.old.startswith(RAISES)]


def _is_crash(found: Difference) -> bool:
    """A limit is left out, since a busy machine can be its cause."""
    error = found.new.removeprefix(RAISES)
    return not found.old.startswith(RAISES) and error != found.new and error.split()[0] not in LIMITS


class _Side:
    """One state of the files."""

    def __init__(self, verifier: Verifier, program: Program) -> None:
        # Members would put names in scope that the edit has removed.
        self.program = Program({unit: replace(each, members={}) for unit, each in program.snapshots.items()})
        self._verifier = verifier.running(self.program)
        self._import = cache(self._find_import)

    def read(self, place: Place) -> Module:
        return read_file(self.program.snapshots[place[0]], place[1])

    def find(self, place: Place) -> ast.stmt | None:
        return self.read(place).defined.get(place[2])

    def is_offered(self, place: Place) -> bool:
        """Whether its module is public, or a package's `__init__.py` takes the name from it."""
        unit, path, name = place
        fronts = (text for _, x, text in list_sources(self.program, [unit]) if x.endswith("__init__.py"))
        is_private = any(part.startswith("_") for part in module_of(path).split(".")[1:])
        return not is_private or any(re.search(rf"\b{name}\b|import \*", text) for text in fronts)

    def list_tests(self, place: Place, units: Sequence[str]) -> list[str]:
        """The source of the tests and the doctests that mention the definition."""
        word, found = re.compile(rf"\b{place[2]}\b"), []
        for unit, path, text in list_sources(self.program, units, place[2]):
            if path in self.program.snapshots[unit].test_paths:
                found.append(pick_tests(text, word))
            for doctest in (each for each in find_doctests(path, text).values() if place[2] in each.words):
                with contextlib.suppress(InputError):
                    found.append(doctest_tests(doctest.docstring))
        return found

    def prepare(self, place: Place, call: str) -> str:
        """The imports that a call needs."""
        return "".join(
            self._import(place, name) or f"{import_for(name, call)}\n" for name in sorted(names_in(call))
        )

    def evaluate(self, jobs: Sequence[tuple[Place, str]]) -> list[tuple[str, str]]:
        """The error, or else the text of the value."""
        programs = [self.prepare(place, call) + self._watch(place, call) for place, call in jobs]
        values = self._verifier.evaluate([], programs, quick=True) if jobs else []
        return [(value.error, value.text if value.ok else "") for value in values]

    def answer(self, jobs: Sequence[tuple[Place, str]]) -> list[str]:
        prepared = [(self.prepare(place, call), call, self._watch(place, call)) for place, call in jobs]
        return answer_calls(partial(self._verifier.evaluate, [], quick=True), prepared, lambda name: True)

    def find_unreached(
        self, lines: Sequence[Line], reached: Reached, calls: Mapping[Place, Sequence[str]]
    ) -> list[Line]:
        """Calls are traced only in a test, and only for the lines that the real tests leave."""
        lines = [line for line in lines if line.number not in reached(*line.place[:2])]
        steps = [(self.prepare(at, call), *split(call)) for at in calls for call in calls[at] if lines]
        code = _TRACER.format([(imports + before, last) for imports, before, last in steps])
        for unit in {line.place[0] for line in lines} if steps else ():
            snapshot = self.program.snapshots[unit].with_text("test_toolcrib_calls.py", code)
            program = self.program.with_snapshot(snapshot.edit(test_paths=("test_toolcrib_calls.py",)))
            ran = self._verifier.run_unit(program, unit, doctests=False, trace=True).lines
            lines = [x for x in lines if x.place[0] != unit or x.number not in ran.get(x.place[1], ())]
        return lines

    def _watch(self, place: Place, call: str) -> str:
        node = self.find(place)
        return watch(place[2], signature(node), call) if isinstance(node, syntax.Function) else call

    def _find_import(self, place: Place, name: str) -> str:
        """A name means what it does in the definition's own file, or else any definition or module."""
        module = self.read(place)
        if name in module.makers:
            return f"from {module_of(place[1])} import {name}\n"
        if name in syntax.BUILTINS or len(name) == 1:
            return ""
        for part in list_parts(self.program, self.program.snapshots, name):
            if part.name == name:
                return f"from {module_of(part.path)} import {name}\n"
        homes = (module_of(path) for each in self.program.snapshots.values() for path in each.code_paths)
        return next((f"import {home} as {name}\n" for home in homes if home.rpartition(".")[2] == name), "")


def _list_calls(
    name: str, node: ast.stmt, tests: Sequence[str], literals: Sequence[Literal], most: int
) -> list[str]:
    """Half are in the style of the tests, and half aim at the literals."""
    kind, most = kind_of(node), min(most, _CALLS)
    if kind == "constant":
        return [name]
    varied = [*probes(tests, name)[: most // 2], *scripts(tests, name, stateful=kind == "function")]
    varied += {f"{name}()"} & find_tested_calls(tests, name) if kind == "function" else ()
    return list(dict.fromkeys([*varied[: most * 2 // 3], *aim_calls(varied, node, literals)]))[:most]


def _gather_literals(before: _Side, after: _Side, changed: Collection[Place]) -> list[Literal]:
    """Of the code that changed, and of the constants that it reads."""
    old, new = [], []
    for place in sorted(changed):
        for was, now in list_edited(before.program, after.program, place):
            old += _add_constants(was, before.read(place)) if was else []
            new += _add_constants(now, after.read(place)) if now else []
    return list_literals(old, new)


def _add_constants(node: ast.stmt, module: Module) -> list[ast.stmt]:
    names = sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)} & module.defined.keys())
    return [node, *(module.defined[x] for x in names if not isinstance(module.defined[x], syntax.Definition))]


def _run_both(
    sides: Sequence[_Side], calls: Mapping[Place, Sequence[str]]
) -> tuple[dict[Place, list[str]], dict[Place, list[Difference]]]:
    """The calls that could be made, and those that differ. Code that tends to hang gets only a few."""
    tried: dict[Place, list[str]] = {place: [] for place in calls}
    suspects, hangs = [], Counter()
    for batch in (slice(_FIRST_CALLS), slice(_FIRST_CALLS, 4 * _FIRST_CALLS), slice(4 * _FIRST_CALLS, None)):
        jobs = [(place, call) for place in calls if hangs[place] < 2 for call in calls[place][batch]]
        for job, was, now in zip(jobs, *(side.evaluate(jobs) for side in sides), strict=True):
            hangs[job[0]] += was[0] in LIMITS or now[0] in LIMITS
            if was[0] != "NameError":
                tried[job[0]] += [job[1]] if now[0] not in LIMITS and was[0] not in LIMITS else []
                suspects += [job] if was != now else []
    found: dict[Place, list[Difference]] = {}
    for (place, call), was, now in zip(suspects, *(side.answer(suspects) for side in sides), strict=True):
        found.setdefault(place, []).extend(_keep_different([(call, was, now)]))
    return tried, {place: _mix(each) for place, each in found.items()}


def _keep_different(rows: Sequence[tuple[str, str, str]]) -> list[Difference]:
    found = []
    for call, was, now in rows:
        if was != now and (comparable(was) is None or comparable(was) != comparable(now)):
            # Long answers are shown from just before the place where they part.
            skip = len(list(takewhile(bool, map(str.__eq__, was, now)))) - 40
            was, now = (f"...{each[skip:]}" if skip > 30 else each for each in (was, now))
            found.append(Difference(call, in_words(was), in_words(now)))
    return found


def _explain(
    sides: Sequence[_Side], place: Place, is_edited: bool, found: Sequence[Difference]
) -> list[Change]:
    name, (old, new) = place[2], (side.find(place) for side in sides)
    if not new:
        is_moved = name in sides[1].read(place).imports
        return [Change("patch", "it moved") if is_moved else Change("major", "it was removed")]
    if not old:
        return [Change("minor", "it was added")]
    was, now = (Component(name, kind_of(new), "", "", side.read(place).text, (name,)) for side in sides)
    changes = compare(was, now) if is_edited else []
    for each in list_broken_promises(found)[:1]:
        changes.append(Change("patch", f"it answers differently: {each.describe()}", "calls"))
    return changes


def _mix(found: Sequence[Difference]) -> list[Difference]:
    """One of each kind comes before any second. A kind is the words that left or entered the answer."""
    seen: Counter[frozenset[str]] = Counter()
    turns = {}
    # The tests' own inputs come first among the probes, and mean the most to a reader.
    for each in [*found[:2], *sorted(found[2:], key=lambda each: len(each.call))]:
        was, now = (set(re.findall(r"[^\W\d]+|[^\w\s.]", text)) for text in (each.old, each.new))
        seen[kind := frozenset(was ^ now)] += 1
        turns[each] = seen[kind], each.old.startswith(RAISES)
    return sorted(turns, key=turns.__getitem__)


def _summarize(
    name: str, tried: int, found: Sequence[Difference], unreached: Sequence[str] = ()
) -> Comparison:
    return Comparison(name, max(tried, len(found)), len(found), tuple(found[:_SHOWN]), tuple(unreached))
