"""Edits a file by splicing: a definition replaces its namesake or is appended, and every other line stays."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count

from ..source import syntax
from ..source.imports import Imported, add_imports, read_imports, remove_imports
from ..source.rewrite import renamed
from ..source.syntax import Definition, Function, Import, Statement

_CONTAINER = re.compile(r"[\[{].*[\]}]|[\w.]*(dict|Dict\w*|list|set|deque|Counter|count|Queue|Random)\(.*\)")


def splice(
    text: str,
    source: str,
    names: Collection[str],
    old_source: str = "",
    *,
    local: Collection[str] = (),
    used_elsewhere: Collection[str] = (),
) -> str:
    """Puts `source`, which defines `names`, into a file's `text` in the place of `old_source`.

    A helper of the old source goes only if nothing uses it any more. A new helper whose name the file has for
    something else is renamed. `local` names the modules whose imports are sorted apart.
    """
    if source == old_source:
        return text
    before = syntax.statements(old_source)
    owned = {*names, *(name for each in before if not isinstance(each.node, Import) for name in each.binds)}
    source = avoid_clashes(syntax.one_per_line(source), text, owned)
    incoming = [each for each in syntax.statements(source) if not isinstance(each.node, Import)]
    text = _place(text, source, incoming, names)
    text = add_imports(text, read_imports(syntax.outline(source).body), local)
    dropped = {each.text(old_source) for each in before} - {each.text(source) for each in incoming}
    return _hoist_needs(_remove_orphans(text, dropped, before, {*names, *used_elsewhere}), names)


def arrange(text: str, layout: str, local: Collection[str] = ()) -> str:
    """The code of `text` in the order of `layout`, and with its docstring and the comments between its parts.

    What `layout` lacks stays before the statement that follows it. If that order cannot run, `text` stays.
    """
    present = [each for each in syntax.statements(text) if not isinstance(each.node, Import)]
    planned = syntax.statements(layout)
    places = {old: new for new, old in _match(present, planned).items()}
    blocks, waiting = {}, []
    for statement in present:
        waiting.append(statement)
        if statement in places:
            blocks[places[statement]], waiting = syntax.join(waiting, text), []
    lines = [*layout.split("\n")[: max((each.last for each in blocks), default=0)], ""]
    for statement in reversed([each for each in planned if each.last < len(lines)]):
        if statement in blocks:
            lines[statement.first - 1 : statement.last] = blocks[statement].split("\n")[:-1]
        elif statement is not planned[0] or not syntax.is_text(statement.node):
            remove_lines(lines, statement.first, statement.last)
    if waiting:
        insert_block(lines, len(lines), syntax.join(waiting, text))
    arranged = add_imports("\n".join(lines).lstrip("\n"), read_imports(syntax.outline(text).body), local)
    return text if _needs_later(arranged) else arranged


def _needs_later(text: str) -> bool:
    """Whether a statement may need, as the file loads, a name that is bound only further down."""
    found = syntax.statements(text)
    is_lazy = "from __future__ import annotations" in text
    unbound = {name for each in found for name in each.binds}
    for statement in found:
        unbound -= statement.binds
        if isinstance(statement.node, Definition):
            needed = set(read_early(statement.node, hints=not is_lazy)) & statement.reads
        else:
            needed = statement.reads.union(*(each.reads for each in syntax.reachable(found, statement.reads)))
        if needed & unbound:
            return True
    return False


def avoid_clashes(
    source: str, text: str, owned: Collection[str] = (), rename: Callable[[str, str, str], str] | None = None
) -> str:
    """`source`, with another name for each thing that `text` binds otherwise, unless that is `owned`.

    If `text` has the same thing under a numbered name already, that name is taken.
    """
    theirs, settled = _describe_bindings(text), set(owned)

    def list_clashes(code: str) -> list[str]:
        return [
            name for name, meaning in _describe_bindings(code).items() if meaning - theirs.get(name, meaning)
        ]

    # What uses a renamed thing now differs from its namesake too.
    while name := next((each for each in list_clashes(source) if each not in settled), None):
        settled.add(name)
        words = set(re.findall(r"\w+", source))
        twins = [each for each in theirs if re.fullmatch(rf"{name}_\d+", each) and each not in words]
        for fresh in (*twins, find_free_name(name, f"{text}\n{source}")):
            changed = (rename or rename_binding)(source, name, fresh)
            if fresh not in list_clashes(changed):
                source = changed
                break
    return source


def with_own_state(source: str, text: str, shared: Collection[str]) -> str:
    """`source`, with another name for each variable that `text` has too, unless that is to be `shared`."""
    taken = _describe_bindings(text).keys() - {*shared}
    state = syntax.declared_global(syntax.parse(source))
    for statement in syntax.statements(source):
        value = getattr(statement.node, "value", None)
        if value and _CONTAINER.fullmatch(ast.unparse(value)):
            state |= statement.binds
    for name in sorted(state & taken):
        source = rename_binding(source, name, find_free_name(name, f"{text}\n{source}"))
    return source


def rename_binding(source: str, name: str, fresh: str) -> str:
    """Renames a definition or an import, where that can be done safely."""
    imports = [each for each in read_imports(syntax.outline(source).body) if each.bound == name]
    # A placeholder, since only a name that is defined here can be renamed.
    code = f"{remove_imports(source, [name])}\n{name} = None\n" if imports else source
    try:
        code = renamed(code, name, fresh)
    except NameError:
        return source
    aliased = [replace(each, alias=fresh) for each in imports[:1]]
    return add_imports(code.removesuffix(f"\n{fresh} = None\n") if imports else code, aliased)


def find_free_name(name: str, text: str) -> str:
    words = set(re.findall(r"\w+", text))
    stem = re.sub(r"_\d+$", "", name)
    return next(fresh for n in count(2) if (fresh := f"{stem}_{n}") not in words)


def insert_block(lines: list[str], at: int, block: str) -> None:
    """Inserts top-level code before the line with index `at`, spaced as black and isort would have it."""
    start = at
    while start and not lines[start - 1].strip():
        start -= 1
    is_last = not any(line.strip() for line in lines[at:])
    above = syntax.outline("\n".join(lines[:start])).body[-1:]
    is_definition = re.match(r"\n*(#.*\n)*(@|def |async |class )", block)
    gap = 1 if above and isinstance(above[0], Import) and not is_definition else 2
    lines[start : None if is_last else at] = [
        *[""] * (gap if start else 0),
        *block.strip("\n").split("\n"),
        *[""] * (2 - is_last),
    ]


def remove_lines(lines: list[str], first: int, last: int) -> None:
    """Removes these lines, which count from 1, and the blank ones that set them apart."""
    start, end = first - 1, last
    while start and not lines[start - 1].strip():
        start -= 1
    while end < len(lines) - 1 and not lines[end].strip():
        end += 1
    is_at_an_end = not start or end >= len(lines) - 1
    lines[start:end] = [] if is_at_an_end else [""] * max(first - 1 - start, end - last)


def _describe_bindings(text: str) -> dict[str, set[str]]:
    """What each top-level name means, in a form that ignores layout."""
    meanings: dict[str, set[str]] = {}
    for statement in syntax.statements(text):
        if isinstance(statement.node, Import):
            for each in read_imports([statement.node]):
                same = each if each.name or each.alias else Imported(each.bound)
                meanings.setdefault(each.bound, set()).add(str(same).replace("typing ", "collections.abc "))
        else:
            for name in statement.binds:
                meanings.setdefault(name, set()).add(ast.dump(statement.node))
    return meanings


def _place(text: str, source: str, incoming: Sequence[Statement], names: Collection[str]) -> str:
    present = [each for each in syntax.statements(text) if not isinstance(each.node, Import)]
    places = _match(present, incoming)
    guard = next((each.first - 1 for each in present if syntax.is_main_guard(each.node)), None)
    lines = text.split("\n")
    # Each edit is a start, an end and the new text. One with no end is an insertion.
    edits: list[tuple[int, int | None, str]] = []
    waiting: list[Statement] = []
    for statement in incoming:
        if (old := places.get(statement)) is None:
            waiting += (
                [] if statement is incoming[0] and syntax.is_text(statement.node) and present else [statement]
            )
            continue
        if waiting:
            edits.append((old.first - 1, None, syntax.join(waiting, source)))
            waiting = []
        is_same_helper = ast.dump(old.node) == ast.dump(statement.node) and old.binds.isdisjoint(names)
        if not is_same_helper:
            has_comment = statement.first < syntax.first_line(statement.node)
            start = old.first if has_comment else syntax.first_line(old.node)
            edits.append((start - 1, old.last, statement.text(source)))
    if waiting:
        edits.append((len(lines) if guard is None else guard, None, syntax.join(waiting, source)))
    for start, end, block in sorted(edits, key=lambda edit: (edit[0], edit[1] is not None), reverse=True):
        if end is None:
            insert_block(lines, start, block)
        else:
            lines[start:end] = block.split("\n")
    return "\n".join(lines)


def _match(present: Sequence[Statement], incoming: Sequence[Statement]) -> dict[Statement, Statement]:
    """For each incoming statement, the one that it replaces: the same again, or else a namesake."""
    free, places = list(present), {}
    dumps = {each: ast.dump(each.node) for each in (*present, *incoming)}
    for is_exact in (True, False):
        for new in (each for each in incoming if each not in places):
            fitting = (
                old for old in free if (dumps[old] == dumps[new] if is_exact else old.binds & new.binds)
            )
            if old := next(fitting, None):
                free.remove(old)
                places[new] = old
    return places


def _remove_orphans(text: str, dropped: set[str], before: Iterable[Statement], kept: set[str]) -> str:
    """`dropped` holds the text of the old statements that the new source does not have."""
    while True:
        found = syntax.statements(text)
        for statement in found:
            if statement.text(text) not in dropped or isinstance(statement.node, Import):
                continue
            others = [each for each in found if each is not statement]
            used = kept.union(*(each.reads for each in others))
            is_superseded = statement.binds <= {name for each in others for name in each.binds}
            if is_superseded or statement.binds.isdisjoint(used):
                lines: list[str] = [*text.split("\n")]
                remove_lines(lines, statement.first, statement.last)
                text = "\n".join(lines)
                break
        else:
            was_read = {name for each in before for name in each.reads}
            return remove_imports(text, was_read - kept.union(*(each.reads for each in found)))


def _hoist_needs(text: str, names: Collection[str]) -> str:
    """Moves up what the definitions need as they are defined, such as a base class or a hinted type."""
    found = syntax.statements(text)
    own = [each for each in found if not each.binds.isdisjoint(names)]
    if not own:
        return text
    early = {name for each in own for name in read_early(each.node)}
    early -= {name for each in found if each.first <= own[0].first for name in each.binds}
    needed = [each for each in syntax.reachable(found, early) if each.first > own[-1].first]
    if not needed or any(each.reads.intersection(names) for each in needed):
        return text
    lines = text.split("\n")
    for statement in reversed(needed):
        remove_lines(lines, statement.first, statement.last)
    insert_block(lines, own[0].first - 1, syntax.join(needed, text))
    return "\n".join(lines)


def read_early(node: ast.AST, *, hints: bool = True, attributes: bool = False) -> Iterable[str]:
    """The names, and perhaps the attributes, that a statement reads as its module loads."""
    if isinstance(node, ast.Name) or (attributes and isinstance(node, ast.Attribute)):
        yield syntax.last_name(node)
    skipped = () if hints else (getattr(node, "annotation", None), getattr(node, "returns", None))
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, Function) and isinstance(child, ast.stmt)) and child not in skipped:
            yield from read_early(child, hints=hints, attributes=attributes)
