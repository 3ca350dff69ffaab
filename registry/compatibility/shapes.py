"""The facts about a definition that its callers rely on, in a form that ignores how they were spelled."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..source.signatures import definition, kind_of, without_self
from ..source.syntax import Function, is_generator, last_name, parameters, parse, union_members

_SPELLINGS = {name: name.lower() for name in ("Dict", "FrozenSet", "List", "Set", "Tuple", "Type")}
_TRAITS = {
    "abstractmethod": "abstract",
    "asynccontextmanager": "a context manager",
    "classmethod": "a class method",
    "contextmanager": "a context manager",
    "staticmethod": "a static method",
}
_LITERALS = ast.List | ast.Tuple | ast.Set | ast.Dict


@dataclass(frozen=True)
class Parameter:
    """`place` counts from 1, and is 0 for one that has no position. `annotation` holds a union's members."""

    name: str
    kind: str
    place: int
    default: str
    annotation: frozenset[str]


@dataclass(frozen=True)
class Shape:
    """Gaining or losing one of the `traits` breaks callers; of the `capabilities`, only losing one does."""

    name: str
    form: str
    parameters: tuple[Parameter, ...] = ()
    annotation: frozenset[str] = frozenset()
    traits: frozenset[str] = frozenset()
    capabilities: frozenset[str] = frozenset()
    value: str = ""
    members: dict[str, "Shape"] = field(default_factory=dict)


def shapes(source: str, names: Sequence[str]) -> dict[str, Shape]:
    body = parse(source).body
    classes = {node.name: node for node in body if isinstance(node, ast.ClassDef)}
    values = {
        ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target): node.value
        for node in body
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
    }
    nodes = {name: definition(source, name) for name in names}
    for node in (*classes.values(), *nodes.values()):
        _resolve_defaults(node, values)
    return {name: _shape(name, node, classes) for name, node in nodes.items()}


def _resolve_defaults(node: ast.stmt, values: Mapping[str, ast.expr]) -> None:
    """A caller relies on the value of a default such as `width=_WIDTH`, and not on what it is called."""

    def resolve(default: ast.expr | None) -> Any:
        return values.get(default.id, default) if isinstance(default, ast.Name) else default

    for inner in ast.walk(node):
        if isinstance(inner, ast.arguments):
            inner.defaults = [*map(resolve, inner.defaults)]
            inner.kw_defaults = [*map(resolve, inner.kw_defaults)]
        elif isinstance(inner, ast.AnnAssign) and inner is not node:
            inner.value = resolve(inner.value)


def _shape(name: str, node: ast.stmt, classes: Mapping[str, ast.ClassDef]) -> Shape:
    if isinstance(node, Function):
        return _function(node, "a function")
    if isinstance(node, ast.ClassDef):
        return _class(node, classes)
    value = getattr(node, "value", None)
    if isinstance(value, ast.Lambda):
        return Shape(name, "a function", _parameters(value.args))
    if kind_of(node) == "type":
        return Shape(name, "a type", value=" | ".join(sorted(_types(value))))
    declared = _types(getattr(node, "annotation", None))
    held = type(value.value) if isinstance(value, ast.Constant) else type(value)
    known = [held.__name__.lower()] if isinstance(value, ast.Constant | _LITERALS) else []
    if isinstance(value, ast.Call) and last_name(value.func) in ("dict", "list", "set", "tuple"):
        known = [last_name(value.func)]
    return Shape(name, "a constant", annotation=declared or frozenset(known))


def _function(node: Function, form: str) -> Shape:
    traits = {_TRAITS[mark] for mark in map(last_name, node.decorator_list) if mark in _TRAITS}
    traits |= {"async"} if isinstance(node, ast.AsyncFunctionDef) else set()
    traits |= {"a generator"} if is_generator(node) and not node.name.startswith("__") else set()
    bound = form == "a method" and "a static method" not in traits
    arguments = without_self(node.args) if bound else node.args
    return Shape(node.name, form, _parameters(arguments), _types(node.returns), frozenset(traits))


def _parameters(arguments: ast.arguments) -> tuple[Parameter, ...]:
    # Those that need a name come before `*args`, which is the order in which changes are reported.
    written = sorted(parameters(arguments), key=lambda each: each.kind.startswith("*"))
    found = []
    for place, each in enumerate(written, 1):
        default = ast.unparse(each.default) if each.default else ""
        place = place if each.is_positional else 0
        found.append(Parameter(each.name, each.kind, place, default, _types(each.annotation)))
    return tuple(found)


