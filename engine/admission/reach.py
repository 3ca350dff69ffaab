"""Works out which components each test reaches, from a traced run and the names that the test mentions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...registry.snapshot import Snapshot
from ...registry.source.syntax import Function
from ...registry.units.index import Indexed, Place
from ...registry.units.test_files import find_test_words
from ..verifier import Case


@dataclass(frozen=True)
class Reach:
    """What one test reaches. It is about its `owners`, which take the blame if it fails."""

    owners: frozenset[Place]
    others: frozenset[Place] = frozenset()

    @property
    def places(self) -> frozenset[Place]:
        return self.owners | self.others


def find_reaches(
    snapshot: Snapshot,
    entries: Sequence[Indexed],
    tests: Mapping[str, Sequence[Case]],
    earlier: Mapping[str, Reach],
) -> dict[str, Reach]:
    """`tests` has the cases of each test that ran, by id. `earlier` is what the other tests reach."""
    reader = _TraceReader(snapshot, entries)
    found = {id_: reader.read(id_, cases) for id_, cases in tests.items()}
    reaches = {**earlier, **{id_: reach for id_, (reach, _) in found.items()}}
    # A test is run again when something that it may rest on changes. That alone earns the component no label.
    tested = {place for reach in reaches.values() for place in reach.places}
    for id_, (reach, possible) in found.items():
        reaches[id_] = replace(reach, others=reach.others | (possible & tested) - reach.owners)
    return reaches


class _TraceReader:
    def __init__(self, snapshot: Snapshot, entries: Sequence[Indexed]) -> None:
        self._snapshot = snapshot
        self._functions = {entry.place for entry in entries if isinstance(entry.node, Function)}
        self._cached = {each.place for each in entries if getattr(each.node, "decorator_list", None)}
        self._needs = {entry.place: entry.needs for entry in entries}
        self._named: dict[str, set[Place]] = defaultdict(set)
        # By path and first line, the components that a statement defines, and those that it is a helper of.
        self._spans: dict[str, dict[int, tuple[set[Place], set[Place]]]] = defaultdict(dict)
        self._helped: dict[str, set[Place]] = defaultdict(set)
        for entry in entries:
            for name in entry.names:
                self._named[name].add(entry.place)
            for path, statement in entry.list_statements():
                is_helper = path != entry.path or statement.binds.isdisjoint(entry.names)
                self._spans[path].setdefault(statement.first, (set(), set()))[is_helper].add(entry.place)
                self._spans[path].setdefault(statement.last + 1, (set(), set()))
                for name in statement.binds if is_helper else ():
                    self._helped[name].add(entry.place)
        self._starts = {path: sorted(spans) for path, spans in self._spans.items()}

    def read(self, id_: str, cases: Sequence[Case]) -> tuple[Reach, frozenset[Place]]:
        """What the test reaches, and what it may rest on unseen: a cached result, or a private helper."""
        ran: set[Place] = set()
        called: set[Place] = set()
        file, _, test = id_.partition("::")
        words = find_test_words(file, self._snapshot.text(file), test)
        helped = [self._helped[word] for word in words if word in self._helped]
        for path, line, name in {each for case in cases for each in case.entered}:
            places, users = self._find_span(path, line)
            ran |= places
            called |= set() if name.startswith("__") else places
            helped.append(users)
        named = {place for word in words for place in self._named.get(word, ())}
        # Of namesakes, one that ran is the one that is meant.
        named = {place for place in named if place in ran or ran.isdisjoint(self._named[place[2]])}
        # Constants and records run no code of their own, so they are reached by being mentioned.
        reached = ran | (named | self._find_below(ran | named)) - self._functions
        has_failed = any(case.failed for case in cases)
        reached |= named if has_failed and not ran else set()
        direct = (reached & named) or reached
        direct = (direct & called) or direct
        owners = frozenset(direct - self._find_below(direct))
        if has_failed:
            return Reach(owners), frozenset()
        possible = (named & self._cached).union(*(users for users in helped if users.isdisjoint(reached)))
        return Reach(owners, frozenset(reached - owners)), frozenset(possible)

    def _find_below(self, places: Iterable[Place]) -> set[Place]:
        """All that they need in the unit, directly or not."""
        below: set[Place] = set()
        queue = list(places)
        for place in queue:
            fresh = [need for need in self._needs[place] if need in self._needs and need not in below]
            below.update(fresh)
            queue += fresh
        return below

    def _find_span(self, path: str, line: int) -> tuple[set[Place], set[Place]]:
        starts = self._starts.get(path, [])
        at = bisect_right(starts, line)
        return self._spans[path][starts[at - 1]] if at else (set(), set())
