"""Settings from flags, the environment, the project's files and the user's.

Every command loads this module, so it imports libraries only where it needs them.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

from ...registry.errors import InputError
from ...registry.user_files import read_text
from ..events import Consent, Listener, Notice
from .addresses import is_cloud_model, is_local, is_local_database, without_secrets
from .paths import config_dir, data_dir
from .values import convert

FILE_NAME = "toolcrib.toml"


@dataclass(frozen=True)
class Settings:
    db: str = ""
    provider: Literal["ollama", "openai"] = "ollama"
    model: str = ""
    fallback_model: str = ""
    host: str = ""
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    context: int | None = None
    model_timeout: float = 300.0
    parallel: int = 1
    effort: Literal["low", "normal", "high"] = "normal"
    attempts: int | None = None
    token_budget: int | None = None
    time_budget: float | None = None
    sandbox: Literal["auto", "landlock", "bubblewrap", "sandbox-exec", "limits"] = "auto"
    test_timeout: float = 10.0
    memory_mb: int = 1024
    embeddings: bool = False
    ask_steps: int = 8
    ask_seconds: float = 900.0
    frozen: bool = False
    profile: Literal["auto", "small", "medium", "capable"] = "auto"
    style: str = ""


_TYPES: dict[str, Any] = {each.name: each.type for each in fields(Settings)}
_MOST_A_PROJECT_MAY_SET = {"test_timeout": 120, "memory_mb": 4096}
_LARGEST_DOTENV = 2_000_000
_PUBLIC_FOLDER = stat.S_ISVTX | stat.S_IWOTH
_ENDPOINT = ("provider", "host", "base_url", "api_key")
_PROVIDER_VARIABLES = {
    "ollama": {"OLLAMA_HOST": "host"},
    "openai": {"OPENAI_BASE_URL": "base_url", "OPENAI_API_KEY": "api_key"},
}


class TrustQuestion(str):
    """Asks whether a project's file may weaken the sandbox or send data away. `--yes` does not answer it."""


@dataclass(frozen=True)
class _Given:
    """One value from one place. `provider` limits it to that provider; `project` marks a cloned file."""

    key: str
    value: object
    origin: str
    folder: Path
    project: bool = False
    provider: str = ""


def load_settings(
    overrides: Mapping[str, object] = MappingProxyType({}),
    *,
    consent: Consent | None = None,
    listener: Listener = lambda event: None,
) -> Settings:
    """Strongest first: `overrides` (None is not given), the environment, the project's files, the user's.

    A project's value that weakens the sandbox or reaches another machine counts only with `consent`,
    which is remembered. Without it the value is left out, and `listener` is told.
    """
    here = _current_folder()
    given = list(_everything_given(overrides, here))
    trusted = _merge([each for each in given if not each.project])
    while True:
        settings = _merge(given)
        refused = next(
            (each for each in _winners(given) if not _is_allowed(each, settings, trusted, consent, listener)),
            None,
        )
        if refused is None:
            break
        # Half of a project's endpoint would be of no use, and its key is not meant for ours.
        keys = _ENDPOINT if refused.key in _ENDPOINT else (refused.key,)
        given = [each for each in given if not (each.project and each.key in keys)]
    return replace(
        settings, db=settings.db or str(_nearest("registry.db", here) or data_dir() / "registry.db")
    )


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise InputError("The current folder no longer exists.", "Change to one that does.") from None


def _nearest(name: str, start: Path) -> Path | None:
    paths = (folder / name for folder in (start, *start.parents))
    return next((path for path in paths if os.path.isfile(path) and not _is_planted(path)), None)


def _is_planted(path: Path) -> bool:
    """Whether another user left this file in a folder such as /tmp, where anyone can."""
    is_public = path.parent.stat().st_mode & _PUBLIC_FOLDER == _PUBLIC_FOLDER
    return is_public and path.lstat().st_uid != os.getuid()


def _everything_given(overrides: Mapping[str, object], here: Path) -> Iterator[_Given]:
    for key, value in overrides.items():
        _check_key(key, "the options")
        if value is not None:
            yield _Given(key, value, "the options", here)
    yield from _variables(os.environ, "the environment", here, project=False)
    users, projects = config_dir() / FILE_NAME, _nearest(FILE_NAME, here)
    for folder in dict.fromkeys([here, projects.parent if projects else here]):
        yield from _variables(_dotenv(folder / ".env"), str(folder / ".env"), folder, project=True)
    if projects and projects.resolve() != users.resolve():
        yield from _toml(projects, project=True)
    if os.path.isfile(users):
        yield from _toml(users, project=False)


