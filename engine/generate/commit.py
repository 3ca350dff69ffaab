"""Turns a chosen draft into a stored component: its name, its description, and the verifier's verdict."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from ...registry.component import Component
from ...registry.errors import ConflictError, join_some
from ...registry.source import syntax
from ...registry.source.binding import draft as bind
from ...registry.source.rewrite import docstring, renamed
from ...registry.source.signatures import definition
from ...registry.source.syntax import Definition
from ...registry.store.store import Store
from ...registry.suites.testfile import TestFile, aliased
from ...registry.units.splice import with_own_state
from ..admission.admit import admit
from ..admission.placing import place
from ..results import Delivered, Failure
from .candidates import Candidate
from .environment import StepEnvironment
from .reuse import reuse_twin
from .scope import Scope
from .spec import StepSpec


def commit(
    env: StepEnvironment, spec: StepSpec, scope: Scope, draft: Component, files: Sequence[TestFile]
) -> Delivered | Failure:
    """`files` are the tests that it passed. A stored twin that passes them too is taken in its place."""
    store, step = env.finder.store, (env.run, spec.label)
    while True:
        if found := reuse_twin(env, spec, scope, draft, files):
            return found
        name = _free_name(store, spec, draft.name)
        tests = [aliased(file, {draft.name: name}) for file in files]
        subject = placed(env, spec, finished(draft, name, scope, spec))
        subject = replace(subject, suites=tuple(file.suite(subject, scope.lookup) for file in tests))
        below = spec.context.needed_by(subject)
        if obstacle := spec.context.obstacle(below):
            return obstacle
        try:
            outcome = admit(
                store,
                env.verifier,
                subject,
                update=bool(spec.current),
                step=step,
                below=below,
                layout=spec.layout,
            )
        except ConflictError:
            # Only a name that another run took meanwhile is worth another round.
            if _free_name(store, spec, draft.name) == name:
                raise
        else:
            return spec.context.blame(outcome) if isinstance(outcome, Failure) else outcome


def one_line(text: str) -> str:
    line = " ".join(re.split(r">>>|\n\s*\n", text)[0].split())
    line = re.sub(r"(?i)^(create|write|make|implement) an? (python )?function (that|which) ", "", line)
    if not re.match(r"\w+\(", line):
        line = line[:1].upper() + line[1:]
    return line if len(line) <= 200 else f"{line[:200]}..."


def _summary(task: str) -> str:
    """The first sentence says what is wanted. The rest is advice to the model."""
    first = re.split(r"(?<=[\w`)]{2}\.)\s+(?=[A-Z])", task.strip())[0]
    return one_line(re.sub(r"(?i)^(\w+ )?an? function `\w+` (that|which) ", "", first))


def finished(draft: Component, name: str, scope: Scope, spec: StepSpec) -> Component:
    """The draft under its final name, with its description and its request."""
    named = draft
    if name != draft.name:
        again = bind(renamed(draft.source_code, draft.name, name), [name, *draft.names[1:]], scope.lookup)
        named = replace(
            draft, name=name, names=again.names, source_code=again.source_code, signature=again.signature
        )
    # A task may be private, and code is exported, so the task never becomes a docstring.
    written = _with_docstring(named, one_line(spec.docstring or ("" if spec.current else draft.description)))
    return replace(written, description=_description(draft, spec), request=spec.request)


def placed(env: StepEnvironment, spec: StepSpec, draft: Component) -> Component:
    """The draft in its module. An update stays where the current version is."""
    if current := spec.current:
        return replace(
            draft, module=current.module, qualified=current.qualified, unit=current.unit, path=current.path
        )
    in_module = replace(draft, module=spec.module, qualified=False, unit="", path="")
    draft = place(env.finder.store, in_module, chosen=spec.module_chosen)
    head = env.finder.store.units.head(draft.unit) if draft.unit else None
    # One task's steps may mean to share a variable, as may the user's file. Code written apart does not.
    if not head or spec.goal:
        return draft
    code = draft.source_code
    given = re.findall(r"\w+", " ".join(spec.context.imports(re.findall(r"\w+", code))))
    return replace(draft, source_code=with_own_state(code, head.text(draft.path), [*draft.names, *given]))


def _description(draft: Component, spec: StepSpec) -> str:
    node = definition(draft.source_code, draft.name)
    if written := ast.get_docstring(node) if isinstance(node, Definition) else None:
        return one_line(written)
    if spec.current:
        # The task of a change does not say what the code is for.
        return spec.current.description or one_line(draft.description)
    if spec.signature:
        return one_line(spec.task)
    # A module's step is described by a line for each requirement.
    return one_line(draft.description) or _summary(spec.task.replace("\n", "; ") if spec.goal else spec.task)


def _free_name(store: Store, spec: StepSpec, name: str) -> str:
    """A name gains a version only on purpose, so unrelated code with a taken name gets a number."""
    prefix = f"{spec.module}." if spec.module_chosen else ""
    if spec.current or not store.taken(prefix + name):
        return name
    names = (f"{name}{'' if name[0].isupper() and not name.isupper() else '_'}{n}" for n in count(2))
    return next(other for other in names if not store.taken(prefix + other))


def _with_docstring(component: Component, description: str) -> Component:
    """A docstring that the definition has already stays."""
    node, code = definition(component.source_code, component.name), component.source_code
    if isinstance(node, Definition) and description and ast.get_docstring(node) is None:
        lines, at = code.split("\n"), syntax.first_line(node.body[0]) - 1
        indent = lines[at][: node.body[0].col_offset]
        if indent.isspace():
            while lines[at - 1].strip()[:1] in ("", "#"):
                at -= 1
            gap = [""] * (isinstance(node, ast.ClassDef) and bool(lines[at].strip()))
            lines[at:at] = [indent + docstring(description), *gap]
            code = "\n".join(lines)
    return replace(component, source_code=code)


def remarks(
    env: StepEnvironment, spec: StepSpec, stored: Delivered | Failure, chosen: Candidate
) -> Iterator[str]:
    """What the user should know about how this candidate came to be stored."""
    if isinstance(stored, Failure):
        return
    if stored.outcome == "created" and stored.name != chosen.draft.name:
        yield f"The name {chosen.draft.name} is taken by other code, so this is {stored.name}."
    behind = [
        each.key for each in env.finder.store.dependents(stored.key) if stored.id not in each.dependencies
    ]
    if stored.outcome == "updated" and behind and not spec.serves:
        names = join_some(behind, 8)
        yield f"Still on an older {stored.key}: {names}. `toolcrib upgrade {stored.key}` moves them."
    if chosen.model_failures and not any(doubt.kind == "overruled" for doubt in stored.doubts):
        claims = [case.report.split("\n")[0][:80] for case in chosen.model_failures.values()]
        yield f"  Outvoted, and left out of the model's tests: {join_some(claims, 3)}"
    if chosen.left_out:
        yield f"  Left out of the model's reply: {'; '.join(chosen.left_out)}"
    found = syntax.statements(stored.source_code)
    inside = {s.node.name for s in found if isinstance(s.node, syntax.Definition)} - set(stored.names)
    if clashes := sorted(filter(env.finder.store.find, inside)):
        yield f"{stored.name} has a private {', '.join(clashes)} of its own, not the stored one."
