"""Commands that bring in the user's own code, and keep what is stored in order."""

import gc
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from ..planner import Comparison, Result, Toolcrib
from ..registry.component import proof
from .dialogue import agrees
from .options import Db, Json, Retire, Tests, With, open_crib, read_tests_option
from .output import EVIDENCE_STYLES, command, count, note, show, show_json, some
from .progress import Display
from .results import finish

Refs = Annotated[
    list[str] | None, typer.Argument(metavar="[REF]...", help="Components or modules. Without any, all.")
]


def add(
    file: Annotated[Path, typer.Argument(metavar="PATH", help="A Python module, a package, or an export.")],
    tests: Tests = None,
    update: Annotated[bool, typer.Option("--update", help="Store changed code as the next version.")] = False,
    module: Annotated[
        str, typer.Option("--module", metavar="NAME", help="The module that they go into.")
    ] = "",
    mine: Annotated[
        bool, typer.Option("--mine", help="The export is your own backup, so its tests are yours.")
    ] = False,
    retire: Retire = None,
    requirements: With = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Test your own module or package, and store it as it is."""
    from ..engine.add.layout import is_export

    gc.set_threshold(100_000)  # Syntax trees are many objects that all stay, so looking them over is wasted.
    with open_crib(db) as crib:
        result = crib.add(
            file,
            tests=read_tests_option(tests),
            update=update,
            retire=retire or (),
            requirements=requirements or (),
            module=module,
            mine=mine,
        )
        comparisons = _compare_updates(crib, result)
    if is_export(file) and any(s.author == "export" for each in result.components for s in each.suites):
        note("If the export's tests are your own, as in a backup, add it again with --mine.", "dim")
    elif result.ok and tests is None and all(each.evidence == "untested" for each in result.components):
        note("No test reaches this code. If it has tests, name their file or folder with --tests.", "dim")
    if untested := [each for each in result.components if each.evidence == "untested"]:
        modules = {each.module for each in untested}
        module = untested[-1].module.partition(".")[0] if len(modules) > 1 else untested[-1].module
        ref = module if module and untested[1:] else untested[-1].key
        note(f"To write tests for {some([each.key for each in untested])}: {command()} test {ref}", "dim")
    finish(result, as_json, comparisons=comparisons)


def _compare_updates(crib: Toolcrib, result: Result) -> list[Comparison]:
    """Each version whose code has changed, against the one before it. A long list is cut short."""
    pairs = []
    for new in (each for each in result.components if each.outcome == "updated"):
        earlier = [each for each in crib.history(new.key) if each.id != new.id and not each.yanked]
        if earlier and earlier[-1].source_code != new.source_code:
            pairs.append((earlier[-1].id, new.id))
    return [crib.compare(*pair) for pair in pairs[:20]]


def verify(refs: Refs = None, db: Db = None, as_json: Json = False) -> None:
    """Run stored tests again, and mark what now fails."""
    passed, untested, failures, rows = 0, 0, [], []
    with open_crib(db) as crib:
        for component in crib.verify(*refs or ()):
            failing = component.evidence == "failing"
            report = component.verification.report if component.verification else ""
            if failing:
                failures.append({"name": component.name, "id": component.id, "reason": report})
            elif component.is_proven:
                passed += 1
            else:
                untested += 1
            if as_json:
                rows.append(component.to_json())
            elif failing or refs or component.doubts:
                Display.current.clear()
                show((component.id, "bold"), " ", (component.evidence, EVIDENCE_STYLES[component.evidence]))
                show(textwrap.indent(report if failing else proof(component), "  "))
                for doubt in component.doubts:
                    show(("  doubt", "yellow"), f": {doubt.text}")
    if as_json:
        show_json({"components": rows, "failures": failures})
    else:
        tally = f"{passed:,} passed, {len(failures):,} failed."
        rest = f" No test reaches {count(untested, 'other')}." if untested else ""
        show(f"{count(passed + len(failures), 'version')} verified: {tally}{rest}")
    if failures:
        raise typer.Exit(1)


def upgrade(refs: Refs = None, db: Db = None, as_json: Json = False) -> None:
    """Carry new versions through their dependents. Name a component to cross its major version."""
    with open_crib(db) as crib:
        result = crib.upgrade(*refs or ())
    if not (as_json or result.components or result.failures):
        show("Nothing to upgrade.")
    finish(result, as_json)


def yank(
    ref: Annotated[str, typer.Argument(metavar="REF", help="A name alone means its newest version.")],
    undo: Annotated[bool, typer.Option("--undo", help="Show a yanked version again.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Hide a version. Components that pin it keep working."""
    with open_crib(db) as crib:
        component = crib.yank(ref, undo=undo)
        pinning = [each.id for each in crib.dependents(component.id) if component.id in each.dependencies]
    if as_json:
        show_json(component.to_json())
        return
    show(("restored " if undo else "yanked ", "green"), (component.id, "bold"))
    if pinning and not undo:
        show(f"  still pinned by {', '.join(pinning)}; `{command()} upgrade` moves them if it can")


def prune(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Remove them without asking.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Remove yanked and superseded versions that nothing pins, after showing them."""
    with open_crib(db) as crib:
        spare = crib.prune(dry_run=True)
        for component in spare:
            line = f"{component.id}  {'yanked' if component.yanked else 'superseded'}"
            (note if as_json else show)(line)
        amount = count(len(spare), "version")
        removed = bool(spare) and (yes or agrees(f"Remove {amount} for good?"))
        if removed:
            crib.prune(only=[component.id for component in spare])
    if as_json:
        show_json({"components": [component.to_json() for component in spare], "removed": removed})
    elif removed or not spare:
        show(f"Removed {amount}." if removed else "Nothing to prune.")
    if spare and not removed:
        note(f"Nothing was removed. `{command()} prune --yes` removes {amount}.")


COMMANDS = {"add": add, "verify": verify, "upgrade": upgrade, "yank": yank, "prune": prune}
