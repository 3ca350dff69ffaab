"""Proves that two copies of a private definition would act as one does. What is not proven is shared."""

import ast
import re
from collections.abc import Mapping, Sequence

import networkx as nx

from ..source.syntax import BUILTINS, Definition, Function, Import, Statement, called_name, declared_global

_PURE_FUNCTIONS = re.compile(
    r"abs|bool|bytes|chr|complex|float|frozenset|hasattr|int|len|ord|pow|range|round|str|tuple"
    r"|(str|bytes)\.maketrans|math\.\w+|re\.(compile|escape)|datetime\.(date|datetime|time|timedelta)"
    r"|decimal\.Decimal|fractions\.Fraction|pathlib\.\w*Path|struct\.Struct|logging\.getLogger"
    r"|typing(_extensions)?\.(TypeVar|TypeVarTuple|ParamSpec)|types\.MappingProxyType"
)
_PURE_METHODS = ("encode", "endswith", "format", "join", "lower", "replace", "startswith", "strip", "upper")
_FIXED_VALUES = re.compile(
    r"(math|string|re|typing|collections\.abc|errno|stat)\.\w+|(logging|decimal)\.[A-Z_]+|TYPE_CHECKING"
    r"|os\.(name|sep|linesep)|sys\.(maxsize|platform|version_info)(\.\w+)?"
)
_OPERATIONS = ast.Tuple | ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.Compare | ast.IfExp | ast.Starred
_PIECES = ast.JoinedStr | ast.FormattedValue | ast.Slice
_TABLES = ast.List | ast.Set | ast.Dict
_READING_METHODS = re.compile(r"copy|count|get|index|items|keys|values|issubset|issuperset|isdisjoint|union")
_READING_FUNCTIONS = re.compile(
    r"all|any|dict|enumerate|frozenset|join|len|list|max|min|reversed|set|sorted|sum|tuple|zip"
)
_TAKE_A_FUNCTION = ("filter", "map", "reduce", "sub")


