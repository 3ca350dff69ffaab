"""`export` and `sync`: which units a folder should hold."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...registry.component import Component
from ...registry.errors import ConflictError, InputError, NotFoundError, join_some
from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from ...registry.units.program import Program
from ...registry.versions import major, number
from ..verifier import Verifier
from . import backup, folders
from .choosing import add_others, choose_for, complete, find_newest, fit, list_breaks
from .layout import make_entry
from .manifest import FILE_NAME, Manifest, name_package, read_manifest
from .nesting import NestingError
from .old_exports import inspect_old_export, is_old_export
from .shipping import Shipment, Shipper, Site
from .working_copy import Held, read_units


def export(
    store: Store,
    verifier: Verifier,
    refs: Sequence[str],
    folder: Path,
    *,
    flat: bool = False,
    remove: Sequence[str] = (),
) -> Shipment:
    """Makes `folder` a package of these components or modules, or adds them to it. None means all."""
    with folders.hold(folder):
        if remove or (folder / FILE_NAME).exists():
            site = _open(store, folder)
            if flat and site.manifest.layout != "flat":
                raise InputError(f"{folder} is a package, and cannot become flat.", "Name a new folder.")
        else:
            folders.check_is_empty(folder)
            site = Site(
                folder,
                Manifest("flat", "") if flat else Manifest("own" if refs else "nested", name_package(folder)),
            )
        _refuse_edits(store, site)
        notes = list(_remove(site, remove))
        if refs or remove:
            shipment = _add(store, verifier, site, [store.get(ref) for ref in store.expand(refs)])
        else:
            shipment = _back_up(store, verifier, site)
        return replace(shipment, notes=(*notes, *shipment.notes))


def sync(
    store: Store, verifier: Verifier, folder: Path, *, check: bool = False, force: bool = False
) -> Shipment:
    """Brings each unit up to date, within the chosen members' majors. `check` runs and writes nothing."""
    with folders.hold(folder, lock=not check):
        if check and is_old_export(folder) and (edited := inspect_old_export(store, folder).edited):
            return Shipment(folder, (), (), "", (), edited)
        site = _open(store, folder, force=force)
        if check and (edited := _list_unstored(site)):
            # Until the edits are stored, there is no telling what the package will be.
            return Shipment(folder, (), (), "", (), tuple(edited))
        _refuse_edits(store, site)
        return update(store, verifier, site, check=check)


def make_site(folder: Path, manifest: Manifest, held: list[Held]) -> Site:
    present = {each.position.unit: each.position for each in held if each.position}
    chosen = {member.key for each in held if each.position for member in each.list_chosen(each.position)}
    return Site(folder, manifest, held, chosen, present)


def update(store: Store, verifier: Verifier, site: Site, *, check: bool = False) -> Shipment:
    """What `sync` does, once the registry has all that the folder has."""
    roots = _list_roots(site)
    moved = [new for old in roots.values() for new in _list_moved(store, old, site)]
    roots = {
        unit: each
        for unit, each in roots.items()
        if (site.chosen & each.members.keys()) - {new.key for new in moved}
    }
    roots = choose_for(store, moved) | roots
    roots, refused = fit(store, roots, [find_newest(store, each, site.chosen) for each in roots.values()])
    program = add_others(store, roots, site.present, advance=True)
    site.chosen |= {
        member.key
        for held in site.held
        if held.position
        for member in held.list_chosen(program.snapshots.get(held.position.unit, held.position))
    }
    shipment = _ship(store, verifier, site, program, check=check)
    notes = [
        f"{unit.strip('_')} was held back. {error.message} To move on, export them together."
        for unit, error in refused.items()
    ]
    return replace(shipment, notes=(*shipment.notes, *notes, *_list_news(store, site, shipment)))


def _open(store: Store, folder: Path, *, force: bool = False) -> Site:
    folders.check_is_export(folder)
    if is_old_export(folder):
        return _open_old(store, folder)
    manifest = read_manifest(folder)
    held = list(read_units(store, folder, manifest).values())
    for each in (each for each in held if force and each.lineage and not each.position):
        # The next edit then starts from the head, and so cannot conflict with it.
        each.position, each.is_dropped = each.lineage and each.lineage.head, True
        each.edited = list(map(each.record.place, each.changed_paths))
    return replace(make_site(folder, manifest, held), force=force)


def _open_old(store: Store, folder: Path) -> Site:
    old = inspect_old_export(store, folder)
    if old.refusal:
        raise old.refusal
    present = choose_for(store, list(old.members.values()))
    entries = [
        replace(make_entry(present[each.unit], each), version=old.labels[key])
        for key, each in old.members.items()
    ]
    archive = backup.make_archive(store) if old.is_backup else {}
    manifest = Manifest("nested", name_package(folder), {}, tuple(entries), archive)
    return Site(folder, manifest, [], set(old.chosen), present, set(old.written))


