"""Where a project keeps its modules and its tests."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...registry.errors import InputError

MOST_FILES = 2000
TEST_FOLDERS = ("test", "tests", "testing")

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", ".git")
_NEVER = ("__pycache__", "node_modules", "site-packages")
_BESIDE_THE_CODE = ("benchmarks", "build", "dist", "doc", "docs", "example", "examples", "scripts")
_TOOLS = ("__main__.py", "noxfile.py", "setup.py")


def is_test_file(path: Path) -> bool:
    stem = path.stem
    return path.suffix == ".py" and (
        stem.startswith("test_") or stem.endswith("_test") or stem in ("test", "tests")
    )


def is_for_tests(path: Path) -> bool:
    return path.name == "conftest.py" or not {"test", "tests"}.isdisjoint(path.parts[-4:-1])


def is_beside_the_code(path: Path, folder: Path) -> bool:
    """Whether it is in a project's docs, examples or the like."""
    return not is_package(folder) and path.relative_to(folder).parts[0] in _BESIDE_THE_CODE


def full(path: Path) -> Path:
    """A link stays where it is seen, as it does for Python."""
    return Path(os.path.abspath(path))


def shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def is_export(folder: Path) -> bool:
    return os.path.isfile(folder / "toolcrib.json")


def import_root(folder: Path) -> Path:
    """The folder that Python must search to find the modules in this one by their full names."""
    while is_package(folder) and folder.name.isidentifier():
        folder = folder.parent
    return folder


def project_root(folder: Path) -> Path:
    """As far up as tests may look for a conftest.py, a helper or data."""
    for each in (folder, *folder.parents):
        if each == Path.home() != folder:
            break
        if any((each / mark).exists() for mark in _PROJECT_MARKS):
            return each
    while folder.name and (
        folder.name in TEST_FOLDERS or _has_test_code(folder.parent) or is_package(folder)
    ):
        folder = folder.parent
    return folder


def list_modules(folder: Path) -> tuple[Path, list[Path]]:
    """The import root, and the modules of a package, of a `src` folder, or of a repository that has one."""
    if not is_package(folder) and (folder / "src").is_dir() and any(python_files(folder / "src")):
        folder = folder / "src"
    root = folder.parent if _is_imported_by_name(folder) else import_root(folder)
    beside = _list_folders_beside(root) if folder == root else ()
    found = []
    for path in python_files(folder):
        parts = path.relative_to(root).with_suffix("").parts
        is_beside = parts[0] in beside and len(parts) > 1
        is_test_code = is_test_file(path) or not {"test", "tests"}.isdisjoint(path.relative_to(folder).parts)
        if all(map(str.isidentifier, parts)) and not (is_beside or is_test_code or _is_tool(path, root)):
            found.append(path)
    return root, found


def python_files(folder: Path) -> list[Path]:
    """Leaves out hidden folders, virtual environments and exports."""
    found = []
    for path in files_under(folder):
        if path.suffix == ".py":
            found.append(path)
        if len(found) > MOST_FILES:
            raise InputError(f"{folder} has more than {MOST_FILES:,} Python files.", "Name a smaller folder.")
    return found


def files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_ignored(Path(parent, name)))
        for path in (Path(parent, name) for name in sorted(names)):
            if not path.name.startswith((".", "registry.db")) and path.suffix != ".orig" and path.is_file():
                yield path


def is_ignored(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg")
    return (
        folder.name.startswith(".")
        or folder.name in _NEVER
        or folder.suffix == ".egg-info"
        or is_environment
        or is_export(folder)
    )


def _is_imported_by_name(folder: Path) -> bool:
    """Whether a folder with no `__init__.py` is imported as a package: `from src.prices import tax`."""
    if is_package(folder) or (folder / folder.name).exists() or (folder / f"{folder.name}.py").exists():
        return False
    beside = ("test_*.py", *(f"{name}/**/*.py" for name in TEST_FOLDERS))
    users = (*folder.glob("*.py"), *(path for pattern in beside for path in folder.parent.glob(pattern)))
    statement = re.compile(rb"^(from|import) %b[. ]" % re.escape(os.fsencode(folder.name)), re.MULTILINE)
    return any(
        statement.search(path.read_bytes()) for path in users if os.access(path, os.R_OK) and path.is_file()
    )


def _is_tool(path: Path, root: Path) -> bool:
    return path.name == "conftest.py" or (path.parent == root and path.name in _TOOLS)


def _list_folders_beside(root: Path) -> tuple[str, ...]:
    """`tools` is a likely name for the code itself, but not when it is a plain folder beside a package."""
    packages = {path.parent.name for path in root.glob("*/__init__.py")}.difference(TEST_FOLDERS)
    return (*_BESIDE_THE_CODE, "tools") if packages and "tools" not in packages else _BESIDE_THE_CODE


def _has_test_code(folder: Path) -> bool:
    return folder.name in TEST_FOLDERS or (folder / "conftest.py").is_file()
