"""Writes recordings out as a pytest file, and finds its place."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, count
from posixpath import basename, dirname, join

from ...registry.snapshot import RECORDED, Snapshot, is_recorded, module_of
from ...registry.source import syntax
from ...registry.source.imports import Imported, add_imports
from ...registry.units.test_files import name_test_file
from ..verifier.confined.checks import MATCH, PRINTED, RAISES, VALUE
from .inputs import name_variable, to_snake_case
from .recordings import Recording
from .scripts import list_names

Signatures = Mapping[str, Sequence[syntax.Parameter]]

_HEADER = f'''{RECORDED}: what the code does, which may not be what it should.

All tests in this file count as a model's, which a change may replace. When you have
checked the results, delete this docstring to make them your own.
"""
'''
_STANDARD = {
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "itertools": "islice",
}
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def list_standard_imports(source: str) -> dict[str, Imported]:
    """What a script may use beside the module's own names, by name."""
    imports = [Imported(module, name) for module, names in _STANDARD.items() for name in names.split()]
    imports += map(Imported, ["json", "math", "re", "pytest", *["asyncio"] * ("async def" in source)])
    statements = syntax.statements(source, outlined=True)
    own = {name for each in statements if not isinstance(each.node, syntax.Import) for name in each.binds}
    return {each.bound: each for each in imports if each.bound not in own}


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


def write_file(
    text: str,
    module: str,
    standard: Mapping[str, Imported],
    signatures: Signatures,
    chosen: Sequence[Recording],
    *,
    tables: bool,
) -> tuple[str, dict[str, list[Recording]]]:
    """Adds tests to a recorded file's `text`, if there is one. Also gives each new test's recordings."""
    groups: dict[object, list[Recording]] = {}
    for each in sorted(chosen, key=lambda each: (list(signatures).index(each.name), each.raises)):
        row = tables and _read_row(each, signatures)
        groups.setdefault(row[0] if row else each, []).append(each)
    seen, tests, blocks = Counter(re.findall(r"(?m)^def (\w+?)(?:_\d+)?\(", text)), {}, []
    for group in groups.values():
        name = stem = _name_test(group[0], signatures)
        while name in tests or f"def {name}(" in text:
            seen[stem] += 1
            name = f"{stem}_{seen[stem] + 1}"
        tests[name] = group
        blocks.append("\n".join(_write_test(name, group, signatures)))
    code = _STRING.sub(_use_double_quotes, "\n\n\n".join(blocks)) + "\n"
    names = syntax.free_names(code) - (syntax.BUILTINS - signatures.keys())
    imports = [standard.get(name) or Imported(module, name) for name in sorted(names)]
    return add_imports(
        f"{(text or _HEADER).rstrip()}\n\n\n{code}", imports, [module.partition(".")[0]]
    ), tests


def _read_row(recording: Recording, signatures: Signatures) -> tuple[str, dict[str, str]] | None:
    """For a short script with one check: the body of a table's test, and this row's values by column."""
    if len(recording.steps) > 2 or sum(len(step.checks.keys() - {MATCH}) for step in recording.steps) > 1:
        return None
    calls = {step.code.partition(" = ")[2] or step.code: step.label for step in recording.steps}
    taken, cells = {*signatures, *list_names(recording.body), "request"}, list[tuple[str, ast.expr]]()
    for node in ast.walk(syntax.parse_unchecked(recording.body)):
        match node:
            case ast.Assert(
                ast.Compare(comparators=[ast.Call(ast.Attribute(attr="approx"), [value]) | value])
            ):
                cells.append(("expected", value))
            case ast.keyword("match", value) if recording.raises:
                cells.append(("message", value))
            case ast.Call() if ast.unparse(node) in calls:
                names = [
                    each.name for each in signatures.get(calls[ast.unparse(node)], ()) if each.is_positional
                ]
                names += [f"argument_{at}" for at in range(len(names) + 1, len(node.args) + 1)]
                given = [*zip(names, node.args, strict=False), *((k.arg, k.value) for k in node.keywords)]
                cells += [(name_variable(key, taken), value) for key, value in given if key]
    cells.sort(key=lambda cell: cell[0] in ("expected", "message"))
    texts = {column: ast.get_source_segment(recording.body, node) or "" for column, node in cells}
    variable = recording.script.steps[0].partition(" = ")[0]
    if len(texts) < len(cells) or any(
        text[0] == "*" or variable in list_names(text) for text in texts.values()
    ):
        return None
    return syntax.replace(recording.body, [(node, column) for column, node in cells]), texts


def _name_test(recording: Recording, signatures: Signatures) -> str:
    *before, last = recording.steps
    words = [recording.name, last.label] if last.label != recording.name else [recording.name]
    call = getattr(syntax.parse_unchecked(last.code).body[0], "value", None)
    if isinstance(call, ast.Call) and len(call.args) + len(call.keywords):
        optional = [each.name for each in signatures.get(last.label, ())[: len(call.args)] if each.default]
        if options := [*optional, *(str(word.arg) for word in call.keywords)][:2]:
            words += ["with", "_and_".join(options)]
    changed = [subject for subject in last.checks if subject.isidentifier()]
    if RAISES in last.checks:
        words += ["raises", last.checks[RAISES]]
    elif PRINTED in last.checks:
        words.append("prints")
    elif changed and " = " not in last.code:
        words += ["changes", changed[0]]
    elif last.checks == {VALUE: "None"} and not before:
        words.append("returns_none")
    if earlier := [step.label for step in before if step.lines and step.label not in words]:
        words += ["after", earlier[-1]]
    return "test_" + "_".join(map(to_snake_case, words))


def _write_test(name: str, group: Sequence[Recording], signatures: Signatures) -> Iterator[str]:
    body, columns = group[0].body, []
    rows = [row for each in group if (row := _read_row(each, signatures))]
    if len(rows) > 1:
        body, columns = rows[0][0], list(rows[0][1])
        form = "(%s)" if columns[1:] else "%s"
        yield f"@pytest.mark.parametrize(\n    {form % ', '.join(map(repr, columns))},\n    ["
        yield from (f"        {form % ', '.join(row[key] for key in columns)}," for _, row in rows)
        yield "    ],\n)"
    yield f"def {name}({', '.join(columns + ['capsys'] * (PRINTED in body))}):"
    yield from (f"    {line}" for line in body.split("\n"))


def _use_double_quotes(string: re.Match[str]) -> str:
    return string[0].replace("'", '"') if string[0].count("'") == 2 and '"' not in string[0] else string[0]