def _class(node: ast.ClassDef, classes: Mapping[str, ast.ClassDef]) -> Shape:
    bases, body = _flattened(node, dict(classes))
    marks = {last_name(mark): mark for mark in node.decorator_list}
    keywords = [*getattr(marks.get("dataclass"), "keywords", []), *node.keywords]
    options = {k.arg: ast.unparse(k.value) for k in keywords}
    is_enum = any(base.endswith(("Enum", "Flag")) for base in bases)
    members: dict[str, Shape] = {}
    for shape in _class_members(body, is_enum):
        earlier = members.get(shape.name)
        if not (earlier and shape.form == earlier.form == "an attribute" and not shape.annotation):
            members[shape.name] = shape
    constructor = members.pop("__init__", None) or members.pop("__new__", None)
    accepts = constructor.parameters if constructor else ()
    if not constructor and ("dataclass" in marks or bases & {"NamedTuple", "TypedDict", "BaseModel"}):
        by_name = options.get("kw_only") == "True" or bool(bases & {"TypedDict", "BaseModel"})
        accepts = _fields(body, by_name, optional=options.get("total") == "False")
    capabilities = {f"a subclass of `{base}`" for base in bases - {"object"}}
    capabilities |= {"a dataclass"} if "dataclass" in marks else set()
    capabilities |= {"ordered"} if options.get("order") == "True" or "total_ordering" in marks else set()
    traits = frozenset(["frozen"] if options.get("frozen") == "True" else [])
    public = {name: shape for name, shape in members.items() if _is_public(name, shape)}
    return Shape(
        node.name, "a class", accepts, traits=traits, capabilities=frozenset(capabilities), members=public
    )


def _flattened(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> tuple[set[str], list[ast.stmt]]:
    """The public bases, and the body with what it inherits from the classes beside it."""
    bases: set[str] = set()
    body: list[ast.stmt] = []
    for base in reversed(node.bases):
        name = _spelled(base)
        bases |= set() if name.startswith("_") else {name}
        if name in classes:
            more, inherited = _flattened(classes.pop(name), classes)
            bases, body = bases | more, body + inherited
    return bases, body + node.body


def _class_members(body: Sequence[ast.stmt], is_enum: bool) -> Iterator[Shape]:
    autos = 0
    for node in body:
        if isinstance(node, Function):
            yield from _method_members(node)
        elif isinstance(node, ast.ClassDef):
            yield _class(node, {})
        elif isinstance(node, ast.AnnAssign):
            yield Shape(ast.unparse(node.target), "an attribute", annotation=_types(node.annotation))
        elif isinstance(node, ast.Assign):
            autos += last_name(node.value) == "auto"
            value = f"auto() #{autos}" if last_name(node.value) == "auto" else ast.unparse(node.value)
            for target in (n for t in node.targets for n in ast.walk(t) if isinstance(n, ast.Name)):
                shape = Shape(target.id, "an attribute")
                yield replace(shape, form="a member", value=value) if is_enum else shape


def _method_members(node: Function) -> Iterator[Shape]:
    """What a method gives its class: itself or a property, and the attributes that a constructor sets."""
    marks = set(map(last_name, node.decorator_list))
    if marks & {"property", "cached_property"}:
        yield Shape(node.name, "an attribute", annotation=_types(node.returns))
    elif "setter" in marks:
        yield Shape(f"{node.name}.setter", "a setter")
    elif "deleter" not in marks:
        yield _function(node, "a method")
    if node.name in ("__init__", "__post_init__"):
        for inner in ast.walk(node):
            match inner:
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    yield Shape(name, "an attribute")


def _fields(body: Sequence[ast.stmt], by_name: bool, *, optional: bool) -> tuple[Parameter, ...]:
    found: list[Parameter] = []
    for name, node in {ast.unparse(n.target): n for n in body if isinstance(n, ast.AnnAssign)}.items():
        marker, default = last_name(node.annotation), ast.unparse(node.value) if node.value else ""
        options: dict[str | None, str] = {}
        if isinstance(node.value, ast.Call) and last_name(node.value) == "field":
            options = {k.arg: ast.unparse(k.value) for k in node.value.keywords}
            default = options.get("default") or options.get("default_factory", "")
        by_name |= marker == "KW_ONLY"
        if marker not in ("ClassVar", "KW_ONLY") and options.get("init") != "False":
            place = 0 if by_name or options.get("kw_only") == "True" else sum(p.place > 0 for p in found) + 1
            default = "absent" if optional or marker == "NotRequired" else default
            kind = "ordinary" if place else "keyword-only"
            found.append(Parameter(name, kind, place, default, _types(node.annotation)))
    return tuple(found)


def _is_public(name: str, shape: Shape) -> bool:
    special = name.endswith("__") and shape.form == "a method" and name != "__post_init__"
    return special or not name.startswith("_")


def _types(annotation: ast.expr | None) -> frozenset[str]:
    """The members of a union, however it is written."""
    found: set[str] = set()
    for member in union_members(annotation):
        match member:
            case ast.Subscript(outer, inner) if last_name(outer) == "Literal":
                items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
                found.update(f"Literal[{ast.unparse(item)}]" for item in items)
            case ast.Subscript(outer, inner) if last_name(outer) == "Final":
                found |= _types(inner)
            case _:
                found.add(_spelled(member))
    return frozenset(found - {"Final"})


def _spelled(node: ast.expr) -> str:
    if isinstance(node, ast.Subscript):
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        return f"{_spelled(node.value)}[{', '.join(' | '.join(sorted(_types(item))) for item in items)}]"
    if isinstance(node, ast.List):
        return f"[{', '.join(' | '.join(sorted(_types(item))) for item in node.elts)}]"
    name = last_name(node) if isinstance(node, ast.Name | ast.Attribute) else ast.unparse(node)
    return _SPELLINGS.get(name, name)
