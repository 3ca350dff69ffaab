"""What the stages of a check know about one edit, and what they have found so far."""

from ...registry.component import Component
from ...registry.snapshot import Snapshot
from ...registry.store.store import Store
from ...registry.units.index import Place
from ...registry.units.program import Program, assemble
from ..events import Listener
from ..results import Failure, Outcome
from ..verifier import Verifier
from .changeset import Changeset, Edit


class RefusedError(Exception):
    """Nothing of the changeset may be stored."""

    def __init__(self, *failures: Failure) -> None:
        super().__init__(*failures)
        self.failures = failures


class Revising:
    """One edit on its way to a revision."""

    def __init__(
        self, store: Store, verifier: Verifier, listener: Listener, changeset: Changeset, edit: Edit
    ) -> None:
        self.store, self.verifier, self.listener = store, verifier, listener
        self.changeset, self.edit = changeset, edit
        self.snapshot = edit.snapshot.edit()
        self.base = store.units.snapshot(self.snapshot.parent) if self.snapshot.parent else None
        self.olds = {locate(each): each for each in (store.units.components(self.base) if self.base else ())}
        """The members of the base."""
        self.drafts = {locate(each): each for each in edit.drafts}
        self.compares_old = not changeset.is_tried and (edit.rewrites or not edit.only_drafts)
        """Whether it is still unknown what the new code does to the old tests, and what it leaves out."""
        self.changes = {key: list(changes) for key, changes in edit.changes.items()}
        """Reasons for a bump that the code does not show, by key."""
        self.previous: dict[str, Component | None] = {}
        """For each member's id, the version that it follows or that it still is."""
        self.outcomes: dict[str, Outcome] = {}
        self.failures: list[Failure] = []
        self.skipped: list[Failure] = []

    @property
    def name(self) -> str:
        """What to call it in a failure."""
        if self.edit.drafts:
            return self.edit.drafts[-1].key
        return self.snapshot.module or self.snapshot.unit.removeprefix("_")

    def assemble(self, staged: dict[str, Snapshot]) -> Program:
        """The program in which its tests run. `staged` has the changeset's other snapshots."""
        by_id = {each.id: each for each in (*staged.values(), self.snapshot)}

        def load(id_: str) -> Snapshot:
            return by_id.get(id_) or self.store.units.snapshot(id_)

        return assemble(load, [self.snapshot], tested=[self.snapshot.unit])


def locate(component: Component) -> Place:
    return (*component.home, component.name)
