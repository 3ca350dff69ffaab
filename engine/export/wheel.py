"""Wheels: components as a package that pip installs. Building one again gives the same bytes."""

from __future__ import annotations

import base64
import hashlib
import io
import os
import sys
import uuid
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.package import folders
from ...registry.package.render import render
from ...registry.source.syntax import imported_modules, imports_by_name
from .package import VersionCache, prove, refuse_failing, strip_task
from .pythons import dotted, refuse_newer_syntax, verified_on

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier

_WHEEL = "Wheel-Version: 1.0\nGenerator: toolcrib\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_TEST_TOOLS = ("pytest", "hypothesis")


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
    package = VersionCache(store).package([store.get(ref) for ref in store.expand(refs)])
    members = sorted(map(strip_task, package.members), key=lambda member: member.key)
    refuse_newer_syntax(package.contents)
    folders.check_package_name(module, members)
    requirements = _runtime_requirements(members)
    if any(canonicalize_name(Requirement(text).name) == canonicalize_name(name) for text in requirements):
        raise InputError(f"A wheel named {name} would require itself.", "Choose another name.")
    refuse_failing(members)
    prove(verifier, package, package.mixed)

    stem = f"{canonicalize_name(name).replace('-', '_')}-{version}"
    files = {f"{module}/{path}": text for path, text in sorted(render(members, tests=False).items())}
    files[f"{stem}.dist-info/METADATA"] = _metadata(name, version, members, requirements)
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL
    return _save(folder / f"{stem}-py3-none-any.whl", _archive(files, f"{stem}.dist-info/RECORD"))


def import_name(name: str) -> str:
    try:
        canonicalize_name(name, validate=True)
    except InvalidName:
        raise InputError(
            f"{name!r} is not a name that pip accepts.",
            "Use ASCII letters, digits and hyphens, as in my-tools.",
        ) from None
    return name.replace("-", "_").replace(".", "_")


def _metadata(name: str, version: str, members: Sequence[Component], requirements: Sequence[str]) -> str:
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += ["Summary: Verified components", "Classifier: Typing :: Typed"]
    lines += [f"Requires-Python: >={dotted(max(map(verified_on, members)))}"]
    lines += [f"Requires-Dist: {text}" for text in requirements]
    lines += ["Description-Content-Type: text/plain", ""]
    lines += [f"{member.id}  {member.signature}" for member in members]
    return "\n".join(lines) + "\n"


def _runtime_requirements(members: Sequence[Component]) -> list[str]:
    needed = set()
    for member in members:
        for requirement in map(Requirement, member.requirements):
            if not _only_tests_need(requirement, member):
                needed.add(str(requirement))
    return sorted(needed)


def _only_tests_need(requirement: Requirement, member: Component) -> bool:
    """In doubt it is needed: pandas loads openpyxl, and zoneinfo tzdata, though the code names neither."""
    module = canonicalize_name(requirement.name).replace("-", "_")
    family = module.partition("_")[0]
    if family in member.source_code.lower():
        return False
    if family in _TEST_TOOLS:
        return True
    if imports_by_name(member.source_code):
        return False
    uses_only_stdlib = sys.stdlib_module_names.issuperset(imported_modules(member.source_code))
    return uses_only_stdlib and any(module in imported_modules(suite.code) for suite in member.suites)


def _archive(files: Mapping[str, str], record_path: str) -> bytes:
    contents = {path: text.encode(errors="backslashreplace") for path, text in files.items()}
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


def _save(path: Path, data: bytes) -> Path:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise folders.unwritable(path, error) from None
    return path
