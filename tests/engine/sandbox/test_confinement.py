"""What confined code can and cannot do. Every file, socket and process aimed at is made by the test."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from specimens import as_test, specimen

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.sandbox import launch, pool, seatbelt, syscalls
from toolcrib.engine.sandbox.process import ForkServer
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.errors import SandboxError


@pytest.fixture(scope="module", params=launch.candidates())
def confined(request):
    with Verifier(Settings(sandbox=request.param)) as verifier:
        try:
            verifier.sandbox_name()
        except SandboxError as error:
            pytest.skip(error.message)
        yield verifier


def attempt(verifier, code, **variables):
    script = f"import os, posix, shutil, socket, subprocess\nfrom pathlib import Path\n{code}"
    return verifier.evaluate([], [f"exec({script!r}, scope := {variables!r}) or scope.get('result')"])[0]


def refused(value):
    return value.error in ("PermissionError", "FileNotFoundError", "OSError")


@pytest.mark.parametrize(
    "code",
    [
        "open(bait).read()",
        "open(bait, 'a').write('x')",
        "open(bait + '.new', 'w')",
        "os.listdir(os.path.dirname(bait))",
        "os.remove(bait)",
        "os.rename(bait, 'mine')",
        "os.link(bait, 'mine')",
        "os.symlink(bait, 'mine'); open('mine').read()",
        "os.symlink(bait, 'mine'); os.chmod('mine', 0o777)",
        "os.chmod(bait, 0o777)",
        "posix.chmod(bait, 0o777)",
        "os.utime(bait, (0, 0))",
        "os.truncate(bait, 0)",
        "os.open(bait, os.O_RDONLY | os.O_TRUNC)",
    ],
)
def test_files_outside_are_out_of_reach(confined, tmp_path, code):
    bait = tmp_path / "bait"
    bait.write_text("secret")
    before = bait.stat()
    assert refused(attempt(confined, code, bait=str(bait)))
    assert bait.stat() == before
    assert not bait.with_suffix(".new").exists()


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_sockets_reach_nothing(confined, family, kind):
    with tempfile.TemporaryDirectory() as folder, socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"{folder}/s")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        code = f"socket.socket({int(family)}, {int(kind)}).connect(address)"
        assert refused(attempt(confined, code, address=listener.getsockname()))


@pytest.mark.parametrize(
    "code",
    [
        "os.fork() or os._exit(0)",
        "subprocess.run(['true'])",
        "import sys; os.execv(sys.executable, ['python', '-c', ''])",
        "os.kill(pid, 0)",
        "os.kill(os.getppid(), 0)",
        "open(f'/proc/{pid}/environ').read()",
    ],
)
def test_processes_are_out_of_reach(confined, code):
    assert refused(attempt(confined, code, pid=os.getpid()))


def test_limits_cannot_be_raised(confined):
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))"
    assert attempt(confined, code).error == "ValueError"


def test_the_environment_is_not_passed_on(monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "swordfish")
    with Verifier(Settings()) as verifier:
        seen = attempt(verifier, "result = dict(os.environ)")
    assert seen.ok
    assert "swordfish" not in seen.text


def test_ordinary_work_is_possible(confined):
    code = """
import asyncio, concurrent.futures, mimetypes, sqlite3, ssl, tempfile, uuid, zlib
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "a").write_text("x")
    os.chmod(Path(folder, "a"), 0o640)
    os.utime(Path(folder, "a"), (5, 7))
    shutil.copytree(folder, "copy")
database = sqlite3.connect("data.db")
database.executescript("create table t (n); insert into t values (3)")
with concurrent.futures.ThreadPoolExecutor(32) as threads:
    total = sum(threads.map(abs, range(64)))
copied = os.stat("copy/a")
result = [copied.st_mode & 0o777, copied.st_mtime, total, asyncio.run(asyncio.to_thread(len, "ab")),
    database.execute("select n from t").fetchone()[0], mimetypes.guess_type("a.png")[0], uuid.uuid4().version]