def _list_unstored(site: Site) -> list[str]:
    unstored = (each for each in site.held if not each.position)
    return sorted(
        path for each in unstored for path in each.edited or map(each.record.place, each.changed_paths)
    )


def _refuse_edits(store: Store, site: Site) -> None:
    if site.manifest.layout != "flat":
        folders.check_place(site.folder)
    if paths := _list_unstored(site):
        can_drop = all(each.lineage for each in site.held if not each.position)
        raise ConflictError(
            f"{join_some(paths)} in {site.folder} {'was' if len(paths) == 1 else 'were'} edited, "
            f"and the registry at {store.location} does not have that.",
            f"Nothing was written. Store it with `toolcrib add {site.spelt} --update`"
            + (f", or drop it with `toolcrib sync {site.spelt} --force`." if can_drop else "."),
        )


def _list_roots(site: Site) -> dict[str, Snapshot]:
    """The units with a chosen member, and those that only the folder has."""
    strangers = {held.position.unit for held in site.held if held.position and not held.lineage}
    return {
        unit: each
        for unit, each in site.present.items()
        if unit in strangers or site.chosen & each.members.keys()
    }


def _list_moved(store: Store, snapshot: Snapshot, site: Site) -> Iterator[Component]:
    """The newer versions of its chosen members that live in another unit."""
    for key in sorted(site.chosen & snapshot.members.keys()) if snapshot.serial else ():
        new = store.find(key)
        if new and new.key == key and new.unit != snapshot.unit and new.evidence != "failing":
            yield from [new] * (major(new) == number(snapshot.members[key].version).major)


def _add(store: Store, verifier: Verifier, site: Site, asked: Sequence[Component]) -> Shipment:
    keys, wanted = {each.key for each in asked}, choose_for(store, asked)
    for unit, new in wanted.items():
        old = site.present.get(unit)
        if old and (
            breaks := [key for key in list_breaks(old, new, site.chosen - keys) if key in new.members]
        ):
            if not all(old.holds(each) for each in asked if each.unit == unit):
                refs = shlex.join([*(each.id for each in asked), *breaks])
                raise ConflictError(
                    f"That would also change the major version of {', '.join(breaks)}, in the same module.",
                    f"If you want that: toolcrib export {refs} --to {site.spelt}",
                )
            wanted[unit] = old
    site.chosen -= keys
    roots = _list_roots(site) | wanted
    site.chosen |= keys
    site.asked = keys
    try:
        program = add_others(store, roots, site.present, advance=False)
    except ConflictError as error:
        hint = f"{error.hint} What {site.folder} holds moves to a new major only if you name it too."
        raise ConflictError(error.message, hint if site.present else error.hint, ids=error.ids) from None
    shipment = _ship(store, verifier, site, program, asked=asked)
    ids = {each.key: each.id for each in shipment.components}
    notes = [
        f"{ids[each.key]} stands in for {each.id}, as another member needs it."
        for each in asked
        if ids.get(each.key, each.id) != each.id
    ]
    return replace(shipment, notes=(*notes, *shipment.notes))


def _remove(site: Site, refs: Sequence[str]) -> Iterator[str]:
    """Takes out what was named, with the units that were there only for it. Says what has to stay."""
    keys = set()
    for ref in refs:
        name = ref.partition("@")[0].removesuffix(".*")
        named = [
            each
            for each in site.manifest.entries
            if name in (each.key, f"{each.module}.{each.names[0]}") and not ref.endswith("*")
        ]
        named = named or [
            each
            for each in site.manifest.entries
            if f"{each.module}.".startswith(f"{name}.") or name in each.names
        ]
        if not named:
            raise NotFoundError(
                f"{site.folder} has no component or module named {name}.", f"Its {FILE_NAME} lists them."
            )
        keys |= {each.key for each in named}
    for held in site.held:
        held.entries = [replace(each, chosen=each.chosen and each.key not in keys) for each in held.entries]
    site.chosen = make_site(site.folder, site.manifest, site.held).chosen if site.held else site.chosen - keys
    needs = {each.position.unit: each.list_imported() for each in site.held if each.position} if keys else {}

    def reach(units: set[str]) -> set[str]:
        more = {
            unit
            for unit, each in site.present.items()
            for user in units
            if needs.get(user, set()).intersection(each.tops)
        }
        return units if more <= units else reach(units | more)

    named = {
        held.position.unit
        for held in site.held
        if held.position and keys & {each.key for each in held.entries}
    }
    named |= {unit for unit, each in site.present.items() if keys & each.members.keys()}
    wanted = {unit for unit, each in site.present.items() if site.chosen & each.members.keys()}
    kept = reach(wanted | (site.present.keys() - reach(named)))
    for unit in sorted(named & kept):
        yield f"{site.present[unit].tops[0]} stays, since other members are in it or import it."
    site.present = {unit: each for unit, each in site.present.items() if unit in kept}


