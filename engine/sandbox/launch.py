"""How a fork server is started under each means, and what its children may read."""

import importlib.util
import json
import mimetypes
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from ...registry.errors import SandboxError
from . import environments, scratch

# All that confined code sees of an environment.
VARIABLES = {
    "PYTHONUTF8": "1",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "USER": "sandbox",
    # An arena for each thread, or a thread for each core, would use up the address space.
    "MALLOC_ARENA_MAX": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}

_PRIVATE_TEMP = "/scratch"
_PYTEST_PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/usr/share/locale", "/etc/localtime", "/dev/urandom", "/dev/zero"),
    *("/System/Library", "/var/db/timezone", "/opt/homebrew/Cellar", "/usr/local/Cellar"),
)


class NoSpaceError(SandboxError):
    """The fault is the disk's: neither the code nor the means of confinement is to blame."""

    def __init__(self, message: str = "") -> None:
        message = message or f"There is no space left in the temporary folder {tempfile.gettempdir()}."
        super().__init__(message, "Free some space, or set TMPDIR to a folder that has some.")


def temporary_folder() -> str:
    try:
        return os.path.realpath(tempfile.gettempdir())
    except FileNotFoundError:
        raise NoSpaceError(
            "No temporary folder can be written to: no space left, or no permission."
        ) from None


def landlock_abi() -> int:
    """The kernel's Landlock version, or 0."""
    if sys.platform != "linux":
        return 0
    from . import landlock  # It loads the C library in a way that Windows does not allow.

    try:
        return landlock.abi()
    except OSError:
        return 0


def moves_files(means: str) -> bool:
    """Whether confined code can move a file into another folder, which Landlock's first version forbids."""
    return means != "landlock" or landlock_abi() != 1


def candidates() -> tuple[str, ...]:
    """The means worth trying on this system, best first."""
    if not moves_files("landlock"):
        return ("bubblewrap", "landlock")
    return {"linux": ("landlock", "bubblewrap"), "darwin": ("sandbox-exec",)}.get(sys.platform, ())


def command(means: str, memory_mb: int, borrowed: Path | None = None) -> list[str]:
    """`borrowed` is one more folder that the children may read."""
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    here = Path(__file__).resolve().parent
    lent = _lent_packages()
    readable = [path for path in (*_python_folders(), *lent.values(), *_SYSTEM) if os.path.exists(path)]
    readable += [str(path) for path in mimetypes.knownfiles if os.path.isfile(path)]
    readable += [str(borrowed)] if borrowed else []
    config = {
        "means": means,
        "landlock_abi": landlock_abi(),
        "memory_mb": memory_mb,
        "lent": lent,
        "readable": readable,
        "temp": _PRIVATE_TEMP if means == "bubblewrap" else temporary_folder(),
    }
    server = [python, "-S", "-P", str(here / "boot.py"), json.dumps(config)]
    if means != "bubblewrap":
        return server
    ours = [python, str(here), str(here.parent / "verifier"), str(environments.root(create=True))]
    return [*_bubblewrap([*readable, *ours]), *server]


def variables(hash_seed: int) -> dict[str, str]:
    chosen = VARIABLES | {"PYTHONHASHSEED": str(hash_seed)}
    if "LD_LIBRARY_PATH" in os.environ:  # Some builds of Python cannot start without it.
        chosen["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
    return chosen


def _python_folders() -> list[str]:
    base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    folders = [sysconfig.get_path(name, vars=base) for name in ("stdlib", "platstdlib")]
    folders += [os.path.join(sys.base_prefix, name) for name in ("lib", "share/zoneinfo")]
    return sorted({*folders, *map(os.path.realpath, folders)})


def _lent_packages() -> dict[str, str]:
    specs = filter(None, map(importlib.util.find_spec, _PYTEST_PACKAGES))
    return {
        spec.name: os.path.dirname(spec.origin) if spec.submodule_search_locations else spec.origin
        for spec in specs
        if spec.origin
    }


def _bubblewrap(readable: list[str]) -> list[str]:
    program = shutil.which("bwrap")
    if program is None:
        raise SandboxError("bwrap is not installed")
    arguments = [program, "--unshare-all", "--cap-drop", "ALL", "--dev-bind", os.devnull, os.devnull]
    # A backstop for deleted files, which the watcher cannot see without /proc.
    # A bubblewrap that is setuid, or older than 0.7, refuses it.
    size = ["--size", str(2 * scratch.MAX_BYTES)]
    probe = subprocess.run([program, *size, "--tmpfs", _PRIVATE_TEMP, "--version"], capture_output=True)
    if probe.returncode == 0:
        arguments += size
    arguments += ["--tmpfs", _PRIVATE_TEMP]
    for path in readable:
        arguments += ["--dev-bind" if path.startswith("/dev/") else "--ro-bind-try", path, path]
    return [*arguments, "--remount-ro", "/", "--chdir", "/"]
