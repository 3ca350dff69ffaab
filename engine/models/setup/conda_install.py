"""A script that installs conda-forge's Ollama into WORK/prefix, ready to be moved to FINAL.

Usage: conda_install.py WORK FINAL; the file WORK/complete marks success.
"""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def _install(work: Path, final: Path) -> None:
    gateway = Gateway(cache_dir=work / "index")
    records = await solve(
        ["conda-forge"], ["ollama * cpu*"], gateway, virtual_packages=VirtualPackage.detect()
    )
    await install(
        records, work / "prefix", work / "packages", show_progress=False, alternative_target_prefix=final
    )
    (work / "complete").touch()


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1]), Path(sys.argv[2])))
