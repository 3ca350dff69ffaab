"""Installs a package from conda-forge. Usage: conda_install.py FOLDER SPEC"""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(prefix: Path, spec: str) -> None:
    records = await solve(["conda-forge"], [spec], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
