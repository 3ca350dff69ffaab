"""What a draft must pass: its own tests, those of the version before it, and those of what it moves."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...registry.compatibility.changes import Change, compare
from ...registry.component import Component
from ...registry.errors import Advice
from ..results import Failure, Outcome
from .doubts import inherited, with_verdict
from .gaps import gap
from .old_tests import carry

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..verifier import Verifier


@dataclass(frozen=True)
class Entry:
    """A component on its way in. It is `proven` if it is stored with these very tests, and passed them."""

    subject: Component
    outcome: Outcome
    previous: Component | None = None
    changes: tuple[Change, ...] = ()
    proven: bool = False


def judge(
    store: Store, verifier: Verifier, entry: Entry, others: Sequence[Component], retire: Sequence[str]
) -> Entry | Failure:
    """The entry with its proof and its changes, gravest first. `others` are admitted together with it."""

    def closure(subject: Component) -> list[Component]:
        return store.closure([subject, *others], tests=True)

    if entry.proven:
        return entry
    subject, old, changes = entry.subject, entry.previous, []
    if old and old.yanked:
        changes = [Change("major", "every earlier version is yanked")]
    elif old:
        carried = carry(verifier, closure, old, subject, retire)
        if carried.refusing:
            return _refusal(old, carried.refusing)
        changes = [*compare(old, subject), *(Change("major", why) for why in carried.left)]
        subject = replace(subject, suites=tuple(dict.fromkeys(carried.suites + subject.suites)))
    members = closure(subject)
    verdict = verifier.check(members, subject)
    if not verdict.passed:
        return Failure(subject.key, verdict.report, "" if subject.suites else "Give it a test with --tests.")
    if old and (reason := gap(verifier, members, old, subject)):
        return Failure(subject.key, reason)
    moved = [member for member in _mixed(store.closure([subject, *others])) if member.key != subject.key]
    if failure := _broken_by(verifier, subject, members, moved):
        return failure
    subject = with_verdict(subject, verdict)
    if old:
        subject = replace(subject, doubts=subject.doubts + inherited(verifier, members, old, subject))
    return replace(entry, subject=subject, changes=tuple(sorted(changes, key=lambda change: change.bump)))


def _mixed(closure: Sequence[Component]) -> list[Component]:
    """The members that stand on another version of something than the one they were verified with."""
    versions = {member.key: member.version for member in closure}
    moved: dict[str, Component] = {}
    for member in closure:
        if any(pin.name in moved or versions.get(pin.name) != pin.version for pin in member.pins):
            moved[member.key] = member
    return list(moved.values())


def _broken_by(
    verifier: Verifier, subject: Component, members: Sequence[Component], moved: Sequence[Component]
) -> Failure | None:
    if not moved:
        return None
    run = verifier.run(members, moved)
    owners = {case.owner for case in run.cases if case.failed}
    if not owners:
        return None
    broken = ", ".join(member.label for member in moved if member.key in owners)
    reason = f"Here {broken} would run on other versions than it pins, and fails:\n{run.report}"
    return Failure(subject.key, reason, f"Update {broken} so that it works with them.")


def _refusal(old: Component, refusing: Sequence[tuple[str, str]]) -> Failure:
    whose = "The" if any(suite.author == "export" for suite in old.suites) else "Your"
    reports = [
        f"{whose} test {test} of {old.id} fails on the new code:\n{report}" for test, report in refusing
    ]
    more = [f"And {len(reports) - 3} more."] if len(reports) > 3 else []
    flags = " ".join(f"--retire {shlex.quote(test)}" for test in dict(refusing))
    return Failure(
        old.key,
        "\n".join(reports[:3] + more),
        f"If the change is meant, pass {flags}",
        advice=(Advice("retire", tuple(dict(refusing))),),
    )
