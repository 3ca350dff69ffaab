"""Gives an edited file the imports that its new code needs."""

import sys
from dataclasses import replace

from ...registry.errors import InputError
from ...registry.snapshot import module_of
from ...registry.source import syntax
from ...registry.source.imports import Imported, add_imports, read_imports, remove_imports
from ...registry.source.stdlib import import_for
from ...registry.units.modules import read_module
from ...registry.units.parts import list_parts
from ...registry.units.program import Program


def add_needed_imports(before: Program, after: Program, unit: str, path: str, source: str) -> Program:
    """Takes them from the program's own definitions, from `source`, or from the standard library.

    Raises InputError for a name that nothing defines.
    """
    snapshot = after.snapshots[unit]
    old, text = before.snapshots[unit].text(path), snapshot.text(path)
    offered = {each.bound: each for each in read_imports(syntax.outline(source).body)}
    present, read = read_module(text).imports, syntax.reads(syntax.outline(source))
    # `from cmath import sqrt` takes the place of `from math import sqrt`.
    swapped = [
        each
        for name, each in offered.items()
        if name in present and name in read and each not in present[name] and not _find_own(after, path, name)
        if each.name or not present[name][0].name or not snapshot.is_for_tests(path)
    ]
    text = remove_imports(text, [each.bound for each in swapped if each.name or present[each.bound][0].name])
    wanted = [*swapped, *(each for each in offered.values() if each.module == "__future__")]
    excused = syntax.free_names(old) - offered.keys()
    for name in sorted(syntax.free_names(text) - excused - syntax.BUILTINS):
        given = offered.get(name)
        own = _find_own(after, path, given.name if given else name)
        if given and (not own or given.module.partition(".")[0] in sys.stdlib_module_names):
            wanted.append(given)
        elif own:
            wanted += [] if "*" in present else [replace(own, alias="" if name == own.name else name)]
        elif line := import_for(name, text):
            wanted += read_imports(syntax.parse_unchecked(line).body)
        elif "*" not in present:
            raise InputError(f"`{name}` is used in {path}, and nothing defines it.")
    return after.with_text(unit, path, add_imports(text, wanted, after.by_top))


def _find_own(program: Program, path: str, name: str) -> Imported | None:
    """The import of a definition of the program's, from the nearest file that has one."""
    homes = [part.path for part in list_parts(program, program.snapshots, name) if name and part.name == name]
    home = min(homes, key=lambda each: each.partition("/")[0] != path.partition("/")[0], default="")
    return Imported(module_of(home), name) if home else None
