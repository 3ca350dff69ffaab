"""Types that do nothing: records, enums and exceptions. Tests of them only restate the code."""

import ast

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.abstract import bases, decorators, is_plain
from ...registry.source.signatures import definition
from ...registry.suites.testfile import TestFile


def shape_test(draft: Component) -> TestFile | None:
    """A test that such a type can be made and read, or None for any other. Its users' tests do the rest."""
    node = definition(draft.source_code, draft.name)
    if not isinstance(node, ast.ClassDef) or not is_plain(node):
        return None
    name, fields = node.name, _fields(node)
    made = f"{name}({', '.join(f'{field}={value}' for field, value in fields.items())})"
    reads = [f"assert made.{field} == {fields[field]}" for field in fields if field in _attributes(node)]
    if any(base.endswith(("Enum", "Flag")) for base in bases(node)):
        members = [ast.unparse(line.targets[0]) for line in node.body if isinstance(line, ast.Assign)]
        lines = [f"assert set({name}.__members__).issuperset({members!r})"]
    elif name.endswith(("Error", "Exception")) or any(
        b.endswith(("Error", "Exception")) for b in bases(node)
    ):
        lines = [f"made = {made}", "assert isinstance(made, Exception)", *reads]
    elif reads:
        lines = [f"made = {made}", *reads]
    else:
        return None
    code = f"def test_{name.lower()}_has_its_shape():\n" + "".join(f"    {line}\n" for line in lines)
    code = f"from unittest.mock import sentinel\n\n\n{code}" if "sentinel." in code else code
    return TestFile.read(code, "model", subjects=draft.names)


def _fields(node: ast.ClassDef) -> dict[str, str]:
    """The constructor's parameters, each with a value that a type checker accepts for it."""
    hints: dict[str, ast.expr | None] = {}
    if constructor := next((each for each in node.body if isinstance(each, ast.FunctionDef)), None):
        given = constructor.args
        hints = {
            each.arg: each.annotation for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)[1:]
        }
    elif "dataclass" in decorators(node) or "NamedTuple" in bases(node):
        hints = {
            ast.unparse(each.target): each.annotation for each in node.body if isinstance(each, ast.AnnAssign)
        }
    kinds = {name: syntax.last_name(hint) if hint else "str" for name, hint in hints.items()}
    return {
        name: repr(name) if kind == "str" else f"sentinel.{name}"
        for name, kind in kinds.items()
        if kind != "ClassVar"
    }


def _attributes(node: ast.ClassDef) -> set[str]:
    targets = [inner for inner in ast.walk(node) if isinstance(getattr(inner, "ctx", None), ast.Store)]
    return set(map(syntax.last_name, targets))
