"""Splits a module into the definitions that can stand alone, each with what it needs."""

import ast
import inspect
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..source import syntax
from ..source.syntax import BUILTINS, Definition, Function, Import, Statement
from ..suites import fixtures
from ..suites.normalize import checks, is_fixture, is_test, is_test_class
from . import imports, shared_state
from .grouping import groups

_PLUMBING = ("getLogger", "TypeVar", "TypeVarTuple", "ParamSpec")
_OFTEN_SHADOWED = frozenset(["abs", "all", "any", "compile", "max", "min", "open", "pow", "round", "sum"])


@dataclass(frozen=True)
class Part:
    """`names` are exported, `holds` has the private names too, and `needs` are other parts' exports."""

    names: tuple[str, ...]
    source: str
    description: str
    holds: frozenset[str]
    needs: frozenset[str]


@dataclass(frozen=True)
class Split:
    """`parts` come dependencies first. `tests` are the module's own, and `imports` its import statements.

    `left_out` pairs each name or line that is in no part with the reason. A module `has_state` if a
    function changes one of its names.
    """

    parts: tuple[Part, ...]
    tests: str
    imports: str
    left_out: tuple[tuple[str, str], ...]
    has_state: bool = False


@dataclass(frozen=True)
class _Module:
    """`own` has every name that its code binds. `settings` are lines such as `getcontext().prec = 50`."""

    text: str
    public: Collection[str]
    listed: Collection[object]
    own: set[str]
    importing: Sequence[Statement]
    origins: Mapping[str, str]
    settings: Sequence[Statement]


def split(text: str, filename: str = "source", shared: Collection[str] = ()) -> Split:
    """Raises InputError for bad syntax. Nothing is run. Other modules import the `shared` names."""
    syntax.check_file(text, filename)
    text = syntax.one_per_line(text)
    found = _with_comments(syntax.statements(text, outlined=True), text)
    importing = [s for s in found if isinstance(s.node, Import) or _is_optional_star(s)]
    used = {name for s in found if not syntax.is_main_guard(s.node) for name in s.reads}
    testing = [s for s in found if _is_testing(s, used)]
    demos = [s for s in found if _is_demo(s)]
    not_code = {*importing, *testing, *demos, *filter(is_dressing, found)}
    code = [s for s in found if s not in not_code]
    own = {name for s in code for name in s.binds}
    settings = [s for s in code if not s.binds and not s.reads & own]
    public = _public(found, code, testing, demos) | own.intersection(shared)
    module = _Module(text, public, _listed(found), own, importing, imports.origins(importing), settings)

    grouped = groups([s for s in code if s not in settings], public, module.origins, settings)
    parts = tuple(_part(group, module) for group in grouped)
    spare = set(code).difference(*grouped)
    tests = _tests(testing, spare, settings)
    spare -= {*tests, *(s for s in settings if _is_in(parts, s.text(text)))}
    left_out = [_why(s, text) for s in found if s in spare or s in demos]
    left_out += _dropped_stars(importing, parts)
    header = "".join(f"{ast.unparse(s.node)}\n" for s in found if isinstance(s.node, Import))
    has_state = any(
        isinstance(s.node, Definition) and shared_state.written(s.node) & s.reads & own for s in code
    )
    return Split(
        parts, syntax.join(tests, text), header, tuple(dict.fromkeys(filter(None, left_out))), has_state
    )


def _tests(
    testing: Sequence[Statement], spare: Collection[Statement], settings: Sequence[Statement]
) -> list[Statement]:
    """The module's tests, with the definitions that only they use."""
    if not testing:
        return []
    helping = fixtures.support([*testing, *spare], {name for s in testing for name in s.reads})
    return sorted({*testing, *helping} - set(settings), key=lambda s: s.first)


def _dropped_stars(importing: Sequence[Statement], parts: Sequence[Part]) -> Iterator[tuple[str, str]]:
    """Such an import can replace the file's own definitions, as an accelerator does: say that it is gone."""
    for statement in importing:
        for node in ast.walk(statement.node):
            if isinstance(node, Import) and syntax.has_star(node) and not _is_in(parts, ast.unparse(node)):
                yield ast.unparse(node), "The definitions are stored as written here, without it."


def _is_in(parts: Sequence[Part], line: str) -> bool:
    return any(line in part.source for part in parts)


