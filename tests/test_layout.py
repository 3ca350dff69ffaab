import ast
import tomllib
from pathlib import Path

import networkx as nx
import pytest

import toolcrib.planner

ROOT = Path(__file__).parent.parent
LAYERS = ["migrations", "registry", "engine", "planner", "server", "cli"]
SOURCES = {
    path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_text())
    for layer in LAYERS
    for path in (ROOT / layer).rglob("*.py")
}
PACKAGES = {parts[:-1] for parts in SOURCES if parts[-1] == "__init__"}


def imported(module):
    """The modules of ours that it imports, anywhere in it."""
    for node in ast.walk(SOURCES[module]):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (*module[: -node.level], *filter(None, (node.module or "").split(".")))
            for alias in node.names:
                named = (*base, alias.name)
                choices = [named, (*named, "__init__"), base, (*base, "__init__")]
                yield next(each for each in choices if each in SOURCES)


IMPORTS = [(module, other) for module in SOURCES for other in imported(module)]


def test_the_source_imports_itself_only_relatively():
    # Alembic loads a migration by its path, with no package around it.
    for module, tree in ((name, tree) for name, tree in SOURCES.items() if "versions" not in name[:-1]):
        lines = [
            ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        assert not [line for line in lines if line.split()[1].startswith("toolcrib")], module


def test_imports_run_one_way_between_the_folders():
    assert not [pair for pair in IMPORTS if LAYERS.index(pair[1][0]) > LAYERS.index(pair[0][0])]


@pytest.mark.parametrize("package", sorted(PACKAGES), ids="/".join)
def test_the_members_of_a_package_form_no_cycle(package):
    graph, depth = nx.DiGraph(), len(package)
    for module, other in IMPORTS:
        if module[:depth] == other[:depth] == package and module[depth] != other[depth]:
            graph.add_edge(module[depth], other[depth])
    assert not list(nx.simple_cycles(graph))


def test_only_the_facade_touches_its_private_members():
    for module, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("__"):
                assert not ast.unparse(node.value).endswith(("crib", "services")), (module, node.lineno)


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert sorted(listed) == sorted(".".join(["toolcrib", *package]) for package in PACKAGES)


def test_the_tests_mirror_the_tree():
    folders = {path.parent.relative_to(ROOT / "tests").parts for path in (ROOT / "tests").rglob("test_*.py")}
    assert folders - PACKAGES == {()}


def test_every_public_name_can_be_imported():
    assert all(getattr(toolcrib.planner, name).__name__ == name for name in toolcrib.planner.__all__)
