"""Picks, adds and removes single tests in the test files of a snapshot."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache, lru_cache
from itertools import count
from posixpath import dirname, join

from ..component import Author, Suite
from ..snapshot import Snapshot, is_recorded
from ..source import syntax
from ..source.imports import add_imports, read_imports, remove_imports
from ..source.syntax import Definition, Function, Import, Statement
from ..suites import fixtures
from ..suites.normalize import is_test, is_test_class
from ..user_files import pick_lines
from .doctests import find_doctests, remove_doctest
from .splice import avoid_clashes, find_free_name, insert_block, remove_lines, rename_binding

_YOURS, _MODELS = "# --- Your tests ---", "# --- Tests that a model wrote ---"


class TestIndex:
    """What the tests of one file consist of. A test is named `test_a` or `TestA::test_a`."""

    __test__ = False

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._statements = list(map(fixtures.wired, syntax.statements(text, outlined=True)))
        self._binders: dict[str, list[Statement]] = {}
        for statement in self._statements:
            for name in statement.binds:
                self._binders.setdefault(name, []).append(statement)
        imports = read_imports(syntax.walk_statements(syntax.outline(text)))
        self._aliases = {each.alias: each.name for each in imports if each.alias and each.name}
        self._words: dict[ast.AST, set[str]] = {}
        self.describe = cache(self._describe)

    def find_words(self, test: str) -> set[str]:
        """The names and attributes that the test, its helpers and its fixtures mention."""
        nodes = [node for node, _, _ in self._select([test]) if node and not isinstance(node, Import)]
        for node in (node for node in nodes if node not in self._words):
            words = {getattr(each, "id", "") or getattr(each, "attr", "") for each in syntax.walk(node)}
            self._words[node] = {self._aliases.get(word, word) for word in words}
        return set().union(*(self._words[node] for node in nodes))

    def find_lines(self, tests: Iterable[str]) -> tuple[tuple[int, int], ...]:
        """The ranges of lines that hold these tests and what they use, with the blank lines between them."""
        ranges: list[tuple[int, int]] = []
        for _, first, last in sorted(self._select(tests), key=lambda part: part[1]):
            while first > 1 and not self._lines[first - 2].strip():
                first -= 1
            if ranges and first <= ranges[-1][1] + 1:
                first, last = ranges[-1][0], max(last, ranges.pop()[1])
            ranges.append((first, last))
        return tuple(ranges)

    def quote(self, tests: Iterable[str]) -> str:
        """The source of these tests, with what they use."""
        return pick_lines(self._lines, self.find_lines(tests))

    def _describe(self, test: str) -> frozenset[str]:
        """The test with its helpers and fixtures, in a form that ignores layout and the test's own name."""
        nodes = (node for node, _, _ in self._select([test]) if node and not isinstance(node, Import))
        return frozenset(re.sub(r"\bdef test\w*", "def test", ast.unparse(node)) for node in nodes)

    def _select(self, tests: Iterable[str]) -> list[tuple[ast.AST | None, int, int]]:
        """Nodes with their lines. Of a class, only the header, the chosen tests and what is no test."""
        methods: dict[str, set[str]] = {}
        for test in tests:
            methods.setdefault(test.partition("::")[0], set()).update(test.split("::")[1:2])
        parts: list[tuple[ast.AST | None, int, int]] = []
        queue, seen = list(methods), set(methods)
        for statement in (each for name in queue for each in self._binders.get(name, ())):
            node, reads = statement.node, statement.reads
            chosen = methods.get(getattr(node, "name", ""))
            if chosen and isinstance(node, ast.ClassDef) and node.body[0].lineno > node.lineno:
                members = [x for x in node.body if not is_test(x) or getattr(x, "name", "") in chosen]
                members = members or node.body
                parts.append((None, statement.first, syntax.first_line(node.body[0]) - 1))
                parts += [(each, syntax.first_line(each), each.end_lineno or each.lineno) for each in members]
                words = {getattr(each, "id", "") for top in (*members, *node.bases) for each in ast.walk(top)}
                reads = {name for name in reads if name in words or " " in name}
            else:
                parts.append((node, statement.first, statement.last))
            queue += reads - seen
            seen |= reads
        return parts


@lru_cache(maxsize=32)
def index_tests(text: str) -> TestIndex:
    return TestIndex(text)


def list_tests(text: str) -> dict[str, Definition]:
    """The tests that are written in a file. Of several with one name, the last counts, as in Python."""
    found: dict[str, Definition] = {}
    for node in syntax.outline(text).body:
        if isinstance(node, ast.ClassDef):
            methods = (each for each in node.body if isinstance(each, Function) and is_test(each))
            found |= {f"{node.name}::{each.name}": each for each in methods}
        elif isinstance(node, Function) and is_test(node):
            found[node.name] = node
    return found


