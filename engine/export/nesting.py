"""Rewrites a file's imports of units for its place in an export, and back again."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from ...registry.errors import ConflictError, InputError
from ...registry.snapshot import Snapshot, find_module, module_of
from ...registry.source import syntax
from ...registry.source.imports import Imported, find_opening_imports, format_imports, read_imports
from ...registry.user_files import decode_text, encode_like
from .generated import list_offers
from .manifest import Manifest, Record

_PATCHERS = ("patch", "dict", "multiple", "setattr", "delattr", "import_module")
_LOADERS = re.compile(r"import_module|__import__|find_spec|run_module|files|get_data|resource_\w+")
# `import a.b` has no relative form. In a test file it becomes an import of `a`, and a call that loads `b`.
_DOTTED_IMPORT = re.compile(rb"(?m)^([ \t]*)import (\w+)((?:\.\w+)+)(?=[ \t]*(?:#.*)?\r?$)")
_LOADED_BY_NAME = re.compile(rb'import (\w+)(?:; |\s+)__import__\(\1\.__name__ \+ "([\w.]+)"\)')


class NestingError(ConflictError):
    """Code works only under its own name. `ids` holds its unit. The command adds the hint."""


class Nesting:
    """A dotted name is handled as the list of its parts, counted from the export's folder.

    `homes` gives the path in its unit of each name that an edited file defines.
    """

    def __init__(self, manifest: Manifest, homes: Mapping[str, str] | None = None) -> None:
        self._manifest, self._homes = manifest, homes or {}
        self._package = manifest.package.split(".")
        self._names = {top: name for record in manifest.units.values() for top, name in record.tops.items()}
        self._tops = {name: top for top, name in self._names.items()}
        renamed = (top for top, name in self._names.items() if name or self._package != [top])
        self._moved = set(renamed if manifest.layout != "flat" else ())

    def nest(self, record: Record, snapshot: Snapshot, path: str) -> bytes:
        """Raises NestingError for what cannot be rewritten."""

        def convert(each: Imported) -> Imported:
            top, *rest = each.module.split(".")
            if (start := self._locate(record, path, top)) is None:
                return each
            target = [*self._package, *start, *rest]
            if ".".join(target) == each.module:
                return each
            if rest and not (each.name or each.alias):
                raise NestingError(f"{path} has `{each}`, which needs that very name.", ids=[snapshot.unit])
            name = each.name or target.pop()
            module = ".".join(target)
            if self._manifest.layout == "nested":
                # It climbs to the export's folder, which tells it from a relative import of the author's.
                here = [*self._package, *record.place(path).split("/")[:-1]]
                shared = len(self._package) if top in self._names else _count_shared(here, target)
                module = "." * (len(here) - shared + 1) + ".".join(target[shared:])
            return _make_import(module, name, each)

        def retarget(text: str) -> str:
            top, *rest = text.split(".")
            if top not in self._names:
                return text
            return ".".join(filter(None, [*self._package, self._names[top], *rest]))

        def load_by_name(found: re.Match[bytes]) -> bytes:
            is_moved = found[2].decode() in self._moved and path.endswith(".py")
            return found.expand(rb'\1import \2; __import__(\2.__name__ + "\3")') if is_moved else found[0]

        if not snapshot.is_for_tests(path):
            return self._rewrite(snapshot.files[path], path, convert, str)
        return self._rewrite(_DOTTED_IMPORT.sub(load_by_name, snapshot.files[path]), path, convert, retarget)

    def unnest(self, record: Record, path: str, data: bytes) -> bytes:
        """Raises InputError for an import of the export that has no meaning outside it."""

        def convert(each: Imported) -> Imported:
            whole = each.resolve("/".join([*self._package, record.place(path)])).split(".")
            target = self._strip_package([*whole, each.name] if each.name else whole)
            level = len(each.module) - len(each.module.lstrip("."))
            if target is None or (0 < level <= _measure_depth(record, path) and not self._is_guest(target)):
                return each
            if home := self._offers.get(".".join(target[:-1]), {}).get(each.name):
                return _make_import(module_of(home), each.name, each)
            found = self._find_origin(record, target)
            if found == each.module and not each.name:
                return each
            if not (each.name or each.alias):
                hint = f"Name what it needs, as in `from {self._manifest.package} import NAME`."
                raise InputError(f"{record.place(path)} has `{each}`, which works only in the export.", hint)
            module, _, name = found.rpartition(".")
            return _make_import(module, name, each) if found else each

        def retarget(text: str) -> str:
            return self._find_origin(record, self._strip_package(text.split("."))) or text

        is_test = Snapshot("", tuple(record.tops), test_paths=record.test_paths).is_for_tests(path)
        data = self._rewrite(data, path, convert, retarget if is_test else str)
        return _LOADED_BY_NAME.sub(rb"import \1\2", data) if is_test else data

    def check_strings(self, snapshot: Snapshot, path: str) -> None:
        """Raises NestingError if a string in the code names a module that the export renames."""
        if not self._moved or not (tree := _parse(snapshot.files[path], path)[1]):
            return
        calls = (node for node in ast.walk(tree) if syntax.called_name(node) == "getLogger")
        loggers = {part for call in calls for part in ast.walk(call)}
        loaded = set(_list_loaded(tree))
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in loggers:
                top, dot, rest = node.value.partition(".")
                is_module = dot and find_module(snapshot.files, f"{top}.{re.split('[.:]', rest)[0]}")
                if top in self._moved and (node in loaded or is_module):
                    problem = f"{path}, line {node.lineno}, names the module {node.value!r} in a string."
                    raise NestingError(problem, ids=[snapshot.unit])

    @cached_property
    def _offers(self) -> dict[str, dict[str, str]]:
        """As `list_offers`, with paths. The package is about to offer what is new or has moved, too."""
        offers = {
            module: {name: entry.path for name, entry in offered.items()}
            for module, offered in list_offers(self._manifest).items()
        }
        files = {path for record in self._manifest.units.values() for path in record.files}
        for name, path in self._homes.items() if "" in offers else ():
            if offers[""].get(name) not in files and name not in self._tops:
                offers[""][name] = path
        return offers

    def _locate(self, record: Record, path: str, top: str) -> list[str] | None:
        """Where a top-level module lies: a unit, or a helper that pytest lets the tests import."""
        if top in self._names:
            return [self._names[top]] if self._names[top] else []
        if top and not record.is_inside(path) and all(record.tops.values()):
            modules = [each for each in record.files if each.endswith(".py")]
            for stem in (str(folder / top) for folder in PurePosixPath(path).parents):
                if any(each.startswith((f"{stem}/", f"{stem}.py")) for each in modules):
                    return record.place(f"{stem}/").rstrip("/").split("/")
        return None

    def _find_origin(self, record: Record, target: list[str] | None) -> str:
        """The dotted name outside the export, or an empty string."""
        if target is None:
            return ""
        if target and target[0] in self._tops:
            return ".".join([self._tops[target[0]], *target[1:]])
        folder = record.beside[1].split("/")
        if all(record.tops.values()) and target[: len(folder)] == folder:
            parts = [*filter(None, record.beside[0].split("/")), *target[len(folder) :]]
            # pytest puts the innermost folder that is no package on `sys.path`.
            folders = ["/".join(parts[:end]) + "/" for end in range(1, len(parts))]
            plain = [each for each in folders if f"{each}__init__.py" not in record.files]
            roots = [each for each in plain if any(path.startswith(each) for path in record.files)]
            return ".".join(parts[roots[-1].count("/") if roots else 0 :])
        return ".".join([self._tops[""], *target]) if "" in self._tops else ""

    def _is_guest(self, target: list[str]) -> bool:
        """Whether it is another unit, inside the one that is the export itself."""
        return self._manifest.layout == "own" and bool(target) and target[0] in self._tops

    def _strip_package(self, parts: list[str]) -> list[str] | None:
        return parts[len(self._package) :] if parts[: len(self._package)] == self._package else None

    def _rewrite(
        self, data: bytes, path: str, convert: Callable[[Imported], Imported], retarget: Callable[[str], str]
    ) -> bytes:
        text, tree = _parse(data, path) if self._manifest.layout != "flat" else ("", None)
        if tree is None:
            return data
        edits = []
        for node in ast.walk(tree):
            old = list(read_imports([node]))
            if isinstance(node, syntax.Import) and (new := list(map(convert, old))) != old:
                edits.append((node, _respell(text, node, old, new)))
            elif isinstance(node, ast.Call) and syntax.called_name(node) in _PATCHERS and node.args:
                target = getattr(node.args[0], "value", None)
                if isinstance(target, str) and retarget(target) != target:
                    spelt = ast.get_source_segment(text, node.args[0]) or ""
                    edits.append((node.args[0], spelt.replace(target, retarget(target))))
        if not edits:
            return data
        # Imports that were sorted and wrapped as isort wants them stay so.
        block = find_opening_imports(tree.body)
        written = "\n".join(text.split("\n")[block[0].lineno - 1 : block[-1].end_lineno]) if block else ""
        if block and written == format_imports(read_imports(block), self._names):
            imports = format_imports(map(convert, read_imports(block)), self._names)
            span = ast.copy_location(ast.Pass(), block[0])
            span.end_lineno, span.end_col_offset = block[-1].end_lineno, block[-1].end_col_offset
            edits = [(span, imports), *(edit for edit in edits if edit[0] not in block)]
        return encode_like(data, path, syntax.replace(text, edits))


def list_imported(path: str, data: bytes) -> set[str]:
    """The top-level modules that a file imports. Empty for one that is not Python."""
    try:
        return syntax.imported_modules(decode_text(data, path)) if path.endswith((".py", ".pyi")) else set()
    except (SyntaxError, InputError):
        return set()


def _parse(data: bytes, path: str) -> tuple[str, ast.Module | None]:
    try:
        text = decode_text(data, path) if path.endswith((".py", ".pyi")) else ""
        return text, syntax.parse(text) if text else None
    except (SyntaxError, InputError):
        return "", None


def _make_import(module: str, name: str, old: Imported) -> Imported:
    """One that binds the same name as `old`. The form `x as x` marks a re-export, and stays."""
    alias = "" if name == old.bound and old.alias != (old.name or old.module) else old.bound
    return Imported(module, name, alias) if module else Imported(name, "", alias)


def _respell(text: str, node: ast.stmt, old: list[Imported], new: list[Imported]) -> str:
    """Where only the module changes, the statement keeps its layout and its comments."""
    if old[0].name and new == [Imported(new[0].module, each.name, each.alias) for each in old]:
        spelt = ast.get_source_segment(text, node) or ""
        return re.sub(r"(?s)from\b.*?\bimport\b", f"from {new[0].module} import", spelt, count=1)
    indent = text.split("\n")[node.lineno - 1][: node.col_offset]
    return ("; " if indent.strip() else f"\n{indent}").join(map(str, new))


def _list_loaded(tree: ast.Module) -> Iterator[ast.AST]:
    """The parts of the expressions that say which module to load."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _LOADERS.fullmatch(syntax.called_name(node)):
            arguments = node.args[: 2 if syntax.called_name(node) == "import_module" else 1]
            yield from (part for each in (*arguments, *node.keywords) for part in ast.walk(each))
        elif isinstance(node, ast.Subscript) and syntax.last_name(node.value) == "modules":
            yield from ast.walk(node.slice)


def _measure_depth(record: Record, path: str) -> int:
    """How many packages lie around the file in its unit, which is how far a relative import may climb."""
    if record.is_inside(path):
        return path.count("/")
    packages = takewhile(lambda folder: f"{folder}/__init__.py" in record.files, PurePosixPath(path).parents)
    return len(list(packages))


def _count_shared(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
