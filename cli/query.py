"""Commands that read the registry: list, search, show, graph and history."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal

import typer

from ..planner import Toolcrib
from ..registry.component import Component, Evidence, Kind
from ..registry.errors import ConflictError
from ..registry.graph import explore
from . import graphs
from .details import evidence_cell, show_card, show_component, show_module, summary, yanked_cell
from .diff import diff
from .options import Db, Json, open_crib
from .output import command, format_time, note, show, show_json
from .tables import Cell, show_array, show_table, show_wrapped, until_pipe_closes

RefOrModule = Annotated[str, typer.Argument(metavar="REF", help="A component, or a module.")]
OfKind = Annotated[Kind | None, typer.Option("--kind", help="Only components of this kind.")]
OnEvidence = Annotated[Evidence | None, typer.Option("--evidence", help="Only those with this evidence.")]
Format = Annotated[Literal["tree", "mermaid", "dot"], typer.Option("--format", help="How to draw it.")]
_LIMIT = typer.Option("--limit", "-n", min=1, metavar="N", help="Print at most this many.")


def list_(
    module: Annotated[str | None, typer.Argument(metavar="[MODULE]", help="Only its components.")] = None,
    modules: Annotated[bool, typer.Option("--modules", help="List the modules instead.")] = False,
    kind: OfKind = None,
    evidence: OnEvidence = None,
    limit: Annotated[int | None, _LIMIT] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """List the newest version of each component."""
    with _reading(db) as crib:
        module = _known_module(crib, module)
        if modules:
            _list_modules(crib, module, as_json)
            return
        found = crib.list(limit=limit, module=module, kind=kind, evidence=evidence)
        if as_json:
            show_array(component.to_json() for component in found)
        elif not _show_rows(found, with_modules=bool(crib.modules())):
            _explain_empty(crib, "No component matches those filters.")


def search(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="Words, a name or a bit of code.")],
    kind: OfKind = None,
    evidence: OnEvidence = None,
    module: Annotated[
        str | None, typer.Option("--module", metavar="NAME", help="Only in this module.")
    ] = None,
    limit: Annotated[int, _LIMIT] = 10,
    embeddings: Annotated[bool, typer.Option("--embeddings", help="Match by meaning too.")] = False,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Find components by name, description, code or the words that asked for them."""
    words = " ".join(text)
    with _reading(db, embeddings=embeddings or None) as crib:
        module = _known_module(crib, module)
        found = crib.search(words, limit=limit, module=module, kind=kind, evidence=evidence)
        if as_json:
            show_array(component.to_json() for component in found)
            return
        for component in found:
            show_card(component, f" in {component.module}" if component.module else "")
        if not found:
            advice = "drop the filters" if kind or evidence or module else f"make it with `{command()} build`"
            _explain_empty(crib, f"Nothing matches {words!r}. Try other words, or {advice}.")


def show_(ref: RefOrModule, as_json: Json = False, db: Db = None) -> None:
    """Show a component: its code, its tests, the evidence and how to use it; or a module's components."""
    with _reading(db) as crib:
        if members := _members(crib, ref):
            show_module(ref.strip().removesuffix(".*"), members, as_json)
        else:
            show_component(crib, crib.get(ref), as_json)


def graph(
    ref: Annotated[
        str | None, typer.Argument(metavar="[REF]", help="Without it, the whole registry.")
    ] = None,
    form: Format = "tree",
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Draw what a component depends on, and what depends on it; or what a module's components depend on."""
    with _reading(db) as crib:
        members = _members(crib, ref) if ref else list(crib.list())
        start = crib.get(ref) if ref and not members else None
        known = {component.id: component for component in members}
        # The closure brings most versions in one query. Where it has a conflict, the graph shows why.
        with suppress(ConflictError):
            known |= {member.id: member for member in crib.closure(start.id)} if start else {}

        def get(id_: str) -> Component:
            return known.get(id_) or known.setdefault(id_, crib.get(id_))

        down = explore([start] if start else members, lambda component: map(get, component.dependencies))
        up = graphs.explore_dependents(start, crib.dependents, get) if start else down
        whole = down.copy()
        whole.update(up)
        if as_json:
            show_json(graphs.to_json(whole))
        elif form != "tree":
            show(graphs.to_dot(whole) if form == "dot" else graphs.to_mermaid(whole))
        elif start:
            for title, part, upward in (("Dependencies", down, False), ("\nDependents", up, True)):
                show((title, "bold"))
                graphs.show_tree(part, [start], upward=upward)
                if not part.edges:
                    show(("└─ none", "dim"))
        elif members:
            graphs.show_tree(down, [get(id_) for id_ in sorted(down) if not down.in_degree(id_)])
        else:
            _explain_empty(crib, "")


def history(
    name: Annotated[str, typer.Argument(metavar="NAME")], as_json: Json = False, db: Db = None
) -> None:
    """List a component's versions, and why each has its number."""
    with _reading(db) as crib:
        versions = crib.history(name) or crib.history(crib.get(name).key)
        if as_json:
            show_array(v.to_json() | {"reason": v.reason, "created_at": v.created_at} for v in versions)
            return
        width = max(len(version.id) for version in versions)
        for version in versions:
            when = (f"  {format_time(version.created_at)} UTC  ", "dim")
            show((version.id.ljust(width), "bold"), when, evidence_cell(version), yanked_cell(version))
            show_wrapped(version.reason or "the first version", indent=4)


@contextmanager
def _reading(db: str | None, **settings: Any) -> Iterator[Toolcrib]:
    with open_crib(db, **settings) as crib, until_pipe_closes():
        yield crib


def _members(crib: Toolcrib, ref: str) -> list[Component]:
    """Empty unless `ref` means a module."""
    keys = crib.expand(ref)
    return [] if keys == [ref] else [crib.get(key) for key in keys]


def _known_module(crib: Toolcrib, module: str | None) -> str | None:
    """A module that is not there is an error, since an empty answer would hide the typo."""
    if module is None:
        return None
    module = module.removesuffix(".*")
    crib.expand(f"{module}.*")
    return module


def _list_modules(crib: Toolcrib, package: str | None, as_json: bool) -> None:
    sizes = crib.modules()
    if package:
        sizes = {name: size for name, size in sizes.items() if f"{name}.".startswith(f"{package}.")}
    rows = ([(name, "bold"), (f"{size:,}", "")] for name, size in sizes.items())
    if as_json:
        show_array({"module": name, "components": size} for name, size in sizes.items())
    elif not show_table(("MODULE", "COMPONENTS"), rows):
        _explain_empty(crib, "No component belongs to a module. Adding its file again gives it one.")


def _explain_empty(crib: Toolcrib, otherwise: str) -> None:
    if any(crib.list(limit=1)):
        note(otherwise)
        return
    note(f"The registry at {crib.location} is empty.")
    note(
        f'Describe a component with `{command()} build "..."`, or store your own with `{command()} add FILE`.'
    )


def _show_rows(components: Iterable[Component], *, with_modules: bool) -> int:
    def row(component: Component) -> list[Cell]:
        module = [(component.module, "")] if with_modules else []
        about = summary(component) or component.signature
        return [(component.id, "bold"), *module, (component.kind, ""), evidence_cell(component), (about, "")]

    module = ["MODULE"] if with_modules else []
    return show_table(("COMPONENT", *module, "KIND", "EVIDENCE", "DESCRIPTION"), map(row, components))


COMMANDS = {"list": list_, "search": search, "show": show_, "graph": graph, "history": history, "diff": diff}
