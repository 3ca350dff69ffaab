"""Third-party packages: one cached folder for each set of requirements that the user has agreed to."""

import contextlib
import hashlib
import importlib.machinery
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path

from ...registry.errors import Advice, InputError, SandboxError
from ..config.paths import cache_dir, config_dir
from ..events import Consent, Listener, Notice

_installing, _asking = threading.Lock(), threading.Lock()
_unsaved: set[Path] = set()
_QUESTION = "Stored code requires {}. Installing it may run its code with your rights. Allow it from now on?"
_INDEX_FAILED = re.compile(
    r"Could not fetch URL \S+: (?!404|410)|HTTP error (?!404|410)\d|Max retries exceeded|Read timed out"
    r"|Connection broken|incomplete-download|Failed to fetch"
)


def root(*, create: bool = False) -> Path:
    folder = cache_dir() / "environments"
    if create:
        with contextlib.suppress(OSError):  # It matters only if something is to be installed.
            folder.mkdir(parents=True, exist_ok=True)
    return folder


def ensure(requirements: Iterable[str], listener: Listener, consent: Consent | None = None) -> Path | None:
    """The folder that holds these packages, installed now if need be. None if there are none."""
    wanted = sorted(set(map(_normalise, requirements)))
    if not wanted:
        return None
    folder = _folder(wanted)
    if not folder.is_dir():
        confirm(wanted, consent)
        with _installing:
            if not folder.is_dir():
                _install(wanted, folder, listener)
    return folder


def confirm(requirements: Iterable[str], consent: Consent | None) -> None:
    """Asks about each requirement that would be installed and that this user has not agreed to yet.

    Installing can run code unconfined, and a registry that records a requirement may have come with a clone.
    """
    wanted = sorted(set(map(_normalise, requirements)))
    if not wanted or _folder(wanted).is_dir():
        return
    with _asking:
        pending = [requirement for requirement in wanted if not _is_agreed(requirement)]
        while pending and consent and consent(_QUESTION.format(pending[0])):
            vouch([pending.pop(0)])
    if pending:
        raise SandboxError(
            f"Stored code requires {', '.join(pending)}, which you have not agreed to install.",
            f"If you trust that, run `toolcrib allow {shlex.join(pending)}` and try again.",
        ).advising(Advice("trust", tuple(pending)))


def vouch(requirements: Iterable[str], *, must_save: bool = False) -> None:
    """Remembers that the user named these or agreed to them, for all of that user's registries."""
    for marker in [_marker(requirement) for requirement in requirements]:
        try:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        except OSError as error:
            if must_save:
                problem = f"Your agreement cannot be saved in {marker.parent}: {error.strerror}."
                raise SandboxError(problem, "Make it writable, or set TOOLCRIB_HOME.") from error
            _unsaved.add(marker)  # It lasts as long as this process.


def modules(folder: Path | None) -> frozenset[str]:
    """The top-level names that can be imported from an environment."""
    suffixes = tuple(importlib.machinery.all_suffixes())
    names = (
        path.name if path.is_dir() else path.name.partition(".")[0]
        for path in (folder.iterdir() if folder else ())
        if path.is_dir() or path.name.endswith(suffixes)
    )
    return frozenset(filter(str.isidentifier, names)) - {"__pycache__", "bin", "share", "include"}


def _folder(wanted: list[str]) -> Path:
    key = json.dumps([wanted, sysconfig.get_config_var("SOABI"), sysconfig.get_platform()])
    return root() / hashlib.sha256(key.encode()).hexdigest()[:20]


def _is_agreed(requirement: str) -> bool:
    """A name with no version covers every release of that package, but no link."""
    unversioned = requirement if "@" in requirement else re.split("[<>=!~;]", requirement)[0]
    return any(each in _unsaved or os.path.exists(each) for each in map(_marker, (requirement, unversioned)))


def _marker(requirement: str) -> Path:
    digest = hashlib.sha256(_normalise(requirement).encode()).hexdigest()[:32]
    return config_dir() / "trusted" / f"requirement-{digest}"


def _normalise(text: str) -> str:
    from ...registry.requirements import parse_requirement

    return str(parse_requirement(text))


def _install(wanted: list[str], folder: Path, listener: Listener) -> None:
    names = ", ".join(wanted)
    listener(Notice(f"Installing {names} for the sandbox."))
    try:
        with tempfile.TemporaryDirectory(prefix="partial-", dir=root(create=True)) as staging:
            target = os.path.join(staging, "packages")
            arguments = ["--quiet", "--target", target, *wanted]
            failure = _run_installer([*arguments, "--only-binary", ":all:"], staging, names)
            if failure:
                listener(Notice(f"Found no wheels for all of {names}; trying source distributions."))
                failure = _run_installer(arguments, staging, names)
            if failure:
                raise InputError(f"Could not install {names}: {failure}.", "Check the name and the version.")
            os.makedirs(target, exist_ok=True)
            try:
                os.rename(target, folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another toolcrib got there first.
                    raise
    except OSError as error:
        raise SandboxError(f"Could not install {names}: {error}.", f"Check {root()}.") from error


def _installer(staging: str, log: Path) -> list[str]:
    """It runs in the user's folder, for relative paths in their settings, but takes no code from there."""
    pip = ["install", "--disable-pip-version-check", "--no-input", "--no-user", "--prefer-binary"]
    pip += ["--log", str(log)]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-P", "-m", "pip", *pip]
    if uv := shutil.which("uv"):
        return [uv, "--project", staging, "pip", "install", "--compile-bytecode", "--python", sys.executable]
    # An environment made by pipx or uv has no pip, but Python itself ships one.
    for wheel in Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled").glob("pip-*.whl"):
        return [sys.executable, str(wheel / "pip"), *pip]
    raise SandboxError("There is neither pip nor uv to install requirements with.", "Install one of them.")


def _run_installer(arguments: list[str], staging: str, names: str) -> str:
    """Returns why the packages cannot be had, if so. Raises SandboxError if the fault is not theirs."""
    log = Path(staging, "log")
    log.write_text("")
    command = [*_installer(staging, log), *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if not done.returncode:
        return ""
    # pip reports an index that fails as a missing package, and tells the difference only in its log.
    said = f"{done.stderr}\n{log.read_text(errors='replace')}"
    if _INDEX_FAILED.search(said):
        status = re.search(r"\b(?!404)([45]\d\d) (?:Client Error|Server Error|error responses)", said)
        raise SandboxError(
            f"Could not reach the package index for {names}{f' (HTTP {status[1]})' if status else ''}.",
            "Check the network and your index settings, or try again later.",
        )
    if "No space left on device" in said:
        raise OSError("no space is left on the disk")
    errors = re.findall(r"^ERROR: (.*)", done.stderr, re.MULTILINE)
    reason = errors[-1] if errors else " ".join(done.stderr.split())[-300:]
    return reason.rstrip(".") or f"exit status {done.returncode}"
