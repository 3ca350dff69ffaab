"""A patch is written whole or not at all, and git reads it as it is meant."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from parts import snapshot
from projects import write

from toolcrib.planner import InputError, Patch

OLD = {
    "crlf.py": b"a = 1\r\nb = 2\r\n",
    "latin.py": b"# coding: latin-1\n# caf\xe9\rx\x0c\na = 1\n",
    "pkg/no end é.py": b"a = 1",
    "gone.py": b"a = 1\n",
}
NEW = {name: data.replace(b"= 1", b"= 3") for name, data in OLD.items() if name != "gone.py"}
NEW |= {"fresh/__init__.py": b"", "fresh/new.py": b"a = 3\n"}


def read_all(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_git_apply_and_write_give_the_same_bytes(tmp_path):
    for folder in ("ours", "gits"):
        write(OLD, folder)
        Path(folder, "crlf.py").chmod(0o750)
    patch = Patch(tmp_path / "ours", OLD, NEW)
    patch.write()
    subprocess.run(["git", "apply"], input=patch.to_bytes(), cwd="gits", check=True)
    assert read_all("ours") == read_all("gits") == NEW
    assert Path("ours/crlf.py").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("meanwhile", "message"),
    [({"pkg/no end é.py": "mine"}, "edited meanwhile"), ({"fresh": "a file"}, "cannot be written")],
)
def test_one_file_in_the_way_stops_all(tmp_path, meanwhile, message):
    write(OLD | meanwhile, "ours")
    before = snapshot(Path("ours"))
    with pytest.raises(InputError, match=message):
        Patch(tmp_path / "ours", OLD, NEW).write()
    assert snapshot(Path("ours")) == before


def test_a_write_that_has_begun_outlives_a_kill():
    write({"a.py": "1"}, "ours")
    os.mkfifo("ours/b.py")  # The writer waits here, when it checks that the file is as it was.
    script = (
        "from pathlib import Path; from toolcrib.planner import Patch\n"
        "Patch(Path('ours'), {'a.py': b'1', 'b.py': b'1'}, {'a.py': b'2', 'b.py': b'2'}).write()"
    )
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True) as process:  # noqa: SIM117
        with open("ours/b.py", "wb") as pipe:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            pipe.write(b"1")
    for _ in range(600):
        if len(os.listdir("ours")) == 2:
            break
        time.sleep(0.05)
    assert read_all("ours") == {"a.py": b"2", "b.py": b"2"}
