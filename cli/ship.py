"""Commands that put components to use: call, export, sync and wheel."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..planner import Toolcrib
from ..registry.errors import InputError
from .options import Db, Json, open_crib
from .output import command, count, note, show, show_code, show_json
from .tables import until_pipe_closes

if TYPE_CHECKING:
    from ..engine.call.sandboxed import Returned
    from ..engine.export.shipping import Shipment

_REFS = typer.Argument(metavar="REF...", help="Components (name, name@1 or name@1.2.0) or modules.")
_MOST_LISTED = 20


def call(
    ref: Annotated[str, typer.Argument(metavar="REF", help="name, name@1 or name@1.2.0.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ARG]...",
            help="A literal, JSON, text, name=value, or an expression such as 'Point(3, 4)'.",
        ),
    ] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Call a component in the sandbox, and print what it returns."""
    from ..engine.call.arguments import Typed
    from ..engine.verifier.confined.describe import MAX_ITEMS

    with open_crib(db) as crib:
        component = crib.get(ref)
        if component.evidence == "failing":
            note(f"{component.id} failed when last verified, so its result may be wrong.", "yellow")
        returned = crib.call(ref, [Typed(text) for text in arguments or []])
    with until_pipe_closes():
        if as_json:
            show_json(returned.to_json())
        else:
            _show_returned(returned, component.signature)
        if isinstance(returned.value, list) and len(returned.value) == MAX_ITEMS:
            note(f"An iterator is read for its first {MAX_ITEMS:,} items only.", "dim")
    if not returned.ok:
        raise typer.Exit(1)


def export(
    to: Annotated[Path, typer.Option("--to", metavar="DIR", help="The package: a new folder or an export.")],
    refs: Annotated[list[str] | None, _REFS] = None,
    everything: Annotated[bool, typer.Option("--all", help="Take the whole registry, as a backup.")] = False,
    flat: Annotated[
        bool, typer.Option("--flat", help="Keep each file's own path: DIR goes on sys.path.")
    ] = False,
    remove: Annotated[
        list[str] | None, typer.Option("--remove", metavar="NAME", help="Take a component or module out.")
    ] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Write components into your project as a plain package, with their tests."""
    if bool(refs or remove) == everything:
        raise InputError("Say what to export.", "Either name components or pass --all.")
    with _shipping(db) as crib:
        shipment = crib.export(*refs or [], to=to, flat=flat, remove=remove or ())
        if as_json:
            show_json(shipment.to_json())
            return
        _show_changes(shipment)
        state = "already holds" if shipment.was_current else "holds"
        show(f"{to} {state} {count(len(shipment.components), 'component')}.")
        for line in _list_imports(crib, refs or [], shipment):
            show(("Use it: ", "bold"), line)
        _show_remarks(shipment)


def sync(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="An export, or files that you added.")],
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit with 1 if it is out of date or edited.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Write over edits that are not stored; keep them as NAME.orig.")
    ] = False,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Bring an export, or the files that you added, up to date with what is stored."""
    with _shipping(db) as crib:
        shipment = crib.sync(folder, check=check, force=force)
        if as_json:
            show_json(shipment.to_json() | {"up_to_date": shipment.was_current or not check})
        else:
            if shipment.diff:
                show_code(shipment.diff, "diff")
                show()
            _show_changes(shipment, "would be " if check else "")
            for path in shipment.edited:
                show(("edited ", "red"), str(folder / path))
            show(_format_verdict(shipment, check))
            _show_remarks(shipment)
    if check and not shipment.was_current:
        raise typer.Exit(1)


def wheel(
    refs: Annotated[list[str], _REFS],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="What pip and Python call it.")],
    to: Annotated[Path, typer.Option("--to", metavar="DIR", help="Where the wheel goes.")] = Path("dist"),
    version: Annotated[str, typer.Option("--version", metavar="N", help="The wheel's version.")] = "1.0.0",
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Build a wheel of components, which pip installs with their requirements."""
    from ..engine.export.proving import warn_of_python
    from ..engine.export.wheel import import_name

    with _shipping(db) as crib:
        path = crib.wheel(*refs, name=name, to=to, version=version)
        members = crib.closure(*refs)
        if as_json:
            show_json({"path": str(path), "components": [member.to_json() for member in members]})
        else:
            show(("built ", "green"), (str(path), "bold"), f" with {count(len(members), 'component')}")
            show(("Use it: ", "bold"), f"pip install {shlex.quote(str(path))}")
            for line in crib.list_imports(*refs, name=import_name(name)):
                show(f"        {line}")
        if cause := warn_of_python(members):
            note(f"{cause} The wheel asks for the newer one, until `toolcrib verify` passes here.", "yellow")
        for member in members:
            if member.yanked:
                note(f"{member.id} is yanked.", "yellow")


@contextmanager
def _shipping(db: str | None) -> Iterator[Toolcrib]:
    from ..engine.export.proving import UnverifiedError

    try:
        with open_crib(db) as crib, until_pipe_closes():
            yield crib
    except UnverifiedError as error:
        note(f"error: {error.message}", "red")
        note(error.hint)
        raise typer.Exit(1) from None


def _show_returned(returned: Returned, signature: str) -> None:
    if returned.output:
        note(returned.output.removesuffix("\n"))
    if returned.ok:
        is_text = returned.text == repr(str(returned.value))
        show(str(returned.value) if is_text else returned.text)
        return
    note(returned.text, "red")
    if returned.error == "TypeError":
        note(f"The signature is {signature}")


def _list_imports(crib: Toolcrib, refs: list[str], shipment: Shipment) -> list[str]:
    """The statements that import what was asked for. Of a module, a few members stand for all."""
    from ..engine.call.sandboxed import name_meant

    names: dict[str, list[str]] = {}
    for ref in (each for asked in refs for each in crib.expand(asked)[:3]):
        component = crib.get(ref)
        if statement := shipment.imports.get(component.key):
            names.setdefault(statement.rpartition(" ")[0], []).append(name_meant(component, ref))
    return [f"{start} {', '.join(dict.fromkeys(found))}" for start, found in names.items()]


def _show_changes(shipment: Shipment, mood: str = "") -> None:
    for move in shipment.changes[:_MOST_LISTED]:
        verb = "updated" if move.old and move.new else "added" if move.new else "removed"
        versions = " -> ".join(filter(None, [move.old, move.new]))
        style = "green" if move.new and not mood else "yellow"
        show(
            (f"{mood}{verb} ", style), (f"{move.name}@{versions}", "bold"), move.reason and f"  {move.reason}"
        )
    if len(shipment.changes) > _MOST_LISTED:
        show(f"and {len(shipment.changes) - _MOST_LISTED:,} more")


def _format_verdict(shipment: Shipment, check: bool) -> str:
    if shipment.edited:
        add = f"{command()} add {shlex.quote(str(shipment.folder))} --update"
        return f"{shipment.folder} was edited or merged. Store that with `{add}`."
    if check and not shipment.was_current:
        return (
            f"{shipment.folder} is out of date. Run `{command()} sync {shlex.quote(str(shipment.folder))}`."
        )
    return f"{shipment.folder} is {'' if shipment.was_current else 'now '}up to date."


def _show_remarks(shipment: Shipment) -> None:
    if shipment.requirements:
        show(("It needs: ", "bold"), f"pip install {shlex.join(shipment.requirements)}")
    for text in shipment.notes:
        note(text, "yellow")


COMMANDS = {"call": call, "export": export, "sync": sync, "wheel": wheel}
