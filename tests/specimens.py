"""Small components for the tests of the sandbox and the verifier."""

import ast
from textwrap import dedent

from toolcrib.registry.component import Component, Suite
from toolcrib.registry.naming import module_name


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
