"""Records what the lines that a change edits used to do, where no test reaches them."""

from ...engine.call.impact import list_changed_lines
from ...engine.testgen.writer import pin_lines
from ...registry.units.program import Program
from .bench import Bench, list_failures
from .editing_tests import drop_tests, list_all


def pin_untested(bench: Bench, old: Program, new: Program) -> tuple[Program, Program]:
    """`old` with all the recorded tests, so that their calls are compared, and `new` with those that hold."""
    untested: dict[tuple[str, str], set[int]] = {}
    for line in list_changed_lines(old, new, bench.goal.units)[0]:
        if line.number not in bench.find_ran(*line.place[:2]):
            untested.setdefault(line.place[:2], set()).add(line.number)
    for (unit, path), lines in untested.items():
        was, now = old.snapshots[unit], new.snapshots[unit]
        # The old code goes among the new tests, so that the recorded file overwrites none of them.
        trial = now.edit(files=now.files | {each: was.files[each] for each in was.code_paths})
        recorded = pin_lines(bench.verifier, old.with_snapshot(trial), unit, path, lines)
        old, pinned = old.with_snapshot(recorded.apply(was)), new.with_snapshot(recorded.apply(now))
        if pins := list_all(pinned, [unit]).keys() - list_all(new, [unit]).keys():
            cases = bench.run_some(pinned, pins, trace=False)[unit].cases
            failed = list_failures(unit, cases).keys()
            new = drop_tests(pinned, failed) if failed < pins else new
    return old, new
