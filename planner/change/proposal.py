"""What a change comes to, and how it is kept with its run until it is accepted."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ...engine.call.comparison import Comparison, Difference
from ...engine.results import Result
from ...registry.component import Component
from ...registry.errors import Advice, InputError, NotFoundError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

    from ...registry.store.store import Store


@dataclass(frozen=True)
class Conflict:
    """A test of the user's, stored with `component`, that the new code fails."""

    component: str
    test: str
    report: str


@dataclass(frozen=True)
class Proposal(Result):
    """The new `versions` that a change needs, verified together. `components` is empty until it is accepted.

    It cannot be accepted until each of its `conflicts` is retired. `retired` are the tests that have been.
    `comparisons` say what will behave differently, and `bases` which version each new one follows.
    `suites` says how many test files each of those had. `unasked` are the first few calls whose result
    changes though no example of the request covers them, and though they did not raise before.
    """

    versions: tuple[Component, ...] = ()
    diff: str = ""
    comparisons: tuple[Comparison, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    retired: tuple[str, ...] = ()
    bases: dict[str, str] = field(default_factory=dict)
    suites: dict[str, int] = field(default_factory=dict)
    unasked: tuple[Difference, ...] = ()

    def to_json(self) -> dict[str, Any]:
        proposal = {
            "versions": [each.to_json() | {"reason": each.reason} for each in self.versions],
            "diff": self.diff,
            "comparisons": [asdict(each) for each in self.comparisons],
            "conflicts": [asdict(each) for each in self.conflicts],
            "retired": list(self.retired),
            "accepted": bool(self.components),
        }
        return super().to_json() | {"proposal": proposal}


def as_kept(proposal: Proposal) -> dict[str, Any]:
    """The run's result: what is shown, and beside it all that `accept` needs."""
    return proposal.to_json() | {"kept": _adapter().dump_python([proposal], mode="json")[0]}


def kept_with(store: Store, run: int) -> Proposal:
    kept = (store.runs.get(run).result or {}).get("kept")
    if kept is None:
        raise NotFoundError(f"Run {run} has no proposal.", "`toolcrib change` makes one.")
    return _adapter().validate_json(json.dumps([kept]))[0]


def accept(store: Store, run: int | None, retire: Sequence[str]) -> Proposal:
    """Stores a run's proposal; by default the newest that is waiting. Accepting it again changes nothing."""
    from ...engine.admission import proposals
    from ...engine.admission.old_tests import names_test

    if run is None:
        if not (waiting := store.runs.recent(1, "proposed", None)):
            raise NotFoundError("No proposal is waiting.", "`toolcrib change` makes one.")
        run = waiting[0].id
    proposal, status = kept_with(store, run), store.runs.get(run).status
    if proposal.components:
        return proposal
    if status != "proposed":
        raise InputError(f"The proposal of run {run} was discarded.", "Ask for the change again.")
    tests = list(dict.fromkeys(conflict.test for conflict in proposal.conflicts))
    if standing := [test for test in tests if not any(names_test(name, test) for name in retire)]:
        flags = " ".join(f"--retire {test}" for test in standing)
        error = InputError(f"The new code fails your test {standing[0]}.", f"If that is meant, pass {flags}")
        raise error.advising(Advice("retire", tuple(standing)))
    stored = proposals.accept(store, proposal.versions, proposal.bases, proposal.suites)
    accepted = replace(proposal, components=tuple(stored), conflicts=(), retired=(*proposal.retired, *tests))
    store.runs.update(run, status="done", result=as_kept(accepted))
    return accepted


def _adapter() -> TypeAdapter[list[Proposal]]:
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(list[Proposal], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
