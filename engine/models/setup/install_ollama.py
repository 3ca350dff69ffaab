"""The `ollama` program: the user's own, or conda-forge's build in the data folder."""

import shutil
import subprocess
import sys
from pathlib import Path

from ....registry.errors import ModelError
from ...config.paths import data_dir
from ...events import Consent, Listener
from .steps import my_turn, report_step, require_consent

INSTALL_YOURSELF = "install Ollama from https://ollama.com/download"
_INSTALL_SECONDS = 1800


def find_program() -> Path | None:
    found = shutil.which("ollama") or shutil.which("ollama", path=data_dir() / "ollama" / "bin")
    return Path(found).absolute() if found else None


def require_program(listener: Listener, consent: Consent) -> Path:
    if program := find_program():
        return program
    prefix = data_dir() / "ollama"
    require_consent(
        consent,
        f"Ollama is not installed. Download its CPU build from conda-forge into {prefix}?",
        "Ollama",
        INSTALL_YOURSELF,
    )
    try:
        with my_turn("install", listener):
            if not find_program():
                with report_step("Installing Ollama", listener):
                    _install(prefix)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _failure(str(error)) from None
    if program := find_program():
        return program
    raise _failure(f"there is no program in {prefix}")


def _install(prefix: Path) -> None:
    """Works beside the prefix and renames at the end, so an interrupted install is never mistaken for one."""
    work = prefix.with_name("ollama.partial")
    shutil.rmtree(work, ignore_errors=True)
    try:
        # In a process of its own, which Ctrl-C can stop and whose event loop meets no other.
        done = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("conda_install.py"), work, prefix],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_INSTALL_SECONDS,
            check=False,
        )
        if not (work / "complete").exists():
            raise _failure(done.stderr.decode(errors="replace").strip().rpartition("\n")[2][-400:])
        shutil.rmtree(prefix, ignore_errors=True)
        (work / "prefix").rename(prefix)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _failure(why: str) -> ModelError:
    return ModelError(
        f"Installing Ollama from conda-forge failed: {why}.",
        f"Check the network and the free disk space and try again, or {INSTALL_YOURSELF}.",
    )