"""
    value = attempt(confined, code)
    assert value.data == [0o640, 7, 2016, 2, 3, "image/png", 4], value.text


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("x = bytearray(2 << 30)", "memory"),
        ("while True: print('x' * 999)", "output"),
        ("while True: os.write(1, b'x' * 999)", "output"),
        ("f = open('big', 'wb'); f.seek(99 << 20); f.write(b'x'); f.flush()", "scratch"),
        ("for n in range(9): open(str(n), 'w').truncate(9 << 20)\nimport time; time.sleep(9)", "scratch"),
    ],
)
def test_a_cap_is_named(confined, code, limit):
    value = attempt(confined, code)
    assert value.error == limit
    assert value.text.startswith(f"{limit} limit")


def test_nothing_is_left_for_the_next_run(confined):
    assert attempt(confined, "os.leak = 1; os.environ['LEAK'] = '1'; Path('leak').touch()").ok
    after = attempt(confined, "result = [hasattr(os, 'leak'), 'LEAK' in os.environ, os.listdir()]")
    assert after.data == [False, False, []]


def test_the_self_test_sees_through_limits_alone():
    server = ForkServer("limits", 512)
    flaw = pool.self_test(server)
    server.close()
    for escape in ("read a file", "write a file", "mode", "signal", "start a process", "socket"):
        assert escape in flaw


def test_with_no_means_it_refuses_unless_the_user_opts_in(monkeypatch):
    monkeypatch.setattr(launch, "candidates", lambda: ("bubblewrap",))
    monkeypatch.setenv("PATH", "")
    with Verifier(Settings()) as verifier, pytest.raises(SandboxError, match=r"not installed.*=limits"):
        verifier.evaluate([], ["1"])
    with Verifier(Settings(sandbox="limits")) as verifier:
        assert (verifier.sandbox_name(), verifier.evaluate([], ["1"])[0].data) == ("limits", 1)


def test_a_means_that_leaks_is_passed_over(confined, monkeypatch):
    monkeypatch.setattr(launch, "candidates", lambda: ("limits", confined.sandbox_name()))
    with Verifier(Settings()) as verifier:
        assert verifier.sandbox_name() == confined.sandbox_name()


def test_cloning_a_file_is_refused_in_a_way_that_makes_python_copy_it(confined):
    if sys.platform != "linux":
        pytest.skip("FICLONE is Linux's")
    code = (
        "import fcntl; Path('a').touch(); fcntl.ioctl(open('b', 'w'), 0x40049409, os.open('a', os.O_RDONLY))"
    )
    assert "[Errno 95]" in attempt(confined, code).text


def test_an_old_or_setuid_bubblewrap_that_refuses_size_works(confined, tmp_path, monkeypatch):
    if confined.sandbox_name() != "bubblewrap":
        pytest.skip("for bubblewrap")
    old = tmp_path / "bwrap"
    old.write_text(
        '#!/bin/sh\ncase " $* " in *" --help "*) echo --size; exit 0;; *" --size "*) exit 1;; esac\n'
        f'exec {shutil.which("bwrap")} "$@"\n'
    )
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with Verifier(Settings(sandbox="bubblewrap")) as verifier:
        assert verifier.evaluate([], ["1"])[0].data == 1


def test_the_first_landlock_comes_second_and_says_why_a_move_fails(confined, monkeypatch):
    if confined.sandbox_name() != "landlock":
        pytest.skip("for Landlock")
    subject = specimen(
        "import os\ndef shelve(name): os.renames(name, f'old/{name}')",
        as_test("open('a', 'w').close()\nshelve('a')\nassert open('old/a').read() == ''"),
    )
    monkeypatch.setattr(launch, "landlock_abi", lambda: 1)
    assert launch.candidates() == ("bubblewrap", "landlock")
    with Verifier(Settings(sandbox="landlock")) as verifier:
        verdict = verifier.check([subject], subject)
    assert verdict.fault == "sandbox"
    assert "before Linux 5.19" in verdict.report


ON_A_SMALL_DISK = """
import contextlib, os, tempfile
from toolcrib.engine.config.settings import Settings
from toolcrib.engine.verifier import Verifier
from toolcrib.registry.errors import SandboxError
def report(verifier):
    try:
        print(verifier.evaluate([], ["1"])[0].text)
    except SandboxError as error:
        print(error)
