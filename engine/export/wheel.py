"""Wheels: components as a package that pip installs. The same components always give the same bytes."""

from __future__ import annotations

import ast
import base64
import hashlib
import io
import os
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
from .package import VersionCache, prove, refuse_failing

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier

_WHEEL = "Wheel-Version: 1.0\nGenerator: toolcrib\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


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
    package = VersionCache(store).package([store.get(ref) for ref in refs])
    members = sorted(package.members, key=lambda member: member.name)
    folders.check_package_name(module, members)
    requirements = sorted({str(Requirement(text)) for member in members for text in member.requirements})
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
    lines += [f"Requires-Python: >=3.{max(_oldest_python(member.source_code) for member in members)}"]
    lines += [f"Requires-Dist: {text}" for text in requirements]
    lines += ["Description-Content-Type: text/plain", ""]
    lines += [f"{member.id}  {member.signature}" for member in members]
    return "\n".join(lines) + "\n"


def _oldest_python(source: str) -> int:
    """The first minor version, of those that toolcrib runs on, whose grammar takes this source."""
    for minor in (11, 12, 13):
        try:
            ast.parse(source, feature_version=(3, minor))
        except SyntaxError:
            continue
        return minor
    return 14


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