def _with_comments(found: Sequence[Statement], text: str) -> list[Statement]:
    """Gives a definition all the comments since the statement before, and a variable the string below it."""
    lines, result, floor = text.split("\n"), [], 0
    for statement in found:
        previous = result[-1] if result else None
        documents = previous and isinstance(previous.node, ast.Assign | ast.AnnAssign)
        if previous and documents and syntax.is_text(statement.node) and statement.first == floor + 1:
            result[-1] = replace(previous, last=statement.last)
        else:
            first = statement.first if isinstance(statement.node, Import) else floor + 1
            while first < syntax.first_line(statement.node) and _is_blank(lines[first - 1], first):
                first += 1
            result.append(replace(statement, first=first))
        floor = statement.last
    return result


def _is_blank(line: str, number: int) -> bool:
    return not line.strip() or (number <= 2 and bool(re.match(r"#!|\s*#.*coding[:=]", line)))


def _is_optional_star(statement: Statement) -> bool:
    return not statement.binds and syntax.has_star(statement.node)


def _is_testing(statement: Statement, used: Collection[str]) -> bool:
    node = statement.node
    if isinstance(node, Function):
        returns = any(isinstance(inner, ast.Return) and inner.value for inner in ast.walk(node))
        return is_fixture(node) or (is_test(node) and checks(node) and not returns and node.name not in used)
    if isinstance(node, ast.ClassDef):
        return is_test_class(node) and any(map(is_test, node.body)) and checks(node)
    is_script = isinstance(node, ast.Assert | ast.For | ast.With) or syntax.is_main_guard(node)
    return is_script and checks(node) and not (isinstance(node, ast.For) and _fills(statement))


def _fills(statement: Statement) -> bool:
    """Whether it adds to a table or a total that was made before it."""
    adds = any(isinstance(inner, ast.AugAssign) for inner in ast.walk(statement.node))
    is_total = adds and any(name.isupper() or name.startswith("_") for name in statement.binds - {"_"})
    return is_total or bool(shared_state.written(statement.node) & statement.reads)


def is_dressing(statement: Statement) -> bool:
    """What is about the file, and not about any definition."""
    node = statement.node
    about_all = "__all__" in statement.binds | statement.reads and not isinstance(node, Definition)
    on_path = isinstance(node, ast.Expr) and ast.unparse(node).startswith("sys.path.")
    is_lookup_hook = isinstance(node, Function) and node.name in ("__getattr__", "__dir__")
    return (
        syntax.is_text(node)
        or is_lookup_hook
        or syntax.is_main_guard(node)
        or about_all
        or on_path
        or isinstance(node, ast.Pass)
    )


def _is_demo(statement: Statement) -> bool:
    """A statement that talks to the terminal as the module loads."""
    node = statement.node
    calls = {ast.unparse(call) for call in shared_state.run_on_import(node)}
    talks = calls & {"print", "input", "pprint", "exit", "sys.exit", "unittest.main", "doctest.testmod"}
    simple = isinstance(node, ast.Expr | ast.Assign | ast.For | ast.While)
    return simple and bool(talks) and not _fills(statement) and not checks(node)


def _public(
    found: Sequence[Statement],
    code: Sequence[Statement],
    testing: Sequence[Statement],
    demos: Sequence[Statement],
) -> set[str]:
    """What `__all__` lists, or else what has no underscore. Loggers and loop variables are private."""
    listed = _listed(found)
    scripted = {name for s in (*testing, *demos) for name in s.reads}
    used = {name for s in code if s.binds for name in s.reads - s.binds}
    cases = _case_tables(testing)

    def is_interface(variable: str) -> bool:
        """A script's `result = f(1)`, or a table of cases, is not."""
        if variable.isupper() and variable not in cases:
            return True
        return variable not in scripted or (variable in used and not variable.islower())

    names = set()
    for statement in code:
        defined, variables = _bound_by(statement)
        names |= defined | set(filter(is_interface, variables))
    names = {name for name in names if not name.startswith("_") and not (listed and name in used)}
    names |= {name for s in code for name in s.binds if name in listed and not name.startswith("__")}
    return names - {name for s in code if isinstance(s.node, ast.Delete) for name in s.binds}


def _listed(found: Sequence[Statement]) -> set[object]:
    listing = [s.node for s in found if "__all__" in s.binds | s.reads and is_dressing(s)]
    return {n.value for node in listing for n in ast.walk(node) if isinstance(n, ast.Constant)}


def _bound_by(statement: Statement) -> tuple[set[str], frozenset[str]]:
    """Its functions and classes, and those of its variables that may be meant for callers."""
    node = statement.node
    is_block = hasattr(node, "body") and not isinstance(node, Definition)
    inside = list(ast.walk(node)) if is_block else [node]
    defined = {inner.name for inner in inside if isinstance(inner, Definition)} & statement.binds
    is_loop = isinstance(node, ast.For | ast.While | ast.With)
    is_import = any(isinstance(inner, Import) for inner in inside)
    is_plumbing = syntax.called_name(getattr(node, "value", None)) in _PLUMBING
    is_plumbing |= statement.binds == {"TYPE_CHECKING"}
    return defined, frozenset() if is_loop or is_import or is_plumbing else statement.binds


