"""What a module's definitions share, and so which of them cannot live apart."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from ..source.syntax import Definition, Function, Statement, declared_global

_CHANGING = re.compile(
    r"add|append(left)?|clear|discard|extend(left)?|insert|move_to_end|pop(item|left)?|put|register|remove"
    r"|reverse|rotate|setdefault|sort|subtract|(\w+_)?update"
)
_READING = re.compile(r"copy|count|get|index|items|keys|values|issubset|issuperset|isdisjoint|union")
_READERS = re.compile(
    r"all|any|dict|enumerate|frozenset|join|len|list|max|min|reversed|set|sorted|sum|tuple|zip"
)
_FROZEN = re.compile(
    r"compile|maketrans|frozenset|tuple|range|len|int|float|str|bytes|ord|chr|min|max|join|format|escape|sqrt|log"
    r"|Decimal|Fraction|Path|Struct|timedelta|date|getLogger|TypeVar|TypeVarTuple|ParamSpec|MappingProxyType"
)
_CONTAINERS = ast.List | ast.Set | ast.Dict | ast.ListComp | ast.SetComp | ast.DictComp


def written(node: ast.stmt) -> set[str]:
    """The names that the statement plainly changes, now or when called. Locals are among them."""
    names = declared_global(node)
    for inner in ast.walk(node):
        if isinstance(inner, ast.Attribute | ast.Subscript) and not isinstance(inner.ctx, ast.Load):
            names.add(root(inner))
        elif isinstance(inner, ast.Call) and _CHANGING.fullmatch(called(inner)):
            names.add(root(inner.func) if isinstance(inner.func, ast.Attribute) else "")
        elif isinstance(inner, ast.Call) and called(inner) in ("setattr", "next", "heappush") and inner.args:
            names.add(root(inner.args[0]))
    return names - {""}


def run_on_import(node: ast.AST) -> Iterator[ast.expr]:
    """What the statement calls while the module loads: calls outside function bodies, and decorators."""
    if isinstance(node, Definition):
        yield from (mark.func if isinstance(mark, ast.Call) else mark for mark in node.decorator_list)
    if isinstance(node, ast.Call):
        yield node.func
    if not isinstance(node, Function | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from run_on_import(child)


def copyable(statement: Statement, users: Sequence[Statement]) -> bool:
    """Whether two copies of a private definition would act as one does."""
    node = statement.node
    if isinstance(node, Function):
        defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        keeps_state = any(isinstance(default, _CONTAINERS) for default in defaults)
        return not keeps_state and all("cache" in ast.unparse(mark) for mark in node.decorator_list)
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    if _frozen(node.value):
        return True
    flat = isinstance(node.value, _CONTAINERS) and all(
        _frozen(item) for item in ast.iter_child_nodes(node.value) if isinstance(item, ast.expr)
    )
    return flat and all(_only_reads(user.node, statement.binds) for user in users if user is not statement)


def tracks_subclasses(node: ast.stmt) -> bool:
    return isinstance(node, ast.ClassDef) and (
        any(getattr(member, "name", "") == "__init_subclass__" for member in node.body)
        or any(ast.unparse(base) in ("type", "ABCMeta", "abc.ABCMeta") for base in node.bases)
    )


def root(node: ast.expr) -> str:
    """`table` for `table[key].items()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def called(node: ast.AST | None) -> str:
    """`compile` for `re.compile(...)`, and "" for what is no call."""
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", None) or getattr(function, "id", "")


def _frozen(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return bool(_FROZEN.fullmatch(called(node)))
    children = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
    return isinstance(node, ast.Lambda | ast.Subscript) or (
        not isinstance(node, _CONTAINERS | ast.GeneratorExp) and all(map(_frozen, children))
    )


def _only_reads(node: ast.stmt, names: Collection[str]) -> bool:
    for parent in ast.walk(node):
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.Name) and child.id in names and not _reads(parent):
                return False
    return True


def _reads(parent: ast.AST) -> bool:
    if isinstance(parent, ast.Subscript):
        return isinstance(parent.ctx, ast.Load)
    if isinstance(parent, ast.Attribute):
        return bool(_READING.fullmatch(parent.attr))
    if isinstance(parent, ast.Call):
        return bool(_READERS.fullmatch(called(parent)))
    return isinstance(parent, ast.Compare | ast.For | ast.comprehension | ast.BinOp | ast.Starred)
