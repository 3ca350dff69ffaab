"""Facts read from Python source, without running it."""

import ast
import builtins
import contextlib
import pickle
import re
import symtable
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from ..errors import InputError

MAX_LINES = 20_000
MAX_STATEMENTS = 2_000
MAX_NESTING = 200
_OUTLINED_ITEMS = 100
BUILTINS = frozenset(dir(builtins)) - {"_"} | {"__file__", "__class__", "__path__", "__builtins__"}
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
ParameterKind = Literal["positional-only", "ordinary", "*args", "keyword-only", "**kwargs"]

_turn = threading.RLock()


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Keeps the SyntaxWarnings of code that is being parsed or compiled off the user's terminal.

    Neither that nor, in some releases of Python 3.11 and 3.12, `ast.parse` is safe for two threads at once.
    """
    with _turn, warnings.catch_warnings(action="ignore"):
        yield


def parse(text: str) -> ast.Module:
    """A tree of the caller's own. Raises SyntaxError for all that the compiler refuses, and deep nesting."""
    _pickled_outline(text)
    with quietly():
        return ast.parse(text)


def outline(text: str) -> ast.Module:
    """Like `parse`, with long literal tables cut short. Quick, but never make code from it."""
    return pickle.loads(_pickled_outline(text))


@lru_cache(maxsize=128)
def _pickled_outline(text: str) -> bytes:
    """Checks the text once. The result is pickled because callers change the trees that they get."""
    try:
        with quietly():
            tree = ast.parse(text)
            level: list[ast.AST] = [tree]
            for _ in range(MAX_NESTING):
                level = [child for node in level for child in ast.iter_child_nodes(_shortened(node))]
            if level:
                raise RecursionError
            compile(text, "<source>", "exec", dont_inherit=True)
        return pickle.dumps(tree)
    except (RecursionError, MemoryError) as error:
        raise SyntaxError(f"nested more than {MAX_NESTING} levels deep") from error
    except ValueError as error:
        raise SyntaxError(str(error)) from error


def _shortened(node: ast.AST) -> ast.AST:
    """Past its first items, a table keeps only those that are not plain data."""
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        rest = node.elts[_OUTLINED_ITEMS:]
        node.elts[_OUTLINED_ITEMS:] = [item for item in rest if not _is_data(item)]
    elif isinstance(node, ast.Dict):
        pairs = list(zip(node.keys, node.values, strict=True))[_OUTLINED_ITEMS:]
        kept = [(key, value) for key, value in pairs if not (_is_data(key) and _is_data(value))]
        node.keys[_OUTLINED_ITEMS:] = [key for key, _ in kept]
        node.values[_OUTLINED_ITEMS:] = [value for _, value in kept]
    return node


def _is_data(node: ast.expr | None) -> bool:
    """A constant, a negative number, or a tuple of such."""
    if isinstance(node, ast.Tuple):
        return all(map(_is_data, node.elts))
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def parse_expression(text: str) -> ast.expr:
    """Raises SyntaxError unless the text is one expression."""
    match parse(text.strip()).body:
        case [ast.Expr(value)]:
            return value
    raise SyntaxError("not one expression")


def parse_file(text: str, filename: str) -> ast.Module:
    """Parses what a user gave; an error names the file and the line."""
    _check_syntax(text, filename)
    return parse(text)


def check_file(text: str, filename: str) -> None:
    """Refuses a file that is too long or is not Python."""
    check_size(text, filename)
    _check_syntax(text, filename)


def _check_syntax(text: str, filename: str) -> None:
    try:
        _pickled_outline(text)
    except SyntaxError as error:
        place = f"{filename}, line {error.lineno}" if error.lineno else filename
        raise InputError(f"{place}: {error.msg}.", "Correct the file and try again.") from error


def check_size(text: str, filename: str) -> None:
    """Refuses a file that is too long, before any costly look at it. Bad syntax is left to `parse_file`."""
    hint = "Split it into several files."
    if text.rstrip("\n").count("\n") >= MAX_LINES:
        raise InputError(f"{filename} has more than {MAX_LINES:,} lines.", hint)
    with contextlib.suppress(SyntaxError):
        if len(outline(text).body) > MAX_STATEMENTS:
            raise InputError(f"{filename} has more than {MAX_STATEMENTS:,} top-level statements.", hint)


