"""Projects on disk, for the tests of `add`."""

import os
import subprocess
import sys
from pathlib import Path

DOUBLE = "def double(n):\n    return n * 2\n"
QUAD = "def quad(n):\n    return double(double(n))\n"
TEST_DOUBLE = "def test_double():\n    assert double(3) == 6\n"
TEST_QUAD = "def test_quad():\n    assert quad(3) == 12\n"


def write(files, folder="."):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def add(crib, source, tests=None, name="mod", **options):
    write({f"{name}.py": source} | ({f"test_{name}.py": tests} if tests else {}))
    return crib.add(Path(f"{name}.py"), tests=Path(f"test_{name}.py") if tests else None, **options)


def reasons(found):
    return {each.name.rpartition("::")[2]: each.reason for each in found}


def labels(result):
    return {component.key: component.evidence for component in result.components}


def news(result):
    """The ids of the new versions."""
    assert result.ok, result.failures
    return [component.id for component in result.components if component.outcome != "reused"]


def run_pytest(folder="."):
    """Plain pytest's last line, such as "2 passed"."""
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-pno:cacheprovider"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout.strip().rpartition("\n")[2].partition(" in ")[0]
