"""Facts read from Python source, without running it."""

import ast
import builtins
import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from .parsing import Definition as Definition
from .parsing import Function as Function
from .parsing import Import as Import
from .parsing import check_file as check_file
from .parsing import check_size as check_size
from .parsing import check_syntax as check_syntax
from .parsing import outline as outline
from .parsing import parse as parse
from .parsing import parse_expression as parse_expression
from .parsing import parse_file as parse_file
from .parsing import parse_unchecked as parse_unchecked
from .parsing import quietly as quietly
from .parsing import walk as walk
from .parsing import walk_statements as walk_statements
from .scopes import find_names

BUILTINS = frozenset(dir(builtins)) - {"_"} | {"__file__", "__class__", "__path__", "__builtins__"}
_FILE_HEADER = re.compile(r"#!|#.*coding[:=]")
Edit = tuple[ast.stmt | ast.expr | ast.arg, str]
ParameterKind = Literal["positional-only", "ordinary", "*args", "keyword-only", "**kwargs"]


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
    lines, found = source.split("\n"), []
    floor = max((at for at, line in enumerate(lines[:2], 1) if _FILE_HEADER.match(line)), default=0)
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


@lru_cache(maxsize=256)
def _names_by_statement(source: str) -> tuple[tuple[frozenset[str], frozenset[str]], ...]:
    lines, found = [line.encode() for line in re.split(r"\r\n?|\n", source)], []
    for node in outline(source).body:
        own = lines[first_line(node) - 1 : node.end_lineno]
        own[-1] = own[-1][: node.end_col_offset]
        has_own_lines = own[0][:1] == b"@" if getattr(node, "decorator_list", None) else not node.col_offset
        found.append(find_names(node, b"\n".join(own).decode() if has_own_lines else ""))
    return tuple(found)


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


def declared_global(node: ast.stmt | ast.Module) -> set[str]:
    """The module-level names that functions inside `node` assign to."""
    declared = {
        name for inner in walk_statements(node) if isinstance(inner, ast.Global) for name in inner.names
    }
    if not declared:
        return declared
    return declared & {
        n.id for n in walk(node) if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)
    }


def reads(node: ast.stmt | ast.Module) -> frozenset[str]:
    """The module-level names that a statement or a whole module reads."""
    return find_names(node)[1]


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


def replace(source: str, edits: Iterable[Edit]) -> str:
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


def below_imports(source: str, block: str) -> str:
    """Adds definitions ahead of the code, below the docstring and the imports that open the source."""
    found = statements(source, outlined=True)
    first = next(s for s in found if not isinstance(s.node, Import) and not is_text(s.node))
    lines = source.split("\n")
    head, rest = "\n".join(lines[: first.first - 1]).rstrip("\n"), "\n".join(lines[first.first - 1 :])
    tail = f"{block}\n\n{rest}"
    return f"{head}\n\n\n{tail}" if head else tail


def imported_modules(source: str) -> set[str]:
    """The top-level names of the modules imported anywhere; a relative import gives ""."""
    modules = set()
    for node in walk_statements(outline(source)):
        if isinstance(node, ast.Import):
            modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            modules.add("" if node.level else (node.module or "").partition(".")[0])
    return modules


def imports_by_name(source: str) -> bool:
    """Whether it hands a module's name to `import_module` or `__import__`, and so may load any."""
    return any(called_name(node) in ("import_module", "__import__") for node in walk(outline(source)))


def is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and {"__name__", "==", "'__main__'"} <= set(
        ast.unparse(node.test).split()
    )


def has_star(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.alias) and inner.name == "*" for inner in walk(node))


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
