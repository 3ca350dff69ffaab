"""Finds the places that refer to a definition or a method, in code, tests and doctests."""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass

from ..errors import InputError
from ..snapshot import module_of
from ..source import syntax
from ..source.imports import Imported, read_imports
from ..source.syntax import Definition, Function
from .parts import Part, list_parts, list_sources, name_statement
from .program import Program

_Scope = Function | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_BUILTIN_METHODS = {name for kind in vars(builtins).values() if isinstance(kind, type) for name in dir(kind)}


@dataclass(frozen=True)
class Mentions:
    """The nodes of one file that refer to the part. A string among them has the name inside it."""

    unit: str
    path: str
    text: str
    nodes: list[ast.AST]

    def find_statement(self, node: ast.AST) -> ast.stmt:
        """The innermost statement that holds one of the nodes."""
        statements = (x for x in syntax.walk_statements(syntax.outline(self.text)) if isinstance(x, ast.stmt))
        return max((x for x in statements if x.lineno <= getattr(node, "lineno", 0)), key=lambda x: x.lineno)


def find_mentions(program: Program, units: Iterable[str], part: Part) -> list[Mentions]:
    """For a method, that is every attribute of its name: see `is_ambiguous`."""
    name = part.short_name
    sources = list(list_sources(program, units, name))
    stars = list(list_sources(program, units, "import *"))
    offering = [module_of(part.path)]
    for module in offering:
        for _, path, text in (*sources, *stars):
            tree = syntax.outline(text)
            imports = read_imports(syntax.walk_statements(tree))
            is_taken = any(
                each.name in (name, "*") and each.alias in ("", name) and each.resolve(path) == module
                for each in imports
            )
            if is_taken and module_of(path) not in offering and name not in map(name_statement, tree.body):
                offering.append(module_of(path))
    found = []
    for unit, path, text in sources:
        tree = syntax.parse(text)
        nodes = _find_member(tree, part, path) if part.owner else _find_global(tree, name, path, offering)
        found.append(Mentions(unit, path, text, list(nodes)))
    return [file for file in found if file.nodes]


def is_ambiguous(program: Program, units: Iterable[str], method: Part) -> bool:
    """Whether `x.name` may mean something else, which only the type of `x` could tell."""
    name = method.short_name
    for part in list_parts(program, units, name):
        stores = (x for x in ast.walk(part.node) if isinstance(getattr(x, "ctx", None), ast.Store))
        is_field = isinstance(part.node, ast.ClassDef) and name in map(name_statement, part.node.body)
        is_stored = any(getattr(x, "attr", "") == name for x in stores)
        if (part.short_name == name or is_field or is_stored) and method.owner not in (part.owner, part.name):
            return True
    return name in _BUILTIN_METHODS


def is_certain(node: ast.AST, method: Part) -> bool:
    """Whether a mention means this method, whatever the types are."""
    if not isinstance(node, ast.Attribute):
        return True
    return syntax.last_name(node.value) in ("self", "cls", method.owner)


def check_certain(
    program: Program, units: Iterable[str], part: Part, find_ran: Callable[[str, str], Container[int]]
) -> None:
    """`x.name` is taken for a method only where a test runs it, and so would notice a mistake."""
    for file in find_mentions(program, units, part) if part.owner else ():
        for node in (node for node in file.nodes if not is_certain(node, part)):
            is_run = file.find_statement(node).lineno in find_ran(file.unit, file.path)
            if not is_run and not program.snapshots[file.unit].is_for_tests(file.path):
                place = f"{file.path}:{getattr(node, 'lineno', 0)}"
                problem = f"No test runs {place}, so it may not mean {part.name} there."
                raise InputError(problem, "Give that line a test, or ask for it in words, with `change`.")


