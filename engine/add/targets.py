"""Decides which stored unit some files continue, if any."""

from dataclasses import dataclass

from ...registry.component import Component
from ...registry.snapshot import Snapshot, WorkingCopy
from ...registry.store.store import Store
from ..admission.placing import find_home, latest, list_groups, name_module
from .copies import find_closest, find_copy, is_another_projects
from .reading import Incoming, Request


@dataclass(frozen=True)
class Target:
    """Where the files go. With no `head`, they are a new unit."""

    head: Snapshot | None = None
    base: dict[str, bytes] | None = None
    """The stored files that they are taken to come from. None if they replace the head's."""
    copy: WorkingCopy | None = None
    """What they held when they were last added from this place, which is the better base."""
    splice_into: str = ""
    """The file of the head to which they only bring some definitions."""
    takes: tuple[Component, ...] = ()
    """The components of other units that move into this one."""
    has_stranger: bool = False
    """Whether another project has some of their names."""


def find_target(store: Store, request: Request, incoming: Incoming) -> Target:
    snapshot, found = incoming.snapshot, incoming.found
    is_chosen = bool(request.module) and not incoming.is_sibling
    match = None if incoming.is_text else find_copy(store, found)
    if match and (not is_chosen or match[1].module == snapshot.module):
        return Target(match[1], copy=match[0])
    may_be_stale = not is_chosen and not incoming.is_text
    holders = _list_holders(store, request, incoming)
    units = dict.fromkeys(each.unit for each in holders)
    strangers = {unit for unit in units if may_be_stale and is_another_projects(store, unit, found)}
    holders = [each for each in holders if each.unit not in strangers]
    heads = list(filter(None, (store.units.head(unit) for unit in units if unit not in strangers)))
    names = {name for _, group in list_groups(snapshot, None) for name in group}
    covered = {head.unit for head in heads if _is_covered(store, head, names)}
    related = [head for head in heads if set(head.tops) & set(snapshot.tops)]
    # A folder that was moved or cloned may have gained or lost a module.
    is_moved = found.is_folder and len(related) == 1
    for head in (head for head in related if is_moved or set(head.tops) == set(snapshot.tops)):
        is_on_disk = not incoming.is_text and (found.is_folder or store.units.copies(head.unit))
        if is_on_disk or head.unit in covered:
            takes = tuple(each for each in holders if each.unit in covered and each.unit != head.unit)
            return Target(head, find_closest(store, head, snapshot) if may_be_stale else None, takes=takes)
    takes = tuple(each for each in holders if each.unit in covered)
    if incoming.is_text and is_chosen and not any(each.module for each in holders):
        unit, path = find_home(store, request.module, chosen=True)
        head = store.units.head(unit)
        return Target(head, splice_into=path if head else "", takes=takes)
    is_one_file = len(snapshot.code_paths) == len({each.home for each in holders}) == len(heads) == 1
    if is_one_file and (incoming.is_text or not covered):
        return Target(heads[0], splice_into=holders[0].path)
    return Target(takes=takes, has_stranger=bool(strangers))


def _list_holders(store: Store, request: Request, incoming: Incoming) -> list[Component]:
    """The stored components that the definitions are new versions of, as opposed to mere namesakes."""
    snapshot, holders = incoming.snapshot, []
    groups = list_groups(snapshot, None)
    wanted = [(path, names[0], name_module(snapshot, path)) for path, names in groups]
    stored = store.filter_taken({ref for _, name, module in wanted for ref in (name, f"{module}.{name}")})
    is_patch = incoming.is_text or (request.update and all(name in stored for _, name, _ in wanted))
    for path, name, module in wanted:
        if f"{module}.{name}" in stored and (namesake := latest(store, f"{module}.{name}")):
            holders.append(namesake)
        elif name in stored and (old := latest(store, name)):
            # Many modules have a constant or an untested function of one name, such as `logger` or `main`.
            is_common = not is_patch and (old.kind == "constant" or old.evidence == "untested")
            is_continued = bool(module) and old.module == module
            if is_continued or _may_continue(store, request, incoming, path, old, is_common=is_common):
                holders.append(old)
    return holders


def _may_continue(
    store: Store, request: Request, incoming: Incoming, path: str, old: Component, *, is_common: bool
) -> bool:
    """Whether the file at `path` continues a component of another module, or of none."""
    snapshot = incoming.snapshot
    if not old.module:
        has_own_module = incoming.is_sibling or (request.module and not request.update)
        return not has_own_module or old.source_code.strip() in snapshot.text(path)
    if request.module and not incoming.is_sibling:
        return False
    head = store.units.head(old.unit)
    if head and set(head.tops) == set(snapshot.tops):
        return True
    return not is_common and not incoming.is_sibling and len(snapshot.code_paths) == 1


def _is_covered(store: Store, head: Snapshot, names: set[str]) -> bool:
    """Whether the names leave nothing of the unit."""
    missing = (member for member in head.members.values() if member.names[0] not in names)
    return not any((found := store.find(member.key)) and found.unit == head.unit for member in missing)
