"""Makes a draft out of a model's code, mending whatever needs no model."""

import ast
import io
import itertools
import re
import sys
import textwrap
import tokenize
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..registry import source
from ..registry.drafts import Lookup, draft, foreign_modules, unbound
from ..registry.interface import definition, signature
from ..registry.records import Component
from ..registry.render import docstring
from ..registry.source import Definition, Function, Import, Statement
from ..registry.stdlib import import_for
from ..registry.testfile import TestFile
from ..registry.testform import is_test, is_test_class
from .brief import Brief
from .holding import held
from .overruns import up_to_last_return, without_unreachable
from .replies import UnusableError, unfenced
from .wording import say


def parsable(code: str) -> str:
    """The code if it parses, else the first harmless rewriting that does. Raises SyntaxError."""
    # A regex's `\b` that was escaped once too few for JSON arrives as a backspace.
    code = code.replace("\r\n", "\n").replace("\b", "\\b")
    plain = textwrap.dedent(unfenced(code))
    escaped = re.sub(r"\\([nt\"'\\])", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), plain)
    forms = [
        code,
        plain,
        *[escaped] * ("\n" not in plain.strip()),
        plain.strip().strip("{}`"),
        _rejoined(plain),
        re.sub(r"(?m)^(?=[a-z_]\w*\(.*\)( *->.+)?: *$)", "def ", plain),
    ]
    errors = []
    for form in forms:
        try:
            return source.one_per_line(form)
        except SyntaxError as error:
            errors.append(error)
    raise errors[1]


def is_garbled(code: str) -> bool:
    """Whether it has the marks of a model that loses its way in a JSON string: bad escapes, or no end."""
    try:
        parsable(code)
    except SyntaxError:
        return True
    return bool(re.search(r"[\b\f]|\r(?!\n)", code))


def _valid_part(code: str) -> str:
    try:
        return without_unreachable(parsable(code))
    except SyntaxError:
        if start := up_to_last_return(code):
            return parsable(start)
        raise


def _rejoined(code: str) -> str:
    """A `"\\n"` that was escaped once too few for JSON arrives as a line break inside the quotes."""
    lines = code.split("\n")
    for _ in range(100):
        try:
            source.parse("\n".join(lines))
        except SyntaxError as error:
            at = (error.lineno or 0) - 1
            if re.match(r"unterminated (f-)?string literal", error.msg) and 0 <= at < len(lines) - 1:
                lines[at : at + 2] = [f"{lines[at]}\\n{lines[at + 1]}"]
                continue
        break
    return "\n".join(lines)


def make_draft(
    fields: dict[str, str], brief: Brief, names: Sequence[str], offered: Lookup, stored: Lookup
) -> tuple[Component, str]:
    """The draft that exports `names` (any, if empty), and the name that the model gave its subject."""
    try:
        code = _valid_part(fields["source_code"])
    except SyntaxError as error:
        text = (error.text or "").strip()[:120]
        raise UnusableError(
            say("step.syntax", line=error.lineno or 1, problem=error.msg, text=text)
        ) from None
    tested = set(re.findall(r"\w+", fields.get("test_code", "")))
    found = [s for s in source.statements(code) if not _is_scaffold(s)]
    own = _subject(found, names, fields.get("name", ""), tested, brief, offered)
    subject = names[0] if names else own
    defined = {name for s in found if not isinstance(s.node, Import) for name in s.binds}
    # A stored definition that the model wrote again gives way to the stored one.
    again = {name for name in defined - {own, *names} if offered(name) or (name in tested and stored(name))}
    code = source.join([s for s in found if not (s.binds and s.binds <= again)], code)
    code = _without_invented_imports(renamed(code, own, subject), {subject, *names}, offered, stored, brief)
    code = _needed(code, {subject, *names})
    bound = {name for s in source.statements(code) if not isinstance(s.node, Import) for name in s.binds}
    if missing := [name for name in names or [subject] if name not in bound]:
        raise UnusableError(say("step.missing_name", name=missing[0]))
    if foreign := foreign_modules(code, brief.modules):
        raise UnusableError(say("step.unknown_import", module=foreign[0] or "."))
    code = held(code, subject, brief.signature, brief.task, offered)
    code = _needed(
        source.with_imports(code, brief.context.imports(source.free_names(code))), {subject, *names}
    )
    # A caller cannot do without the helper classes that the signature mentions.
    mentioned = set(re.findall(r"\w+", signature(definition(code, subject))))
    classes = [s.node.name for s in source.statements(code) if isinstance(s.node, ast.ClassDef)]
    shown = [name for name in classes if name in mentioned | tested and name[0] != "_" and not stored(name)]
    exports = list(dict.fromkeys([subject, *names, *shown]))

    def lookup(name: str) -> Component | None:
        return offered(name) or (stored(name) if name in again or not import_for(name, code) else None)

    component = draft(code, exports, lookup)
    if undefined := unbound(component):
        raise UnusableError(say("step.undefined", name=undefined[0]))
    return replace(component, requirements=brief.requirements if _uses(code, brief) else ()), own


def renamed(code: str, old: str, new: str) -> str:
    """The code with a top-level name changed, wherever it is not an attribute or a method."""
    if old == new:
        return code
    lines = code.split("\n")
    tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    for before, token in reversed(list(zip([tokens[0], *tokens], tokens, strict=False))):
        method = before.string == "def" and before.line[0] in " \t"
        quoted = token.string[1:-1] == old and token.type == tokenize.STRING and before.string in ("->", ":")
        if (token.string == old and before.string != "." and not method) or (quoted and old[0].isupper()):
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + token.string.replace(old, new) + lines[row - 1][end:]
    return "\n".join(lines)


