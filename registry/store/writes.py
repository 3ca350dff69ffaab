"""Every change to the stored components. The caller holds the write lock and commits."""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select, update

from ..component import DRAFT, LONGEST_NAME, Component, Pin, Suite, Verification, check_module
from ..db import bundles, modules, rows
from ..db.tables import (
    add,
    among,
    components,
    edges,
    exports,
    newest,
    now,
    pruned,
    requests,
    suites,
    verifications,
)
from ..errors import ConflictError, InputError
from ..graph import check_acyclic, missing_pin_error
from ..search import index
from ..versions import number
from . import doubts

Proof = tuple[int, Verification, Sequence[Suite]]
"""A version's serial, and what to append to it."""


def put(connection: Connection, members: Sequence[Component]) -> list[int]:
    """Returns the members' serials."""
    verified = [(member, _verification(member)) for member in members]
    check_acyclic(members)
    fresh = _not_stored(connection, members)
    # Release 0.1.0 left a component's membership behind when it pruned it.
    modules.forget_unstored(connection, {member.key for member in fresh})
    add(connection, components, [_row(member) for member in fresh])
    modules.join(connection, {member.key: member.module for member in members if member.module})
    serials = rows.serials_by_id(connection, {member.id for member in members})
    exported, pinned = [], []
    for member in fresh:
        exported += [{"name": name, "component": serials[member.id]} for name in _refs(member)]
        pinned += [(serials[member.id], pin) for pin in member.pins]
    add(connection, exports, exported)
    _link(connection, pinned, runtime=True)
    append(
        connection, [(serials[member.id], verification, member.suites) for member, verification in verified]
    )
    doubts.inherit_settled(connection, {serials[member.id]: member for member in fresh})
    doubts.append(connection, {serials[member.id]: member.doubts for member in members})
    remember(connection, [(member.key, member.request) for member in members])
    index.refresh(connection, {member.key for member in members})
    # Last, so that a name can move from one member to another.
    _check_names(connection, [member for member in fresh if not member.yanked])
    return [serials[member.id] for member in members]


def append(connection: Connection, proofs: Sequence[Proof]) -> None:
    stored = among(connection, rows.SUITE_ROWS, suites.c.component, {serial for serial, _, _ in proofs})
    present = {(row.component, row.author, row.code, row.bundle): row.serial for row in stored}
    suite_rows, pinned, facts = [], [], []
    for serial, run, tests in proofs:
        facts.append({"component": serial, "facts": asdict(run) | {"at": run.at or now()}})
        for suite in tests:
            identity = (
                serial,
                suite.author,
                suite.code,
                bundles.digest(suite.files) if suite.files else None,
            )
            if identity in present:
                continue
            present[identity] = None
            if suite.author == "user" and (exported := present.get((serial, "export", *identity[2:]))):
                connection.execute(update(suites).where(suites.c.serial == exported).values(author="user"))
                continue
            pins = rows.pins_as_json(suite.pins)
            suite_rows.append({"component": serial, "author": suite.author, "code": suite.code, "pins": pins})
            pinned += [(serial, pin) for pin in suite.pins]
            if suite.files:
                # The files need their suite's serial, which under the write lock is the highest.
                add(connection, suites, suite_rows)
                suite_rows = []
                last = connection.execute(select(func.max(suites.c.serial))).scalar_one()
                bundles.save(connection, last, suite.files)
    add(connection, suites, suite_rows)
    _link(connection, pinned, runtime=False)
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
    if undo and connection.scalar(select(newest.c.name).where(newest.c.component == serial)):
        _check_names(connection, [component])
    return component


def _verification(member: Component) -> Verification:
    if member.version == DRAFT:
        raise InputError(f"{member.key} has no version number yet.", "Give it one before storing it.")
    if member.module or member.qualified:
        check_module(member.module)
    if any(len(name) > LONGEST_NAME for name in (member.name, *member.names)):
        raise InputError(f"A name may have at most {LONGEST_NAME} characters.", "Choose a shorter one.")
    if member.verification is None or not member.verification.passed:
        raise InputError(f"{member.id} has not passed its tests.", "Only verified code is stored.")
    return member.verification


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


def _row(member: Component) -> dict[str, Any]:
    version = number(member.version)
    values: dict[str, Any] = {"major": version.major, "minor": version.minor, "patch": version.patch}
    values |= {
        "name": member.key,
        "pins": rows.pins_as_json(member.pins),
        "created_at": member.created_at or now(),
    }
    return values | {
        c.name: getattr(member, c.name) for c in components.c if c.name not in ("serial", *values)
    }


def _refs(member: Component) -> list[str]:
    return list(dict.fromkeys([member.key, *map(member.ref, member.names)]))


def _link(connection: Connection, pins: Sequence[tuple[int, Pin]], *, runtime: bool) -> None:
    targets = rows.serials_by_id(connection, {pin.id for _, pin in pins})
    if missing := [pin.id for _, pin in pins if pin.id not in targets]:
        raise missing_pin_error(missing[0])
    linked = among(connection, select(edges), edges.c.component, {serial for serial, _ in pins})
    present = {(row.component, row.target) for row in linked if row.runtime == runtime}
    fresh = sorted({(serial, targets[pin.id]) for serial, pin in pins} - present)
    add(
        connection,
        edges,
        [{"component": serial, "target": target, "runtime": runtime} for serial, target in fresh],
    )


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