def _case_tables(testing: Sequence[Statement]) -> set[str]:
    """The names that tests are parametrized with, or loop over."""
    names = set()
    for statement in testing:
        node = statement.node
        for table in [node.iter] if isinstance(node, ast.For) else getattr(node, "decorator_list", []):
            names |= {inner.id for inner in ast.walk(table) if isinstance(inner, ast.Name)}
    return names


def _part(group: Sequence[Statement], module: _Module) -> Part:
    holds = frozenset(name for s in group for name in s.binds)
    reads = {name for s in group for name in s.reads}
    needs = frozenset((reads - holds) & module.own)
    packages = imports.packages(module.origins, reads)
    settings = [s for s in module.settings if imports.packages(module.origins, s.reads) & packages]
    reads = (reads - needs).union(*(s.reads for s in settings))
    pieces = {s: s.text(module.text) for s in (*group, *settings)}
    pieces |= _imports_for(reads, holds, group[0].first, module)
    code = "\n".join(pieces[s] for s in sorted(pieces, key=lambda s: s.first) if pieces[s])
    spaced = syntax.join(_with_comments(syntax.statements(code, outlined=True), code), code)

    definitions_first = sorted(group, key=lambda s: not isinstance(s.node, Definition))
    bound = [name for s in definitions_first for name in sorted(s.binds)]
    exported = dict.fromkeys(name for name in bound if name in module.public)
    names = tuple(sorted(exported, key=lambda name: (name.startswith("_"), name not in module.listed)))
    descriptions = (_description(s, module.text) for s in definitions_first if names[0] in s.binds)
    return Part(
        names, _licence(module.text, spaced) + spaced, next(filter(None, descriptions), ""), holds, needs
    )


def _imports_for(
    reads: set[str], holds: Collection[str], first_line: int, module: _Module
) -> dict[Statement, str]:
    """The text that a part takes of each import statement."""
    unknown = reads.difference(holds, *(s.binds for s in module.importing))
    pieces = {}
    for statement in module.importing:
        may_shadow = statement.first < first_line and unknown & _OFTEN_SHADOWED
        is_needed_star = not statement.binds and (unknown - BUILTINS or may_shadow)
        if is_needed_star or getattr(statement.node, "module", "") == "__future__":
            pieces[statement] = ast.unparse(statement.node)
        elif statement.binds:
            pieces[statement] = imports.trimmed(statement, module.text, reads)
    return pieces


def _licence(text: str, code: str) -> str:
    """A copyright notice at the top of the file stays with each piece of it."""
    header = re.match(r"(?:#!.*\n)?(?:#.*coding[:=].*\n)?\n*((?:#.*\n)*)", text)
    notice = header[1] if header else ""
    return f"{notice}\n" if re.search(r"(?i)copyright|licen[sc]e", notice) and notice not in code else ""


def _description(statement: Statement, text: str) -> str:
    """The first paragraph of the docstring, or else the comment just above."""
    node, words = statement.node, ""
    body = syntax.outline(statement.text(text)).body
    if isinstance(node, Definition):
        words = ast.get_docstring(node) or ""
    elif len(body) > 1 and isinstance(body[-1], ast.Expr):
        words = inspect.cleandoc(str(getattr(body[-1].value, "value", "")))
    if not words:
        above = statement.text(text).split("\n")[: syntax.first_line(node) - statement.first]
        comment = "\n".join(above).rpartition("\n\n")[2] if above and above[-1] else ""
        words = "" if _licence(f"{comment}\n", "") else re.sub(r"(?m)^#[#:=\- ]*", "", comment).strip()
    return " ".join(re.split(r"\n\s*\n|(?:^|\n)\s*>>>", words)[0].split())


def _why(statement: Statement, text: str) -> tuple[str, str] | None:
    node = statement.node
    if (
        isinstance(node, Definition | ast.Assign | ast.AnnAssign)
        and statement.binds
        and not _is_demo(statement)
    ):
        name = ", ".join(sorted(statement.binds))
        return None if name.endswith("__") else (name, "No public definition uses it.")
    if any(isinstance(inner, Import) for inner in ast.walk(node)):
        return None
    line = statement.text(text).split("\n")[node.lineno - statement.first].strip()
    return line[:60], "It runs when the module loads, and no definition needs it."
