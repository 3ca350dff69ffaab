import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["migrations", "registry", "engine", "planner", "server", "cli"]


def imported(path):
    package = ["toolcrib", *path.relative_to(ROOT).parts[:-1]]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            yield from ([*base, *filter(None, (node.module or "").split(".")), a.name] for a in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    paths = list((ROOT / layer).rglob("*.py"))
    reached = {parts[1] for path in paths for parts in imported(path) if parts[0] == "toolcrib"}
    assert paths and reached <= set(LAYERS[: LAYERS.index(layer) + 1])
