"""Projects to add and export, and clones of a git repository that each have a registry."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull, "PATH": os.environ["PATH"]}
GIT_SETTINGS = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "maintenance.auto=false"]


def write(files, root="."):
    for name, text in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text, text
    Path(path).write_text(text.replace(old, new))


def add_files(crib, files, source, tests=None, **options):
    """Writes the files under src/, and adds one of them."""
    write(files, "src")
    result = crib.add(Path("src", source), tests=tests and Path("src", tests), **options)
    assert result.ok, result.failures
    return result


def define(crib, name, body, check="", parameters="n", **options):
    """Stores a function in a file of its own, or its next version."""
    tests = f"def test_{name}():\n    assert {check}\n" if check else None
    result = crib.add(f"def {name}({parameters}):\n    return {body}\n", tests=tests, update=True, **options)
    assert result.ok, result.failures


def run_pytest(*arguments, cwd="."):
    """The last line that plain pytest prints, having passed."""
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-pno:cacheprovider", *map(str, arguments)]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout
    return done.stdout.splitlines()[-1]


def take(crib, folder, **options):
    """The ids that `add --update` stores. A sync has nothing to say after it."""
    result = crib.add(Path(folder), update=True, **options)
    assert result.ok, result.failures
    assert crib.sync(folder, check=True).was_current
    return sorted(each.id for each in result.components if each.outcome != "reused")


class Clone:
    def __init__(self, root, crib):
        self.root, self.crib, self.tools = root, crib, root / "tools"
        root.mkdir(parents=True)
        self.git("init", "--template=", "-b", "main")

    def git(self, *arguments, check=True):
        command = ["git", "-C", self.root, *GIT_SETTINGS, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=GIT)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Work")

    def pull(self, other, check=True):
        self.git("pull", "--no-rebase", "--no-edit", other.root, "main", check=check)

    def store(self, name, old, new):
        source = self.crib.get(name).source_code
        assert old in source
        result = self.crib.add(source.replace(old, new), update=True)
        assert result.ok, result.failures

    def change(self, name, old, new, upgrade=False):
        self.store(name, old, new)
        assert not upgrade or self.crib.upgrade().ok
        self.crib.sync(self.tools)
        self.commit()

    def take(self, **options):
        taken = take(self.crib, self.tools, **options)
        self.commit()
        return taken
