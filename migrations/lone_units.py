"""Turns an old version into the files of a unit of its own. It reads the code, and never runs it."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .old_tests import TestConverter, list_tests
from .old_versions import Lookup, Version, digest
from .syntax import Definition, parse

_WIDTH = 88
# pytest loads these, so the code passed its tests with `import urllib` alone. Exports added the submodule.
_SUBMODULES = {
    "collections": "abc",
    "concurrent": "futures",
    "email": "base64mime charset encoders errors header iterators message quoprimime utils",
    "importlib": "abc machinery metadata resources util",
    "unittest": "mock",
    "urllib": "parse",
}
_IGNORE_SUPPORT = b"""\
# These hold the tests' helpers and data, whatever their files are called.
collect_ignore_glob = ["support_*"]
"""


@dataclass
class LoneUnit:
    """`imports` and `test_imports` are by unit. `suites` are as the table `definitions` has them."""

    version: Version
    files: dict[str, bytes] = field(default_factory=dict)
    suites: list[dict[str, Any]] = field(default_factory=list)
    imports: dict[str, Version] = field(default_factory=dict)
    test_imports: dict[str, Version] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return f"{self.version.unit}.py"

    @property
    def facts(self) -> dict[str, Any]:
        """The fields of its snapshot that the column `snapshots.facts` holds."""
        return {
            "tops": (self.version.unit,),
            "module": "",
            "test_paths": tuple(sorted(suite["path"] for suite in self.suites)),
            # Its doctests never ran in place, and a model's count only if they pass.
            "authors": {self.path: "model"} | {suite["path"]: suite["author"] for suite in self.suites},
            "requirements": self.version.requirements,
            "pytest_settings": {},
            "not_passing": (),
        }


def convert(version: Version, lookup: Lookup) -> LoneUnit:
    unit = LoneUnit(version)
    targets = [(target, pin.names) for pin in version.pins if (target := lookup(pin))]
    unit.imports = {target.unit: target for target, _ in targets}
    imports = [_format_import(target.unit, names) for target, names in targets]
    unit.files[unit.path] = _render(version, sorted(imports)).encode(errors="backslashreplace")
    tests, stem = TestConverter(version, lookup), version.unit.strip("_")
    for suite in version.suites:
        folder = f"{stem}_tests/" if suite.files else ""
        earlier = sum(each["path"].startswith(f"{folder}test_") for each in unit.suites)
        path = f"{folder}test_{stem}_{earlier + 1}.py" if earlier else f"{folder}test_{stem}.py"
        data = unit.files[path] = tests.convert(suite.code.encode(errors="backslashreplace"))
        unit.files |= {folder + name: file for name, file in tests.convert_support(suite).items()}
        if folder:
            unit.files[f"{folder}__init__.py"] = b""
        if any(re.search(r"/(conftest|test_\w*|\w*_test)\.py$", name) for name in suite.files):
            unit.files[f"{folder}conftest.py"] = _IGNORE_SUPPORT
        facts = {"path": path, "author": suite.author, "tests": list_tests(data), "indirect": ()}
        unit.suites.append(facts | {"digest": digest(data), "lines": ((1, data.count(b"\n") + 1),)})
    own = {version.unit, *unit.imports}
    unit.test_imports = {name: target for name, target in tests.needed.items() if name not in own}
    return unit


def _render(version: Version, imports: Sequence[str]) -> str:
    """The source, with its description on top and its dependencies imported."""
    source = version.source_code.strip("\n")
    tree, lines = parse(source), source.split("\n")
    imports = [*(f"import {module}" for module in sorted(set(_list_unimported(version, tree)))), *imports]
    at = _find_end_of_imports(tree)
    code = next((node for node in tree.body if node.lineno > at), None)
    head = [_format_heading(version.description, tree), "\n".join(lines[:at]), "\n".join(imports)]
    parts = ["\n\n".join(filter(None, head)), "\n".join(lines[at:]).lstrip("\n")]
    text = ("\n\n\n" if isinstance(code, Definition) else "\n\n").join(filter(None, parts)) + "\n"
    if version.unit.endswith("_test"):
        text += "\n\n__test__ = False  # Despite this file's name, pytest has nothing to collect here.\n"
    return text


def _format_heading(description: str, tree: ast.Module) -> str:
    """The module's docstring, unless the source has one or already says the same."""
    docstrings = (ast.get_docstring(node) or "" for node in tree.body if isinstance(node, Definition))
    words = " ".join(description.split())
    is_said = any(" ".join(text.split()).startswith(words) for text in docstrings)
    if not words or is_said or ast.get_docstring(tree) is not None:
        return ""
    wrapper = textwrap.TextWrapper(_WIDTH - 3, break_long_words=False, break_on_hyphens=False)
    text = "\n".join(map(wrapper.fill, description.strip().split("\n"))).replace("\\", "\\\\")
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    return '"""' + re.sub(r'"(?="|\Z)', r'\\"', text + "\n" if "\n" in text else text) + '"""'


def _list_unimported(version: Version, tree: ast.Module) -> Iterator[str]:
    """The submodules that the source reaches through a package, having imported only the package."""
    nodes = list(ast.walk(tree)) if any(name in version.source_code for name in _SUBMODULES) else []
    imported = {each.name for n in nodes if isinstance(n, ast.Import) for each in n.names if not each.asname}
    taken = {*version.names, *(name.rpartition(" as ")[2] for pin in version.pins for name in pin.names)}
    packages = {name.partition(".")[0] for name in imported} & _SUBMODULES.keys() - taken
    for node in nodes:
        match node:
            case ast.Attribute(value=ast.Name(id=package), attr=module) if package in packages:
                if module in _SUBMODULES[package].split() and f"{package}.{module}" not in imported:
                    yield f"{package}.{module}"


def _find_end_of_imports(tree: ast.Module) -> int:
    """The last line of the docstring and the imports that open the module."""
    end = 0
    for node, following in zip(tree.body, [*tree.body[1:], None], strict=False):
        shares_line = following is not None and following.lineno == node.end_lineno
        is_docstring = node is tree.body[0] and ast.get_docstring(tree) is not None
        if not (is_docstring or isinstance(node, ast.Import | ast.ImportFrom)) or shares_line:
            break
        end = node.end_lineno or end
    return end


def _format_import(module: str, names: Sequence[str]) -> str:
    line = f"from {module} import {', '.join(sorted(names))}"
    if len(line) <= _WIDTH:
        return line
    return f"from {module} import (\n" + "".join(f"    {name},\n" for name in sorted(names)) + ")"
