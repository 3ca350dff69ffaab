"""`export` and `sync`: which units a folder should hold."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...registry.component import Component
from ...registry.errors import Advice, ConflictError, InputError, NotFoundError, join_some
from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from ...registry.units.program import Program
from ...registry.versions import major, number
from ..verifier import Verifier
from . import backup, folders
from .choosing import add_others, choose_for, complete, find_newest, fit, list_breaks
from .manifest import FILE_NAME, Entry, Manifest, is_old, name_package, parse_manifest, read_pairs
from .nesting import NestingError
from .old_exports import OldExport
from .shipping import Shipment, Shipper
from .site import Site, read_site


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
            package = Manifest("own" if refs else "nested", name_package(folder))
            site = Site(folder, Manifest("flat", "") if flat else package)
        _refuse_edits(store, site)
        if not (refs or remove):
            return _back_up(store, verifier, site)
        notes = _remove(site, remove) if remove else []
        shipment = _add(store, verifier, site, [store.get(ref) for ref in store.expand(refs)])
        return replace(shipment, notes=(*notes, *shipment.notes))


def sync(
    store: Store, verifier: Verifier, folder: Path, *, check: bool = False, force: bool = False
) -> Shipment:
    """Brings each unit up to date, within the chosen members' majors. `check` runs and writes nothing."""
    with folders.hold(folder, lock=not check):
        site = _open(store, folder)
        if force:
            site.drop_edits()
        if check and (edited := site.list_unstored()):
            # Until the edits are stored, there is no telling what the package will be.
            return Shipment(folder, (), (), "", (), tuple(edited))
        _refuse_edits(store, site)
        return update(store, verifier, site, check=check)


def update(store: Store, verifier: Verifier, site: Site, *, check: bool = False) -> Shipment:
    """What `sync` does, once the registry has all that the folder has."""
    roots, newest = _list_roots(site), _load_newest(store, site)
    moved = [new for old in roots.values() for new in _list_moved(old, newest, site)]
    staying = site.chosen - {new.key for new in moved}
    roots = choose_for(store, moved) | {unit: s for unit, s in roots.items() if staying & s.members.keys()}
    roots, refused = fit(store, roots, [find_newest(store, each, site.chosen) for each in roots.values()])
    program = add_others(store, roots, site.present, advance=True)
    for held in site.held:
        if held.position:
            site.chosen.update(held.list_chosen(program.snapshots.get(held.position.unit, held.position)))
    shipment = _ship(store, verifier, site, program, check=check)
    notes = [
        f"{unit.strip('_')} was held back. {error.message} To move on, export them together."
        for unit, error in refused.items()
    ]
    latest = {each.id for each in newest.values()}
    notes += [note for e in shipment.components if e.id not in latest for note in _list_news(store, site, e)]
    return replace(shipment, notes=(*shipment.notes, *notes))


def _open(store: Store, folder: Path) -> Site:
    pairs = read_pairs(folder)
    if is_old(pairs):
        return OldExport(store, folder, pairs).read_site()
    return read_site(store, folder, parse_manifest(folder, pairs))


def _refuse_edits(store: Store, site: Site) -> None:
    if site.manifest.layout != "flat":
        folders.check_place(site.folder)
    if paths := site.list_unstored():
        can_drop = all(each.lineage for each in site.held if not each.position)
        raise ConflictError(
            f"{join_some(paths)} in {site.folder} {'was' if len(paths) == 1 else 'were'} edited or added, "
            f"and the registry at {store.location} does not have that.",
            f"Nothing was written. Store it with `toolcrib add {site.spelt} --update`"
            + (f", or drop it with `toolcrib sync {site.spelt} --force`." if can_drop else "."),
        )


def _list_roots(site: Site) -> dict[str, Snapshot]:
    """The units with a chosen member, and those that only the folder has."""
    strangers = {held.position.unit for held in site.held if held.position and not held.lineage}
    return {
        unit: s for unit, s in site.present.items() if unit in strangers or site.chosen & s.members.keys()
    }


def _load_newest(store: Store, site: Site) -> dict[str, Component]:
    """The newest version of each member, by key. A module's come in one query."""
    modules = {entry.module for entry in site.manifest.entries} - {""}
    found = {each.key: each for module in modules for each in store.members(module)}
    others = {key for each in site.present.values() for key in each.members} - found.keys()
    return found | {each.key: each for each in map(store.find, others) if each}


def _list_moved(snapshot: Snapshot, newest: Mapping[str, Component], site: Site) -> Iterator[Component]:
    """The newer versions of its chosen members that live in another unit."""
    for key in sorted(site.chosen & snapshot.members.keys() & newest.keys()) if snapshot.serial else ():
        new, wanted = newest[key], number(snapshot.members[key].version).major
        if new.unit != snapshot.unit and major(new) == wanted and new.evidence != "failing":
            yield new


