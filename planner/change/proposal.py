"""What a change comes to, and how it is kept with its run until it is accepted."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ...engine.call.comparison import Comparison, Difference
from ...engine.results import Delivered, Result, delivered
from ...registry.component import Component
from ...registry.errors import Advice, ConflictError, InputError, NotFoundError, OvertakenError
from ...registry.snapshot import Revision

if TYPE_CHECKING:
    from pydantic import TypeAdapter

    from ...registry.store.store import Store

RENAMED = "major: renamed from {}"
"""The reason of a renamed component's first version. It links the two histories."""


@dataclass(frozen=True)
class Conflict:
    """An old test of `component` that the new code fails, with the source of its `replacement`, if any."""

    component: str
    test: str
    report: str
    replacement: str = ""


@dataclass(frozen=True)
class Proposal(Result):
    """The new `versions` that a change needs, verified together. `components` is empty until it is accepted.

    It cannot be accepted until each of its `conflicts` is retired. `retired` are the tests that have been.
    `comparisons` say what will behave differently, and `bases` which version each new one follows.
    `unasked` are the first few calls whose result changes though no example of the request covers them, and
    though they did not raise before. `revisions` are the checked files, which are kept until it is accepted.
    `outdated` are all the tests that it removes or replaces, `removed` the components that go, and `excused`
    the tests that failed before too. If it `waits`, a person should look at it first.
    """

    versions: tuple[Component, ...] = ()
    diff: str = ""
    comparisons: tuple[Comparison, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    retired: tuple[str, ...] = ()
    bases: dict[str, str] = field(default_factory=dict)
    revisions: tuple[Revision, ...] = field(default=(), repr=False, compare=False)
    unasked: tuple[Difference, ...] = ()
    outdated: tuple[Conflict, ...] = ()
    removed: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()
    waits: bool = False
    accepted: bool = False

    def to_json(self) -> dict[str, Any]:
        proposal = {
            "versions": [each.to_json() | {"reason": each.reason} for each in self.versions],
            "diff": self.diff,
            "comparisons": [asdict(each) for each in self.comparisons],
            "conflicts": [asdict(each) for each in self.conflicts],
            "retired": list(self.retired),
            "outdated": [asdict(each) for each in self.outdated],
            "removed": list(self.removed),
            "excused": list(self.excused),
            "accepted": self.accepted,
        }
        return super().to_json() | {"proposal": proposal}


def as_kept(proposal: Proposal) -> dict[str, Any]:
    """The run's result: what is shown, and beside it all that `accept` needs."""
    return proposal.to_json() | {"kept": _adapter().dump_python([proposal], mode="json")[0]}


def kept_with(store: Store, run: int) -> Proposal:
    kept = (store.runs.get(run).result or {}).get("kept")
    if kept is None:
        raise NotFoundError(f"Run {run} has no proposal.", "`toolcrib change` makes one.")
    return _adapter().validate_json(json.dumps([{"accepted": bool(kept["components"])} | kept]))[0]


def accept(store: Store, run: int | None, retire: Sequence[str]) -> Proposal:
    """Stores a run's proposal; by default the newest that is waiting. Accepting it again changes nothing."""
    from ...engine.admission.old_tests import names_test

    if run is None:
        if not (waiting := store.runs.recent(1, "proposed", None)):
            raise NotFoundError("No proposal is waiting.", "`toolcrib change` makes one.")
        run = waiting[0].id
    proposal, status = kept_with(store, run), store.runs.get(run).status
    if proposal.accepted:
        return proposal
    if status != "proposed":
        raise InputError(f"The proposal of run {run} was discarded.", "Ask for the change again.")
    tests = list(dict.fromkeys(conflict.test for conflict in proposal.conflicts))
    if standing := [test for test in tests if not any(names_test(name, test) for name in retire)]:
        flags = " ".join(f"--retire {test}" for test in standing)
        error = InputError(f"The new code fails your test {standing[0]}.", f"If that is meant, pass {flags}")
        raise error.advising(Advice("retire", tuple(standing)))
    accepted = replace(proposal, conflicts=(), retired=(*proposal.retired, *tests), revisions=())
    accepted = replace(accepted, components=_commit(store, proposal), accepted=True)
    store.runs.update(run, status="done", result=as_kept(accepted))
    return accepted


def _commit(store: Store, proposal: Proposal) -> tuple[Delivered, ...]:
    """Refuses if a unit has changed since, or has gained a dependent that would be left behind."""
    from ...engine.admission.placing import latest
    from ...engine.admission.upgrade import find_dependents

    changed = (*(each.key for each in proposal.versions), *proposal.removed)
    current = [found for key in changed if key in proposal.bases and (found := latest(store, key))]
    moved = sorted(
        each.id for key, each in find_dependents(store, current).items() if proposal.bases.get(key) != each.id
    )
    news = f"it has {', '.join(moved[:5])} now" if moved else "the module has new code or tests"
    error = ConflictError(
        f"The registry has moved on since this was proposed: {news}.",
        "Nothing was stored. Ask for the change again.",
    )
    if moved:
        raise error
    try:
        store.put(proposal.revisions)
    except OvertakenError:
        raise error from None
    return tuple(
        delivered(store.get(each.id), "updated" if each.key in proposal.bases else "created")
        for each in proposal.versions
    )


def list_history(store: Store, name: str) -> list[Component]:
    """Every version, oldest first, beginning with those under its earlier names."""
    versions = store.history(name)
    while versions and (former := versions[0].reason.removeprefix(RENAMED.format(""))) != versions[0].reason:
        earlier = [each for each in store.history(former.partition("@")[0]) if each not in versions]
        if not earlier:
            break
        versions = earlier + versions
    return versions


def _adapter() -> TypeAdapter[list[Proposal]]:
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(list[Proposal], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
