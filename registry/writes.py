"""Every change to the stored components. The caller holds the write lock and commits."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict
from graphlib import CycleError, TopologicalSorter

from sqlalchemy import Connection, delete, insert, select, update

from . import index, rows
from .errors import ConflictError, InputError
from .graph import cycle_error
from .records import DRAFT, Component, Pin, Suite, Verification
from .refs import number
from .tables import components, edges, exports, newest, now, pruned, requests, suites, verifications

LONGEST_NAME = 200


def put(connection: Connection, members: Sequence[Component]) -> list[int]:
    """Returns the members' serials."""
    _check_acyclic(members)
    placed = [_place(connection, member) for member in members]
    for member, (serial, is_new) in zip(members, placed, strict=True):
        if member.verification is None or not member.verification.passed:
            raise InputError(f"{member.id} has not passed its tests.", "Only verified code is stored.")
        if is_new:
            _link(connection, serial, member.pins, runtime=True)
        append(connection, serial, member.verification, member.suites)
        remember(connection, member.name, member.request)
    index.refresh(connection, {member.name for member in members})
    # Last, so that a name can move from one member to another.
    for member, (_, is_new) in zip(members, placed, strict=True):
        if is_new and not member.yanked:
            _check_names(connection, member)
    return [serial for serial, _ in placed]


def append(connection: Connection, serial: int, verification: Verification, tests: Sequence[Suite]) -> None:
    stored = select(suites.c.author, suites.c.code).where(suites.c.component == serial)
    present = {(row.author, row.code) for row in connection.execute(stored)}
    for suite in tests:
        if (suite.author, suite.code) not in present:
            present.add((suite.author, suite.code))
            pins = rows.pins_as_json(suite.pins)
            connection.execute(
                insert(suites),
                {"component": serial, "author": suite.author, "code": suite.code, "pins": pins},
            )
            _link(connection, serial, suite.pins, runtime=False)
    facts = asdict(verification) | {"at": verification.at or now()}
    connection.execute(insert(verifications), {"component": serial, "facts": facts})


def remember(connection: Connection, name: str, request: str) -> None:
    if request.strip():
        digest = request_digest(request)
        connection.execute(delete(requests).where(requests.c.digest == digest, requests.c.name == name))
        connection.execute(insert(requests), {"digest": digest, "name": name, "wording": request})


def request_digest(request: str) -> str:
    words = " ".join(unicodedata.normalize("NFC", request).split())
    words = words[:-1].rstrip() if words.endswith((".", "。")) else words
    return hashlib.sha256(words.encode(errors="surrogatepass")).hexdigest()


def yank(connection: Connection, serial: int, *, undo: bool) -> Component:
    connection.execute(update(components).where(components.c.serial == serial).values(yanked=not undo))
    [component] = rows.load(connection, [serial])
    index.refresh(connection, [component.name])
    if undo and connection.scalar(select(newest.c.name).where(newest.c.component == serial)):
        _check_names(connection, component)
    return component


def _place(connection: Connection, member: Component) -> tuple[int, bool]:
    """The member's serial, and whether its row is new."""
    if member.version == DRAFT:
        raise InputError(f"{member.name} has no version number yet.", "Give it one before storing it.")
    major, minor, patch = number(member.version)
    names = dict.fromkeys([member.name, *member.names])
    if any(len(name) > LONGEST_NAME for name in names):
        raise InputError(f"A name may have at most {LONGEST_NAME} characters.", "Choose a shorter one.")
    stored = connection.execute(
        select(components.c.serial, components.c.hash).where(components.c.id == member.id)
    ).first()
    was_pruned = (pruned.c.name == member.name) & (pruned.c.version == member.version)
    earlier = (
        stored.hash
        if stored
        else connection.scalar(delete(pruned).where(was_pruned).returning(pruned.c.hash))
    )
    if earlier not in (None, member.hash):
        raise ConflictError(
            f"{member.id} {'is already stored' if stored else 'was once stored'} with other code.",
            "A version never changes: store this code as an update, or under another name.",
        )
    if stored:
        return stored.serial, False
    numbers = {"major": major, "minor": minor, "patch": patch}
    values = {c.name: getattr(member, c.name) for c in components.c if c.name not in ("serial", *numbers)}
    values |= numbers | {"pins": rows.pins_as_json(member.pins), "created_at": member.created_at or now()}
    serial = connection.execute(insert(components).returning(components.c.serial), values).scalar_one()
    connection.execute(insert(exports), [{"name": name, "component": serial} for name in names])
    return serial, True


def _link(connection: Connection, serial: int, pins: Sequence[Pin], *, runtime: bool) -> None:
    if not pins:
        return
    targets = rows.serials_by_id(connection, {pin.id for pin in pins})
    if missing := [pin.id for pin in pins if pin.id not in targets]:
        raise ConflictError(f"{missing[0]} is pinned, but is not in this registry.", "Add it first.")
    linked = connection.scalars(
        select(edges.c.target).where(edges.c.component == serial, edges.c.runtime == runtime)
    )
    if fresh := sorted(set(targets.values()).difference(linked)):
        connection.execute(
            insert(edges), [{"component": serial, "target": t, "runtime": runtime} for t in fresh]
        )


def _check_acyclic(members: Sequence[Component]) -> None:
    try:
        TopologicalSorter({member.id: member.dependencies for member in members}).prepare()
    except CycleError as error:
        raise cycle_error(reversed(error.args[1])) from None


def _check_names(connection: Connection, member: Component) -> None:
    clash = connection.execute(
        select(exports.c.name, newest.c.name.label("owner"))
        .join(newest, newest.c.component == exports.c.component)
        .where(exports.c.name.in_([member.name, *member.names]), newest.c.name != member.name)
    ).first()
    if clash:
        raise ConflictError(
            f"{member.id} exports {clash.name}, which belongs to the component {clash.owner}.",
            f"Rename it, or update or yank {clash.owner}.",
        )
