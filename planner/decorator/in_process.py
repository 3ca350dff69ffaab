"""Imports a closure into this process. Only `@implement` does so, because its user asks for just that."""

import atexit
import importlib
import importlib.util
import shutil
import sys
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType

from ...engine.export.layout import build_package
from ...registry.component import Component
from ...registry.snapshot import module_of
from ...registry.store.store import Store
from ...registry.units.program import assemble


def load(store: Store, closure: Sequence[Component], callers: Mapping[str, object]) -> ModuleType:
    """The module of the closure's last member, nested in a package of its own as in an export.

    Where a person wrote a member and the caller has that name, the caller's is used. Otherwise a `Point` that
    comes back would not be an instance of the caller's own `Point`.
    """
    package = f"_toolcrib_loaded_{uuid.uuid4().hex[:12]}"
    # What has come into its file since this version was stored was not taken with it.
    program = assemble(store.units.snapshot, [store.units.snapshot(store.units.find_first(closure[-1]))])
    homes = {key: snapshot for snapshot in program.snapshots.values() for key in snapshot.members}
    manifest, files = build_package(store, program, package, tests=False)
    folder = Path(tempfile.mkdtemp(prefix="toolcrib-"), package)
    atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    spec = importlib.util.spec_from_file_location(package, folder / "__init__.py")
    assert spec is not None
    module = sys.modules[package] = importlib.util.module_from_spec(spec)
    plain = {name for member in closure if not member.qualified for name in member.names}
    for member in closure:
        home = homes[member.key]
        path = manifest.units[home.tops[0]].place(home.members[member.key].path)
        module = importlib.import_module(f"{package}.{module_of(path)}")
        is_meant = not (member.qualified and plain.intersection(member.names))
        if (
            member is not closure[-1]
            and not member.model
            and is_meant
            and callers.keys() >= set(member.names)
        ):
            vars(module).update({name: callers[name] for name in member.names})
    return module
