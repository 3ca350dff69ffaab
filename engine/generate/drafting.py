"""Makes a draft out of a model's code. What the code does is never changed."""

import ast
import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ...registry.component import Component
from ...registry.source import syntax
from ...registry.source.binding import Lookup, draft, foreign_modules, unbound
from ...registry.source.rewrite import renamed
from ...registry.source.signatures import definition, hollow
from ...registry.source.stdlib import import_for
from ...registry.source.syntax import Definition, Function, Import, Statement
from ..replies.hints import with_real_types
from ..replies.reading import UnusableReplyError
from ..replies.repair import parsable
from ..replies.signature import force_signature
from ..replies.trimming import left_out, only_what_matters, without_demos
from ..templates.text import render_template
from .spec import StepSpec


@dataclass(frozen=True)
class Drafted:
    """`own_name` is what the model called its subject. `left_out` has a line for each lost statement."""

    component: Component
    own_name: str
    left_out: tuple[str, ...]


def make_draft(
    fields: dict[str, str], spec: StepSpec, names: Sequence[str], offered: Lookup, stored: Lookup
) -> Drafted:
    """The draft that exports `names` (any, if empty). Raises UnusableReplyError."""
    written = _parsed(fields["source_code"])
    tested = set(re.findall(r"\w+", fields.get("test_code", "")))
    own = _subject(without_demos(written, names), names, fields.get("name", ""), tested, spec, offered)
    found = without_demos(written, [own, *names])
    subject = names[0] if names else own
    exports = list(dict.fromkeys([subject, *names]))

    # What the model was shown as existing, and wrote again, gives way to the real thing.
    copies = {name for name in _defined(found) - {own, *names} if offered(name)}
    code = syntax.join([s for s in found if not (s.binds and s.binds <= copies)], written)
    try:
        code = renamed(code, own, subject)
    except NameError:
        raise UnusableReplyError(render_template("step.missing_name", name=subject)) from None
    code = _without_invented_imports(code, exports, offered, spec)
    code = only_what_matters(code, {*exports, *_tested_classes(code, tested)})
    if missing := [name for name in exports if name not in _defined(syntax.statements(code))]:
        raise UnusableReplyError(render_template("step.missing_name", name=missing[0]))
    if foreign := foreign_modules(code, spec.modules):
        raise UnusableReplyError(render_template("step.unknown_import", module=foreign[0] or "."))
    code = with_real_types(code)
    code = force_signature(code, subject, spec.signature, offered)
    code = syntax.with_imports(code, spec.context.imports(syntax.free_names(code)))
    exports += [name for name in _classes_for_callers(code, exports, tested) if not stored(name)]

    def lookup(name: str) -> Component | None:
        return offered(name) or (None if import_for(name, code) else stored(name))

    component = draft(code, exports, lookup)
    if undefined := unbound(component):
        raise UnusableReplyError(render_template("step.undefined", name=undefined[0]))
    component = replace(component, requirements=spec.requirements if _uses_packages(code, spec) else ())
    gone = [line for line in left_out(written, code) if not re.match(rf"(async def|def|class) {own}\b", line)]
    return Drafted(component, own, tuple(gone))


def _parsed(code: str) -> str:
    try:
        return parsable(code)
    except SyntaxError as error:
        text = (error.text or "").strip()[:120]
        problem = render_template("step.syntax", line=error.lineno or 1, problem=error.msg, text=text)
        raise UnusableReplyError(problem) from None


def _defined(found: Sequence[Statement]) -> set[str]:
    return {name for s in found if not isinstance(s.node, Import) for name in s.binds}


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
    if names and names[0] in _defined(values):
        return names[0]
    public = {name: s for s in values for name in sorted(s.binds) if name[0] != "_" and name != "main"}
    existing = {name for component in spec.needed for name in component.names}
    if names:
        # Once the name is settled, a copy of something on offer cannot be the answer.
        existing.update(filter(offered, public))
    fresh = {name: s for name, s in public.items() if name not in existing and name not in names}
    definitions = {name: s for name, s in fresh.items() if isinstance(s.node, Definition)}
    fresh = definitions or {name: s for name, s in fresh.items() if s.reads.isdisjoint(public)}
    if not fresh:
        again = [name for name in public if name in existing]
        if again and spec.signature.startswith("class "):
            return again[0]
        problem = render_template("step.only_existing", name=again[0]) if again else ""
        raise UnusableReplyError(problem or render_template("step.no_definition"))
    helpers = {name for s in fresh.values() for name in s.reads - s.binds}
    if names:
        fresh = {
            name: s for name, s in fresh.items() if isinstance(s.node, Function) != names[0][0].isupper()
        }
        if not fresh:
            raise UnusableReplyError(render_template("step.missing_name", name=names[0]))
    return max(reversed(fresh), key=lambda n: (n == hint, not offered(n), n not in helpers, n in tested))


def _tested_classes(code: str, tested: set[str]) -> set[str]:
    return {node.name for node in syntax.parse(code).body if isinstance(node, ast.ClassDef)} & tested


def _classes_for_callers(code: str, exports: Sequence[str], tested: set[str]) -> list[str]:
    """The helper classes that a caller cannot do without: in a signature, raised, or used by the tests."""
    tree = syntax.parse(code)
    classes = [node.name for node in tree.body if isinstance(node, ast.ClassDef) and node.name[0] != "_"]
    words = tested | {syntax.last_name(node.exc) for node in ast.walk(tree) if isinstance(node, ast.Raise)}
    shown = list(exports)
    for name in shown:
        words.update(re.findall(r"\w+", ast.unparse(hollow(definition(code, name)))))
        shown += [other for other in dict.fromkeys(classes) if other in words and other not in shown]
    return shown[len(exports) :]


def _without_invented_imports(code: str, own: Collection[str], offered: Lookup, spec: StepSpec) -> str:
    """Drops `from somewhere import Point` when Point is on offer; its pin brings it in."""
    edits: list[tuple[ast.stmt | ast.expr, str]] = []
    tree = syntax.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            top = "" if node.level else (node.module or "").partition(".")[0]
            if top in sys.stdlib_module_names or top in spec.modules:
                continue
            rest = [a for a in node.names if a.asname or not (a.name in own or offered(a.name))]
            if rest != node.names:
                node.names = rest
                edits.append((node, ast.unparse(node) if rest else "" if node in tree.body else "pass"))
    return syntax.replace(code, edits)


def _uses_packages(code: str, spec: StepSpec) -> bool:
    texts = [code, *(file.code for file in spec.tests)]
    return syntax.imports_by_name(code) or any(syntax.imported_modules(text) & spec.modules for text in texts)