class Constancy:
    """`binders` has the statements that bind each name, and `origins` each import's full name."""

    def __init__(
        self,
        found: Sequence[Statement],
        binders: Mapping[str, Sequence[Statement]],
        origins: Mapping[str, str],
    ) -> None:
        self._binders, self._origins = binders, origins
        self._constants: set[str] = set()
        self._uses: dict[str, list[tuple[ast.Name, ast.AST]]] = {}
        for statement in found:
            self._note_uses(statement.node)
            is_only_binder = all(len(binders[name]) == 1 for name in statement.binds)
            if is_only_binder and self._assigns_constant(statement.node):
                self._constants |= statement.binds
        self._compared_by_identity = self._sentinels(found)

    def is_constant(self, name: str) -> bool:
        """Whether it is a variable with one value, which cannot be changed."""
        return name in self._constants

    def is_copyable(self, statement: Statement) -> bool:
        if declared_global(statement.node):
            return False
        return self._is_copyable(statement.node, statement.binds)

    def _is_copyable(self, node: ast.stmt, names: frozenset[str]) -> bool:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return not node.decorator_list and self._is_plain_function(node, {node.name})
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                return self._is_copyable_value(node, value, names)
            case ast.If(test=test) if not self._is_fixed(test):
                return False
            case ast.If() | ast.Try():
                blocks = [node, *getattr(node, "handlers", [])]
                lines = [line for block in blocks for line in ast.iter_child_nodes(block)]
                return all(self._is_copyable(line, names) for line in lines if isinstance(line, ast.stmt))
        return isinstance(node, Import | ast.Pass | ast.Raise)

    def _is_copyable_value(
        self, node: ast.Assign | ast.AnnAssign, value: ast.expr, names: frozenset[str]
    ) -> bool:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if any(isinstance(target, ast.Attribute | ast.Subscript) for target in targets):
            return False
        if isinstance(value, ast.Lambda):
            return self._is_plain_function(value, set(names))
        if isinstance(value, ast.Constant) and isinstance(value.value, bool | None):
            return True
        if names & self._compared_by_identity:
            return False
        if self._is_fixed(value):
            return True
        uses = [use for name in names for use in self._uses.get(name, [])]
        return self._is_fixed_or_table(value) and all(self._only_reads(parent) for _, parent in uses)

    def _is_plain_function(self, function: Function | ast.Lambda, names: set[str]) -> bool:
        """Its defaults hold no state, and nobody looks at the function itself."""
        defaults = filter(None, [*function.args.defaults, *function.args.kw_defaults])
        uses = [use for name in names for use in self._uses.get(name, [])]
        return all(map(self._is_fixed, defaults)) and all(_only_calls(*use) for use in uses)

    def _assigns_constant(self, node: ast.stmt) -> bool:
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            return False
        return self._is_fixed(node.value)

    def _is_fixed(self, node: ast.expr) -> bool:
        """Whether it gives an equal, unchangeable value each time."""
        match node:
            case ast.Constant():
                return True
            case ast.Name(id=name) if name in self._binders:
                binders = self._binders[name]
                return name in self._constants or (
                    len(binders) == 1 and isinstance(binders[0].node, Definition)
                )
            case ast.Name() | ast.Attribute():
                full_name = self._full_name(node)
                return full_name in BUILTINS or bool(_FIXED_VALUES.fullmatch(full_name))
            case ast.Call(func=function, args=positional, keywords=keywords):
                arguments = [*positional, *(keyword.value for keyword in keywords)]
                return self._is_pure(function) and all(map(self._is_fixed_or_table, arguments))
            case ast.Subscript(value=outer, slice=inner):
                items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
                return self._is_fixed(outer) and all(map(self._is_fixed_or_table, items))
        return isinstance(node, _OPERATIONS | _PIECES) and self._has_fixed_parts(node)

    def _is_fixed_or_table(self, node: ast.expr) -> bool:
        return self._has_fixed_parts(node) if isinstance(node, _TABLES) else self._is_fixed(node)

    def _has_fixed_parts(self, node: ast.expr) -> bool:
        return all(self._is_fixed(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))

    def _is_pure(self, function: ast.expr) -> bool:
        if _PURE_FUNCTIONS.fullmatch(self._full_name(function)):
            return True
        if not isinstance(function, ast.Attribute):
            return False
        return function.attr in _PURE_METHODS and self._is_text(function.value)

    def _is_text(self, node: ast.expr) -> bool:
        is_own_definition = isinstance(node, ast.Name) and not self.is_constant(node.id)
        return not is_own_definition and self._is_fixed(node)

    def _full_name(self, node: ast.expr) -> str:
        """`re.compile`, however it was imported. What the module defines itself has none."""
        if isinstance(node, ast.Attribute):
            return f"{self._full_name(node.value)}.{node.attr}"
        if isinstance(node, ast.Name) and node.id not in self._binders:
            return self._origins.get(node.id, node.id)
        return ""

    def _only_reads(self, parent: ast.AST) -> bool:
        """Whether a table that stands in `parent` is neither changed there nor handed on."""
        match parent:
            case ast.Subscript(ctx=context):
                return isinstance(context, ast.Load)
            case ast.Attribute(attr=method):
                return bool(_READING_METHODS.fullmatch(method))
            case ast.Call(args=arguments):
                name = called_name(parent)
                may_return_it = name in ("max", "min", "sum") and len(arguments) > 1
                is_builtin = name == "join" or self._full_name(parent.func) == name
                return bool(_READING_FUNCTIONS.fullmatch(name)) and is_builtin and not may_return_it
        return isinstance(parent, ast.Compare | ast.For | ast.comprehension | ast.BinOp | ast.Starred)

    def _note_uses(self, node: ast.stmt) -> None:
        for parent in ast.walk(node):
            for child in ast.iter_child_nodes(parent):
                if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Load):
                    self._uses.setdefault(child.id, []).append((child, parent))

    def _sentinels(self, found: Sequence[Statement]) -> set[str]:
        """The names that `is` or `id` looks at, and those from which they got their values."""
        made_from = nx.DiGraph()
        made_from.add_nodes_from(self._uses)
        for statement in found:
            if not isinstance(statement.node, Definition):
                made_from.add_edges_from((name, read) for name in statement.binds for read in statement.reads)
        sentinels = set()
        for name, uses in self._uses.items():
            if any(_looks_at_identity(parent) for _, parent in uses):
                sentinels |= {name, *nx.descendants(made_from, name)}
        return sentinels


def _only_calls(name: ast.Name, parent: ast.AST) -> bool:
    if isinstance(parent, ast.Call):
        return parent.func is name or called_name(parent) in _TAKE_A_FUNCTION
    return isinstance(parent, ast.keyword) and parent.arg == "key"


def _looks_at_identity(node: ast.AST) -> bool:
    if not isinstance(node, ast.Compare):
        return called_name(node) == "id"
    with_none = isinstance(last := node.comparators[-1], ast.Constant) and last.value is None
    return not with_none and any(isinstance(operator, ast.Is | ast.IsNot) for operator in node.ops)
