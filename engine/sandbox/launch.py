"""How a fork server is started under each means, and what its children may read."""

import importlib.util
import json
import mimetypes
import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from ...registry.errors import SandboxError
from . import environments, scratch

# All that confined code sees of an environment.
VARIABLES = {
    "PYTHONHASHSEED": "0",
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


def candidates() -> tuple[str, ...]:
    """The means worth trying on this system, best first."""
    return {"linux": ("landlock", "bubblewrap"), "darwin": ("sandbox-exec",)}.get(sys.platform, ())


def command(means: str, memory_mb: int) -> list[str]:
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    here = Path(__file__).resolve().parent
    lent = _lent_packages()
    readable = [path for path in (*_python_folders(), *lent.values(), *_SYSTEM) if os.path.exists(path)]
    readable += [str(path) for path in mimetypes.knownfiles if os.path.isfile(path)]
    config = {
        "means": means,
        "memory_mb": memory_mb,
        "lent": lent,
        "readable": readable,
        "temp": _PRIVATE_TEMP if means == "bubblewrap" else os.path.realpath(tempfile.gettempdir()),
    }
    server = [python, "-S", "-P", str(here / "boot.py"), json.dumps(config)]
    if means != "bubblewrap":
        return server
    ours = [python, str(here), str(here.parent / "verifier"), str(environments.root(create=True))]
    return [*_bubblewrap([*readable, *ours]), *server]


def variables() -> dict[str, str]:
    """Some builds of Python cannot start without the loader's path."""
    return VARIABLES | {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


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
    # The size is a backstop for deleted files, which the watcher cannot see without /proc.
    arguments += ["--size", str(2 * scratch.MAX_BYTES), "--tmpfs", _PRIVATE_TEMP]
    for path in readable:
        arguments += ["--dev-bind" if path.startswith("/dev/") else "--ro-bind-try", path, path]
    return [*arguments, "--remount-ro", "/", "--chdir", "/"]
