"""Which of its module's names a statement binds and reads, by the compiler's own symbol table."""

import ast
import contextlib
import symtable
import sys
from collections.abc import Iterator
from functools import lru_cache

from .parsing import Definition, Function, Import, parse, quietly, walk, walk_statements


def find_names(node: ast.stmt | ast.Module, text: str = "") -> tuple[frozenset[str], frozenset[str]]:
    """The module-level names that a statement binds, and those that it reads. Its `text` saves time."""
    if isinstance(node, Import):
        bound = {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        return frozenset(bound - {"*"}), frozenset()
    binds, used, used_inside = _read_symbols(text or ast.unparse(node))
    if isinstance(node, ast.AugAssign | ast.Delete):
        used |= binds
    if sys.version_info >= (3, 12):
        own = _find_loop_variables(node) & binds
        binds, used = binds - own, used - own
    used = used.union(used_inside, _list_annotated(node), _list_copied_into_class(node))
    return binds, frozenset(filter(str.isidentifier, used))


@lru_cache(maxsize=8192)
def _read_symbols(text: str) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """The names that are bound at the top level, those read there, and the globals of inner scopes."""
    with quietly():
        top = symtable.symtable(text, "<source>", "exec")
    symbols = top.get_symbols()
    binds = frozenset(s.get_name() for s in symbols if s.is_assigned() or s.is_imported() or s.is_namespace())
    inside: set[str] = set()
    scopes = top.get_children()
    for scope in scopes:
        # In a function named `top`, symtable calls every local a global too.
        found = (
            s for s in scope.get_symbols() if s.is_declared_global() or (s.is_global() and not s.is_local())
        )
        inside.update(s.get_name() for s in found)
        scopes += scope.get_children()
    return binds, frozenset(s.get_name() for s in symbols if s.is_referenced()), frozenset(inside)


def _find_loop_variables(node: ast.stmt | ast.Module) -> set[str]:
    """From Python 3.12 these are listed in the scope around the comprehension, though they do not leak."""
    loops = [inner.target for inner in walk(node) if isinstance(inner, ast.comprehension)]
    targets = {inner for loop in loops for inner in walk(loop) if isinstance(inner, ast.Name)}
    others = (n for n in walk(node) if isinstance(n, ast.Name) and n not in targets)
    kept = (
        {node.name}
        if isinstance(node, Definition)
        else {n.id for n in others if isinstance(n.ctx, ast.Store)}
    )
    return {target.id for target in targets} - kept


def _list_copied_into_class(node: ast.stmt | ast.Module) -> Iterator[str]:
    """The module's `parse` in a class's `parse = staticmethod(parse)`, which the symbol table calls local."""
    seen: set[str] = set()
    for member in node.body if isinstance(node, ast.ClassDef) else ():
        names = [] if isinstance(member, Definition) else [n for n in walk(member) if isinstance(n, ast.Name)]
        stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        if isinstance(member, ast.Assign | ast.AnnAssign):
            loaded = {name.id for name in names if isinstance(name.ctx, ast.Load)}
            yield from (stored & loaded) - seen - _find_loop_variables(member)
        seen |= stored | {getattr(member, "name", "")}


def _list_annotated(node: ast.stmt | ast.Module) -> Iterator[str]:
    """Names in annotations that the symbol table misses: quoted ones, and the type in `date: date`."""
    owners = walk_statements(node)
    owners += [each for owner in owners if isinstance(owner, Function) for each in walk(owner.args)]
    for owner in owners:
        annotation = getattr(owner, "annotation", None) or getattr(owner, "returns", None)
        parts = walk(annotation) if annotation else []
        if any(getattr(each, "id", getattr(each, "attr", "")) in ("Literal", "Annotated") for each in parts):
            continue
        for inner in parts:
            if isinstance(inner, ast.Constant) and isinstance(inner.value, str):
                with contextlib.suppress(SyntaxError):
                    yield from (n.id for n in walk(parse(inner.value)) if isinstance(n, ast.Name))
            elif isinstance(inner, ast.Name) and isinstance(owner, ast.AnnAssign):
                yield from {inner.id} & {ast.unparse(owner.target)}
