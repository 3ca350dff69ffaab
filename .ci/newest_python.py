"""Installs the newest release of CPython that conda-forge has. Usage: newest_python.py FOLDER"""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(prefix: Path) -> None:
    records = await solve(["conda-forge"], ["python"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


asyncio.run(main(Path(sys.argv[1])))