@lru_cache(maxsize=32)
def read_tests(text: str) -> dict[str, str]:
    """The source of each test. A file that is not Python has none."""
    try:
        nodes, lines = list_tests(text), text.split("\n")
    except SyntaxError:
        return {}
    rows = {name: lines[syntax.first_line(node) - 1 : node.end_lineno] for name, node in nodes.items()}
    return {name: textwrap.dedent("\n".join(rows[name])) for name in rows}


def pick_tests(text: str, word: re.Pattern[str], most: int = 30) -> str:
    """The source of the first tests in which the pattern occurs, with their helpers."""
    tests = [test for test, source in read_tests(text).items() if word.search(source)][:most]
    return index_tests(text).quote(tests) if tests else ""


def find_test_words(path: str, text: str, test: str) -> set[str]:
    """The names and attributes that a test or a doctest mentions."""
    doctest = find_doctests(path, text).get(test)
    return doctest.words if doctest else index_tests(text).find_words(test)


def remove_tests(snapshot: Snapshot, ids: Collection[str]) -> Snapshot:
    """Takes tests out of their files, given their ids. A file that is left with none goes too."""
    for path, _, name in (id_.partition("::") for id_ in ids):
        if found := find_doctests(path, snapshot.text(path)).get(name):
            snapshot = snapshot.with_text(path, remove_doctest(snapshot.text(path), found))
    for path in {id_.partition("::")[0] for id_ in ids}.intersection(snapshot.test_paths):
        text = old = snapshot.text(path)
        for test in (id_.partition("::")[2] for id_ in ids if id_.startswith(f"{path}::")):
            text = remove_test(text, test)
        if text == old:
            continue
        text = remove_imports(text, syntax.reads(syntax.outline(old)) - syntax.reads(syntax.outline(text)))
        snapshot = snapshot.with_text(path, text)
        if not list_tests(text) and snapshot.is_for_tests(path) and (_is_ours(text) or is_recorded(text)):
            files = {name: data for name, data in snapshot.files.items() if name != path}
            snapshot = snapshot.edit(
                files=files, test_paths=tuple(p for p in snapshot.test_paths if p != path)
            )
    authors = {test: author for test, author in snapshot.authors.items() if test not in ids}
    return snapshot if authors == snapshot.authors else snapshot.edit(authors=authors)


def add_tests(
    snapshot: Snapshot, module_path: str, suite: Suite, local: Collection[str] = (), *, into: str = ""
) -> Snapshot:
    """Adds an unstored suite to the test file of the module at `module_path`. Each test is there once.

    It goes `into` that file, even if the user wrote it, unless it would affect the tests that are there.
    Nor does it go among recorded tests, which count as a model's and claim nothing.
    """
    code = syntax.one_per_line(suite.code)
    code = _drop_known(snapshot, code, suite.author)
    if list_tests(suite.code) and not list_tests(code):
        return snapshot
    there = snapshot.text(into)
    is_open = into and (not there or read_tests(there)) and not ("pytestmark" in there or is_recorded(there))
    path = (
        into
        if is_open and not suite.files and not _list_setup(code)
        else _choose_path(snapshot, module_path, replace(suite, code=code))
    )
    if suite.author != "model":
        copies = _find_copies(snapshot.text(path), code)
        snapshot = remove_tests(snapshot, [f"{path}::{name}" for name in copies])
    text = snapshot.text(path)
    code = _rename_namesakes(code, text)
    present = {ast.dump(node) for node in syntax.parse(text).body}
    incoming = [each for each in syntax.statements(code) if not isinstance(each.node, Import)]
    incoming = [each for each in incoming if ast.dump(each.node) not in present]
    lines = add_imports(text, read_imports(syntax.outline(code).body), local).split("\n")
    banner = _MODELS if suite.author == "model" else _YOURS
    at = lines.index(_MODELS) if banner == _YOURS and _MODELS in lines else len(lines)
    banner = "" if banner in lines or (text and not _is_ours(text)) else banner
    at = next((row for row, line in enumerate(lines[:at]) if line.startswith("if __name__ ==")), at)
    insert_block(lines, at, f"{banner}\n\n\n{syntax.join(incoming, code)}")
    support = {join(dirname(path), file.path): file.data for file in suite.files}
    support |= {join(dirname(path), "__init__.py"): b""} if support else {}
    authors: dict[str, Author] = {f"{path}::{name}": suite.author for name in list_tests(code)}
    return snapshot.edit(
        files=support | snapshot.with_text(path, "\n".join(lines)).files,
        test_paths=tuple(sorted({*snapshot.test_paths, path})),
        authors=snapshot.authors | ({path: suite.author} if _list_setup(code) else authors),
    )


def read_authors(snapshot: Snapshot) -> dict[str, Author]:
    """The tests that stand under the banner of a model's, for files that come with no other record."""
    marked = (path for path in snapshot.test_paths if _MODELS.encode() in snapshot.files[path])
    below = {path: snapshot.text(path).partition(_MODELS)[2].partition(_YOURS)[0] for path in marked}
    return {f"{path}::{test}": "model" for path, text in below.items() for test in read_tests(text)}


