"""The one renderer: a closure becomes a self-contained package, for the sandbox, exports and wheels alike.

The package uses relative imports only, so it works under any name.
"""

import ast
import hashlib
import re
from collections.abc import Sequence

from .records import Component


def module_name(name: str) -> str:
    """The private module of a component.

    It depends on the name alone, and two names never share one, even on a case-blind disk.
    """
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
    if re.fullmatch(r"[a-z][a-z0-9_]*", name) and not name.endswith(("_type", "_const")):
        return f"_{name}"
    if re.fullmatch(r"(?:[A-Z][a-z][a-z0-9]*)+", name):
        return f"_{words}_type"
    if re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
        return f"_{name.lower()}_const"
    return f"_{re.sub(r'[^a-z0-9_]', '', words)}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def module_path(component: Component) -> str:
    return f"{module_name(component.name)}.py"


def suite_paths(component: Component) -> list[str]:
    """Where each of `component.suites` goes, in the same order."""
    stem = f"tests/test{module_name(component.name)}"
    return [f"{stem}__{suite.author}{n}.py" for n, suite in enumerate(component.suites, 1)]


def render(closure: Sequence[Component], *, tests: bool = True) -> dict[str, str]:
    """The package's files, by path inside it. The result does not depend on the closure's order."""
    members = sorted(closure, key=lambda member: module_name(member.name))
    files = {"__init__.py": _front(members), "py.typed": ""}
    for member in members:
        files[module_path(member)] = render_module(member)
        if tests and member.suites:
            files["tests/__init__.py"] = ""
            files.update(zip(suite_paths(member), (suite.code for suite in member.suites), strict=True))
    return files


def render_module(component: Component) -> str:
    """The component's source, with its description on top and its dependencies imported."""
    lines = component.source_code.strip("\n").split("\n")
    imports = [
        f"from .{module_name(pin.name)} import {', '.join(pin.names)}" for pin in sorted(component.pins)
    ]
    if imports:
        at = _end_of_imports(ast.parse("\n".join(lines)))
        lines[at:at] = ["", *imports] if at else [*imports, "", ""]
    header = [docstring(component.description), ""] if component.description else []
    return "\n".join([*header, *lines]) + "\n"


def docstring(text: str) -> str:
    """A string literal whose value is `text`, whatever `text` holds."""
    escaped = "".join(
        c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text.replace("\\", "\\\\")
    )
    return '"""' + re.sub(r'"(?="|\Z)', r'\\"', escaped) + '"""'


def _end_of_imports(tree: ast.Module) -> int:
    end = 0
    for node, following in zip(tree.body, [*tree.body[1:], None], strict=True):
        shares_line = following is not None and following.lineno == node.end_lineno
        if not isinstance(node, ast.Import | ast.ImportFrom) or shares_line:
            break
        end = node.end_lineno or end
    return end


def _front(members: Sequence[Component]) -> str:
    imports = [f"from .{module_name(member.name)} import {', '.join(member.names)}" for member in members]
    names = "".join(
        f'    "{name}",\n' for name in sorted(name for member in members for name in member.names)
    )
    return "\n".join(['"""Verified components."""', "", *imports, "", f"__all__ = [\n{names}]", ""])