def aliased(file: TestFile, names: Mapping[str, str]) -> TestFile:
    """The same tests, bound to components that go by other names."""
    code = file.code
    for module, (old, new) in itertools.product(file.modules, names.items()):
        code = re.sub(rf"\b{module}\.{old}\b", f"{module}.{new}", code)
    return replace(file, code=code, imported={local: names.get(n, n) for local, n in file.imported.items()})


def documented(component: Component, description: str) -> Component:
    """Gives the component its description, as a docstring too if the definition has none."""
    node, code = definition(component.source_code, component.name), component.source_code
    if isinstance(node, Definition) and description and ast.get_docstring(node) is None:
        lines, at = code.split("\n"), source.first_line(node.body[0]) - 1
        indent = lines[at][: node.body[0].col_offset]
        if indent.isspace():
            while lines[at - 1].strip()[:1] in ("", "#"):
                at -= 1
            gap = [""] * (isinstance(node, ast.ClassDef) and bool(lines[at].strip()))
            lines[at:at] = [indent + docstring(description), *gap]
            code = "\n".join(lines)
    return replace(component, description=description, source_code=code)


def shape(component: Component) -> str:
    """The same for two drafts that differ only in layout, annotations, docstrings and variable names."""
    tree = source.parse(component.source_code)
    local: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            node.body = [line for line in node.body if not source.is_text(line)]
        if isinstance(node, Function):
            node.returns = None
        if isinstance(node, ast.arg):
            node.arg, node.annotation = local.setdefault(node.arg, f"v{len(local)}"), None
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            local.setdefault(node.id, f"v{len(local)}")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = local.get(node.id, node.id)
    return "\n".join(ast.dump(node) for node in tree.body if not isinstance(node, Import))


def _is_scaffold(statement: Statement) -> bool:
    """Tests and demos that came along with the definitions."""
    node = statement.node
    if is_test(node) and isinstance(node, Function):
        return any(isinstance(inner, ast.Assert) for inner in ast.walk(node))
    if isinstance(node, Definition):
        return is_test_class(node) and "assert" in ast.unparse(node)
    return (
        source.is_main_guard(node)
        or isinstance(node, ast.Assert)
        or bool(statement.reads & {"print", "input"})
    )


def _subject(
    found: Sequence[Statement],
    names: Sequence[str],
    hint: str,
    tested: set[str],
    brief: Brief,
    offered: Lookup,
) -> str:
    """Which of the definitions the model meant as the answer."""
    values = [s for s in found if isinstance(s.node, Definition | ast.Assign | ast.AnnAssign)]
    if names and any(names[0] in s.binds for s in values):
        return names[0]
    needed = {name for component in brief.needed for name in component.names}
    # Once the name is settled, a copy of something on offer cannot be the answer.
    needed |= {name for s in values for name in s.binds if names and offered(name)}
    public = [(name, s) for s in values for name in sorted(s.binds) if name[0] != "_" and name != "main"]
    fresh = [(name, s) for name, s in public if name not in needed and name not in names]
    fresh = [(name, s) for name, s in fresh if isinstance(s.node, Definition)] or [
        (name, s) for name, s in fresh if not s.reads & {name for name, _ in public}
    ]
    if not fresh:
        again = [name for name, _ in public if name in needed]
        if again and brief.signature.startswith("class "):
            return again[0]
        raise UnusableError(say("step.only_existing", name=again[0]) if again else say("step.no_definition"))
    used = {name for _, s in fresh for name in s.reads - s.binds}
    if names:
        fresh = [(name, s) for name, s in fresh if isinstance(s.node, Function) != names[0][0].isupper()]
        if not fresh:
            raise UnusableError(say("step.missing_name", name=names[0]))
    ranked = [(name == hint, not offered(name), name not in used, name in tested, name) for name, _ in fresh]
    return max(reversed(ranked), key=lambda rank: rank[:-1])[-1]


def _needed(code: str, names: Collection[str]) -> str:
    """Only what the names need: no demo, no unused import, and only the last of repeated definitions."""
    found = source.statements(code)
    last = {s.node.name: s for s in found if isinstance(s.node, Definition)}
    found = [
        s
        for s in found
        if not isinstance(s.node, Definition) or s.node.decorator_list or last[s.node.name] is s
    ]
    kept = source.reachable(found, {*names, "annotations"})
    tables = {name for s in kept if not isinstance(s.node, Definition | Import) for name in s.binds}
    filling = [s for s in found if s not in kept and not isinstance(s.node, Definition) and s.reads & tables]
    filling = [s for s in filling if not s.reads & set(names)]
    filling += [s for s in found if isinstance(s.node, Import) and not s.binds]
    kept = source.reachable(found, {*names, "annotations"}.union(*(s.reads for s in filling)))
    return source.join([s for s in found if s in kept or s in filling], code)


def _without_invented_imports(code: str, own: set[str], offered: Lookup, stored: Lookup, brief: Brief) -> str:
    """Drops `from somewhere import Point` when Point is a component; its pin brings it in."""
    edits: list[tuple[ast.stmt | ast.expr, str]] = []
    tree = source.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            top = "" if node.level else (node.module or "").partition(".")[0]
            if top in sys.stdlib_module_names or top in brief.modules:
                continue
            rest = [
                a for a in node.names if a.asname or not (a.name in own or offered(a.name) or stored(a.name))
            ]
            if rest != node.names:
                node.names = rest
                edits.append((node, ast.unparse(node) if rest else "" if node in tree.body else "pass"))
    return source.replace(code, edits)


def _uses(code: str, brief: Brief) -> bool:
    texts = [code, *(file.code for file in brief.tests)]
    return any(source.imported_modules(text) & brief.modules for text in texts)
