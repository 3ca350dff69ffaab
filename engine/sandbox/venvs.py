"""Finds a project's own virtual environment, whose packages the sandbox may read. Nothing in it is run."""

import os
import sys
from pathlib import Path

from ..events import Listener, Notice


def find_site_packages(folder: Path, root: Path, listener: Listener) -> Path | None:
    """That of an environment in the project's `folder` or the repository's `root`, or of the active one."""
    own = [
        marker.parent
        for place in (folder, root)
        for pattern in (".venv", "venv", "*")
        for marker in sorted(place.glob(f"{pattern}/pyvenv.cfg"))
    ]
    active = [Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := os.environ.get(name))]
    ours = "{}.{}".format(*sys.version_info)
    for environment in (*own, *active):
        # A link that came with a clone must not open some other folder to the sandbox.
        found = (each.resolve() for each in environment.glob("lib/python*/site-packages"))
        for packages in sorted(each for each in found if each.name == "site-packages" and each.is_dir()):
            if (theirs := packages.parent.name.removeprefix("python")) != ours:
                listener(
                    Notice(
                        f"{environment} is for Python {theirs} and toolcrib runs on {ours}, so its compiled "
                        f"packages will not load. If the tests need those, install toolcrib under {theirs}."
                    )
                )
            return packages
    return None
