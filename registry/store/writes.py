"""Every change to the stored components. The caller holds the write lock and commits."""

import hashlib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, update

from ..component import DRAFT, LONGEST_NAME, Check, Component, Verification, check_module
from ..db import modules, rows, snapshot_rows
from ..db.queries import add, among, batches, now
from ..db.tables import components, edges, exports, newest, pruned, requests, verifications
from ..errors import ConflictError, InputError
from ..graph import check_acyclic, missing_pin_error
from ..search import index
from ..snapshot import Revision
from ..versions import number
from . import doubts


def put(connection: Connection, revisions: Sequence[Revision]) -> list[int]:
    """Returns the serials of the revisions' components."""
    members = [member for revision in revisions for member in revision.components]
    check_acyclic(members)
    homes = snapshot_rows.save(connection, revisions)
    fresh = _not_stored(connection, members)
    for member in fresh:
        _check_new(member)
    add(connection, components, list(map(_row, fresh)))
    modules.join(connection, {member.key: member.module for member in members if member.module})
    serials = rows.serials_by_id(connection, {member.id for member in members})
    exported = [{"name": name, "component": serials[each.id]} for each in fresh for name in _refs(each)]
    add(connection, exports, exported)
    _link(connection, fresh, serials)
    snapshot_rows.save_definitions(connection, revisions, homes)
    record(connection, [(serials[each.id], each.verification) for each in members if each.verification])
    doubts.inherit_settled(connection, {serials[member.id]: member for member in fresh})
    doubts.append(connection, {serials[member.id]: member.doubts for member in members})
    remember(connection, [(member.key, member.request) for member in members])
    removed = [key for revision in revisions for key in revision.removed]
    for batch in batches(removed):
        connection.execute(update(components).where(components.c.name.in_(batch)).values(yanked=True))
    index.refresh(connection, {*removed, *(member.key for member in members)})
    # Last, so that a name can move from one member to another.
    _check_names(connection, [member for member in fresh if not member.yanked])
    return [serials[member.id] for member in members]


def record(connection: Connection, runs: Sequence[tuple[int, Verification]]) -> None:
    """Takes pairs of a version's serial and a verification of it."""
    facts = [{"component": serial, "facts": asdict(run) | {"at": run.at or now()}} for serial, run in runs]
    add(connection, verifications, facts)


def remember(connection: Connection, wordings: Iterable[tuple[str, str]]) -> None:
    """Takes pairs of a component's key and a request. Saying one again makes it the latest."""
    distinct = {(name, request_digest(request)): request for name, request in wordings if request.strip()}
    if values := [
        {"name": name, "digest": digest, "wording": said} for (name, digest), said in distinct.items()
    ]:
        same = (requests.c.digest == bindparam("digest")) & (requests.c.name == bindparam("name"))
        connection.execute(delete(requests).where(same), values)
        add(connection, requests, values)


def request_digest(request: str) -> str:
    words = " ".join(unicodedata.normalize("NFC", request).split())
    words = words[:-1].rstrip() if words.endswith((".", "。")) else words
    return hashlib.sha256(words.encode(errors="surrogatepass")).hexdigest()


def yank(connection: Connection, serial: int, *, undo: bool) -> Component:
    connection.execute(update(components).where(components.c.serial == serial).values(yanked=not undo))
    [component] = rows.load(connection, [serial])
    index.refresh(connection, [component.key])
    snapshot_rows.follow_newest(connection, component.unit)
    if undo and connection.scalar(select(newest.c.name).where(newest.c.component == serial)):
        _check_names(connection, [component])
    return component


def _check_new(member: Component) -> None:
    if member.version == DRAFT:
        raise InputError(f"{member.key} has no version number yet.", "Give it one before storing it.")
    if member.module or member.qualified:
        check_module(member.module)
    if any(len(name) > LONGEST_NAME for name in (member.name, *member.names)):
        raise InputError(f"A name may have at most {LONGEST_NAME} characters.", "Choose a shorter one.")
    if member.verification is None:
        raise InputError(f"{member.id} has not been checked.", "Store it through a changeset.")


def _not_stored(connection: Connection, members: Sequence[Component]) -> list[Component]:
    """Refuses other code under a number that was ever used. The same code takes its pruned number back."""
    found = among(
        connection, select(components.c.id, components.c.hash), components.c.id, {m.id for m in members}
    )
    stored = {row.id: row.hash for row in found}
    found = among(connection, select(pruned), pruned.c.name, {member.key for member in members})
    gone = {f"{row.name}@{row.version}": row.hash for row in found}
    fresh: list[Component] = []
    for member in members:
        if stored.get(member.id, gone.get(member.id)) not in (None, member.hash):
            raise ConflictError(
                f"{member.id} {'is already' if member.id in stored else 'was once'} stored with other code.",
                "A version never changes: store this code as an update, or under another name.",
            )
        if member.id in gone:
            connection.execute(
                delete(pruned).where(pruned.c.name == member.key, pruned.c.version == member.version)
            )
        if member.id not in stored:
            stored[member.id] = member.hash
            fresh.append(member)
    return fresh


def record_checks(connection: Connection, serial: int, checks: Sequence[Check]) -> None:
    facts = [check.to_json() for check in checks]
    connection.execute(update(components).where(components.c.serial == serial).values(checks=facts))


def _row(member: Component) -> dict[str, Any]:
    version = number(member.version)
    values: dict[str, Any] = {"major": version.major, "minor": version.minor, "patch": version.patch}
    values |= {
        "name": member.key,
        "checks": [check.to_json() for check in member.checks],
        "pins": rows.pins_as_json(member.pins),
        "created_at": member.created_at or now(),
        "snapshot": 0,  # It is set together with the snapshot's definitions.
    }
    return values | {
        c.name: getattr(member, c.name) for c in components.c if c.name not in ("serial", *values)
    }


def _refs(member: Component) -> list[str]:
    return list(dict.fromkeys([member.key, *map(member.ref, member.names)]))


def _link(connection: Connection, fresh: Sequence[Component], serials: Mapping[str, int]) -> None:
    pins = sorted({(serials[member.id], id_) for member in fresh for id_ in member.dependencies})
    targets = rows.serials_by_id(connection, {id_ for _, id_ in pins})
    if missing := [id_ for _, id_ in pins if id_ not in targets]:
        raise missing_pin_error(missing[0])
    add(connection, edges, [{"component": serial, "target": targets[id_]} for serial, id_ in pins])


def _check_names(connection: Connection, members: Sequence[Component]) -> None:
    claims: dict[str, list[Component]] = {}
    for member in members:
        for name in _refs(member):
            claims.setdefault(name, []).append(member)
    owners = select(exports.c.name, newest.c.name.label("owner")).where(
        newest.c.component == exports.c.component
    )
    for row in among(connection, owners, exports.c.name, claims):
        if rival := next((member for member in claims[row.name] if member.key != row.owner), None):
            raise ConflictError(
                f"{rival.id} exports {row.name}, which belongs to the component {row.owner}.",
                f"Rename it, or update or yank {row.owner}.",
            )
