"""Commands that read the registry: list, search, show, graph, history and diff."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..planner import Toolcrib
from ..registry.component import Component, proof
from ..registry.errors import ConflictError, InputError
from . import graphs
from .options import Db, Json, open_crib
from .output import EVIDENCE_STYLES, command, count, note, show, show_code, show_json
from .tables import Cell, show_array, show_line, show_table, show_wrapped, until_pipe_closes

if TYPE_CHECKING:
    from networkx import DiGraph


class _Kinds(StrEnum):
    FUNCTION = "function"
    TYPE = "type"
    CONSTANT = "constant"


class _Evidence(StrEnum):
    USER_TESTED = "user-tested"
    SELF_TESTED = "self-tested"
    FAILING = "failing"


_Formats = StrEnum("_Formats", ["tree", "mermaid", "dot"])

Ref = Annotated[str, typer.Argument(metavar="REF", help="name, name@1 or name@1.2.0.")]
OfKind = Annotated[_Kinds | None, typer.Option("--kind", help="Only components of this kind.")]
OnEvidence = Annotated[_Evidence | None, typer.Option("--evidence", help="Only those with this evidence.")]
_LIMIT = typer.Option("--limit", "-n", min=1, metavar="N", help="Print at most this many.")

_LABEL_WIDTH = 12
_MOST_NAMED = 20


def list_(
    kind: OfKind = None,
    evidence: OnEvidence = None,
    limit: Annotated[int | None, _LIMIT] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """List the newest version of each component."""
    with _reading(db) as crib:
        found = crib.list(limit=limit, **_filters(kind, evidence))
        if as_json:
            show_array(component.to_json() for component in found)
        elif not show_table(("COMPONENT", "KIND", "EVIDENCE", "DESCRIPTION"), map(_row, found)):
            _nothing(crib, "No component matches those filters.")


def search(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="Words, a name or a bit of code.")],
    kind: OfKind = None,
    evidence: OnEvidence = None,
    limit: Annotated[int, _LIMIT] = 10,
    embeddings: Annotated[bool, typer.Option("--embeddings", help="Match by meaning too.")] = False,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Find components by name, description, code or the words that asked for them."""
    words = " ".join(text)
    with _reading(db, embeddings=embeddings or None) as crib:
        found = crib.search(words, limit=limit, **_filters(kind, evidence))
        if as_json:
            show_array(component.to_json() for component in found)
            return
        for component in found:
            show_line((f"{component.id}  ", "bold"), (f"{component.kind}, ", "dim"), _evidence(component))
            show_line(("    ", ""), (component.signature, "cyan"))
            if component.description:
                show_line(("    ", ""), (_summary(component), ""))
        if not found:
            advice = "drop the filters" if kind or evidence else f"make it with `{command()} build`"
            _nothing(crib, f"Nothing matches {words!r}. Try other words, or {advice}.")


def show_(ref: Ref, as_json: Json = False, db: Db = None) -> None:
    """Show a component: its code, its tests, the evidence and how to use it."""
    with _reading(db) as crib:
        component = crib.get(ref)
        dependents = [each.id for each in crib.dependents(component.id)]
        if as_json:
            show_json(component.to_json(full=True) | {"dependents": dependents})
            return
        newer = _newer(component, crib.history(component.name))
        show((component.id, "bold"), (f"  {component.kind}", "dim"), _yanked(component))
        show((component.signature, "cyan"))
        if component.description:
            show_wrapped(component.description)
        show()
        for label, text in _facts(component, dependents, newer):
            if text:
                show_wrapped(text, label, _LABEL_WIDTH)
        _section("Source", component.source_code)
        for suite in component.suites:
            _section("Your tests" if suite.author == "user" else "The model's tests", suite.code)
        exact = component.id if newer or component.yanked else component.name
        arguments = "" if component.kind == "constant" or "()" in component.signature else " ARG..."
        show("\n", ("Use it", "bold"))
        show(f"    {command()} call {exact}{arguments}")
        show(f"    {command()} export {exact} --to mytools")
        show(f"    from mytools import {', '.join(component.names)}")


