"""Third-party packages: one cached folder for each set of requirements that the user has named."""

import contextlib
import hashlib
import importlib.machinery
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from ...registry.errors import InputError, SandboxError
from ..config.paths import cache_dir, config_dir
from ..events import Listener, Notice

_installing = threading.Lock()
_OFFLINE_SIGNS = ("NewConnectionError", "ConnectTimeout", "ProxyError", "SSLError", "Failed to fetch")


def root(*, create: bool = False) -> Path:
    folder = cache_dir() / "environments"
    if create:
        with contextlib.suppress(OSError):  # It matters only if something is to be installed.
            folder.mkdir(parents=True, exist_ok=True)
    return folder


def ensure(requirements: Iterable[str], listener: Listener) -> Path | None:
    """The folder that holds these packages, installed now if need be. None if there are none."""
    wanted = sorted({_normalise(requirement) for requirement in requirements})
    if not wanted:
        return None
    key = json.dumps([wanted, sysconfig.get_config_var("SOABI"), sysconfig.get_platform()])
    folder = root() / hashlib.sha256(key.encode()).hexdigest()[:20]
    if not folder.is_dir():
        with _installing:
            if not folder.is_dir():
                _install(wanted, folder, listener)
    return folder


def vouch(requirements: Iterable[str]) -> None:
    """Remembers that the user named these. Only such a one may come from a URL or be built from source.

    Either can run code unconfined, and a registry that records a requirement may have come with a clone.
    """
    for marker in map(_marker, requirements):
        with contextlib.suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()


def modules(folder: Path | None) -> frozenset[str]:
    """The top-level names that can be imported from an environment."""
    suffixes = tuple(importlib.machinery.all_suffixes())
    names = (
        path.name if path.is_dir() else path.name.partition(".")[0]
        for path in (folder.iterdir() if folder else ())
        if path.is_dir() or path.name.endswith(suffixes)
    )
    return frozenset(filter(str.isidentifier, names)) - {"__pycache__", "bin", "share", "include"}


def _marker(requirement: str) -> Path:
    digest = hashlib.sha256(_normalise(requirement).encode()).hexdigest()[:32]
    return config_dir() / "trusted" / f"requirement-{digest}"


def _normalise(text: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{text!r} is not a requirement.", "Write it like numpy or 'numpy>=2'.") from None
    requirement.name = canonicalize_name(requirement.name)
    return str(requirement)


def _install(wanted: list[str], folder: Path, listener: Listener) -> None:
    names = ", ".join(wanted)
    strangers = [requirement for requirement in wanted if not _marker(requirement).exists()]
    if linked := [requirement for requirement in strangers if "@" in requirement]:
        hint = "If you trust it, name it once with --with, on `add` or `build`."
        raise InputError(f"The requirement {linked[0]} is a link, and you have not named it.", hint)
    listener(Notice(f"Installing {names} for the sandbox."))
    try:
        _sweep()
        with tempfile.TemporaryDirectory(prefix="partial-", dir=root(create=True)) as staging:
            target = os.path.join(staging, "packages")
            command = [*_installer(), "--quiet", "--target", target, *wanted]
            failure = _run([*command, "--only-binary", ":all:"], staging)
            if failure and not strangers and not any(sign in failure for sign in _OFFLINE_SIGNS):
                listener(Notice(f"Found no wheels for all of {names}; trying source distributions."))
                failure = _run(command, staging)
            if failure:
                raise _explain(names, failure)
            os.makedirs(target, exist_ok=True)
            try:
                os.rename(target, folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another toolcrib got there first.
                    raise
    except OSError as error:
        raise SandboxError(f"Could not install {names}: {error}.", f"Check {root()}.") from error


def _sweep() -> None:
    """Removes what installations that were killed a day or more ago left behind."""
    for partial in root().glob("partial-*"):
        with contextlib.suppress(OSError):
            if time.time() - partial.stat().st_mtime > 24 * 3600:
                shutil.rmtree(partial)


def _installer() -> list[str]:
    pip = ["install", "--disable-pip-version-check", "--no-input", "--prefer-binary"]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", *pip]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--compile-bytecode", "--python", sys.executable]
    # An environment made by pipx or uv has no pip, but Python itself ships one.
    for wheel in Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled").glob("pip-*.whl"):
        return [sys.executable, str(wheel / "pip"), *pip]
    raise SandboxError("There is neither pip nor uv to install requirements with.", "Install one of them.")


def _run(command: list[str], folder: str) -> str:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""


def _explain(names: str, failure: str) -> InputError | SandboxError:
    if any(sign in failure for sign in _OFFLINE_SIGNS):
        return SandboxError(f"Could not reach the package index for {names}.", "Check the network.")
    errors = [line.removeprefix("ERROR: ") for line in failure.splitlines() if line.startswith("ERROR: ")]
    reason = errors[-1] if errors else " ".join(failure.split())[-300:]
    return InputError(f"Could not install {names}: {reason.rstrip('.')}.", "Check the name and the version.")
