"""What the index needs to know of one Python file: which statements make each of its names what it is."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from ..source import syntax
from ..source.imports import Imported, read_imports
from ..source.syntax import Definition, Function, Import, Statement
from ..suites.normalize import checks, is_test, is_test_class

_Dotted = ast.Name | ast.Attribute


class Module:
    """`makers` has, for each name, the statements that bind it or that change its value as the file loads.

    `effects` are the statements that act on something else, such as `decimal`'s precision.
    `defined` are the names that could be components, in order, and `aliases` those that only rename one.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.statements = syntax.statements(text, outlined=True)
        self.imports: dict[str, list[Imported]] = defaultdict(list)
        self.makers: dict[str, list[Statement]] = defaultdict(list)
        self.effects: list[Statement] = []
        self.defined: dict[str, ast.stmt] = {}
        self.aliases: dict[str, str] = {}
        self.futures: list[Imported] = []
        self._uses: dict[Statement, tuple[set[tuple[str, ...]], list[Imported]]] = {}
        code = [each for each in self.statements if not _is_aside(each.node)]
        for statement in code:
            self._note_bindings(statement)
        bound = dict(self.makers)
        for statement in code:
            changed = {name for name in self._list_changed(statement.node) if name in bound} - statement.binds
            for name in changed:
                self.makers[name] = sorted([*self.makers[name], statement], key=lambda each: each.first)
            if not changed and not statement.binds and not isinstance(statement.node, Import):
                self.effects.append(statement)

    def find_uses(self, statement: Statement) -> tuple[set[tuple[str, ...]], list[Imported]]:
        """The dotted names that it reads, such as ("config", "RATE"), and the imports inside it."""
        if statement not in self._uses:
            nodes = syntax.walk(statement.node)
            inner = list(read_imports(syntax.walk_statements(statement.node)))
            roots = statement.reads.union(each.bound for each in inner)
            prefixes = {node.value for node in nodes if isinstance(node, ast.Attribute)}
            dotted = (node for node in nodes if isinstance(node, _Dotted) and node not in prefixes)
            chains = set(filter(None, map(_read_chain, dotted)))
            chains |= {(name,) for name in roots - {chain[0] for chain in chains}}
            self._uses[statement] = {chain for chain in chains if chain[0] in roots}, inner
        return self._uses[statement]

    def _note_bindings(self, statement: Statement) -> None:
        node = statement.node
        if isinstance(node, Import):
            for each in read_imports([node]):
                self.imports[each.bound].append(each)
                self.futures += [each] if each.module == "__future__" else []
            return
        for name in statement.binds:
            self.makers[name].append(statement)
            if isinstance(node, ast.Delete):
                self.defined.pop(name, None)
        for name, inner in _list_defined(node):
            self.defined[name] = inner
            self.aliases.pop(name, None)
            match inner:
                case ast.Assign(value=ast.Name(id=other)) if isinstance(self.defined.get(other), Definition):
                    self.aliases[name] = other

    def _list_changed(self, node: ast.stmt) -> Iterator[str]:
        """The names whose values it may change: `TABLE["a"] = 1`, `@show.register`, `fill(TABLE)`."""
        if isinstance(node, Definition):
            marks = (_read_chain(getattr(mark, "func", mark)) for mark in node.decorator_list)
            yield from (chain[0] for chain in marks if chain and node.name.startswith("_") and chain[1:])
            return
        for inner in (node, *syntax.own_nodes(node)):
            match inner:
                case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                    yield _find_root(inner)
                case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
                    yield _find_root(method)
                case ast.Expr(value=ast.Call(func=ast.Name(id=name), args=arguments)):
                    read = {each for maker in self.makers.get(name, ()) for each in maker.reads}
                    yield from (each for each in read if not isinstance(self.defined.get(each), Definition))
                    yield from map(_find_root, arguments[:1])


@lru_cache(maxsize=512)
def read_module(text: str) -> Module:
    return Module(text)


def is_inner_test(node: ast.stmt) -> bool:
    """Whether a definition in a module is a test, and not a function that happens to be named `test_port`."""
    takes_nothing = not isinstance(node, Function) or not node.args.args
    return (is_test(node) or is_test_class(node)) and takes_nothing and checks(node)


def _is_aside(node: ast.stmt) -> bool:
    """Whether no definition can depend on it: a docstring, a demo or a test."""
    is_print = isinstance(node, ast.Expr) and syntax.called_name(node.value) == "print"
    is_check = isinstance(node, ast.Assert) or is_inner_test(node)
    return syntax.is_text(node) or syntax.is_main_guard(node) or is_print or is_check


def _list_defined(node: ast.AST) -> Iterator[tuple[str, ast.stmt]]:
    if isinstance(node, Definition):
        yield node.name, node
    elif isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
        for child in ast.iter_child_nodes(node):
            yield from _list_defined(child)
    elif (
        isinstance(node, ast.stmt)
        and getattr(node, "value", None)
        and not isinstance(node, ast.Expr | ast.AugAssign)
    ):
        for target in getattr(node, "targets", None) or [getattr(node, "target", None) or vars(node)["name"]]:
            stored = (each for each in ast.walk(target) if isinstance(each, ast.Name))
            yield from ((each.id, node) for each in stored if isinstance(each.ctx, ast.Store))


def _read_chain(node: ast.AST) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute):
        return (*start, node.attr) if (start := _read_chain(node.value)) else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


def _find_root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