def _back_up(store: Store, verifier: Verifier, site: Site) -> Shipment:
    """The manifest gets every version. The package gets the newest ones that work together."""
    site.manifest = replace(
        site.manifest, archive=backup.renew_archive(store, site.manifest.archive, site.spelt)
    )
    newest = {each.unit: each for each in store.list()}
    heads = [head for unit in sorted(newest) if (head := store.units.head(unit))]
    needs = {head.unit: _list_needs(store, head) for head in heads}
    heads.sort(key=lambda head: len(needs[head.unit]))
    strangers = {unit: each for unit, each in _list_roots(site).items() if not each.serial}
    left_out: dict[str, ConflictError] = {}
    while True:
        left_out |= {
            unit: left_out[other]
            for unit in needs
            for other in sorted(needs[unit] & left_out.keys())
            if unit not in left_out
        }
        roots, refused = fit(store, strangers, [head for head in heads if head.unit not in left_out])
        site.chosen = {key for each in roots.values() for key in each.members}
        try:
            shipment = Shipper(store, site, complete(store, roots)).ship(verifier)
        except ConflictError as error:
            if not (units := error.ids - left_out.keys()):
                raise
            left_out |= dict.fromkeys(units, error)
        else:
            reasons = {
                unit: error.message.partition("\n")[0]
                for unit, error in (left_out | refused).items()
                if unit in newest
            }
            notes = sorted(
                f"{newest[unit].id} is kept in the manifest only: {why}" for unit, why in reasons.items()
            )
            return replace(shipment, notes=(*notes, *shipment.notes))


def _list_needs(store: Store, snapshot: Snapshot) -> set[str]:
    try:
        return set(complete(store, {snapshot.unit: snapshot}).snapshots)
    except ConflictError:
        return set()


def _ship(
    store: Store,
    verifier: Verifier,
    site: Site,
    program: Program,
    *,
    asked: Sequence[Component] = (),
    check: bool = False,
) -> Shipment:
    try:
        shipper = Shipper(store, site, program)
        _refuse_new_meanings(site, shipper.manifest, bool(asked))
        return shipper.ship(verifier, check=check)
    except NestingError as error:
        names = sorted({each.module.partition(".")[0] + ".*" if each.module else each.key for each in asked})
        names = names or sorted(key for unit in error.ids for key in program.snapshots[unit].members)[:1]
        hint = "Nothing was written. It works under its own name: "
        hint += f"toolcrib export {shlex.join(names)} --flat --to NEW_FOLDER"
        if not asked:
            hint += f". Then take it out here: toolcrib export --remove {shlex.join(names)} --to {site.spelt}"
        raise NestingError(error.message, hint, ids=error.ids) from None


def _refuse_new_meanings(site: Site, new: Manifest, is_asked: bool) -> None:
    """A name that the project may import is never given to a newcomer, who would then be out of its reach."""
    old = {entry.key for entry in site.manifest.entries}
    for entry in new.entries if is_asked and new.layout == "nested" else ():
        for name in entry.hidden if entry.key not in old and "." not in entry.key else ():
            for holder in (
                each
                for each in new.entries
                if name in each.names and name not in each.hidden and "." in each.key
            ):
                raise ConflictError(
                    f"In {site.folder}, `{name}` means {holder.key}, and a newcomer has that name.",
                    "Nothing was written. Export to another folder. If a new folder is to hold both, "
                    "import each from its module.",
                )


def _list_news(store: Store, site: Site, shipment: Shipment) -> Iterator[str]:
    """The later versions that a sync does not take."""
    for member in shipment.components:
        history = (
            each for each in reversed(store.history(member.key)) if each.key == member.key and not each.yanked
        )
        later = [each for each in history if number(each.version) > number(member.version)]
        if later and major(later[0]) != major(member):
            first = [each for each in later if major(each) == major(later[0])][-1]
            reason = first.reason.removeprefix("major: ")
            advice = f"To move to it, export {member.key} again."
            yield f"{later[0].id} is a new major version ({reason}). {advice}"
        for each in [each for each in later if major(each) == major(member) and each.evidence == "failing"][
            :1
        ]:
            yield f"{each.id} was passed over: its last verification failed."
        head = store.units.head(member.unit)
        if member.yanked and member.key in site.chosen and head and member.key not in head.members:
            command = f"toolcrib export --remove {member.key} --to {site.spelt}"
            yield f"Newer versions of its module lack {member.key}. To move on: {command}"
