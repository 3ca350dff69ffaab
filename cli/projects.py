"""Prints what work on the user's own files came to."""

import os
import shlex
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from ..planner import Impact, ProjectChange, Toolcrib
from ..registry.errors import NotFoundError
from .comparisons import show_comparisons
from .output import count, note, show, some
from .patches import offer
from .proposals import show_conflicts
from .results import finish

_MOST_REASONS, _MOST_BROKEN = 20, 5


def is_stored(crib: Toolcrib, ref: str) -> bool:
    try:
        return bool(crib.get(crib.expand(ref)[0]))
    except NotFoundError:
        return False


@contextmanager
def hinting(hint: str) -> Iterator[None]:
    """Adds what else a name may have meant, if nothing stored has it."""
    try:
        yield
    except NotFoundError as error:
        raise NotFoundError(error.message, f"{error.hint} {hint}".strip()) from error


def is_path(crib: Toolcrib, ref: str) -> bool:
    """A bare name that is both stored and a folder means what is stored."""
    is_plain = os.sep not in ref and ref not in (".", "..") and not ref.endswith(".py")
    return not is_plain or (ref != "" and Path(ref).exists() and not is_stored(crib, ref))


def conclude_in_place(
    change: ProjectChange, *, yes: bool, as_patch: bool, as_json: bool, dry_run: bool
) -> None:
    """Exits with 1 unless the change is written, or was only to be shown."""
    if not change.ok:
        with redirect_stdout(sys.stderr if as_patch else sys.stdout):
            finish(change, as_json)
    tests = list(dict.fromkeys(conflict.test for conflict in change.conflicts))

    def describe() -> None:
        show_impact(change.impact)
        show_conflicts(change.conflicts, change.outdated)
        show()

    if tests and (yes or as_patch):
        flags = " ".join(f"--retire {shlex.quote(test)}" for test in tests)
        note(f"It would change a test of yours. To allow that, add {flags}", "yellow")
    question = f"It changes or removes your {some(tests)}. Is that meant?" if tests else ""
    options = {"yes": yes, "as_patch": as_patch, "as_json": as_json, "dry_run": dry_run}
    offer(change.patch, change.to_json(), describe, question=question, **options)


def show_impact(impact: Impact) -> None:
    show((f"\nVersion bump: {impact.bump or 'none'}", "bold"))
    reasons = sorted((change, name) for name, changes in impact.changes.items() for change in changes)
    # The calls below say more about a patch than its reasons do.
    grave = [(change, name) for change, name in reasons if change.bump != "patch"]
    for change, name in grave[:_MOST_REASONS]:
        show(f"  {name}  ", (str(change), "dim"))
    if more := len(grave[_MOST_REASONS:]):
        show(f"  and {more:,} more, which --json lists")
    if patched := sorted(impact.changes.keys() - {name for _, name in grave}):
        show(f"  {some(patched)}  ", ("patch: the same interface", "dim"))
    if impact.broken:
        show((f"\n{count(len(impact.broken), 'old test')} failed on the new code", "red"))
    for failure in impact.broken[:_MOST_BROKEN]:
        show((f"  {failure.name}", "bold"))
        show(textwrap.indent(failure.reason, "    "))
    if rest := [failure.name for failure in impact.broken[_MOST_BROKEN:]]:
        show(f"  and {some(rest)}")
    alike = [each for each in impact.comparisons if each.calls and not (each.differ or each.unreached)]
    show_comparisons([each for each in impact.comparisons if each not in alike])
    if alike:
        calls = count(sum(each.calls for each in alike), "call")
        show(f"\nNo difference found in {calls} of {some([each.name for each in alike])}")
    if impact.excused:
        show(("\nFailing before, so not counted: ", "yellow"), some(impact.excused))
