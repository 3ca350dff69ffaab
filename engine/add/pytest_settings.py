"""Reads what a project's configuration tells pytest, less what is about reports and plugins."""

import configparser
import re
import tomllib
from pathlib import Path

from ...registry.errors import InputError
from ...registry.user_files import read_text

_FILES = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_KEPT = (
    *("addopts", "filterwarnings", "markers", "doctest_optionflags", "xfail_strict", "usefixtures"),
    *("asyncio_mode", "python_files", "python_classes", "python_functions", "pythonpath", "testpaths"),
)
_KEPT_OPTIONS = re.compile(r"--doctest-modules|--import-mode[= ]\w+")


def read_settings(project: Path) -> dict[str, str]:
    """As for `pytest -o`. As in pytest, the first file that has any settings decides."""
    for path in filter(Path.is_file, (project / name for name in _FILES)):
        try:
            found = _read_toml(path) if path.suffix == ".toml" else _read_ini(path)
        except (ValueError, configparser.Error) as error:
            raise InputError(f"{path} cannot be read: {error}", "Correct it; pytest reads it too.") from None
        if found or "pytest" in path.name:
            found["addopts"] = " ".join(_KEPT_OPTIONS.findall(" ".join(found.get("addopts", "").split())))
            return {key: value for key, value in found.items() if key in _KEPT and value}
    return {}


def _read_toml(path: Path) -> dict[str, str]:
    document = tomllib.loads(read_text(path))
    table = document.get("tool", document).get("pytest", {})
    return {
        key: "\n".join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in table.get("ini_options", table).items()
    }


def _read_ini(path: Path) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(read_text(path))
    return next((dict(parser[name]) for name in ("pytest", "tool:pytest") if name in parser), {})
