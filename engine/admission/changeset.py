"""A changeset: edits to units that are not stored yet. Every write to the registry is one."""

from dataclasses import dataclass, field

from ...registry.compatibility.changes import Change
from ...registry.component import Component
from ...registry.snapshot import Revision, Snapshot, WorkingCopy
from ..results import Failure, Outcome


@dataclass(frozen=True)
class Edit:
    """What one unit's files should be."""

    snapshot: Snapshot
    """An `edit` of the snapshot that it was made from, or a new one. `check` works out its members."""
    drafts: tuple[Component, ...] = ()
    """What is known of some definitions beyond their code, found by `home` and `name`.

    That is their key, `names`, `module`, `description`, `model`, `request` and `doubts`. A key that another
    unit has moves here. A `version` other than DRAFT is the number to give a new version, if it is free
    and does not understate the change; its `reason` then goes with it. With a `verification`, a draft has
    been through the gates already.
    """
    only_drafts: bool = False
    """Whether the drafts are the only new components. Otherwise each new public definition is one."""
    rewrites: bool = False
    """With `only_drafts`: whether they bring new code, which may outdate a model's old tests of them."""
    allows_namesakes: bool = False
    """Whether a name that another module has gives `module.name`. Otherwise it is a conflict."""
    changes: dict[str, tuple[Change, ...]] = field(default_factory=dict)
    """Reasons for a bump that the files do not show, by key."""
    copy: WorkingCopy | None = None
    is_branch: bool = False
    """Whether it is an edit of an old snapshot, which leaves the unit's head where it is."""


@dataclass(frozen=True)
class Changeset:
    edits: tuple[Edit, ...]
    """Each after those of the units that it imports."""
    update: bool = False
    """Whether stored components may get new versions."""
    retire: tuple[str, ...] = ()
    """The names of the user's old tests that the new code need not pass."""
    must_pass: bool = False
    """Whether a failing test refuses it, as for a model's code. Otherwise it is stored as failing."""
    is_tried: bool = False
    """Whether its code has been held to the old tests already, and those that it outdates are gone."""


@dataclass(frozen=True)
class Checked:
    """A changeset that has been tested, indexed and numbered. If it is refused, it has no revisions.

    `outcomes` says, by id, what it does for each member of its units. Where it is not refused, `failures`
    are the components that will be stored as failing, and test files that could not be run.
    """

    revisions: tuple[Revision, ...] = ()
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    skipped: tuple[Failure, ...] = ()
