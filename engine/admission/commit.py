"""Commits a checked changeset, in one transaction."""

from collections.abc import Callable

from ...registry.errors import ConflictError, OvertakenError
from ...registry.store.store import Store
from ..events import Listener
from ..results import Result, delivered
from ..verifier import Verifier
from .changeset import Changeset, Checked
from .check import check

StepRef = tuple[int, str, str]
"""A run, the name of the step that is finished in the same transaction, and the key of its component."""

_TRIES = 20


def apply(
    store: Store,
    verifier: Verifier,
    make: Callable[[], Changeset],
    listener: Listener = lambda event: None,
    step: StepRef | None = None,
) -> Result:
    """Checks and commits what `make` gives. If another writer gets there first, both are done again."""
    for _ in range(_TRIES):
        checked = check(store, verifier, make(), listener)
        try:
            return commit(store, checked, step)
        except ConflictError as error:
            fresh = [id_ for id_, outcome in checked.outcomes.items() if outcome != "reused"]
            is_taken = any(each.id == id_ for id_ in fresh for each in store.history(id_.partition("@")[0]))
            if not isinstance(error, OvertakenError) and not is_taken:
                raise
    raise OvertakenError("Other writers keep changing the same module.", "Nothing was stored. Try again.")


def commit(store: Store, checked: Checked, step: StepRef | None = None) -> Result:
    """The result has every member of the changeset's units, dependencies first."""
    ending = None
    for id_, outcome in checked.outcomes.items():
        if step and id_.partition("@")[0] == step[2]:
            ending = (step[0], step[1], outcome, id_)
    if checked.revisions:
        store.put(checked.revisions, step=ending)
    snapshots = (store.units.snapshot(each.snapshot.id) for each in checked.revisions)
    stored = {member.id: member for snapshot in snapshots for member in store.units.components(snapshot)}
    components = tuple(delivered(stored[id_], outcome) for id_, outcome in checked.outcomes.items())
    return Result(components, checked.failures, checked.skipped)
