"""Reads from two states of a program's files which definitions and lines changed, and what uses them."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ...registry.source import syntax
from ...registry.source.syntax import Function
from ...registry.units.index import Place, read_file
from ...registry.units.modules import Module
from ...registry.units.parts import list_sources
from ...registry.units.program import Program
from ...registry.units.splice import read_early


@dataclass(frozen=True)
class Line:
    """The first line of a statement in a function of the definition at `place`."""

    place: Place
    number: int
    code: str


def find_changed(old: Program, new: Program, units: Sequence[str]) -> list[Place]:
    """The top-level names, private and imported ones too, whose code was added, edited or deleted."""
    changed = []
    for unit in units:
        was, now = old.snapshots[unit], new.snapshots[unit]
        for path in sorted({*was.code_paths, *now.code_paths}):
            if was.files.get(path) != now.files.get(path):
                before, after = _describe(read_file(was, path)), _describe(read_file(now, path))
                changed += [(unit, path, x) for x in before | after if before.get(x) != after.get(x)]
    return changed


def find_affected(
    program: Program, units: Sequence[str], changed: Sequence[Place]
) -> dict[Place, set[Place]]:
    """These and all that use them, nearest first, each with the changed ones that it reaches."""
    reached = {place: {place} for place in changed}
    queue = list(changed)
    for place in queue:
        for user in _list_users(program, units, place):
            if not reached[place] <= reached.setdefault(user, set()):
                reached[user] |= reached[place]
                queue.append(user)
    return reached


def find_callers(old: Program, new: Program, unit: str) -> set[str] | None:
    """The names of the functions that an edit can affect, if it acts only when one of them is called.

    None if it may act as a module loads, or lies outside the bodies of functions.
    """
    changed = find_changed(old, new, [unit])
    for place in changed:
        pairs = list(list_edited(old, new, place))
        if not pairs or any(_read_head(was) != _read_head(now) or not _read_head(was) for was, now in pairs):
            return None
    names = {place[2] for place in find_affected(new, [unit], changed)}
    for _, path, text in list_sources(new, [unit]):
        # What the top of a test file calls is in the trace of each of its tests.
        body = syntax.outline(text).body if path not in new.snapshots[unit].test_paths else []
        for node in (node for node in body if not syntax.is_main_guard(node)):
            if names.intersection(read_early(node, hints=False, attributes=True)):
                return None
    return names


def _read_head(node: ast.stmt | None) -> list[str]:
    """All of a function but its code."""
    if not isinstance(node, Function):
        return []
    return [*map(ast.dump, [node.args, *node.decorator_list]), ast.get_docstring(node) or ""]


def list_edited(
    old: Program, new: Program, place: Place
) -> Iterator[tuple[ast.stmt | None, ast.stmt | None]]:
    """The old and the new form of each function, method or other statement that differs in a definition."""
    before, after = _list_members(old, place), _list_members(new, place)
    for key in before | after:
        was, now = before.get(key), after.get(key)
        if not (was and now) or ast.dump(was) != ast.dump(now):
            yield was, now


def list_changed_lines(old: Program, new: Program, units: Sequence[str]) -> tuple[list[Line], list[Line]]:
    """The statements that only the old code has, and those that only the new code has."""
    gone, fresh = [], []
    for place in find_changed(old, new, units):
        for was, now in list_edited(old, new, place):
            before, after = _list_lines(place, was), _list_lines(place, now)
            codes = [line.code for line in before], [line.code for line in after]
            for tag, start, end, low, high in SequenceMatcher(None, *codes, autojunk=False).get_opcodes():
                gone += before[start:end] if tag != "equal" and now else []
                fresh += after[low:high] if tag != "equal" else []
    return gone, fresh


def _describe(module: Module) -> dict[str, list[str]]:
    effects = [each.text(module.text) for each in module.effects]
    found = {name: [*map(str, imports)] for name, imports in module.imports.items()}
    return found | {
        name: [*effects, *(x.text(module.text) for x in each)] for name, each in module.makers.items()
    }


def _list_users(program: Program, units: Sequence[str], place: Place) -> Iterator[Place]:
    """Between files it goes by the name alone, so a namesake's users may be among them."""
    name = place[2]
    for unit, path, _ in list_sources(program, units, name):
        if path not in program.snapshots[unit].code_paths:
            continue
        module, is_home = read_file(program.snapshots[unit], path), (unit, path) == place[:2]
        roots = {bound for bound, imports in module.imports.items() if any(x.name == name for x in imports)}
        roots |= {name} if is_home or "*" in module.imports else set()
        for user, statements in module.makers.items():
            for chains, inner in map(module.find_uses, statements):
                uses = (x[0] in roots or (name in x[1:] and x[0] not in module.makers) for x in chains)
                if any(uses) or any(each.name == name for each in inner):
                    yield unit, path, user


def _list_members(program: Program, place: Place) -> dict[tuple[str, int], ast.stmt]:
    unit, path, name = place
    found: dict[tuple[str, int], ast.stmt] = {}
    for top in (each.node for each in read_file(program.snapshots[unit], path).makers.get(name, ())):
        for node in top.body if isinstance(top, ast.ClassDef) else [top]:
            key = getattr(node, "name", "")
            found[key, sum(each[0] == key for each in found)] = node
    return found


def _list_lines(place: Place, node: ast.stmt | None) -> list[Line]:
    inner = syntax.walk_statements(node)[1:] if isinstance(node, Function) else []
    statements = [each for each in inner if isinstance(each, ast.stmt) and not syntax.is_text(each)]
    lines = (Line(place, each.lineno, ast.unparse(each).partition("\n")[0]) for each in statements)
    return sorted(lines, key=lambda line: line.number)