def _find_member(tree: ast.Module, part: Part, path: str) -> Iterator[ast.AST]:
    name = part.short_name
    own = part.path.partition("/")[0].removesuffix(".py")
    imports = read_imports(syntax.walk_statements(tree))
    standard = sys.stdlib_module_names - {own}
    foreign = {each.bound for each in imports if each.resolve(path).partition(".")[0] in standard}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr == name:
            if re.split(r"\W", ast.unparse(node))[0] not in foreign:
                yield node
        elif isinstance(node, ast.ClassDef) and (node.name, path) == (part.owner, part.path):
            inside = (each for each in syntax.own_nodes(node) if isinstance(each, ast.Name | Definition))
            marks = (mark for each in node.body for mark in getattr(each, "decorator_list", ()))
            for each in (*inside, *(each for mark in marks for each in ast.walk(mark))):
                if name in (getattr(each, "id", ""), getattr(each, "name", "")):
                    yield each
        elif isinstance(node, ast.Constant) and re.search(rf">>>.*\.{name}\b", str(node.value)):
            yield node


def _find_global(tree: ast.Module, name: str, path: str, offering: list[str]) -> Iterator[ast.AST]:
    """`offering` are the modules from which the name can be imported."""
    imports = list(read_imports(syntax.walk_statements(tree)))
    bound = {
        each.bound: f"{each.resolve(path)}.{each.name}".rstrip(".") if each.name or each.alias else each.bound
        for each in imports
    }

    def is_offering(node: ast.expr) -> bool:
        root, dot, rest = ast.unparse(node).partition(".")
        return root in bound and bound[root] + dot + rest in offering

    dotted = tuple(f"{module}.{name}." for module in offering)
    is_in_scope = module_of(path) in offering
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(module, aliases, level):
                if Imported("." * level + (module or "")).resolve(path) in offering:
                    yield from (alias for alias in aliases if alias.name == name)
            case ast.Attribute(value, attr) if attr == name and is_offering(value):
                yield node
            case ast.Call(args=[holder, ast.Constant(value) as text, *_]) if value == name:
                yield from [text] if is_offering(holder) else []
            case ast.Constant(str(value)) if f"{value}.".startswith(dotted):
                yield node
            case ast.Expr(ast.Constant(str(value)) as text) if is_in_scope:
                yield from [text] if re.search(rf"(?m)`{name}\b|^\s*(>>>|\.\.\.).*\b{name}\b", value) else []
            case ast.Assign([ast.Name("__all__")], value) | ast.AugAssign(ast.Name("__all__"), _, value):
                listed = (each for each in ast.walk(value) if getattr(each, "value", "") == name)
                yield from listed if is_in_scope else ()
            case ast.arg(annotation=hint) | ast.AnnAssign(annotation=hint) | ast.FunctionDef(returns=hint):
                nodes = ast.walk(hint) if hint and is_in_scope else ()
                quoted = (each for each in nodes if isinstance(each, ast.Constant))
                yield from (each for each in quoted if name in re.findall(r"\w+", str(each.value)))
    if is_in_scope:
        yield from (x for x in syntax.own_nodes(tree) if isinstance(x, Definition) and x.name == name)
        yield from _find_unshadowed(tree, name)


def _find_unshadowed(node: ast.AST, name: str) -> Iterator[ast.AST]:
    children = list(ast.iter_child_nodes(node))
    if getattr(node, "id", "") == name or (isinstance(node, ast.Global) and name in node.names):
        yield node
    elif isinstance(node, _Scope | ast.ClassDef) and _binds(node, name):
        if isinstance(node, ast.ClassDef):
            children = [*node.bases, *(each for each in node.body if isinstance(each, Definition))]
        else:
            children = [*getattr(node, "decorator_list", ()), getattr(node, "args", ast.Pass())]
    for child in children:
        yield from _find_unshadowed(child, name)


def _binds(scope: ast.AST, name: str) -> bool:
    """Whether the name is a variable of this function, class or comprehension."""
    own = list(syntax.own_nodes(scope))
    if any(isinstance(node, ast.Global) and name in node.names for node in own):
        return False
    inner = {each for node in own if isinstance(node, ast.comprehension) for each in ast.walk(node.target)}
    stored = (node for node in own if isinstance(getattr(node, "ctx", None), ast.Store))
    names = {getattr(node, "id", "") for node in stored if node not in inner or not hasattr(scope, "body")}
    names |= {node.arg for node in own if isinstance(node, ast.arg)}
    return name in names or any(isinstance(node, Definition) and node.name == name for node in own)