def name_test_file(module_path: str) -> str:
    """`test_prices.py` for `shop/prices.py`."""
    stem = module_path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    return f"test_{stem.strip('_')}.py"


def _choose_path(snapshot: Snapshot, module_path: str, suite: Suite) -> str:
    """Not a file that the user wrote, nor one that would set its tests up otherwise."""
    setup = _list_setup(suite.code)
    name = name_test_file(module_path)
    folder = f"{name[5:-3]}_tests" if suite.files else ""
    if not folder and (beside := [path for path in snapshot.test_paths if "_tests/" not in path]):
        folder = dirname(beside[0])
    paths = (join(folder, name if n == 1 else f"{name[:-3]}_{n}.py") for n in count(1))
    for path in paths:
        text = snapshot.text(path)
        is_open = _is_ours(text) and snapshot.authors.get(path, suite.author) == suite.author
        if path not in snapshot.files or (is_open and _list_setup(text) == setup):
            return path
    raise AssertionError


def _is_ours(text: str) -> bool:
    return _YOURS in text or _MODELS in text


def _list_setup(code: str) -> list[str]:
    """The statements that act on the other tests of a file, as an autouse fixture or a plain call does."""
    setup = []
    for statement in map(fixtures.wired, syntax.statements(code, outlined=True)):
        acts_on_all = statement.binds & (fixtures.ALWAYS - {"annotations"})
        is_inert = statement.binds or syntax.is_text(statement.node)
        if acts_on_all or not is_inert or isinstance(statement.node, ast.If | ast.Try):
            setup.append(ast.dump(statement.node))
    return setup


def _find_copies(text: str, other: str) -> list[str]:
    """The tests of `text` that `other` has too, under any name."""
    known = set(map(index_tests(other).describe, list_tests(other)))
    return [test for test in read_tests(text) if index_tests(text).describe(test) in known]


def _drop_known(snapshot: Snapshot, code: str, author: Author) -> str:
    """Leaves out the tests that the snapshot has already. A model's copy does not stand in for the user's."""
    original, known = code, set()
    for path in snapshot.test_paths:
        for test in _find_copies(text := snapshot.text(path), code):
            if author == "model" or snapshot.author_of(f"{path}::{test}") in (author, "user"):
                known.add(index_tests(text).describe(test))
    for test in list_tests(original):
        if index_tests(original).describe(test) in known:
            code = remove_test(code, test)
    unused = syntax.reads(syntax.outline(original)) - syntax.reads(syntax.outline(code))
    return remove_imports(code, unused)


def _rename_namesakes(code: str, text: str) -> str:
    """A test gets a name of its own even if it reads like its namesake, since it has another author."""
    taken = {name for each in syntax.statements(text, outlined=True) for name in each.binds}
    for node in syntax.parse(code).body:
        if isinstance(node, Definition) and node.name in taken and (is_test(node) or is_test_class(node)):
            code = _rename(code, node.name, find_free_name(node.name, f"{text}\n{code}"))
    return avoid_clashes(code, text, rename=_rename)


def _rename(code: str, name: str, fresh: str) -> str:
    """A fixture is asked for by a parameter's name, so parameters are renamed with it."""
    if not any(f"fixture {name}" in fixtures.wired(each).binds for each in syntax.statements(code)):
        return rename_binding(code, name, fresh)
    edits: list[syntax.Edit] = []
    for node in ast.walk(syntax.parse(code)):
        if isinstance(node, ast.Name) and node.id == name:
            edits.append((node, fresh))
        elif isinstance(node, ast.arg) and node.arg == name:
            edits.append((node, fresh + ast.unparse(node).removeprefix(name)))
        elif isinstance(node, ast.Call) and syntax.called_name(node) in ("usefixtures", "getfixturevalue"):
            edits += [(each, f'"{fresh}"') for each in node.args if getattr(each, "value", None) == name]
    return re.sub(rf"\bdef {name}\(", f"def {fresh}(", syntax.replace(code, edits))


def remove_test(text: str, test: str) -> str:
    """A class goes with its last test."""
    top, _, method = test.partition("::")
    lines = text.split("\n")
    for statement in reversed(syntax.statements(text, outlined=True)):
        node = statement.node
        if not isinstance(node, Definition) or node.name != top:
            continue
        tests = [each for each in node.body if isinstance(each, Function) and is_test(each)] if method else []
        if all(each.name == method for each in tests) and bool(tests) == bool(method):
            remove_lines(lines, statement.first, statement.last)
        else:
            for each in reversed([each for each in tests if each.name == method]):
                remove_lines(lines, syntax.first_line(each), each.end_lineno or each.lineno)
    return "\n".join(lines)
