"""Prints what two versions were seen to do differently."""

from collections.abc import Sequence

from ..planner import Comparison
from .output import count, show


def show_comparisons(comparisons: Sequence[Comparison]) -> None:
    if comparisons:
        show(("\nWhat behaves differently", "bold"))
    for comparison in comparisons:
        _show(comparison)


def _show(comparison: Comparison) -> None:
    calls = count(comparison.calls, "call")
    if comparison.unreached and not comparison.differ:
        show((f"  {comparison.name}", "bold"), f": {calls} agree" if comparison.calls else "")
    elif not comparison.calls:
        show(f"  {comparison.name}: not compared, as its tests have no call that can be run by itself")
    elif not comparison.differ:
        show(f"  {comparison.name}: no difference found in {calls}")
    else:
        show(
            (f"  {comparison.name}", "bold"),
            f": {comparison.differ} of {calls} differ{'s' * (comparison.differ == 1)}, such as",
        )
    for example in comparison.examples:
        show(f"    {example.call}")
        show("      before: ", (example.old, "red"), "   now: ", (example.new, "green"))
    if comparison.unreached:
        show(("    No call reached these changed lines:", "yellow"))
    for line in comparison.unreached[:8]:
        show(f"      {line}")
    if comparison.unreached[8:]:
        show(f"      and {len(comparison.unreached) - 8} more")
