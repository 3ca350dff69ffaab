"""Shows a proposal, and stores it if the user agrees."""

import shlex
import textwrap
from collections.abc import Sequence

import typer

from ..planner import Conflict, Proposal, Toolcrib
from .comparisons import show_comparisons
from .dialogue import agrees
from .options import attended
from .output import command, note, show, show_code, show_json, some
from .progress import Display
from .results import finish


def must_ask(yes: bool, retire: list[str] | None) -> bool:
    """Whether even a proposal that changes only what was asked for needs the user's word."""
    return not yes and (attended() or bool(retire))


def conclude(
    crib: Toolcrib,
    proposal: Proposal,
    *,
    yes: bool,
    as_json: bool,
    dry_run: bool = False,
    shown: bool = False,
) -> None:
    """Exits with 1 unless the proposal is stored in the end, or was only to be shown."""
    Display.current.clear()
    if not proposal.ok or not (proposal.diff or proposal.versions):
        finish(proposal, as_json)
        return
    if not as_json and not shown:
        _describe(proposal)
    tests = list(dict.fromkeys(conflict.test for conflict in proposal.conflicts))
    if not proposal.accepted and not dry_run and _is_agreed(tests, yes):
        proposal = crib.accept(proposal.run, retire=tests)
    if as_json:
        show_json(proposal.to_json())
    elif proposal.accepted:
        _stored(proposal)
    if not proposal.accepted:
        for each in proposal.unasked[:1]:
            note(f"No example of yours covers {each.call}. Before: {each.old}. Now: {each.new}.", "yellow")
        flags = "".join(f" --retire {shlex.quote(test)}" for test in tests)
        note(f"Nothing is stored yet. To store it: {command()} accept {proposal.run}{flags}", "yellow")
        raise typer.Exit(0 if dry_run else 1)


def _is_agreed(conflicting: list[str], yes: bool) -> bool:
    """Only a person retires their own test: --yes is not enough for one that they have not named."""
    if conflicting:
        return agrees(f"Retire {', '.join(conflicting)}, and store the change?")
    return yes or (attended() and Display.current.ask("Store it? [Y/n] ").lower() in ("", "y", "yes"))


def _describe(proposal: Proposal) -> None:
    show_code(proposal.diff, "diff")
    if proposal.versions or proposal.removed:
        show(("\nNew versions", "bold"))
    for version in proposal.versions:
        show(f"  {version.id}  ", (version.reason, "dim"))
        for doubt in version.doubts:
            show(("    doubt", "yellow"), f": {doubt.text}")
    for key in proposal.removed:
        show(f"  {key}  ", ("removed: its versions are yanked", "dim"))
    show_comparisons(proposal.comparisons)
    show_conflicts(proposal.conflicts, proposal.outdated, proposal.excused)
    show()


def show_conflicts(
    conflicts: Sequence[Conflict], outdated: Sequence[Conflict] = (), excused: Sequence[str] = ()
) -> None:
    """Prints the tests that a change removes or replaces, and those that failed before it too."""
    for each in dict.fromkeys([*conflicts, *outdated]):
        fate = "is replaced by:" if each.replacement else "is removed."
        title = f"\n{'Your' if each in conflicts else 'The'} test {each.test} of {each.component} is outdated"
        show((title, "red" if each in conflicts else "yellow"))
        show(
            textwrap.indent(
                f"{each.report}\nIt {fate}\n{textwrap.indent(each.replacement, '  ')}".rstrip(), "  "
            )
        )
    if excused:
        show(("\nFailing before this change too: ", "yellow"), some(list(excused)))


def _stored(proposal: Proposal) -> None:
    if proposal.components or not proposal.removed:
        show(("stored ", "green"), ", ".join(each.id for each in proposal.components) or "the tests")
    if proposal.removed:
        show(("removed ", "green"), ", ".join(proposal.removed))
    majors = {id_.rsplit(".", 2)[0] for id_ in proposal.bases.values()}
    # `sync` keeps within a major, and neither adds nor removes.
    if proposal.removed or any(each.id.rsplit(".", 2)[0] not in majors for each in proposal.components):
        names = [*(each.key for each in proposal.components), *(f"--remove {x}" for x in proposal.removed)]
        show(f"To bring an export up to date: {command()} export {' '.join(names)} --to DIR")
        show(f"For files that you added: {command()} sync DIR")
    else:
        show(f"To bring an export, or files that you added, up to date: {command()} sync DIR")
