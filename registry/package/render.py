"""The one renderer: a closure becomes a self-contained package, for the sandbox, exports and wheels alike.

The package uses relative imports only, so it works under any name.
"""

import ast
import re
import textwrap
from collections.abc import Sequence

from ..component import Component
from ..source.parsing import outline
from .fronts import fronts, tests_front
from .naming import module_name

_WIDTH = 88
# pytest loads these, so in the sandbox `import urllib` is enough for `urllib.parse`. Elsewhere it is not.
_SUBMODULES = {
    "collections": "abc",
    "concurrent": "futures",
    "email": "base64mime charset encoders errors header iterators message quoprimime utils",
    "importlib": "abc machinery metadata resources util",
    "unittest": "mock",
    "urllib": "parse",
}


def module_path(component: Component) -> str:
    return f"{module_name(component.key)}.py"


def suite_paths(component: Component) -> list[str]:
    """Where each of `component.suites` goes, in the same order."""
    stem = f"tests/test{module_name(component.key)}"
    return [f"{stem}__{suite.exported_author}{n}.py" for n, suite in enumerate(component.suites, 1)]


def render(closure: Sequence[Component], *, tests: bool = True) -> dict[str, str]:
    """The package's text files, by path inside it. The result does not depend on the closure's order."""
    members = sorted(closure, key=lambda member: module_name(member.key))
    files = fronts(members) | {"py.typed": ""}
    if tests and any(member.suites for member in members):
        files["tests/__init__.py"] = tests_front(members)
    for member in members:
        files[module_path(member)] = render_module(member)
        if tests:
            files.update(zip(suite_paths(member), (suite.code for suite in member.suites), strict=True))
    return files


def support_files(closure: Sequence[Component]) -> dict[str, bytes]:
    """What goes with the tests, by path inside the package. Whoever makes a suite keeps its paths apart."""
    files = {}
    for member in closure:
        for suite in member.suites:
            files.update((f"tests/{file.path}", file.data) for file in suite.files)
    return files


def render_module(component: Component) -> str:
    """The component's source, with its description on top and its dependencies imported."""
    source = component.source_code.strip("\n")
    tree, lines = outline(source), source.split("\n")
    imports = [f"import {module}" for module in _unimported(component, tree)]
    imports += [
        _import(module_name(pin.name), pin.names)
        for pin in sorted(component.pins, key=lambda pin: module_name(pin.name))
    ]
    at = _end_of_imports(tree)
    code = next((node for node in tree.body if node.lineno > at), None)
    gap = "\n\n\n" if isinstance(code, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) else "\n\n"
    head = [_heading(component.description, tree), "\n".join(lines[:at]), "\n".join(imports)]
    parts = ["\n\n".join(filter(None, head)), "\n".join(lines[at:]).lstrip("\n")]
    text = gap.join(filter(None, parts)) + "\n"
    if module_name(component.key).endswith("_test"):
        text += "\n\n__test__ = False  # Despite this file's name, pytest has nothing to collect here.\n"
    return text


def docstring(text: str) -> str:
    """A string literal whose value is `text`, whatever `text` holds."""
    escaped = "".join(
        c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text.replace("\\", "\\\\")
    )
    return '"""' + re.sub(r'"(?="|\Z)', r'\\"', escaped) + '"""'


def _heading(description: str, tree: ast.Module) -> str:
    """The module's docstring, unless the source has one or already says the same."""
    said = [
        " ".join((ast.get_docstring(node) or "").split())
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    ]
    words = " ".join(description.split())
    if not words or ast.get_docstring(tree) is not None or any(text.startswith(words) for text in said):
        return ""
    wrapper = textwrap.TextWrapper(_WIDTH - 3, break_long_words=False, break_on_hyphens=False)
    text = "\n".join(wrapper.fill(line) for line in description.strip().split("\n"))
    return docstring(text + "\n" if "\n" in text else text)


def _unimported(component: Component, tree: ast.Module) -> list[str]:
    """The submodules that the source reaches through a package, having imported only the package."""
    if not any(package in component.source_code for package in _SUBMODULES):
        return []
    imported, used = set(), set()
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                imported.update(alias.name for alias in names if not alias.asname)
            case ast.Attribute(value=ast.Name(id=package), attr=module):
                used.add((package, module))
    taken = {*component.names, *(name for pin in component.pins for name in pin.bound)}
    packages = {name.partition(".")[0] for name in imported} & _SUBMODULES.keys() - taken
    found = {f"{p}.{module}" for p, module in used if p in packages and module in _SUBMODULES[p].split()}
    return sorted(found - imported)


def _end_of_imports(tree: ast.Module) -> int:
    """The last line of the docstring and imports that open the module."""
    end = 0
    for node, following in zip(tree.body, [*tree.body[1:], None], strict=False):
        shares_line = following is not None and following.lineno == node.end_lineno
        is_docstring = node is tree.body[0] and ast.get_docstring(tree) is not None
        if not (is_docstring or isinstance(node, ast.Import | ast.ImportFrom)) or shares_line:
            break
        end = node.end_lineno or end
    return end


def _import(module: str, names: Sequence[str]) -> str:
    line = f"from .{module} import {', '.join(sorted(names))}"
    if len(line) <= _WIDTH:
        return line
    return f"from .{module} import (\n" + "".join(f"    {name},\n" for name in sorted(names)) + ")"
