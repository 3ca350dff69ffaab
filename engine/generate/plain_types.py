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
    made = f"{name}({', '.join(f'{field}={field!r}' for field in fields)})"
    reads = [f"assert made.{field} == {field!r}" for field in fields if field in _attributes(node)]
    if any(base.endswith(("Enum", "Flag")) for base in bases(node)):
        members = [ast.unparse(line.targets[0]) for line in node.body if isinstance(line, ast.Assign)]
        lines = [f"assert list({name}.__members__) == {members!r}"]
    elif name.endswith(("Error", "Exception")) or any(
        b.endswith(("Error", "Exception")) for b in bases(node)
    ):
        lines = [f"made = {made}", "assert isinstance(made, Exception)", *reads]
    elif reads:
        lines = [f"made = {made}", *reads]
    else:
        return None
    code = f"def test_{name.lower()}_has_its_shape():\n" + "".join(f"    {line}\n" for line in lines)
    return TestFile.read(code, "model", subjects=draft.names)


def _fields(node: ast.ClassDef) -> list[str]:
    """The constructor's parameters."""
    for member in node.body:
        if isinstance(member, ast.FunctionDef):
            return [each.name for each in syntax.parameters(member.args)[1:] if "*" not in each.kind]
    if "dataclass" not in decorators(node) and "NamedTuple" not in bases(node):
        return []
    declared = [line for line in node.body if isinstance(line, ast.AnnAssign)]
    return [ast.unparse(line.target) for line in declared if syntax.last_name(line.annotation) != "ClassVar"]


def _attributes(node: ast.ClassDef) -> set[str]:
    targets = [inner for inner in ast.walk(node) if isinstance(getattr(inner, "ctx", None), ast.Store)]
    return set(map(syntax.last_name, targets))
