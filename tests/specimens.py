"""Small components for the tests of the sandbox and the verifier."""

import ast
import zipfile
from textwrap import dedent

from toolcrib.registry.component import Component, Suite
from toolcrib.registry.naming import module_name
from toolcrib.registry.snapshot import Snapshot
from toolcrib.registry.units.program import Program


def specimen(source, model=None, user=None, *, names=None, kind=None, **fields):
    """Exports the source's public definitions. Each suite gets them, and pytest, imported."""
    source = dedent(source).strip()
    nodes = [node for node in ast.parse(source).body if not getattr(node, "name", "_").startswith("_")]
    names = names or tuple(node.name for node in nodes)
    kind = kind or ("type" if nodes and isinstance(nodes[0], ast.ClassDef) else "function")
    header = f"import pytest\nfrom {module_name(names[0])} import {', '.join(names)}\n"
    given = (("user", user), ("model", model))
    suites = tuple(Suite(header + dedent(code), author) for author, code in given if code is not None)
    return Component(names[0], kind, "", "", source, names, suites=suites, **fields)


def as_test(body):
    return "def test_it():\n" + "".join(f"    {line}\n" for line in dedent(body).strip().split("\n"))


def program(files, **facts):
    """One unit, `shop`, of these files."""
    test_paths = tuple(path for path in files if path.rpartition("/")[2].startswith("test_"))
    data = {path: dedent(text).lstrip("\n").encode() for path, text in files.items()}
    return Program({"shop": Snapshot("shop", ("shop",), data, "shop", test_paths, **facts)})


def make_wheel(folder, name, files):
    """A requirement that installs with no index."""
    path, info = folder / f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    usual = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for entry, text in (files | usual).items():
            wheel.writestr(entry, dedent(text))
    return f"{name} @ {path.as_uri()}"
