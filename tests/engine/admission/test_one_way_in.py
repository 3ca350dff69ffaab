import ast
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_only_what_was_checked_is_stored():
    """A changeset, an accepted proposal, and a backup as it was. `sync` only notes what it wrote."""
    callers = set()
    for layer in ("registry", "engine", "planner", "server", "cli"):
        for path in (ROOT / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Attribute) and ast.unparse(node).lower().endswith("store.put"):
                    callers.add(path.relative_to(ROOT).as_posix())
    stores = {"engine/admission/commit.py", "planner/change/proposal.py", "engine/export/backup.py"}
    assert callers == stores | {"engine/export/origin.py"}