@dataclass(frozen=True)
class Statement:
    """A top-level statement. Its lines, from `first` to `last`, include the comments just above it."""

    node: ast.stmt
    first: int
    last: int
    binds: frozenset[str]
    reads: frozenset[str]

    def text(self, source: str) -> str:
        return "\n".join(_lines(source)[self.first - 1 : self.last])


@lru_cache(maxsize=4)
def _lines(source: str) -> tuple[str, ...]:
    return tuple(source.split("\n"))


def statements(source: str, *, outlined: bool = False) -> list[Statement]:
    """The top-level statements. Pass the source through `one_per_line` first if their text is needed.

    If they are `outlined`, their nodes come from `outline`.
    """
    lines, found, floor = source.split("\n"), [], 0
    tree = outline(source) if outlined else parse(source)
    for node, names in zip(tree.body, _names_by_statement(source), strict=True):
        first = first_line(node)
        while first - 1 > floor and lines[first - 2].lstrip().startswith("#"):
            first -= 1
        floor = node.end_lineno or node.lineno
        while hasattr(node, "body") and floor < len(lines) and re.match(r"[ \t]+#", lines[floor]):
            floor += 1
        found.append(Statement(node, first, floor, *names))
    return found


@lru_cache(maxsize=128)
def _names_by_statement(source: str) -> tuple[tuple[frozenset[str], frozenset[str]], ...]:
    return tuple(map(_names, outline(source).body))


def first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", []))])


def one_per_line(source: str) -> str:
    """Puts top-level statements that are joined by semicolons on lines of their own."""
    lines, body = source.split("\n"), outline(source).body
    for before, after in reversed(list(pairwise(body))):
        if before.end_lineno == after.lineno:
            line = lines[after.lineno - 1].encode()
            lines[after.lineno - 1] = (
                line[: before.end_col_offset] + b"\n" + line[after.col_offset :]
            ).decode()
    return "\n".join(lines)


def free_names(source: str) -> set[str]:
    """What the source reads and does not define. Builtins are included."""
    found = statements(source, outlined=True)
    bound = {name for s in found for name in s.binds | declared_global(s.node)}
    return {name for s in found for name in s.reads} - bound


def declared_global(node: ast.AST) -> set[str]:
    """The module-level names that functions inside `node` assign to."""
    declared = {name for inner in ast.walk(node) if isinstance(inner, ast.Global) for name in inner.names}
    if not declared:
        return declared
    return declared & {
        n.id for n in ast.walk(node) if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)
    }


def reads(node: ast.stmt) -> frozenset[str]:
    """The module-level names that one statement reads."""
    return _names(node)[1]


def reachable(found: Sequence[Statement], names: Iterable[str]) -> list[Statement]:
    """The statements that bind `names`, with all that those read, in source order."""
    wanted, kept = set(names), set()
    while fresh := [i for i, s in enumerate(found) if i not in kept and s.binds & wanted]:
        kept.update(fresh)
        wanted.update(name for i in fresh for name in found[i].reads)
    return [found[i] for i in sorted(kept)]


def join(found: Sequence[Statement], source: str) -> str:
    """The statements' own text, spaced as PEP 8 has it."""
    text, previous = "", None
    for statement in found:
        if previous is not None:
            around = (previous.node, statement.node)
            if any(isinstance(node, Definition) for node in around):
                text += "\n\n"
            elif (
                isinstance(previous.node, Import) != isinstance(statement.node, Import)
                or statement.first < statement.node.lineno
                or any(
                    hasattr(node, "body") or getattr(node, "module", "") == "__future__" for node in around
                )
                or is_text(previous.node)
            ):
                text += "\n"
        text += statement.text(source) + "\n"
        previous = statement
    return text