def _variables(
    values: Mapping[str, str | None], origin: str, folder: Path, project: bool
) -> Iterator[_Given]:
    names = [(f"TOOLCRIB_{key.upper()}", key, "") for key in _TYPES]
    for provider, known in _PROVIDER_VARIABLES.items():
        names += [(name, key, provider) for name, key in known.items()]
    for name, key, provider in names:
        if value := (values.get(name) or "").strip():
            yield _Given(key, value, f"{name} in {origin}", folder, project, provider)


def _dotenv(path: Path) -> Mapping[str, str | None]:
    if not _names_our_variables(path):
        return {}
    import io

    from dotenv import dotenv_values

    # Interpolation would let a cloned file copy the user's secrets into a request.
    return dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)


def _names_our_variables(path: Path) -> bool:
    """A .env that is only for other tools may be encrypted or private, and must not stop toolcrib."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)) or _is_planted(path):
        return False
    with path.open("rb") as file:
        # UTF-16 and UTF-32 pad each letter with zeros.
        letters = file.read(_LARGEST_DOTENV).replace(b"\0", b"")
    return any(prefix in letters for prefix in (b"TOOLCRIB_", b"OLLAMA_", b"OPENAI_"))


def _toml(path: Path, project: bool) -> Iterator[_Given]:
    import tomllib

    try:
        table = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.", 'A line looks like: model = "name"') from None
    for key, value in table.items():
        _check_key(key.replace("-", "_"), str(path))
        yield _Given(key.replace("-", "_"), value, str(path), path.parent, project)


def _check_key(key: str, origin: str) -> None:
    if key not in _TYPES:
        import difflib

        close = difflib.get_close_matches(key.lower(), _TYPES, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The settings are: {', '.join(_TYPES)}."
        raise InputError(f"Unknown setting {key!r} in {origin}.", hint)


def _winners(given: list[_Given]) -> Iterable[_Given]:
    provider = next((_parse(each) for each in given if each.key == "provider"), Settings.provider)
    return {each.key: each for each in reversed(given) if each.provider in ("", provider)}.values()


def _merge(given: list[_Given]) -> Settings:
    return Settings(**{each.key: _parse(each) for each in _winners(given)})


def _parse(given: _Given) -> Any:
    try:
        return convert(given.key, _TYPES[given.key], given.value, given.folder)
    except ValueError as error:
        shown = "" if given.key == "api_key" else f", not {without_secrets(str(given.value))[:200]!r}"
        raise InputError(
            f"The setting {given.key} must be {error}{shown}.", f"Correct {given.origin}."
        ) from None


def _risk(key: str, settings: Settings, trusted: Settings) -> str:
    """What a project's value for `key` would do that the user has not chosen, if anything."""
    value = getattr(settings, key)
    if value == getattr(trusted, key):
        return ""
    address_key = "base_url" if settings.provider == "openai" else "host"
    endpoint = getattr(settings, address_key)
    if key in ("provider", address_key) and not is_local(endpoint):
        return f"send your prompts and API key to {without_secrets(endpoint)}"
    if key in ("model", "fallback_model") and is_cloud_model(value):
        return f"send your prompts to the cloud model {value}"
    if key == "db" and not is_local_database(value):
        return f"keep your tasks and code in {without_secrets(value)}"
    if key == "sandbox" and (value == "limits" or trusted.sandbox not in ("auto", "limits")):
        return f"run generated code under the sandbox {value!r}, which may confine it less"
    if key in _MOST_A_PROJECT_MAY_SET and value > max(_MOST_A_PROJECT_MAY_SET[key], getattr(trusted, key)):
        return f"raise the sandbox's {key} to {value}"
    return ""


def _is_allowed(
    given: _Given, settings: Settings, trusted: Settings, consent: Consent | None, listener: Listener
) -> bool:
    if not given.project or not (risk := _risk(given.key, settings, trusted)):
        return True
    import hashlib

    record = config_dir() / "trusted" / hashlib.sha256(ascii((given.folder, risk)).encode()).hexdigest()
    if os.path.exists(record):
        return True
    question = TrustQuestion(f"{given.origin} would {risk}. Allow that for this project from now on?")
    if consent is None or not consent(question):
        how = f"To allow it, answer yes on a terminal or set TOOLCRIB_{given.key.upper()} yourself."
        listener(Notice(f"Ignoring {given.origin}, which would {risk}. {how}"))
        return False
    try:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(f"{given.folder} may {risk}\n", encoding="utf-8", errors="replace")
    except OSError as error:
        listener(Notice(f"Your answer could not be saved in {record.parent}: {error.strerror}."))
    return True
