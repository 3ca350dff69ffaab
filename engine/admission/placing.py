"""Where a draft belongs: which stored component it continues, or under which key it is new."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.component import Component, check_module

if TYPE_CHECKING:
    from ...registry.store.store import Store


def place(store: Store, draft: Component, *, chosen: bool, beside: Collection[str] = ()) -> Component:
    """The draft under the key that it will have. `latest(store, key)` is what it continues, if anything.

    `chosen` says that the user chose `draft.module`, which lets the draft be a namesake. Without that it
    keeps the bare name, and `check_free` raises the clash. `beside` holds the bare names that drafts of
    other modules are about to take. Place a draft before anything pins it.
    """
    bare = replace(draft, qualified=False)
    if draft.module:
        check_module(draft.module)
        if latest(store, f"{draft.module}.{draft.name}"):
            return replace(draft, qualified=True)
    holder = latest(store, draft.name)
    if not (chosen and draft.module):
        return replace(bare, module=holder.module) if holder and holder.module else bare
    if holder:
        adopted = not holder.module and holder.source_code == draft.source_code
        return replace(draft, qualified=not (adopted or holder.module == draft.module))
    owners = filter(None, map(store.find, draft.names))
    held_elsewhere = any(owner.module != draft.module for owner in owners)
    return replace(draft, qualified=held_elsewhere or any(name in beside for name in draft.names))


def latest(store: Store, key: str) -> Component | None:
    """The version that an update follows: the newest unyanked one, else the newest."""
    found = store.find(key)
    if found and found.key == key:
        return found
    versions = [version for version in store.history(key) if version.key == key]
    return versions[-1] if versions else None