with Verifier(Settings(sandbox="landlock")) as started, Verifier(Settings()) as fresh:
    report(started)
    filler = os.path.join(tempfile.gettempdir(), "filler")
    with contextlib.suppress(OSError), open(filler, "wb") as file:
        file.write(bytes(1 << 20))
    report(started)
    report(fresh)
    os.remove(filler)
    report(started)
"""


def test_a_full_temporary_folder_is_named_as_the_cause(confined, tmp_path):
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(1 << 18), "--tmpfs", str(tmp_path)]
    can_mount = (
        shutil.which("bwrap") and subprocess.run([*small, "true"], capture_output=True).returncode == 0
    )
    if confined.sandbox_name() != "landlock" or not can_mount:
        pytest.skip("needs Landlock, and bubblewrap to make a small disk")
    command = [*small, "--setenv", "TMPDIR", str(tmp_path), sys.executable, "-c", ON_A_SMALL_DISK]
    done = subprocess.run(command, capture_output=True, text=True)
    full = f"There is no space left in the temporary folder {tmp_path}. Free some space, or set TMPDIR"
    assert [line[: len(full)] for line in done.stdout.splitlines()] == ["1", full, full, "1"], done.stderr


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_no_two_system_calls_share_a_number(machine):
    groups = [value for name, value in vars(syscalls).items() if name.isupper() and isinstance(value, str)]
    numbers = syscalls.numbers(" ".join(groups), machine)
    assert len(set(numbers.values())) == len(numbers)
    assert numbers.keys().isdisjoint({"socket", "connect", "execve", "fork", "ptrace", "prctl"})


def test_the_macos_profile_quotes_paths():
    profile = seatbelt.profile(['/a "b'], ["/c"])
    assert "(deny default)" in profile
    assert r'(subpath "/a \"b")' in profile


AS_A_USER = """
import site, sys
site.addsitedir(sys.argv[1])
sys.path.insert(0, sys.argv[2])
from specimens import as_test, specimen
from toolcrib.engine.config.settings import Settings
from toolcrib.engine.verifier import Verifier
subject = specimen("def one(): return 1", as_test('''
    import os, shutil
    os.makedirs("locked/in")
    os.chmod("locked", 0)
    assert one() == 1
'''))
with Verifier(Settings(sandbox=sys.argv[3])) as verifier:
    print(verifier.check([subject], subject, measure=False).passed)
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
def test_it_works_for_an_ordinary_user(confined):
    """Choosing the means runs the self-test, so this shows confinement too."""
    nobody = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/", "capture_output": True}
    tests = str(Path(__file__).parents[2])
    for python in (sys.executable, shutil.which("python{}.{}".format(*sys.version_info), path=os.defpath)):
        probe = [
            "/bin/sh",
            "-c",
            '"$0" -c "" && ls "$1" "$2"',
            python or "",
            tests,
            sysconfig.get_path("purelib"),
        ]
        if subprocess.run(probe, **nobody).returncode == 0:
            break
    else:
        pytest.skip("no Python that an ordinary user may run")
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, 65534, 65534)
        command = [python, "-c", AS_A_USER, sysconfig.get_path("purelib"), tests, confined.sandbox_name()]
        variables = {"HOME": home, "TMPDIR": home, "PATH": os.defpath}
        done = subprocess.run(command, env=variables, text=True, **nobody)
        if confined.sandbox_name() == "bubblewrap" and "bwrap:" in done.stderr:
            pytest.skip("user namespaces are off for ordinary users")
        assert done.stdout == "True\n", done.stderr
        assert not list(Path(home).glob("toolcrib-*"))
