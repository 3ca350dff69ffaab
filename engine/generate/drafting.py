"""Makes a draft out of a model's code, mending whatever needs no model."""

import ast
import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.binding import Lookup, draft, foreign_modules, unbound
from ...registry.source.rewrite import renamed
from ...registry.source.signatures import definition, signature
from ...registry.source.stdlib import import_for
from ...registry.source.syntax import Definition, Function, Import, Statement
from ...registry.suites.normalize import is_test, is_test_class
from ..replies.reading import UnusableReplyError
from ..replies.repair import valid_part
from ..replies.signature import force_signature
from ..templates.text import render_template
from .spec import StepSpec


def make_draft(
    fields: dict[str, str], spec: StepSpec, names: Sequence[str], offered: Lookup, stored: Lookup
) -> tuple[Component, str]:
    """The draft that exports `names` (any, if empty), and the name that the model gave its subject."""
    try:
        code = valid_part(fields["source_code"])
    except SyntaxError as error:
        text = (error.text or "").strip()[:120]
        raise UnusableReplyError(
            render_template("step.syntax", line=error.lineno or 1, problem=error.msg, text=text)
        ) from None
    tested = set(re.findall(r"\w+", fields.get("test_code", "")))
    found = [s for s in syntax.statements(code) if not _is_scaffold(s)]
    own = _subject(found, names, fields.get("name", ""), tested, spec, offered)
    subject = names[0] if names else own
    defined = {name for s in found if not isinstance(s.node, Import) for name in s.binds}
    # A stored definition that the model wrote again gives way to the stored one.
    again = {name for name in defined - {own, *names} if offered(name) or (name in tested and stored(name))}
    code = syntax.join([s for s in found if not (s.binds and s.binds <= again)], code)
    code = _without_invented_imports(renamed(code, own, subject), {subject, *names}, offered, stored, spec)
    code = _needed(code, {subject, *names})
    bound = {name for s in syntax.statements(code) if not isinstance(s.node, Import) for name in s.binds}
    if missing := [name for name in names or [subject] if name not in bound]:
        raise UnusableReplyError(render_template("step.missing_name", name=missing[0]))
    if foreign := foreign_modules(code, spec.modules):
        raise UnusableReplyError(render_template("step.unknown_import", module=foreign[0] or "."))
    code = force_signature(code, subject, spec.signature, spec.task, offered)
    code = _needed(
        syntax.with_imports(code, spec.context.imports(syntax.free_names(code))), {subject, *names}
    )
    # A caller cannot do without the helper classes that the signature mentions.
    mentioned = set(re.findall(r"\w+", signature(definition(code, subject))))
    classes = [s.node.name for s in syntax.statements(code) if isinstance(s.node, ast.ClassDef)]
    shown = [name for name in classes if name in mentioned | tested and name[0] != "_" and not stored(name)]
    exports = list(dict.fromkeys([subject, *names, *shown]))

    def lookup(name: str) -> Component | None:
        return offered(name) or (stored(name) if name in again or not import_for(name, code) else None)

    component = draft(code, exports, lookup)
    if undefined := unbound(component):
        raise UnusableReplyError(render_template("step.undefined", name=undefined[0]))
    return replace(component, requirements=spec.requirements if _uses(code, spec) else ()), own


def _is_scaffold(statement: Statement) -> bool:
    """Tests and demos that came along with the definitions."""
    node = statement.node
    if is_test(node) and isinstance(node, Function):
        return any(isinstance(inner, ast.Assert) for inner in ast.walk(node))
    if isinstance(node, Definition):
        return is_test_class(node) and "assert" in ast.unparse(node)
    return (
        syntax.is_main_guard(node)
        or isinstance(node, ast.Assert)
        or bool(statement.reads & {"print", "input"})
    )


def _subject(
    found: Sequence[Statement],
    names: Sequence[str],
    hint: str,
    tested: set[str],
    spec: StepSpec,
    offered: Lookup,
) -> str:
    """Which of the definitions the model meant as the answer."""
    values = [s for s in found if isinstance(s.node, Definition | ast.Assign | ast.AnnAssign)]
    if names and any(names[0] in s.binds for s in values):
        return names[0]
    needed = {name for component in spec.needed for name in component.names}
    # Once the name is settled, a copy of something on offer cannot be the answer.
    needed |= {name for s in values for name in s.binds if names and offered(name)}
    public = [(name, s) for s in values for name in sorted(s.binds) if name[0] != "_" and name != "main"]
    fresh = [(name, s) for name, s in public if name not in needed and name not in names]
    fresh = [(name, s) for name, s in fresh if isinstance(s.node, Definition)] or [
        (name, s) for name, s in fresh if not s.reads & {name for name, _ in public}
    ]
    if not fresh:
        again = [name for name, _ in public if name in needed]
        if again and spec.signature.startswith("class "):
            return again[0]
        raise UnusableReplyError(
            render_template("step.only_existing", name=again[0])
            if again
            else render_template("step.no_definition")
        )
    used = {name for _, s in fresh for name in s.reads - s.binds}
    if names:
        fresh = [(name, s) for name, s in fresh if isinstance(s.node, Function) != names[0][0].isupper()]
        if not fresh:
            raise UnusableReplyError(render_template("step.missing_name", name=names[0]))
    ranked = [(name == hint, not offered(name), name not in used, name in tested, name) for name, _ in fresh]
    return max(reversed(ranked), key=lambda rank: rank[:-1])[-1]


def _needed(code: str, names: Collection[str]) -> str:
    """Only what the names need: no demo, no unused import, and only the last of repeated definitions."""
    found = syntax.statements(code)
    last = {s.node.name: s for s in found if isinstance(s.node, Definition)}
    found = [
        s
        for s in found
        if not isinstance(s.node, Definition) or s.node.decorator_list or last[s.node.name] is s
    ]
    kept = syntax.reachable(found, {*names, "annotations"})
    tables = {name for s in kept if not isinstance(s.node, Definition | Import) for name in s.binds}
    filling = [s for s in found if s not in kept and not isinstance(s.node, Definition) and s.reads & tables]
    filling = [s for s in filling if not s.reads & set(names)]
    filling += [s for s in found if isinstance(s.node, Import) and not s.binds]
    kept = syntax.reachable(found, {*names, "annotations"}.union(*(s.reads for s in filling)))
    return syntax.join([s for s in found if s in kept or s in filling], code)


def _without_invented_imports(
    code: str, own: set[str], offered: Lookup, stored: Lookup, spec: StepSpec
) -> str:
    """Drops `from somewhere import Point` when Point is a component; its pin brings it in."""
    edits: list[tuple[ast.stmt | ast.expr, str]] = []
    tree = syntax.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            top = "" if node.level else (node.module or "").partition(".")[0]
            if top in sys.stdlib_module_names or top in spec.modules:
                continue
            rest = [
                a for a in node.names if a.asname or not (a.name in own or offered(a.name) or stored(a.name))
            ]
            if rest != node.names:
                node.names = rest
                edits.append((node, ast.unparse(node) if rest else "" if node in tree.body else "pass"))
    return syntax.replace(code, edits)


def _uses(code: str, spec: StepSpec) -> bool:
    texts = [code, *(file.code for file in spec.tests)]
    return any(syntax.imported_modules(text) & spec.modules for text in texts)
