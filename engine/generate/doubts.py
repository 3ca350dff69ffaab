"""What is still uncertain about a candidate: the calls to ask the user about, and the doubts to store."""

import ast
from collections import Counter
from collections.abc import Collection
from itertools import islice

from ...registry.component import Doubt
from ...registry.source import syntax
from ...registry.source.rewrite import fingerprint
from ..call.answers import can_be_asked
from ..call.outcomes import comparable, in_words
from ..call.scripts import looks, names_in
from .candidates import Candidate, Candidates
from .vote import TestId

_OPEN_INPUTS = 2
_WRONG_TESTS = 1 / 3
"""A model gets about so many of its expected values wrong, even where its code is right."""


def disputes(pool: Candidates, chosen: Candidate) -> list[Doubt]:
    """The calls on which passing candidates differ: first those that split them best, and the shortest."""
    passers = pool.passers()
    if len(passers) < 2:
        return []
    calls, ranked = pool.calls(), []
    columns = zip(*(pool.answers(candidate, calls) for candidate in passers), strict=True)
    for call, answer, given in zip(calls, pool.answers(chosen, calls), columns, strict=True):
        groups = Counter(map(comparable, given))
        if len(groups) > 1:
            others = tuple(dict.fromkeys(each for each in given if comparable(each) != comparable(answer)))
            text = f"{call[:120]} {in_words(answer)}, where another candidate {in_words(others[0])}."
            rank = (not can_be_asked(call, answer), max(groups.values()), len(call))
            ranked.append((rank, Doubt("open", text, call, answer, others)))
    return [doubt for _, doubt in sorted(ranked, key=lambda pair: pair[0])]


def overruled(pool: Candidates, chosen: Candidate, but: Collection[TestId] = ()) -> list[Doubt]:
    """The model's tests that the candidate fails."""
    doubts = {}
    for test, case in chosen.model_failures.items():
        if test in but:
            continue
        text = f"It fails a test that the model wrote: {' '.join(case.report.split())[:300]}"
        if sole := _sole_expectation(pool, test, chosen.draft.name):
            call, wanted = sole
            doubts[call] = Doubt("overruled", text, call, pool.answers(chosen, [call])[0], (wanted,))
        else:
            doubts[text] = Doubt("overruled", text)
    return list(doubts.values())


def on_record(
    pool: Candidates, chosen: Candidate, settled: Collection[str], *, strict: bool
) -> tuple[Doubt, ...]:
    """The doubts to store with the candidate. `settled` are the calls that the user has answered.

    A doubt that most right results carry says nothing, so what other programs have outvoted is none.
    If `strict`, the tests are of requirements, and each that fails is one.
    """
    programs = list({fingerprint(each.draft): each for each in (*pool.passers(), chosen)}.values())

    def is_outvoted(doubt: Doubt) -> bool:
        agreeing = sum(pool.answers(each, [doubt.call]) == [doubt.answer] for each in programs)
        return agreeing > max(len(programs) / 2, 1)

    is_usual = (
        not strict
        and len(programs) > 1
        and len(chosen.model_failures) <= _WRONG_TESTS * len(pool.model_tests)
    )
    wrong = [
        test for test in chosen.model_failures if is_usual and all(test in p.model_failures for p in programs)
    ]
    doubts = [doubt for doubt in overruled(pool, chosen, but=wrong) if doubt.call not in settled]
    covered = {doubt.call for doubt in doubts}
    open_calls = (
        each for each in disputes(pool, chosen) if each.call not in covered and not is_outvoted(each)
    )
    doubts += islice(open_calls, _OPEN_INPUTS)
    for (_, name), case in pool.unable.items():
        doubts.append(
            Doubt("open", f"The test {name} cannot run here: {' '.join(case.report.split())[:200]}")
        )
    return tuple(doubts)


def _sole_expectation(pool: Candidates, test: TestId, name: str) -> tuple[str, str] | None:
    """The call and the value, for a test whose one check is `assert call == value`."""
    file = pool.files[test[0]]
    function, *helpers = syntax.parse_unchecked(file.body(test[1])).body
    if helpers or not isinstance(function, ast.FunctionDef) or function.args.args:
        return None
    checks = [node for node in ast.walk(function) if isinstance(node, ast.Assert | ast.With)]
    look = next(looks(function), None)
    if len(checks) != 1 or not look or not look.wanted or name not in names_in(look.script):
        return None
    return look.script, look.wanted
