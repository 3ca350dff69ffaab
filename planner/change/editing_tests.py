"""Puts the tests of a change into the files: new ones beside the old, and replacements in their place."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from posixpath import basename, dirname, join

from ...engine.call.probes import expectations
from ...registry.component import Author, Component, Suite
from ...registry.source import syntax
from ...registry.source.syntax import Function, Import
from ...registry.suites.scripts import collectable
from ...registry.suites.testfile import TestFile
from ...registry.units.doctests import find_doctests
from ...registry.units.edits import merge_definitions
from ...registry.units.parts import find_parts, find_start, list_parts, list_sources, name_statement
from ...registry.units.program import Program
from ...registry.units.test_files import (
    add_tests,
    index_tests,
    list_tests,
    name_test_file,
    read_tests,
    remove_test,
    remove_tests,
)
from .goal import Goal, TestId
from .importing import add_needed_imports


def list_all(program: Program, units: Sequence[str], word: str = "") -> dict[TestId, str]:
    """The source of each test and doctest, from the files that hold `word`."""
    found = {}
    for unit, path, text in list_sources(program, units, word):
        is_collected = path in program.snapshots[unit].test_paths
        sources = (read_tests(text) if is_collected else {}) | _read_doctests(path, text)
        found |= {TestId(unit, path, name): source for name, source in sources.items()}
    return found


def read_source(program: Program, test: TestId) -> str:
    """Empty if there is no such test."""
    text = program.text(test.unit, test.path)
    return read_tests(text).get(test.name) or _read_doctests(test.path, text).get(test.name, "")


def _read_doctests(path: str, text: str) -> dict[str, str]:
    found = find_doctests(path, text).items()
    return {
        name: "".join(f">>> {call}{want}" for call, want in each.examples.items()) for name, each in found
    }


def add_given(goal: Goal, home: str) -> tuple[Program, set[TestId]]:
    """Adds the request's tests, each to the last of the units that it uses. `home` is where new code goes."""
    program, added = goal.program, set()

    def find(name: str) -> Component | None:
        found = [part for part in list_parts(goal.program, goal.program.snapshots, name) if part.name == name]
        part = min(
            found, key=lambda each: (each.unit != goal.units[0], each.path not in goal.paths), default=None
        )
        return part and Component(name, "function", "", "", "", (name,), unit=part.unit, path=part.path)

    for file in goal.tests:
        groups: dict[tuple[str, str], list[str]] = {}
        for test, needs in file.tests.items():
            homes = [each.home for each in map(find, sorted(needs)) if each and each.unit in goal.units]
            last = max(homes, key=lambda each: (goal.units.index(each[0]), each[1] == home), default=None)
            groups.setdefault(last or (goal.units[0], home), []).append(test)
        for (unit, path), tests in groups.items():
            owner = Component("", "function", "", "", "", (), unit=unit, path=path)
            program, ids = _add(program, unit, path, file.only(tests).suite(owner, find))
            added |= ids
    return program, added


def find_contradicted(program: Program, units: Sequence[str], tests: Sequence[TestFile]) -> dict[TestId, str]:
    """The old tests that want another value from a call than the new ones do. No code can pass both."""
    found = {}
    for name in {name for file in tests for name in file.needs}:
        wanted = {call: value for file in tests for call, value in _list_expected(file.code, name)}
        for test, source in list_all(program, units, name).items() if wanted else ():
            for call, value in _list_expected(source, name) if name in source else ():
                if wanted.get(call, value) != value:
                    found[test] = f"It wants {call} == {value}, and your new test wants {wanted[call]}."
    return found


def _list_expected(code: str, name: str) -> Iterator[tuple[str, str]]:
    """A variable may hold another value in each test, so only calls of literals and types count."""
    for call, value in expectations(code, name) if not code.startswith((" ", "\t", ">>>")) else ():
        arguments = [*call.args, *(word.value for word in call.keywords), value]
        if all(n.id[0].isupper() for each in arguments for n in ast.walk(each) if isinstance(n, ast.Name)):
            yield ast.unparse(ast.Call(ast.Name(name), call.args, call.keywords)), ast.unparse(value)


