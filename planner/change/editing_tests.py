"""Puts the tests of a change into the files: new ones beside the old, and replacements in their place."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from posixpath import basename, dirname, join

from ...engine.call.probes import expectations
from ...registry.component import Author, Component, Suite
from ...registry.source import syntax
from ...registry.source.syntax import Function
from ...registry.suites.scripts import collectable
from ...registry.suites.testfile import TestFile
from ...registry.units.doctests import find_doctests
from ...registry.units.edits import merge_definitions
from ...registry.units.parts import find_start, list_parts, list_sources, name_statement, with_text
from ...registry.units.program import Program
from ...registry.units.test_files import (
    add_tests,
    index_tests,
    list_tests,
    name_test_file,
    pick_tests,
    remove_test,
    remove_tests,
)
from .goal import Goal, TestId
from .importing import add_needed_imports


def list_all(program: Program, units: Sequence[str], word: str = "") -> dict[TestId, str]:
    """The source of each test and doctest, from the files that hold `word`."""
    found = {}
    for unit, path, text in list_sources(program, units, word):
        lines = text.split("\n")
        for name, node in list_tests(text).items() if path in program.snapshots[unit].test_paths else ():
            found[unit, f"{path}::{name}"] = "\n".join(lines[syntax.first_line(node) - 1 : node.end_lineno])
        found |= {
            (unit, f"{path}::{name}"): each.docstring for name, each in find_doctests(path, text).items()
        }
    return found


def read_source(program: Program, test: TestId) -> str:
    """Empty if there is no such test."""
    path, _, name = test[1].partition("::")
    text = program.snapshots[test[0]].text(path)
    if doctest := find_doctests(path, text).get(name):
        return "".join(f">>> {call}{want}" for call, want in doctest.examples.items())
    node = list_tests(text).get(name)
    return (
        textwrap.dedent("\n".join(text.split("\n")[syntax.first_line(node) - 1 : node.end_lineno]))
        if node
        else ""
    )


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
            is_code = name in source and "def " in source and ">>>" not in source
            for call, value in _list_expected(textwrap.dedent(source), name) if is_code else ():
                if wanted.get(call, value) != value:
                    found[test] = f"It wants {call} == {value}, and your new test wants {wanted[call]}."
    return found


def _list_expected(code: str, name: str) -> Iterator[tuple[str, str]]:
    """A variable may hold another value in each test, so only calls of literals and types count."""
    for call, value in expectations(code, name) if not code.startswith((" ", "\t")) else ():
        arguments = [*call.args, *(word.value for word in call.keywords), value]
        if all(n.id[0].isupper() for each in arguments for n in ast.walk(each) if isinstance(n, ast.Name)):
            yield ast.unparse(ast.Call(ast.Name(name), call.args, call.keywords)), ast.unparse(value)


def update_tests(
    program: Program, outdated: Collection[TestId], code: str, home: tuple[str, str], author: Author
) -> tuple[Program, set[TestId]]:
    """Replaces or removes the outdated tests, and adds the rest of `code` for the module at `home`.

    Also gives the ids of all tests that are new, or that a new helper or fixture has changed.
    """
    whole = code = collectable(code, [name for name in _list_names(code) if _is_defined(program, name)])
    written = set()
    for unit, path in sorted({(unit, id_.partition("::")[0]) for unit, id_ in outdated}):
        before, text = program, program.snapshots[unit].text(path)
        names = [
            id_.partition("::")[2] for each, id_ in outdated if each == unit and id_.startswith(f"{path}::")
        ]
        if whole and path in program.snapshots[unit].test_paths:
            source, used = _pick_replacements(whole, text, names)
            program = with_text(program, unit, path, merge_definitions(text, source, reword=True))
            program = add_needed_imports(before, program, unit, path, whole)
            for name in used:
                code = remove_test(code, name)
        was, now = index_tests(text), index_tests(program.snapshots[unit].text(path))
        changed = {f"{path}::{name}" for name in list_tests(text) if was.describe(name) != now.describe(name)}
        snapshot = remove_tests(program.snapshots[unit], {f"{path}::{name}" for name in names} - changed)
        snapshot = snapshot.edit(authors=snapshot.authors | dict.fromkeys(changed, author))
        program = Program(program.snapshots | {unit: snapshot})
        written |= {(unit, id_) for id_ in changed}
    if list_tests(code):
        imports = [each for each in syntax.statements(code) if isinstance(each.node, syntax.Import)]
        bare = syntax.join(
            [each for each in syntax.statements(code) if each.first not in {x.first for x in imports}], code
        )
        before = program
        program, ids = _add(program, *home, Suite(bare, author))
        ids = {test for test in ids if not read_source(before, test)}
        for path in {id_.partition("::")[0] for _, id_ in ids}:
            program = add_needed_imports(before, program, home[0], path, whole)
        written |= ids
    return program, written


def _list_names(code: str) -> list[str]:
    return [name for name in map(name_statement, syntax.parse(code).body) if name]


def _is_defined(program: Program, name: str) -> bool:
    return any(part.name == name for part in list_parts(program, program.snapshots, name))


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
    words = set().union(*map(index_tests(code).find_words, used))
    helping = set(
        re.findall(
            r"\w+",
            pick_tests(text, re.compile("|".join(rf"def {x.rpartition('::')[2]}\(" for x in outdated))),
        )
    )
    tests = {name.partition("::")[0] for name in offered}
    helpers = [
        each
        for each in syntax.statements(code)
        if each.binds & (words | helping) - tests and not isinstance(each.node, syntax.Import)
    ]
    return "\n\n".join([syntax.join(helpers, code), *blocks]), used


def _add(program: Program, unit: str, module_path: str, suite: Suite) -> tuple[Program, set[TestId]]:
    """Also gives the ids of the suite's tests, some of which the files may have had already."""
    old, name = program.snapshots[unit], name_test_file(module_path)
    namesakes = [path for path in old.test_paths if basename(path) in (name, f"{name[5:-3]}_test.py")]
    folder = next(
        (dirname(path) for path in old.test_paths if old.is_for_tests(path) and "_tests/" not in path), ""
    )
    new = add_tests(old, module_path, suite, program.by_top, into=next(iter(namesakes), join(folder, name)))
    wanted, ids = set(map(index_tests(suite.code).describe, list_tests(suite.code))), set()
    for path in new.test_paths:
        if new.files[path] != old.files.get(path) or new is old or path in namesakes:
            text, known = new.text(path), list_tests(old.text(path))
            fresh = (x for x in list_tests(text) if x not in known or index_tests(text).describe(x) in wanted)
            ids |= {(unit, f"{path}::{test}") for test in fresh}
    return Program(program.snapshots | {unit: new}), ids


def drop_tests(program: Program, tests: Collection[TestId]) -> Program:
    own = {unit: [id_ for each, id_ in tests if each == unit] for unit, _ in tests}
    return replace(
        program, snapshots=program.snapshots | {u: remove_tests(program.snapshots[u], own[u]) for u in own}
    )
