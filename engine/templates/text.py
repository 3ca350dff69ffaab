"""Model-facing text, read from the TOML files in `templates/`."""

import tomllib
from functools import cache
from pathlib import Path
from string import Template
from typing import Any


@cache
def template(file: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / f"{file}.toml").read_text(encoding="utf-8"))


def render_template(key: str, **values: object) -> str:
    """The text at "file.key", with its $placeholders filled in."""
    file, name = key.split(".")
    return Template(template(file)[name]).substitute(values).strip("\n")
