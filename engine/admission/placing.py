"""Which definitions of a snapshot are components, and which stored component each one continues."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count

from ...registry.component import DRAFT, Component, check_module
from ...registry.errors import Advice, ConflictError, join_some
from ...registry.snapshot import Snapshot, module_of
from ...registry.store.store import Store
from ...registry.units.index import Indexed, Place, read_modules
from .changeset import Edit
from .revising import Revising

Group = tuple[str, tuple[str, ...]]
"""A component's path and its names."""


def latest(store: Store, key: str) -> Component | None:
    """The version that an update follows: the newest unyanked one, else the newest."""
    found = store.find(key)
    if found and found.key == key:
        return found
    versions = [version for version in store.history(key) if version.key == key]
    return versions[-1] if versions else None


def list_groups(
    snapshot: Snapshot, base: Snapshot | None, drafts: Sequence[Component] = (), *, only_known: bool = False
) -> list[Group]:
    """The components in the files, in their order. What was a helper in the `base` stays one."""
    known: dict[str, list[tuple[str, ...]]] = {}
    stored = [(member.path, member.names) for member in base.members.values()] if base else []
    for path, names in (*((draft.home[1], draft.names) for draft in drafts), *stored):
        known.setdefault(path, []).append(names)
    before = read_modules(base) if base and not only_known else {}
    groups = []
    for path, module in read_modules(snapshot).items():
        heads: dict[str, str] = {}
        for names in known.get(path, ()):
            free = [name for name in names if name in module.defined and name not in heads]
            heads |= dict.fromkeys(free, free[0]) if free and names[0] not in heads else {}
        helpers = before[path].defined if path in before else {}
        for name in module.defined:
            if not (only_known or name in heads or name.startswith("_") or name in helpers):
                heads[name] = heads.get(module.aliases.get(name, ""), name)
        members: dict[str, list[str]] = {name: [name] for name in module.defined if heads.get(name) == name}
        for name in (name for name in heads if heads[name] != name):
            members[heads[name]].append(name)
        groups += [(path, tuple(names)) for names in members.values()]
    return groups


def name_module(snapshot: Snapshot, path: str) -> str:
    """The module of a new component in this file."""
    dotted = module_of(path)
    if not snapshot.module or snapshot.module in snapshot.tops:
        return snapshot.module and dotted
    return ".".join([snapshot.module, *dotted.split(".")[len(snapshot.tops) == 1 :]])


def find_known(edit: Edit, entries: Sequence[Indexed], olds: Sequence[Component]) -> dict[Place, Component]:
    """For each entry with a key, its draft or its version in the parent, perhaps from another file."""
    by_place = {(*each.home, each.name): each for each in (*olds, *edit.drafts)}
    known = {entry.place: by_place.pop(entry.place) for entry in entries if entry.place in by_place}
    moved = {each.name: each for each in by_place.values() if not each.qualified and each in olds}
    keys = {each.key for each in known.values()}
    for entry in entries:
        if entry.place not in known and entry.names[0] in moved and entry.names[0] not in keys:
            module = name_module(edit.snapshot, entry.path)
            known[entry.place] = replace(moved.pop(entry.names[0]), module=module)
    return known