def _add(store: Store, verifier: Verifier, site: Site, asked: Sequence[Component]) -> Shipment:
    keys, wanted = {each.key for each in asked}, choose_for(store, asked)
    site.chosen -= keys
    for unit in sorted(wanted.keys() & site.present.keys()):
        old, new = site.present[unit], wanted[unit]
        if breaks := list_breaks(old, new, site.chosen & new.members.keys()):
            if not all(old.holds(each) for each in asked if each.unit == unit):
                refs = shlex.join([*(each.id for each in asked), *breaks])
                raise ConflictError(
                    f"That would also change the major version of {', '.join(breaks)}, in the same module.",
                    f"If you want that: toolcrib export {refs} --to {site.spelt}",
                )
            wanted[unit] = old
    roots = _list_roots(site) | wanted
    site.chosen |= keys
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


def _remove(site: Site, refs: Sequence[str]) -> list[str]:
    """Takes out what was named, with the units that were there only for it. Says what has to stay."""
    keys = {entry.key for ref in refs for entry in _find_entries(site, ref)}
    units = {held.position.unit: held for held in site.held if held.position}
    for held in units.values():
        held.entries = [replace(each, chosen=each.chosen and each.key not in keys) for each in held.entries]
    site.take_stock()
    owners = {top: unit for unit, each in site.present.items() for top in each.tops}

    def reach(starts: Iterable[str]) -> set[str]:
        queue = list(starts)
        for unit in queue:
            queue += {owners[top] for top in units[unit].list_imported() if top in owners}.difference(queue)
        return set(queue)

    named = {unit for unit, held in units.items() if any(each.key in keys for each in held.entries)}
    wanted = {unit for unit, each in site.present.items() if site.chosen & each.members.keys()}
    kept = reach(wanted | (units.keys() - reach(named)))
    site.present = {unit: each for unit, each in site.present.items() if unit in kept}
    return [
        f"{units[unit].top} stays, since other members are in it or import it."
        for unit in sorted(named & kept)
    ]


def _find_entries(site: Site, ref: str) -> list[Entry]:
    """A component goes before a module of its name."""
    name, entries = ref.partition("@")[0].removesuffix(".*"), site.manifest.entries
    exact = [each for each in entries if name in (each.key, f"{each.module}.{each.names[0]}")]
    if exact and not ref.endswith("*"):
        return exact
    if found := [each for each in entries if f"{each.module}.".startswith(f"{name}.") or name in each.names]:
        return found
    raise NotFoundError(
        f"{site.folder} has no component or module named {name}.", f"Its {FILE_NAME} lists them."
    )


def _back_up(store: Store, verifier: Verifier, site: Site) -> Shipment:
    """The manifest gets every version. The package gets the newest ones that work together."""
    archive = backup.renew_archive(store, site.manifest.archive, site.spelt)
    site.manifest = replace(site.manifest, archive=archive)
    newest = {each.unit: each for each in store.list()}
    heads = [head for unit in sorted(newest) if (head := store.units.head(unit))]
    needs = {head.unit: _list_needs(store, head) for head in heads}
    heads.sort(key=lambda head: len(needs[head.unit]))
    strangers = {unit: each for unit, each in _list_roots(site).items() if not each.serial}
    left_out: dict[str, ConflictError] = {}
    while True:
        roots, refused = fit(store, strangers, [head for head in heads if head.unit not in left_out])
        site.chosen = {key for each in roots.values() for key in each.members}
        try:
            shipment = Shipper(store, site, complete(store, roots)).ship(verifier)
            break
        except ConflictError as error:
            if not (at_fault := error.ids - left_out.keys()):
                raise
            users = {unit for unit in needs if needs[unit] & at_fault}
            left_out = dict.fromkeys(at_fault | users, error) | left_out
    notes = sorted(
        f"{newest[unit].id} is kept in the manifest only: {error.message.splitlines()[0]}"
        for unit, error in (left_out | refused).items()
        if unit in newest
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
        return Shipper(store, site, program, {each.key for each in asked}).ship(verifier, check=check)
    except NestingError as error:
        at_fault = program.snapshots[min(error.ids)]
        refs = {each.module.partition(".")[0] + ".*" if each.module else each.key for each in asked}
        names = shlex.join(sorted(refs) or sorted(at_fault.members)[:1])
        command = f"toolcrib export {names} --flat --to NEW_FOLDER"
        hint = f"Nothing was written. It works under its own name: {command}"
        if not asked:
            hint += f". Then take it out here: toolcrib export --remove {names} --to {site.spelt}"
        raise NestingError(error.message, hint).advising(Advice("own_name", at_fault.tops[:1])) from None


def _list_news(store: Store, site: Site, member: Component) -> Iterator[str]:
    """The later versions that a sync does not take."""
    history = (each for each in store.history(member.key) if each.key == member.key and not each.yanked)
    later = [each for each in history if number(each.version) > number(member.version)]
    if later and major(later[-1]) != major(member):
        reason = next(each for each in later if major(each) == major(later[-1])).reason.removeprefix(
            "major: "
        )
        yield f"{later[-1].id} is a new major version ({reason}). To move to it, export {member.key} again."
    if failing := [each for each in later if major(each) == major(member) and each.evidence == "failing"]:
        yield f"{failing[-1].id} was passed over: its last verification failed."
    head = store.units.head(member.unit) if member.yanked and member.key in site.chosen else None
    if head and member.key not in head.members:
        command = f"toolcrib export --remove {member.key} --to {site.spelt}"
        yield f"Newer versions of its module lack {member.key}. To move on: {command}"
