"""Changes stored code: revises its files, and has them checked and numbered as one changeset."""

from collections.abc import Iterator
from dataclasses import replace

from ...engine.admission.changeset import Changeset, Edit
from ...engine.admission.check import check
from ...engine.generate.environment import StepEnvironment
from ...engine.results import Failure, delivered
from ...engine.verifier import Verifier
from ...registry.compatibility.changes import Change, diff_files
from ...registry.component import DRAFT, Component
from ...registry.snapshot import Snapshot, module_of
from ...registry.store.runs import Run
from ...registry.store.store import Store
from ...registry.units.index import read_modules
from ...registry.versions import number
from ..plans.plan import plan_from_json
from ..plans.request import Request
from .bench import Bench
from .goal import Revised, TestId
from .proposal import RENAMED, Proposal
from .revise import revise
from .target import Target


class Proposer:
    def __init__(self, env: StepEnvironment, run: Run, request: Request, target: Target) -> None:
        self._env, self._run, self._request, self._target = env, run, request, target

    def propose(self) -> Proposal:
        env, request, member = self._env, self._request, self._target.members[0]
        given = self._run.request.get("plan")
        stub = plan_from_json(given).steps[0] if given else None
        wording = stub.key if stub else f"{member.name}: {request.words}" * bool(request.words)
        goal = self._target.make_goal(
            env.finder.mentioned(f"{request.words} {stub.key if stub else ''}"),
            *((stub.signature, stub.description) if stub else ()),
        )
        # The same `build` again changes nothing, whereas the same `change` goes on from the last one.
        is_repeated = request.update and wording and member.request == wording
        if is_repeated and member.is_proven and not member.yanked and not Bench(env.verifier, goal).failing:
            return Proposal(components=(delivered(member, "reused"),), run=self._run.id)
        revised = revise(env, goal)
        if isinstance(revised, Failure):
            return Proposal(failures=(revised,), run=self._run.id)
        proposal = make_proposal(env.finder.store, env.verifier, self._target, revised, wording)
        return replace(proposal, run=self._run.id, retired=request.retire)


def make_proposal(
    store: Store, verifier: Verifier, target: Target, revised: Revised, wording: str = ""
) -> Proposal:
    """`wording` is the request by which the target's new version is found again."""
    edits = tuple(_make_edit(store, target, revised, unit, wording) for unit in revised.affected)
    changeset = Changeset(edits, update=True, must_pass=bool(revised.model), is_tried=True)
    checked = check(store, verifier, changeset)
    if not checked.revisions:
        return Proposal(failures=checked.failures)
    news = (each for revision in checked.revisions for each in revision.components)
    snapshots = [revision.snapshot for revision in checked.revisions if not revision.snapshot.serial]
    return Proposal(
        versions=tuple(each for each in news if checked.outcomes[each.id] != "reused"),
        diff="".join(diff_files(store.units.snapshot(each.parent).files, each.files) for each in snapshots),
        comparisons=revised.effects.comparisons,
        conflicts=revised.conflicts,
        unasked=revised.unasked[:4],
        bases={key: component.id for key, component in target.affected.items()},
        revisions=checked.revisions,
        outdated=tuple(revised.outdated.values()),
        removed=tuple(key for revision in checked.revisions for key in revision.removed),
        excused=revised.excused,
        waits=revised.waits,
    )


def _make_edit(store: Store, target: Target, revised: Revised, unit: str, wording: str) -> Edit:
    snapshot = revised.program.snapshots[unit]
    olds = store.units.components(store.units.snapshot(snapshot.parent))
    changes = {}
    for old in olds:
        # The check reads the interface for itself, but cannot see what the calls and the old tests showed.
        found = (each for name in old.names for each in _find_changes(revised, old.path, name))
        tests = (TestId(unit, suite.path, test) for suite in old.suites for test in suite.tests)
        changes[old.key] = (
            *(each for each in found if each.seen_in == "calls"),
            *(test.explain_outdated() for test in tests if test in revised.outdated),
        )
    drafts = _list_drafts(snapshot, olds, revised, target.members[0].key, wording)
    return Edit(snapshot, tuple(drafts), changes=changes, allows_namesakes=True)


def _list_drafts(
    snapshot: Snapshot, olds: list[Component], revised: Revised, key: str, wording: str
) -> Iterator[Component]:
    """Says who wrote each definition that changed, and under which name it was stored before."""
    by_place = {(each.path, name): each for each in olds for name in each.names}
    earlier = {new.rpartition(".")[2]: old.rpartition(".")[2] for old, new in revised.renamed}
    defined = {path: module.defined for path, module in read_modules(snapshot).items()}
    for path, names in defined.items():
        for name in names:
            is_written = any(each.seen_in == "code" for each in _find_changes(revised, path, name))
            old = by_place.get((path, name))
            formers = (each for each in olds if earlier.get(name) == each.name != name)
            former = next(
                (x for x in formers if x.path == path or x.name not in defined.get(x.path, ())), None
            )
            if old and old.name == name and (is_written or old.key == key):
                draft = replace(old, version=DRAFT, verification=None, doubts=(), description="")
                model = revised.model if is_written else old.model
                yield replace(draft, model=model, request=wording if old.key == key else "")
            elif former and not old:
                version = str(number(former.version).bump_major())
                draft = replace(former, name=name, names=(name,), path=path, verification=None)
                yield replace(draft, version=version, reason=RENAMED.format(former.id))


def _find_changes(revised: Revised, path: str, name: str) -> tuple[Change, ...]:
    changes = revised.effects.changes
    return changes.get(name) or changes.get(f"{module_of(path)}.{name}", ())
