"""The fork server's script. It runs with no site folder, so only the standard library is on the path."""

import importlib
import importlib.machinery
import json
import os
import site
import sys
import types
from collections.abc import Sequence


class LentPackages:
    """Finds pytest and what it needs, without opening up the folders that they are installed in."""

    def __init__(self, locations: dict[str, str]) -> None:
        self._locations = locations

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self._locations:
            return None
        return importlib.machinery.PathFinder.find_spec(name, [os.path.dirname(self._locations[name])])


def main() -> None:
    config = json.loads(sys.argv.pop())
    sys.meta_path.append(LentPackages(config["lent"]))
    site.setquit()
    # Bare stand-ins for our own packages: their __init__ files import what is out of reach here.
    engine = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    for name in ("", ".sandbox", ".verifier"):
        package = sys.modules[f"_toolcrib{name}"] = types.ModuleType(f"_toolcrib{name}")
        package.__path__ = [os.path.join(engine, name.lstrip("."))]
    importlib.import_module("_toolcrib.sandbox.server").Server(config).serve()


if __name__ == "__main__":
    main()