def update_tests(
    program: Program, outdated: Collection[TestId], code: str, home: tuple[str, str], author: Author
) -> tuple[Program, set[TestId], set[TestId]]:
    """Replaces or removes the outdated tests, and adds the rest of `code` for the module at `home`.

    Also gives the tests that are new, and the old ones that a replacement or a new helper has changed.
    """
    names = filter(None, map(name_statement, syntax.parse(code).body))
    pasted = [name for name in names if find_parts(list_parts(program, program.snapshots, name), name)]
    rest = code = collectable(code, pasted)
    before, added, rewritten = program, set(), set()
    for unit, path in sorted({test[:2] for test in outdated}):
        text, names = program.text(unit, path), [test.name for test in outdated if test[:2] == (unit, path)]
        if code and path in program.snapshots[unit].test_paths:
            source, used = _pick_replacements(code, text, names)
            program = program.with_text(unit, path, merge_definitions(text, source, reword=True))
            program = add_needed_imports(before, program, unit, path, code)
            rest = reduce(remove_test, used, rest)
        was, now = index_tests(text), index_tests(program.text(unit, path))
        changed = {TestId(unit, path, x) for x in list_tests(text) if was.describe(x) != now.describe(x)}
        program = drop_tests(program, {TestId(unit, path, name) for name in names} - changed)
        program = _sign(program, changed, author)
        rewritten |= changed
    if list_tests(rest):
        before = program
        bare = syntax.join(
            [each for each in syntax.statements(rest) if not isinstance(each.node, Import)], rest
        )
        program, tests = _add(program, *home, Suite(bare, author))
        added = {test for test in tests if not read_source(before, test)}
        for path in {test.path for test in added}:
            program = add_needed_imports(before, program, home[0], path, code)
    return program, added, rewritten


def sign_doctests(
    old: Program, new: Program, unit: str, path: str, author: Author
) -> tuple[Program, list[TestId]]:
    """Records who wrote a file's new doctests. Also gives the old ones that now show another result."""
    was, now = (find_doctests(path, each.text(unit, path)) for each in (old, new))
    kept = [name for name in now if name in was and was[name].examples.items() <= now[name].examples.items()]
    written = [TestId(unit, path, name) for name in now if name not in kept]
    return _sign(new, written, author), [test for test in written if test.name in was]


def drop_tests(program: Program, tests: Collection[TestId]) -> Program:
    for unit in {test.unit for test in tests}:
        ids = [test.id for test in tests if test.unit == unit]
        program = program.with_snapshot(remove_tests(program.snapshots[unit], ids))
    return program


def _sign(program: Program, tests: Iterable[TestId], author: Author) -> Program:
    for test in tests:
        snapshot = program.snapshots[test.unit]
        program = program.with_snapshot(snapshot.edit(authors=snapshot.authors | {test.id: author}))
    return program


def _pick_replacements(code: str, text: str, outdated: Sequence[str]) -> tuple[str, list[str]]:
    """The namesakes of the outdated tests and of their helpers, with their needs. Also the tests' names."""
    lines, offered, blocks, used = code.split("\n"), list_tests(code), [], []
    for name in outdated:
        owner, _, short = name.rpartition("::")
        twin = name if name in offered else next((x for x in offered if x.rpartition("::")[2] == short), "")
        node = offered.get(twin)
        if isinstance(node, Function) and bool(owner) == any(each.arg == "self" for each in node.args.args):
            block = textwrap.dedent("\n".join(lines[find_start(lines, node) - 1 : node.end_lineno]))
            blocks.append(f"class {owner}:\n{textwrap.indent(block, '    ')}" if owner else block)
            used.append(twin)
    words = set(re.findall(r"\w+", index_tests(text).quote(outdated))).union(
        *map(index_tests(code).find_words, used)
    )
    words -= {name.partition("::")[0] for name in offered}
    helpers = [
        each for each in syntax.statements(code) if each.binds & words and not isinstance(each.node, Import)
    ]
    return "\n\n".join([syntax.join(helpers, code), *blocks]), used


def _add(program: Program, unit: str, module_path: str, suite: Suite) -> tuple[Program, set[TestId]]:
    """Also gives the suite's tests, some of which the files may have had already."""
    old, name = program.snapshots[unit], name_test_file(module_path)
    namesakes = [path for path in old.test_paths if basename(path) in (name, f"{name[5:-3]}_test.py")]
    folders = (dirname(path) for path in old.test_paths if old.is_for_tests(path) and "_tests/" not in path)
    into = namesakes[0] if namesakes else join(next(folders, ""), name)
    new = add_tests(old, module_path, suite, program.by_top, into=into)
    wanted, tests = set(map(index_tests(suite.code).describe, list_tests(suite.code))), set()
    for path in new.test_paths:
        if new.files[path] != old.files.get(path) or new is old or path in namesakes:
            text, known = new.text(path), read_tests(old.text(path))
            fresh = (x for x in read_tests(text) if x not in known or index_tests(text).describe(x) in wanted)
            tests |= {TestId(unit, path, test) for test in fresh}
    return program.with_snapshot(new), tests
