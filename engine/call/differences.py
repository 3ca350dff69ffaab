"""What two versions do differently, found by running both on their tests' inputs and variations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.source.signatures import definition, kind_of
from .comparison import Comparison, Difference
from .outcomes import answers_of, comparable, in_words
from .probes import find_tested_calls, probes
from .scripts import scripts

if TYPE_CHECKING:
    from ..verifier import Verifier

_SHOWN = 4


def compare_behaviour(
    verifier: Verifier,
    before: Component,
    after: Component,
    old: Sequence[Component],
    new: Sequence[Component],
) -> Comparison:
    """`old` and `new` are the two versions' closures, with all that their tests need."""
    return summarize(after.key, *find_differences(verifier, before, after, old, new))


def find_differences(
    verifier: Verifier,
    before: Component,
    after: Component,
    old: Sequence[Component],
    new: Sequence[Component],
) -> tuple[int, list[Difference]]:
    """How many calls were tried on both versions, and all that differ."""
    tests = [suite.code for suite in (*after.suites, *before.suites)]
    found, tried = [], 0
    for name in (name for name in after.names if name in before.names):
        kind = kind_of(definition(after.source_code, name))
        varied = [*probes(tests, name), *scripts(tests, name, stateful=kind == "function")]
        varied += {f"{name}()"} & find_tested_calls(tests, name) if kind == "function" else ()
        calls = [name] if kind == "constant" else list(dict.fromkeys(varied))
        answers = [answers_of(verifier, *side, calls) for side in ((old, before), (new, after))]
        for call, was, now in zip(calls, *answers, strict=True):
            # A call that names what only the newer tests have says nothing about the older code.
            if not was.startswith("raises NameError"):
                tried += 1
                same = was == now or (comparable(was) is not None and comparable(was) == comparable(now))
                found += [] if same else [Difference(call, in_words(was), in_words(now))]
    return tried, found


def summarize(name: str, tried: int, found: Sequence[Difference]) -> Comparison:
    # The tests' own inputs come first among the probes, and mean the most to a reader.
    examples = [*found[: _SHOWN // 2], *sorted(found[_SHOWN // 2 :], key=lambda each: len(each.call))]
    outcomes = [(each.old, each.new) for each in examples]
    repeats_last = sorted(range(len(examples)), key=lambda at: outcomes.index(outcomes[at]) < at)
    return Comparison(name, tried, len(found), tuple(examples[at] for at in repeats_last[:_SHOWN]))
