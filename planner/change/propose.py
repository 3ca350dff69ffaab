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
from ...registry.units.index import read_file
from ...registry.versions import number
from ..plans.plan import plan_from_json
from ..plans.request import Request
from .bench import Bench
from .goal import Revised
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
        is_repeated = (
            request.update
            and wording
            and member.request == wording
            and member.is_proven
            and not member.yanked
        )
        if is_repeated and not Bench(env.verifier, goal).failing:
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
    checked = check(
        store, verifier, Changeset(edits, update=True, must_pass=bool(revised.model), is_tried=True)
    )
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
        outdated=revised.outdated,
        removed=tuple(key for revision in checked.revisions for key in revision.removed),
        excused=revised.excused,
        waits=revised.waits,
    )


def _make_edit(store: Store, target: Target, revised: Revised, unit: str, wording: str) -> Edit:
    snapshot = revised.program.snapshots[unit]
    olds = store.units.components(store.units.snapshot(snapshot.parent))
    changes = {}
    for old in olds:
        named = (revised.effects.changes.get(x, ()) for n in old.names for x in (n, f"{old.import_name}.{n}"))
        # The check reads the interface for itself, but cannot see these.
        found = [x for each in named for x in each if x.text.startswith("it answers")]
        tests = (
            test
            for suite in old.suites
            for test in suite.tests
            if (unit, f"{suite.path}::{test}") in revised.dropped
        )
        found += [Change("major", f"the old test `{test}` no longer holds") for test in tests]
        changes[old.key] = tuple(found)
    drafts = _list_drafts(snapshot, olds, revised, target.members[0].key, wording)
    return Edit(snapshot, tuple(drafts), changes=changes, allows_namesakes=True)


def _list_drafts(
    snapshot: Snapshot, olds: list[Component], revised: Revised, key: str, wording: str
) -> Iterator[Component]:
    """Says who wrote each definition that changed, and under which name it was stored before."""
    by_place = {(each.path, name): each for each in olds for name in each.names}
    earlier = {new.rpartition(".")[2]: old.rpartition(".")[2] for old, new in revised.renamed}
    for path in snapshot.code_paths:
        for name in read_file(snapshot, path).defined:
            changes = revised.effects.changes.get(name) or revised.effects.changes.get(
                f"{module_of(path)}.{name}", ()
            )
            is_written = any(not each.text.startswith("it answers") for each in changes)
            old = by_place.get((path, name))
            former = next((each for each in olds if earlier.get(name) == each.name != name), None)
            if old and old.name == name and (is_written or old.key == key):
                facts = {
                    "model": revised.model if is_written else old.model,
                    "request": wording * (old.key == key),
                }
                yield replace(old, version=DRAFT, verification=None, doubts=(), description="", **facts)
            elif (
                former
                and not old
                and (former.path == path or former.name not in read_file(snapshot, former.path).defined)
            ):
                yield replace(
                    former,
                    name=name,
                    names=(name,),
                    path=path,
                    version=str(number(former.version).bump_major()),
                    reason=RENAMED.format(former.id),
                    verification=None,
                )
