import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.sandbox import scratch
from toolcrib.engine.sandbox.pool import cores
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.errors import SandboxError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

NAP = "open('started', 'w').close() or __import__('time').sleep({})"
HOST = f"""
import signal, sys
from toolcrib.engine.config.settings import Settings
from toolcrib.engine.verifier import Verifier
signal.signal(signal.SIGINT, signal.default_int_handler)
Verifier(Settings(sandbox=sys.argv[1], test_timeout=300)).evaluate([], [{NAP.format(300)!r}])
"""


def processes():
    """The parent of each live process."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*"):
        try:
            state, parent = (path / "stat").read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        if state != "Z":
            parents[int(path.name)] = int(parent)
    return parents


def descendants(pid):
    parents, found = processes(), [pid]
    for ancestor in found:
        found += [child for child, parent in parents.items() if parent == ancestor]
    return found[1:]


def soon(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result


def is_napping(pid):
    return os.path.exists(f"/proc/{pid}/cwd/started")


@pytest.fixture
def temp(tmp_path, monkeypatch):
    folder = tmp_path / "temp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


@pytest.mark.parametrize("means", ["landlock", "bubblewrap"])
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_toolcrib(temp, means, ending):
    with subprocess.Popen([sys.executable, "-c", HOST, means], stderr=subprocess.PIPE, text=True) as host:
        assert soon(lambda: host.poll() is not None or any(map(is_napping, descendants(host.pid))))
        family = set(descendants(host.pid))
        host.send_signal(ending)
        if "No sandbox works" in host.communicate()[1]:
            pytest.skip(f"no {means} here")
    assert len(family) >= 2
    assert soon(lambda: family.isdisjoint(processes()))
    assert list(temp.iterdir()) == []


def test_a_server_that_dies_is_replaced(temp):
    others = set(descendants(os.getpid()))
    with Verifier(Settings()) as verifier, ThreadPoolExecutor(1) as thread:
        running = thread.submit(verifier.evaluate, [], [NAP.format(0.5)])
        (child,) = soon(lambda: [pid for pid in set(descendants(os.getpid())) - others if is_napping(pid)])
        os.kill(processes()[child], signal.SIGKILL)
        assert running.result()[0].ok
        assert child not in processes()

        idle = (set(descendants(os.getpid())) - others).pop()
        os.kill(idle, signal.SIGKILL)
        assert verifier.evaluate([], ["1"])[0].data == 1
    assert list(temp.iterdir()) == []


def test_threads_share_a_few_servers_which_close_ends():
    others = set(descendants(os.getpid()))
    with Verifier(Settings(sandbox="limits")) as verifier, ThreadPoolExecutor(8) as threads:
        assert set(descendants(os.getpid())) <= others
        values = threads.map(lambda n: verifier.evaluate([], [f"{n} * 2"])[0].data, range(16))
        assert list(values) == list(range(0, 32, 2))
        assert 1 <= len(set(descendants(os.getpid())) - others) <= cores()
    assert set(descendants(os.getpid())) <= others
    with pytest.raises(SandboxError, match="closed"):
        verifier.evaluate([], ["1"])


def test_a_scratch_folder_of_any_depth_is_removed(tmp_path):
    folder = scratch.create(str(tmp_path))
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept" / "file").touch()
    os.chdir(folder)
    os.symlink(tmp_path / "kept", "link")
    for _ in range(60):
        os.mkdir("d" * 100)
        os.chdir("d" * 100)
    os.chdir(tmp_path)
    scratch.remove(folder)
    assert not os.path.exists(folder)
    assert (tmp_path / "kept" / "file").exists()