def graph(
    ref: Annotated[
        str | None, typer.Argument(metavar="[REF]", help="Without it, the whole registry.")
    ] = None,
    form: Annotated[_Formats, typer.Option("--format", help="How to draw it.")] = _Formats.tree,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Draw what a component depends on, and what depends on it."""
    with _reading(db) as crib:
        start = crib.get(ref) if ref else None
        down, up = _around(crib, start)
        whole = down.copy()
        whole.update(up)
        if as_json:
            show_json(graphs.to_json(whole))
        elif form != _Formats.tree:
            show((graphs.dot if form == _Formats.dot else graphs.mermaid)(whole).rstrip("\n"))
        elif start is None:
            _draw(graphs.tree(down, graphs.tops(down)))
            if not down.nodes:
                _nothing(crib, "")
        else:
            for title, part, upward in (("Dependencies", down, False), ("\nDependents", up, True)):
                show((title, "bold"))
                _draw(graphs.tree(part, [start], upward=upward))
                if not part.edges:
                    show(("└─ none", "dim"))


def history(
    name: Annotated[str, typer.Argument(metavar="NAME")], as_json: Json = False, db: Db = None
) -> None:
    """List a component's versions, and why each has its number."""
    with _reading(db) as crib:
        versions = crib.history(name) or crib.history(crib.get(name).name)
        if as_json:
            show_array(v.to_json() | {"reason": v.reason, "created_at": v.created_at} for v in versions)
            return
        width = max(len(version.id) for version in versions)
        for version in versions:
            when = version.created_at[:16].replace("T", " ")
            show(
                (version.id.ljust(width), "bold"),
                (f"  {when} UTC  ", "dim"),
                _evidence(version),
                _yanked(version),
            )
            show_wrapped(version.reason or "the first version", indent=4)


def diff(
    old: Ref,
    new: Annotated[
        str | None,
        typer.Argument(metavar="[REF]", help="Without it, the first is compared with its forerunner."),
    ] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Show what changed between two versions."""
    with _reading(db) as crib:
        after = crib.get(new or old)
        before = crib.get(old) if new else _forerunner(crib, after)
        text = crib.diff(before.id, after.id)
        if as_json:
            show_json({"old": before.id, "new": after.id, "diff": text})
        elif text:
            show_code(text, "diff")
        else:
            note(f"{before.id} and {after.id} do not differ.")


@contextmanager
def _reading(db: str | None, **settings: Any) -> Iterator[Toolcrib]:
    with open_crib(db, **settings) as crib, until_pipe_closes():
        yield crib


def _filters(kind: StrEnum | None, evidence: StrEnum | None) -> dict[str, Any]:
    return {"kind": kind and kind.value, "evidence": evidence and evidence.value}


def _nothing(crib: Toolcrib, otherwise: str) -> None:
    if any(crib.list(limit=1)):
        note(otherwise)
        return
    note(f"The registry at {crib.location} is empty.")
    note(
        f'Describe a component with `{command()} build "..."`, or store your own with `{command()} add FILE`.'
    )


def _summary(component: Component) -> str:
    return " ".join(component.description.strip().partition("\n\n")[0].split())


def _evidence(component: Component) -> Cell:
    if component.doubts:
        style = "red" if component.evidence == "failing" else "yellow"
        return f"{component.evidence}, {count(len(component.doubts), 'doubt')}", style
    return component.evidence, EVIDENCE_STYLES[component.evidence]


def _yanked(component: Component) -> Cell:
    return "  yanked" if component.yanked else "", "red"


def _row(component: Component) -> list[Cell]:
    about = _summary(component) or component.signature
    return [(component.id, "bold"), (component.kind, ""), _evidence(component), (about, "")]


def _newer(component: Component, versions: Sequence[Component]) -> str:
    later = versions[[version.id for version in versions].index(component.id) + 1 :]
    return next((version.id for version in reversed(later) if not version.yanked), "")


def _facts(component: Component, dependents: Sequence[str], newer: str) -> Iterator[tuple[str, str]]:
    yield "Evidence", f"{component.evidence}: {proof(component)}"
    for doubt in component.doubts:
        yield "Doubt", doubt.text
    if found := component.verification:
        yield "Failure", "" if found.passed else found.report
        yield "Verified", f"{found.at[:10]}, on Python {found.python}, sandbox {found.sandbox}"
    yield "Written by", component.model or "you"
    yield "Asked as", "" if component.request == component.description else component.request
    yield "Version", component.reason
    yield "Newest", newer
    yield "Exports", ", ".join(component.names) if len(component.names) > 1 else ""
    yield "Requires", ", ".join(component.requirements)
    yield "Depends on", ", ".join(component.dependencies) or "nothing"
    named = ", ".join(dependents[:_MOST_NAMED]) or "nothing"
    more = len(dependents) - _MOST_NAMED
    yield "Used by", f"{named} and {more:,} more" if more > 0 else named


def _section(title: str, code: str) -> None:
    show("\n", (title, "bold"))
    show_code("\n".join(line and f"    {line}" for line in code.strip("\n").split("\n")))


def _around(crib: Toolcrib, start: Component | None) -> tuple["DiGraph[str]", "DiGraph[str]"]:
    """The dependencies and the dependents of one component, or the whole registry and nothing."""
    known: dict[str, Component] = {}

    def get(id_: str) -> Component:
        if id_ not in known:
            known[id_] = crib.get(id_)
        return known[id_]

    if start is None:
        known.update((component.id, component) for component in crib.list())
        return graphs.below(known.values(), get), graphs.below([], get)
    # The closure brings most versions in one query. Where it has a conflict, the graph is what shows why.
    with suppress(ConflictError):
        known.update((member.id, member) for member in crib.closure(start.id))
    return graphs.below([start], get), graphs.above(start, crib.dependents, get)


def _draw(branches: Iterable[graphs.Branch]) -> None:
    for branch in branches:
        component = branch.component
        warnings = ["yanked"] if component.yanked else []
        if component.evidence == "failing":
            warnings.append("failing")
        marks = list(warnings)
        if component.doubts:
            marks.append(count(len(component.doubts), "doubt"))
        if branch.remark:
            marks.append(branch.remark)
        label = f"{component.id} ({', '.join(marks)})" if marks else component.id
        show_line(
            (branch.prefix, "dim" if branch.prefix else ""),
            (f"{label}  ", "red" if warnings else ""),
            ("" if branch.remark else _summary(component), "dim"),
        )


def _forerunner(crib: Toolcrib, component: Component) -> Component:
    versions = crib.history(component.name)
    place = [version.id for version in versions].index(component.id)
    if not place:
        raise InputError(f"{component.id} has no earlier version.", "Name two versions to compare.")
    return versions[place - 1]


COMMANDS = {
    "list": list_,
    "search": search,
    "show": show_,
    "graph": graph,
    "history": history,
    "diff": diff,
}
