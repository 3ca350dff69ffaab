"""`add` of an export: takes in what its folder has and the registry lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...registry.errors import InputError
from ...registry.snapshot import Revision
from ...registry.store.store import Store
from ..admission.changeset import Changeset, Edit
from ..admission.check import check
from ..admission.commit import apply, commit
from ..admission.revising import RefusedError
from ..events import Listener
from ..export import backup, exporter, folders, trust
from ..export.lineage import load_lineage
from ..export.manifest import catch_damage, is_old, parse_manifest, read_pairs
from ..export.old_exports import OldExport
from ..export.site import Site, read_site
from ..results import Delivered, Failure, Result, delivered
from ..verifier import Verifier
from .intake import Intake
from .new_files import adopt_new_files
from .reading import Request


def add_export(store: Store, verifier: Verifier, request: Request, listener: Listener) -> Result:
    """The source is an export's folder or its manifest. With `update`, the folder is synced afterwards."""
    path = Path(request.source)
    folder = path if path.is_dir() else path.parent
    with folders.hold(folder, lock=request.update):
        if is_old(pairs := read_pairs(folder)):
            old, skipped = OldExport(store, folder, pairs), []
            read_archive, read = old.read_archive, old.read_site
        else:
            manifest = parse_manifest(folder, pairs)
            adopted, skipped = adopt_new_files(folder, manifest)
            read_archive = partial(backup.read_archive, manifest.archive)
            read = partial(read_site, store, folder, manifest, adopted)

        with catch_damage(folder):
            revisions, heads = read_archive()
            revisions = revisions if request.mine else list(map(trust.disown, revisions))
        missing = backup.pick_missing(store, revisions)
        if refusal := _refuse_requirements(store, folder, missing, request):
            return Result(failures=(refusal,))
        restored = backup.restore(store, verifier, missing, heads, listener) if missing else Result()

        intake = Intake(store, verifier, request)
        try:
            result = apply(store, verifier, lambda: intake.make_changeset(read()), listener)
        except RefusedError as refusal:
            result = Result(failures=refusal.failures)
        if not (result.ok or result.components):
            return replace(result, components=restored.components)

        claimed = _claim_tests(store, verifier, intake.site, listener) if request.mine else ()
        found = {each.id: each for each in (*result.components, *claimed, *restored.components)}
        found |= {each.id: each for each in _list_reused(store, intake) if each.id not in found}
        unsynced = _sync(store, verifier, intake) if request.update else []
        if (obstacle := intake.site.obstacle) and not request.update:
            skipped.append(Failure(str(folder), obstacle.message, "Add it to a new registry."))
        failures = (*restored.failures, *result.failures, *unsynced)
        return Result(tuple(found.values()), failures, (*skipped, *result.skipped))


def _refuse_requirements(
    store: Store, folder: Path, revisions: Sequence[Revision], request: Request
) -> Failure | None:
    wanted = sorted({text for each in revisions for text in each.snapshot.requirements})
    heads = filter(None, map(store.units.head, {each.snapshot.unit for each in revisions}))
    trusted = {text for head in heads for text in head.requirements}
    return trust.refuse_requirements(str(folder), wanted, trusted, request.requirements)


def _claim_tests(store: Store, verifier: Verifier, site: Site, listener: Listener) -> list[Delivered]:
    """Makes the export's tests that were stored earlier the user's. Each unit keeps its pins."""
    claimed = []
    for unit in (held.lineage.head.unit for held in site.held if held.lineage):
        head = store.units.head(unit)
        if head and "export" in head.authors.values():
            changeset = Changeset((Edit(head.edit(authors=trust.claim_tests(head))),))
            claimed += commit(store, check(store, verifier, changeset, listener)).components
    return claimed


def _list_reused(store: Store, intake: Intake) -> Iterator[Delivered]:
    """The members that the registry had already."""
    for held in intake.site.held:
        if held not in intake.edits and held.position and held.position.serial:
            yield from (delivered(each, "reused") for each in store.units.components(held.position))


def _sync(store: Store, verifier: Verifier, intake: Intake) -> list[Failure]:
    """What was taken from the folder is now in its units' heads."""
    site = intake.site
    for held in site.held:
        if edit := intake.edits.get(held):
            lineage = load_lineage(store, edit.snapshot.unit)
            if not held.lineage or not held.position or held.position.id == edit.snapshot.parent:
                held.position = lineage.head
            held.lineage = lineage
        elif held.is_gone:
            # It leaves the export. Of its tests, those that were edited stay as the user's own files.
            held.position = None
            site.written -= set(map(held.place, held.edited))
    site.take_stock()
    try:
        exporter.update(store, verifier, site)
    except InputError as error:
        reason = f"Its code is stored, but it could not be synced. {error.message}"
        return [Failure(str(site.folder), reason, error.hint)]
    return []