def claim_names(
    work: Revising, entries: Sequence[Indexed], taken: set[str], is_minor: Callable[[Indexed], bool]
) -> Iterator[tuple[Indexed, bool]]:
    """Says of each new entry whether it is a namesake. `taken` are the bare names that the changeset uses.

    Something that `is_minor`, such as a constant or an untested function, is never worth a conflict.
    """
    store, edit = work.store, work.edit
    snapshot, modules = edit.snapshot, read_modules(edit.snapshot)
    offered = {
        each.resolve(path) + f".{each.name}"
        for path in (f"{top}/__init__.py" for top in snapshot.tops)
        for found in (modules[path].imports.values() if path in modules else ())
        for each in found
    }

    def rank(entry: Indexed) -> tuple[bool, int]:
        """The bare name goes to what the package itself offers."""
        module = module_of(entry.path)
        is_offered = "." not in module or {f"{module}.{entry.names[0]}", f"{module}.*"} & offered
        return not is_offered, module.count(".")

    keys = (f"{name_module(snapshot, entry.path)}.{entry.names[0]}" for entry in entries)
    stored = store.filter_taken({*keys, *(name for entry in entries for name in entry.names)})
    for entry in sorted(entries, key=rank):
        name, module = entry.names[0], name_module(snapshot, entry.path)
        namesake = latest(store, f"{module}.{name}") if f"{module}.{name}" in stored else None
        first = latest(store, name) if name in stored else None
        holders = filter(None, (first, *map(store.find, entry.names[1:])))
        rival = next((each for each in holders if each.unit != snapshot.unit or each.module != module), None)
        rival = namesake if namesake and namesake.unit != snapshot.unit else rival
        is_rival_minor = rival and (rival.kind == "constant" or rival.evidence == "untested")
        gives_way = edit.allows_namesakes or is_minor(entry) or is_rival_minor
        if rival and (not module or rival.module == module or not (namesake or gives_way)):
            raise _refuse_partial_move(rival) if work.changeset.update else refuse_clash([rival])
        is_namesake = bool(namesake or rival or taken.intersection(entry.names))
        taken.update(() if is_namesake else entry.names)
        yield entry, is_namesake


def _refuse_partial_move(stored: Component) -> ConflictError:
    problem = f"{stored.id} is stored in {stored.path}, with other code that cannot come along."
    hint = f"Update {stored.name} by itself, or pass --module NAME to keep both."
    return ConflictError(problem, hint).advising(Advice("keep_both"))


def refuse_clash(stored: Collection[Component]) -> ConflictError:
    ids = [f"{old.id} (yanked)" if old.yanked else old.id for old in stored]
    listed = join_some(ids, 10)
    hint = "Pass --update to store the new code as the next version, or --module NAME to keep both."
    if yanked := [old.id for old in stored if old.yanked]:
        hint += f" To bring the stored version back: toolcrib yank --undo {yanked[0]}"
    how = "" if len(yanked) == len(ids) else ", with other code"
    error = ConflictError(f"{listed} {'is' if len(ids) == 1 else 'are'} already stored{how}.", hint)
    return error.advising(Advice("keep_both"))


def place(store: Store, draft: Component, *, chosen: bool) -> Component:
    """A new draft in its module's file, and under the key that it will have. Do this before anything pins it.

    `chosen` says that the user chose `draft.module`. Only then may the draft be a namesake, or go into a
    file that the user wrote.
    """
    if not draft.module:
        return draft
    check_module(draft.module)
    if chosen:
        holders = filter(None, (latest(store, draft.name), *map(store.find, draft.names[1:])))
        is_namesake = any(each.module != draft.module for each in holders)
        draft = replace(draft, qualified=is_namesake or bool(latest(store, f"{draft.module}.{draft.name}")))
    unit, path = find_home(store, draft.module, chosen=chosen)
    below = store.closure([store.get(pin.id) for pin in draft.pins if pin.version != DRAFT])
    inside = {member.key for member in below if member.unit == unit}
    # Its file cannot import one that imports it in turn.
    is_circular = any(member.unit != unit and pin.name in inside for member in below for pin in member.pins)
    return draft if is_circular else replace(draft, unit=unit, path=path)


def choose_unit(store: Store, name: str) -> str:
    """A key that no unit has."""
    keys = (name if n == 1 else f"{name}_{n}" for n in count(1))
    return next(key for key in keys if store.units.head(key) is None)


def find_home(store: Store, module: str, *, chosen: bool) -> tuple[str, str]:
    """The unit and the file that new code of a module goes into. Empty if the module is only a label."""
    members = store.members(module)
    for member in members:
        head = store.units.head(member.unit)
        if head and head.module:
            return member.home if chosen or not store.units.copies(member.unit) else ("", "")
    if members:
        return "", ""
    top = module.replace(".", "_")
    is_reserved = top in sys.stdlib_module_names or top.startswith(("test", "conftest", "pytest"))
    top = f"my_{top}" if is_reserved else top
    return choose_unit(store, top), f"{top}.py"
