"""The files that toolcrib writes itself in an export: `__init__.py`, modules that re-export, conftest.py."""

import ast
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from ...registry.snapshot import module_of
from ...registry.source.imports import Imported, format_imports
from ...registry.source.parsing import parse
from .manifest import CONFLICT_MARKER, Entry, Manifest

RESERVED = {"tests", "_tests", "conftest", "__init__", "__main__", "__pycache__"}
"""No unit's file takes these names."""

_LAZY = '''\
"""{heading}"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
{imports}
else:
    from importlib import import_module as __import

    # Each name is looked up in its module at each use, so no module runs before
    # it is needed. An empty string stands for a module of that name.
    __homes = {{
{homes}    }}
    __all__ = [name for name, home in __homes.items() if home and name[0] != "_"]

    def __getattr__(name):
        if name not in __homes:
            raise AttributeError(f"module {{__name__!r}} has no attribute {{name!r}}")
        module = __import(__homes[name] or f".{{name}}", __package__)
        return getattr(module, name) if __homes[name] else module

    def __dir__():
        return sorted({{*globals(), *__homes}})
'''
_UNHIDE = """
    # Imported later, the module {name} would hide the definition of that name.
    __import(".{name}", __package__)
    del globals()["{name}"]
"""
CONFTEST_HEADING = b'"""Runs these tests as they were run when they were verified."""\n'
_SCRATCH = """

@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
"""
_MARKS = """

def pytest_configure(config):
"""
_MARK = '    config.addinivalue_line("markers", "{}")\n'
_ASYNC = """

@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    if inspect.iscoroutinefunction(test):
        pyfuncitem.obj = lambda **fixtures: asyncio.run(test(**fixtures))
"""
_BUILT_IN_MARKS = {"filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail"}
_WRITES = re.compile(r"\.(write_text|write_bytes|mkdir|makedirs|touch)\(|\bopen\(.*['\"][wax][bt+]*['\"]")


def list_offers(manifest: Manifest) -> dict[str, dict[str, Entry]]:
    """For the package ("") and each module that has no file of its own: what each of its names means."""
    if manifest.layout == "flat":
        return {}
    offers: dict[str, dict[str, Entry]] = {"": {}} if manifest.layout == "nested" else {}
    placed = {
        each for record in manifest.units.values() for each in (*record.tops.values(), *record.idle_tops)
    }
    placed |= {top for record in manifest.units.values() for top, name in record.tops.items() if not name}
    for entry in manifest.entries:
        if "" in offers:
            offers[""] |= {name: entry for name in entry.names if name not in entry.hidden}
        parts = entry.module.split(".")
        if entry.module and parts[0] not in placed | RESERVED:
            for end in range(1, len(parts) + 1):
                offers.setdefault(".".join(parts[:end]), {})
            offers[entry.module] |= dict.fromkeys(entry.names, entry)
    return offers


def name_conftest(manifest: Manifest) -> str:
    return "tests/conftest.py" if manifest.layout == "nested" else "conftest.py"


def generate(manifest: Manifest, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """What goes with the units' `files`, which are by path in the export."""
    texts = {"py.typed": ""} if manifest.layout == "nested" else {}
    offers = list_offers(manifest)
    for module, offered in offers.items():
        inner = {other.rpartition(".")[2] for other in offers if other and other.rpartition(".")[0] == module}
        inner |= {name for record in manifest.units.values() for name in record.tops.values() if not module}
        path = f"{module.replace('.', '/')}/__init__.py".lstrip("/") if inner or not module else ""
        path = path or f"{module.replace('.', '/')}.py"
        texts[path] = _write_reexports(manifest, path, offered, inner)
    for record in manifest.units.values():
        if manifest.layout != "flat" and all(record.tops.values()):
            beside = (record.place(path) for path in record.files if not record.is_inside(path))
            folders = (
                each for path in beside if path.endswith(".py") for each in PurePosixPath(path).parents[:-1]
            )
            texts |= {f"{folder}/__init__.py": "" for folder in folders}
    if conftest := _write_conftest(manifest, files):
        texts[name_conftest(manifest)] = conftest
    return {path: text.encode() for path, text in texts.items() if path not in files}


def is_same_code(one: bytes, other: bytes) -> bool:
    """A formatter's work on a generated file may stay."""
    try:
        return len({ast.dump(parse(data.decode())) for data in (one, other)}) == 1
    except (SyntaxError, ValueError):
        return False


def has_own_lines(data: bytes, generated: Iterable[bytes]) -> bool:
    """Whether its code has a word that toolcrib never wrote. A merge or a formatter brings none."""
    code = re.sub(r"\"[^\"\n]*\"|'[^'\n]*'|#.*", "", CONFLICT_MARKER.sub("", data.decode(errors="replace")))
    known = " ".join([_LAZY, _UNHIDE, _SCRATCH, _MARKS, _MARK, _ASYNC, "pass", *map(bytes.decode, generated)])
    return not set(re.findall(r"\w+", code)) <= set(re.findall(r"\w+", known))


def _write_reexports(manifest: Manifest, path: str, offered: Mapping[str, Entry], inner: set[str]) -> str:
    up = "." * (path.count("/") + 1)
    homes = {name: "" for name in inner if not name.startswith("_")}
    for name, entry in offered.items():
        homes[name] = up + module_of(manifest.units[entry.unit].place(entry.path))
    imports = format_imports(Imported(home or ".", name, name) for name, home in homes.items()) or "pass"
    heading = "Verified components. toolcrib wrote this package, which runs without it."
    text = _LAZY.format(
        heading=heading if path == "__init__.py" else f"The names of the module {module_of(path)}.",
        imports="\n".join(f"    {line}" for line in map(_wrap, imports.split("\n"))),
        homes="".join(f'        "{name}": "{home}",\n' for name, home in sorted(homes.items())),
    )
    return text + "".join(_UNHIDE.format(name=name) for name in sorted(inner.intersection(offered)))


def _wrap(line: str) -> str:
    """Indented, an import may no longer fit in 88 columns."""
    head, _, name = line.partition(" import ")
    return f"{head} import (\n        {name},\n    )" if len(line) > 84 and name else line


def _write_conftest(manifest: Manifest, files: Mapping[str, bytes]) -> str:
    """The sandbox runs async tests, allows any mark and starts in a scratch folder. pytest does not."""
    is_async, writes, marks = False, False, set()
    for record in manifest.units.values():
        texts = {path: files.get(record.place(path), b"").decode(errors="replace") for path in record.files}
        tests = "\n".join(texts.get(path, "") for path in record.test_paths)
        has_plugin = any(re.search("asyncio|anyio|trio", text) for text in record.requirements)
        is_async |= "async def test" in tests and "IsolatedAsyncioTestCase" not in tests and not has_plugin
        if manifest.layout == "nested":
            marks |= set(re.findall(r"\bmark\.(\w+)", tests)) - _BUILT_IN_MARKS
            is_tidy = not tests or re.search("tmp_path|tmpdir|tempfile", tests)
            writes |= not is_tidy and any(
                _WRITES.search(text) for path, text in texts.items() if path.endswith(".py")
            )
    body = (
        _SCRATCH * writes
        + _MARKS * bool(marks)
        + "".join(map(_MARK.format, sorted(marks)))
        + _ASYNC * is_async
    )
    imports = "\nimport asyncio\nimport inspect\n" * is_async + "\nimport pytest\n" * (is_async or writes)
    return body and CONFTEST_HEADING.decode() + imports + body
