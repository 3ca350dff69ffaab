"""Which of its module's names a statement binds and reads, by the compiler's own symbol table."""

import ast
import contextlib
import symtable
import sys
from collections.abc import Iterator

from .parsing import Definition, Import, parse, quietly


def bound_and_read(node: ast.stmt | ast.Module) -> tuple[frozenset[str], frozenset[str]]:
    """The module-level names that a statement binds, and those that it reads."""
    if isinstance(node, Import):
        bound = {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        return frozenset(bound - {"*"}), frozenset()
    with quietly():
        top = symtable.symtable(ast.unparse(node), "<source>", "exec")
    binds = {
        s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported() or s.is_namespace()
    }
    used = {s.get_name() for s in top.get_symbols() if s.is_referenced()}
    if isinstance(node, ast.AugAssign | ast.Delete):
        used |= binds
    if sys.version_info >= (3, 12):
        own = _comprehension_variables(node) & binds
        binds, used = binds - own, used - own
    scopes = top.get_children()
    while scopes:
        scope = scopes.pop()
        # In a function named `top`, symtable calls every local a global too.
        symbols = scope.get_symbols()
        used |= {
            s.get_name() for s in symbols if s.is_declared_global() or (s.is_global() and not s.is_local())
        }
        scopes += scope.get_children()
    used |= {*_annotated(node), *_copied_into_class(node)}
    return frozenset(binds), frozenset(name for name in used if name.isidentifier())


def _comprehension_variables(node: ast.stmt | ast.Module) -> set[str]:
    """From Python 3.12 these are listed in the scope around the comprehension, though they do not leak."""
    loops = [inner.target for inner in ast.walk(node) if isinstance(inner, ast.comprehension)]
    targets = {inner for loop in loops for inner in ast.walk(loop) if isinstance(inner, ast.Name)}
    others = (n for n in ast.walk(node) if isinstance(n, ast.Name) and n not in targets)
    kept = (
        {node.name}
        if isinstance(node, Definition)
        else {n.id for n in others if isinstance(n.ctx, ast.Store)}
    )
    return {target.id for target in targets} - kept


def _copied_into_class(node: ast.stmt | ast.Module) -> Iterator[str]:
    """The module's `parse` in a class's `parse = staticmethod(parse)`, which the symbol table calls local."""
    seen: set[str] = set()
    for member in node.body if isinstance(node, ast.ClassDef) else ():
        names = (
            [] if isinstance(member, Definition) else [n for n in ast.walk(member) if isinstance(n, ast.Name)]
        )
        stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        if isinstance(member, ast.Assign | ast.AnnAssign):
            loaded = {name.id for name in names if isinstance(name.ctx, ast.Load)}
            yield from (stored & loaded) - seen - _comprehension_variables(member)
        seen |= stored | {getattr(member, "name", "")}


def _annotated(node: ast.stmt | ast.Module) -> Iterator[str]:
    """Names in annotations that the symbol table misses: quoted ones, and the type in `date: date`."""
    for owner in ast.walk(node):
        annotation = getattr(owner, "annotation", None) or getattr(owner, "returns", None)
        if annotation is None or any(word in ast.unparse(annotation) for word in ("Literal[", "Annotated[")):
            continue
        for inner in ast.walk(annotation):
            if isinstance(inner, ast.Constant) and isinstance(inner.value, str):
                with contextlib.suppress(SyntaxError):
                    yield from (n.id for n in ast.walk(parse(inner.value)) if isinstance(n, ast.Name))
            elif isinstance(inner, ast.Name) and isinstance(owner, ast.AnnAssign):
                yield from {inner.id} & {ast.unparse(owner.target)}
