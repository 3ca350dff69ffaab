import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CORE = {each.name.lower(): each.specifier for each in map(Requirement, PROJECT["dependencies"])}


def test_the_core_leaves_the_choice_of_these_to_transformers():
    assert not {"tokenizers", "gguf", "numpy"} & CORE.keys()


def test_each_tested_version_is_within_our_bounds():
    lines = (ROOT / "constraints.txt").read_text().lower().splitlines()
    tested = dict(line.split("==") for line in lines if not line.startswith("#"))
    assert [name for name, bounds in CORE.items() if tested[name] not in bounds] == []
