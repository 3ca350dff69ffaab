"""Finds the code and the data that make a unit on disk, and the modules beside it that it imports."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import networkx

from ...registry.errors import InputError
from ...registry.snapshot import MOST_BYTES, MOST_FILES, Snapshot
from ...registry.source import syntax
from ...registry.units.modules import is_inner_test
from ...registry.units.test_files import read_authors
from ...registry.user_files import read_bytes, read_text
from . import layout, references
from .git_ignore import find_ignored

# Python cannot load UTF-16, a repeated byte-order mark, doubled line ends or the end-of-file mark of DOS.
_UNLOADABLE = re.compile(rb"\A(\xff\xfe|\xfe\xff|\0\0\xfe\xff|(\xef\xbb\xbf){2})|\r\r\n|\x1a\Z")

ListUnits = Callable[[Path, set[str]], Iterable[tuple[str, ...]]]
"""Is given a folder and some modules in it. Gives the `tops` of each unit that they were added as."""


@dataclass
class Found:
    """A unit as it is on disk. `root` is the folder that it is imported from.

    `places` gives each file by its path in the unit. `ignored` would belong to it, but git ignores them.
    """

    root: Path
    tops: tuple[str, ...]
    is_folder: bool = False
    places: dict[str, Path] = field(default_factory=dict)
    test_paths: set[str] = field(default_factory=set)
    data_paths: set[str] = field(default_factory=set)
    settings: dict[str, str] = field(default_factory=dict)
    ignored: set[Path] = field(default_factory=set)

    def read(self) -> Snapshot:
        """Raises InputError if it is too large."""
        sizes = {place: place.stat().st_size for place in self.places.values()}
        if len(sizes) > MOST_FILES or sum(sizes.values()) > MOST_BYTES:
            limits = f"{MOST_FILES:,} files or {MOST_BYTES:,} bytes"
            largest = layout.shown(max(sizes, key=sizes.__getitem__))
            raise InputError(
                f"With its tests and data, {self.tops[0]} has more than {limits}.",
                f"Move out what it does not need, or have git ignore it. The largest file is {largest}.",
            )
        snapshot = Snapshot(
            "",
            self.tops,
            {path: _read_file(place, path) for path, place in sorted(self.places.items())},
            test_paths=tuple(sorted(self.test_paths)),
            data_paths=tuple(sorted(self.data_paths)),
            pytest_settings=self.settings,
        )
        return replace(snapshot, authors=read_authors(snapshot))


def collect_code(source: Path, list_units: ListUnits) -> list[Found]:
    """The modules beside the source that it imports, dependencies first, and then its own unit."""
    whole = layout.full(source)
    if source.is_dir():
        root, named = layout.list_modules(whole)
        ignored = find_ignored(named, source)
    else:
        syntax.check_file(read_text(source), str(source))
        root, named, ignored = layout.import_root(whole.parent), [whole], set()
    if not (named := [path for path in named if path not in ignored]):
        raise InputError(f"{source} has no Python module.", "Check that it is the right folder.")
    tops, groups = _follow_imports(named, root, list_units)
    units = []
    for group in groups:
        unit = Found(root, group, is_folder=source.is_dir() and tops[named[0]] in group)
        for path in (path for path in tops if tops[path] in group):
            unit.places[f"{tops[path]}.py" if path.parent == root else _name_path(path, root)] = path
        unit.test_paths |= {name for name, path in unit.places.items() if _has_own_tests(name, path)}
        unit.ignored |= ignored - tops.keys() if unit.is_folder else set()
        _take_data(unit, whole)
        units.append(unit)
    return units


def _follow_imports(
    named: list[Path], root: Path, list_units: ListUnits
) -> tuple[dict[Path, str], list[tuple[str, ...]]]:
    """The top-level name of each file that the named ones load, and those names by unit, dependencies first.

    All that is named is one unit, and so are modules that import each other or were one before.
    """
    tops = {path: _name_top(path, root) for path in named}
    sizes = Counter(tops.values())
    imports = networkx.cycle_graph(sizes, networkx.DiGraph)
    queue = list(named)
    for path in queue:
        packages = [each / "__init__.py" for each in path.parents if root in each.parents]
        imported = references.find_modules(references.list_imports(path), path, [root])
        for each in (each for each in (*filter(Path.is_file, packages), *imported) if root in each.parents):
            if each not in tops:
                tops[each] = _name_top(each, root)
                queue.append(each)
            imports.add_edge(tops[path], tops[each])
    for stored in list_units(root, set(imports)):
        networkx.add_cycle(imports, [top for top in stored if top in imports])
    circles = networkx.condensation(imports)
    groups = [circles.nodes[node]["members"] for node in networkx.topological_sort(circles)]
    return tops, [tuple(sorted(group, key=lambda top: (-sizes[top], top))) for group in reversed(groups)]


def _take_data(unit: Found, named: Path) -> None:
    """Takes all that is in a package that was named. Of any other module, takes what its strings name."""
    code, wanted = set(unit.places.values()), []
    if unit.is_folder:
        folders = [named] if layout.is_package(named) else [unit.root / top for top in unit.tops]
        wanted += [path for folder in folders for path in layout.files_under(folder)]
    for path in sorted(path for path in code if not unit.is_folder or path.parent == unit.root):
        top = unit.root if path.parent == unit.root else path.parent.parent
        beside = references.find_data_beside(path, references.list_words([path]), top)
        wanted += [each for each in beside if each.suffix != ".py"]
    unit.ignored |= find_ignored(set(wanted) - code, named)
    for path in set(wanted) - code - unit.ignored:
        name = _name_path(path, unit.root)
        unit.places[name] = path
        if name.partition("/")[0] not in unit.tops:
            unit.data_paths.add(name)


def _has_own_tests(name: str, path: Path) -> bool:
    """Whether it is a top-level module with tests written in it."""
    return "/" not in name and any(map(is_inner_test, references.read_outline(path).body))


def _name_path(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix()


def _name_top(path: Path, root: Path) -> str:
    """A name that Python can import: `my_code` for `my code.py`."""
    name = re.sub(r"\W", "_", path.stem if path.parent == root else path.relative_to(root).parts[0])
    return name if name.isidentifier() else f"_{name}"


def _read_file(place: Path, path: str) -> bytes:
    """Its own bytes. Only Python source that Python cannot load as it was saved becomes UTF-8."""
    data = read_bytes(place, MOST_BYTES)
    return read_text(place).encode() if path.endswith(".py") and _UNLOADABLE.search(data) else data
