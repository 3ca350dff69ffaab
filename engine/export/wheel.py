"""Wheels: components as a package that pip installs. Building one again gives the same bytes."""

import base64
import hashlib
import io
import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from ...registry.component import Component
from ...registry.errors import Advice, InputError
from ...registry.requirements import name_package
from ...registry.store.store import Store
from ...registry.units.program import Program, assemble
from ..verifier import Verifier
from . import folders
from .choosing import choose_for, complete
from .layout import build_package
from .nesting import NestingError
from .proving import find_python, prove, refuse_failing
from .writing import write_files

_WHEEL = b"Wheel-Version: 1.0\nGenerator: toolcrib\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def wheel(
    store: Store, verifier: Verifier, refs: Sequence[str], *, name: str, folder: Path, version: str = "1.0.0"
) -> Path:
    """`name` is what pip calls it; Python imports it with underscores for hyphens and dots."""
    if not refs:
        raise InputError("A wheel needs at least one component.", "Name the components to put in it.")
    module = import_name(name)
    try:
        version = str(Version(version))
    except InvalidVersion:
        raise InputError(f"{version!r} is not a version of a package.", "Write it like 1.0.0.") from None
    asked = [store.get(ref) for ref in store.expand(refs)]
    roots = choose_for(store, asked)
    program = complete(store, roots)
    program.check_tops()
    folders.check_package_name(module, program.snapshots.values())
    needed = assemble(store.units.snapshot, [program.snapshots[unit] for unit in roots]).snapshots
    shipped = Program({unit: program.snapshots[unit] for unit in needed})
    members = [member for each in shipped.snapshots.values() for member in store.units.components(each)]
    members.sort(key=lambda each: each.key)
    requirements = sorted({text for member in members for text in member.requirements})
    if name_package(name) in map(name_package, requirements):
        raise InputError(f"A wheel named {name} would require itself.", "Choose another name.")
    refuse_failing(store.closure(asked))
    try:
        prove(verifier, program, *build_package(store, program, module), needed)
    except NestingError as error:
        top = program.snapshots[min(error.ids)].tops[0]
        hint = f"Nothing was written. Build it under its own name, with --name {top}, or use `export --flat`."
        raise NestingError(error.message, hint).advising(Advice("own_name", (top,))) from None

    stem = f"{canonicalize_name(name).replace('-', '_')}-{version}"
    package = build_package(store, shipped, module, tests=False)[1]
    files = {f"{module}/{path}": data for path, data in sorted(package.items())}
    files[f"{stem}.dist-info/METADATA"] = _format_metadata(name, version, members, requirements)
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL
    path, archive = folder / f"{stem}-py3-none-any.whl", _make_archive(files, f"{stem}.dist-info/RECORD")
    write_files({path: (path.read_bytes() if os.path.isfile(path) else None, archive)})
    return path


def import_name(name: str) -> str:
    try:
        canonicalize_name(name, validate=True)
    except InvalidName:
        raise InputError(
            f"{name!r} is not a name that pip accepts.",
            "Use ASCII letters, digits and hyphens, as in my-tools.",
        ) from None
    return name.replace("-", "_").replace(".", "_")


def _format_metadata(
    name: str, version: str, members: Sequence[Component], requirements: Sequence[str]
) -> bytes:
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += ["Summary: Verified components", "Classifier: Typing :: Typed"]
    lines += ["Requires-Python: >={}.{}".format(*find_python(members))]
    lines += [f"Requires-Dist: {text}" for text in requirements]
    lines += ["Description-Content-Type: text/plain", ""]
    lines += [f"{member.id}  {member.signature}" for member in members]
    return "\n".join([*lines, ""]).encode(errors="replace")


def _make_archive(files: Mapping[str, bytes], record_path: str) -> bytes:
    contents = dict(files)
    record = ""
    for path, data in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(data)}\n"
    contents[record_path] = f"{record}{record_path},,\n".encode()
    buffer = io.BytesIO()
    # Uncompressed, because two builds of zlib may compress the same bytes differently.
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in contents.items():
            entry = zipfile.ZipInfo(path, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, data)
    return buffer.getvalue()
