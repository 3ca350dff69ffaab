"""Kills a real process before each of its steps on the disk."""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from parts import snapshot

from toolcrib.engine.export import replacing

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

OWN = {"mine.txt": "mine", "data/more.txt": "more"}
OLD = {"__init__.py": "old", "_a.py": "old", "_gone.py": "old", **OWN}
CHANGED = {"_a.py": "new", "_gone.py": None, "tests/test_a.py": "new", "toolcrib.json": "new"}
STEPS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "ctypes.dlopen"}


def as_bytes(files):
    return {path: text.encode() for path, text in files.items() if text is not None}


def killed_at(step, folder):
    """Whether the write had that many steps."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    counter = itertools.count()

    def die(event, arguments):
        if event in STEPS and next(counter) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(die)
        replacing.write(folder, dict.fromkeys(CHANGED) | as_bytes(CHANGED))
        os._exit(0)
    finally:
        os._exit(1)


def no_exchange(first, second):
    raise OSError


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_killed_write_leaves_no_mixed_package(can_swap, monkeypatch):
    if not can_swap:
        monkeypatch.setattr(replacing, "_exchange", no_exchange)
    folder, whole = Path("project/tools"), [as_bytes(OLD), as_bytes(OLD | CHANGED)]
    for step in itertools.count():
        shutil.rmtree("project", ignore_errors=True)
        (folder / "data").mkdir(parents=True)
        for path, text in OLD.items():
            (folder / path).write_text(text)
        if not killed_at(step, folder):
            break
        left = {path: data for path, data in snapshot(folder).items() if not path.startswith(".")}
        assert left in whole or (not can_swap and left["__init__.py"].startswith(b"raise ImportError"))
        replacing.recover(folder)
        assert snapshot(folder) in whole and os.listdir("project") == ["tools"]
    assert step > 20 and snapshot(folder) == whole[1] and os.listdir("project") == ["tools"]