def replace(source: str, edits: Iterable[tuple[ast.stmt | ast.expr, str]]) -> str:
    """Puts new text in the place of nodes that do not overlap, and leaves the rest as it was."""
    data = source.encode()
    starts = [0]
    for line in data.split(b"\n"):
        starts.append(starts[-1] + len(line) + 1)
    for node, text in sorted(edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        data = data[:start] + text.encode() + data[end:]
    return data.decode()


def with_imports(source: str, imports: Iterable[str]) -> str:
    """Adds import lines at the top, below a docstring and `__future__` imports."""
    added = sorted(set(imports), key=lambda line: (line.startswith("from ."), line.startswith("from"), line))
    if not added:
        return source
    lines, at, body = source.split("\n"), 0, outline(source).body
    while body and (is_text(body[0]) or getattr(body[0], "module", "") == "__future__"):
        at = body.pop(0).end_lineno or at
    gap = 0 if not body or isinstance(body[0], Import) else 2 if isinstance(body[0], Definition) else 1
    head = "\n".join(lines[:at]) + "\n\n" if at else ""
    return head + "\n".join(added) + "\n" * (gap + 1) + "\n".join(lines[at:]).lstrip("\n")


def imported_modules(source: str) -> set[str]:
    """The top-level names of the modules imported anywhere; a relative import gives ""."""
    modules = set()
    for node in ast.walk(outline(source)):
        if isinstance(node, ast.Import):
            modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            modules.add("" if node.level else (node.module or "").partition(".")[0])
    return modules


def is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and {"__name__", "==", "'__main__'"} <= set(
        ast.unparse(node.test).split()
    )


def has_star(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.alias) and inner.name == "*" for inner in ast.walk(node))


def last_name(node: ast.AST | None) -> str:
    """`dataclass` for `dataclasses.dataclass(frozen=True)`, `ClassVar` for `ClassVar[int]`, else ""."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
    return ""


def called_name(node: ast.AST | None) -> str:
    """`compile` for `re.compile(...)`, and "" for what is no call of a name."""
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """All below `scope`, short of the insides of nested functions and classes."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, Definition | ast.Lambda):
            yield from own_nodes(child)


def is_generator(function: Function) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function))


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: ParameterKind
    annotation: ast.expr | None = None
    default: ast.expr | None = None

    @property
    def is_positional(self) -> bool:
        return self.kind in ("positional-only", "ordinary")

    @property
    def is_required(self) -> bool:
        return self.default is None and self.kind not in ("*args", "**kwargs")


def parameters(arguments: ast.arguments) -> list[Parameter]:
    """A function's parameters, in the order in which they are written."""
    positional = [*arguments.posonlyargs, *arguments.args]
    no_defaults = [None] * (len(positional) - len(arguments.defaults))
    found = []
    for each, default in zip(positional, [*no_defaults, *arguments.defaults], strict=True):
        kind = "positional-only" if each in arguments.posonlyargs else "ordinary"
        found.append(Parameter(each.arg, kind, each.annotation, default))
    if arguments.vararg:
        found.append(Parameter(arguments.vararg.arg, "*args", arguments.vararg.annotation))
    for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        found.append(Parameter(each.arg, "keyword-only", each.annotation, default))
    if arguments.kwarg:
        found.append(Parameter(arguments.kwarg.arg, "**kwargs", arguments.kwarg.annotation))
    return found


def union_members(annotation: ast.expr | None) -> list[ast.expr]:
    """`int` and `None` for `int | None`, `Optional[int]` or `"Union[int, None]"`; else the type itself."""
    match annotation:
        case None:
            return []
        case ast.Constant(str(text)):
            with contextlib.suppress(SyntaxError):
                return union_members(parse_expression(text))
        case ast.BinOp(left, ast.BitOr(), right):
            return union_members(left) + union_members(right)
        case ast.Subscript(outer, inner) if last_name(outer) == "Optional":
            return [*union_members(inner), ast.Constant(None)]
        case ast.Subscript(outer, inner) if last_name(outer) == "Union":
            items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return [member for item in items for member in union_members(item)]
    return [annotation]


def indented(nodes: Sequence[ast.stmt]) -> str:
    """The statements as the body of a block. Unlike indenting their text, it leaves long strings alone."""
    return ast.unparse(ast.If(ast.Constant(True), list(nodes) or [ast.Pass()], [])).partition("\n")[2]


def _names(node: ast.stmt) -> tuple[frozenset[str], frozenset[str]]:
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


def _comprehension_variables(node: ast.stmt) -> set[str]:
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


def _copied_into_class(node: ast.stmt) -> Iterator[str]:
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


def _annotated(node: ast.stmt) -> Iterator[str]:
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
