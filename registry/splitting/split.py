"""Splits a module into the definitions that can stand alone, each with what it needs."""

import ast
import inspect
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ..component import Component
from ..source import syntax
from ..source.binding import Lookup, draft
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

    `left_out` pairs each name or line that is in no part with the reason.
    """

    parts: tuple[Part, ...]
    tests: str
    imports: str
    left_out: tuple[tuple[str, str], ...]

    def needed(self, names: Iterable[str]) -> list[Part]:
        """The parts that export these names, and all that they need."""
        wanted = set(names)
        for part in reversed(self.parts):
            wanted |= part.needs if wanted.intersection(part.names) else set()
        return [part for part in self.parts if wanted.intersection(part.names)]


def split(text: str, filename: str = "source") -> Split:
    """Raises InputError for bad syntax. Nothing is run."""
    syntax.check_size(text, filename)
    syntax.parse_file(text, filename)
    text = syntax.one_per_line(text)
    found = _with_comments(syntax.statements(text), text)
    importing = [s for s in found if isinstance(s.node, Import) or _is_optional_star(s)]
    used = {name for s in found if not syntax.is_main_guard(s.node) for name in s.reads}
    testing = [s for s in found if _is_testing(s, used)]
    code = [s for s in found if s not in importing and s not in testing and not _is_dressing(s)]
    code = [s for s in code if not _is_demo(s)]
    public = _public(found, code, testing)
    own = {name for s in code for name in s.binds}
    settings = [s for s in code if not s.binds and not s.reads & own]
    grouped = groups([s for s in code if s not in settings], public)
    parts = tuple(_part(group, public, own, importing, settings, text) for group in grouped)
    spare = set(code).difference(*grouped)
    helping = fixtures.support([*testing, *spare], {name for s in testing for name in s.reads})
    tests = sorted({*testing, *helping} - set(settings), key=lambda s: s.first) if testing else []
    spare -= {s for s in settings if any(s.text(text) in part.source for part in parts)}
    left_out = [_why(s, text) for s in found if (s in spare and s not in tests) or _is_demo(s)]
    # Such an import can replace the file's own definitions, as an accelerator does, so say that it is gone.
    stars = [n for s in importing for n in ast.walk(s.node) if isinstance(n, Import) and syntax.has_star(n)]
    dropped = [line for line in map(ast.unparse, stars) if not any(line in part.source for part in parts)]
    left_out += [(line, "The definitions are stored as written here, without it.") for line in dropped]
    header = "".join(f"{ast.unparse(s.node)}\n" for s in found if isinstance(s.node, Import))
    return Split(parts, syntax.join(tests, text), header, tuple(dict.fromkeys(filter(None, left_out))))


def drafts(parts: Sequence[Part], lookup: Lookup, provided: Collection[str] = ()) -> list[Component]:
    """The parts as drafts, pinned to each other at version DRAFT and to what `lookup` offers for the rest."""
    made: dict[str, Component] = {}
    own = {name for part in parts for name in part.names}
    result = []
    for part in parts:
        text, linked = imports.relinked(part.source, lambda n: None if n in own else lookup(n), provided)
        meant = part.needs | linked
        # Under `import *` a free name may be that module's, so the registry is not asked.
        asked = meant if syntax.has_star(syntax.parse(text)) else syntax.free_names(text)
        offered = {name: made.get(name) or lookup(name) for name in asked - (BUILTINS - meant)}
        component = replace(
            draft(text, part.names, offered.get, shadowed=meant), description=part.description
        )
        made |= dict.fromkeys(part.names, component)
        result.append(component)
    return result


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
    script = isinstance(node, ast.Assert | ast.For | ast.With) or syntax.is_main_guard(node)
    return (
        script
        and checks(node)
        and not (isinstance(node, ast.For) and shared_state.written(node) & statement.reads)
    )


def _is_dressing(statement: Statement) -> bool:
    """What is about the file, and not about any definition."""
    node = statement.node
    about_all = "__all__" in statement.binds | statement.reads and not isinstance(node, Definition)
    on_path = isinstance(node, ast.Expr) and ast.unparse(node).startswith("sys.path.")
    return (
        syntax.is_text(node)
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
    fills = shared_state.written(node) & statement.reads
    simple = isinstance(node, ast.Expr | ast.Assign | ast.For | ast.While)
    return simple and bool(talks) and not fills and not checks(node)


def _public(found: Sequence[Statement], code: Sequence[Statement], testing: Sequence[Statement]) -> set[str]:
    """What `__all__` lists, or else what has no underscore. Loggers and loop variables are private."""
    listing = [s.node for s in found if "__all__" in s.binds | s.reads and _is_dressing(s)]
    listed = {n.value for node in listing for n in ast.walk(node) if isinstance(n, ast.Constant)}
    scripted = {name for s in found if s in testing or _is_demo(s) for name in s.reads}
    used = {name for s in code if s.binds for name in s.reads - s.binds}
    names = set()
    for statement in code:
        node = statement.node
        inside = (
            list(ast.walk(node)) if hasattr(node, "body") and not isinstance(node, Definition) else [node]
        )
        defined = {inner.name for inner in inside if isinstance(inner, Definition)} & statement.binds
        if isinstance(node, ast.For | ast.While | ast.With) or any(isinstance(n, Import) for n in inside):
            names |= defined
        elif shared_state.called(getattr(node, "value", None)) not in _PLUMBING:
            # A script's `result = f(1)`, or a table of cases, is no part of the interface.
            names |= defined | {
                n for n in statement.binds if n not in scripted or (n in used and not n.islower())
            }
            names |= {n for n in statement.binds if n.isupper() and not _parametrizes(n, testing)}
    names = {name for name in names if not name.startswith("_") and not (listed and name in used)}
    names |= {name for s in code for name in s.binds if name in listed and not name.startswith("__")}
    return names - {name for s in code if isinstance(s.node, ast.Delete) for name in s.binds}


def _parametrizes(name: str, testing: Sequence[Statement]) -> bool:
    tables = [
        e for s in testing for e in (*getattr(s.node, "decorator_list", []), getattr(s.node, "iter", None))
    ]
    return any(getattr(node, "id", "") == name for table in tables if table for node in ast.walk(table))


def _part(
    group: Sequence[Statement],
    public: Collection[str],
    own: set[str],
    importing: Sequence[Statement],
    settings: Sequence[Statement],
    text: str,
) -> Part:
    holds = frozenset(name for s in group for name in s.binds)
    reads = {name for s in group for name in s.reads}
    needs = frozenset(name for name in reads - holds if name in own)
    # A line such as `getcontext().prec = 50` goes with those who use the module that it sets up.
    modules = _modules(importing, reads)
    setting = [s for s in settings if _modules(importing, s.reads) & modules]
    reads = (reads - needs).union(*(s.reads for s in setting))
    unknown = reads - holds - {name for s in importing for name in s.binds}
    pieces = {s: s.text(text) for s in (*group, *setting)}
    for statement in importing:
        before = statement.first < group[0].first
        starred = bool(unknown - BUILTINS or (before and unknown & _OFTEN_SHADOWED))
        if getattr(statement.node, "module", "") == "__future__" or (starred and not statement.binds):
            pieces[statement] = ast.unparse(statement.node)
        elif statement.binds:
            pieces[statement] = imports.trimmed(statement, text, reads)
    code = "\n".join(pieces[s] for s in sorted(pieces, key=lambda s: s.first) if pieces[s])
    spaced = syntax.join(_with_comments(syntax.statements(code), code), code)
    leading = sorted(group, key=lambda s: not isinstance(s.node, Definition))
    names = tuple(dict.fromkeys(name for s in leading for name in sorted(s.binds) if name in public))
    main = [s for s in leading if names[0] in s.binds]
    description = next(filter(None, (_description(s, text) for s in main)), "")
    return Part(names, _licence(text, spaced) + spaced, description, holds, needs)


def _modules(importing: Sequence[Statement], names: Collection[str]) -> set[str]:
    """The modules that these imported names come from."""
    return {
        (getattr(s.node, "module", None) or alias.name).partition(".")[0]
        for s in importing
        for alias in getattr(s.node, "names", [])
        if (alias.asname or alias.name).partition(".")[0] in names
    }


def _licence(text: str, code: str) -> str:
    """A copyright notice at the top of the file stays with each piece of it."""
    header = re.match(r"(?:#!.*\n)?(?:#.*coding[:=].*\n)?\n*((?:#.*\n)*)", text)
    notice = header[1] if header else ""
    return f"{notice}\n" if re.search(r"(?i)copyright|licen[sc]e", notice) and notice not in code else ""


def _description(statement: Statement, text: str) -> str:
    """The first paragraph of the docstring, or else the comment just above."""
    node, words = statement.node, ""
    body = ast.parse(statement.text(text)).body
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
