"""One run of a unit's tests. When a test takes its process down, a new one carries on with the next."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ...registry.component import Author
from ..sandbox import launch
from ..sandbox.pool import ServerPool
from ..sandbox.process import Child, ForkServer
from ..sandbox.wire import Message
from ..templates.text import render_template
from .payload import Payload, Seconds, number
from .results import IMPORT, SANDBOX, Case, TestRun, summarize

PRIMER = "verifier.confined.suites:prime"

OnProgress = Callable[[int, int], None]
"""Is given how many tests have ended, and how many there are."""


@dataclass(frozen=True)
class Target:
    """Some `tests` of a file, or with None all of them. `index` is its place among its `owner`'s suites."""

    path: str
    tests: tuple[str, ...] | None = None
    owner: str = ""
    index: int = 0
    author: Author = "user"
    code: str = ""

    def includes(self, name: str) -> bool:
        """A class's name stands for all its tests."""
        return (
            self.tests is None
            or name.partition("[")[0] in self.tests
            or name.partition("::")[0] in self.tests
        )


def run_suites(pool: ServerPool, payload: Payload, targets: Sequence[Target], **options: Any) -> TestRun:
    """The `options` are those of `_Runner`."""
    if not targets:
        return summarize(())
    hash_seed = payload.conditions.hash_seed
    return pool.use(lambda server: _Runner(payload, targets, **options).run(server), hash_seed)


class _Runner:
    """With `first_failure` it stops there. `trace` and `record` switch on the probes.

    Once more than `spare_timeouts` tests have run out of time, the rest get less of it.
    """

    def __init__(
        self,
        payload: Payload,
        targets: Sequence[Target],
        *,
        first_failure: bool = False,
        spare_timeouts: int = 0,
        trace: Sequence[str] = (),
        record: tuple[str, Sequence[str]] | None = None,
        on_progress: OnProgress = lambda done, total: None,
    ) -> None:
        self._payload = payload
        self._targets: dict[str, list[Target]] = {}
        for target in (target for target in targets if target.path in payload.snapshot.files):
            self._targets.setdefault(target.path, []).append(target)
        self._refused: tuple[str, ...] = ()
        self._first_failure = first_failure
        self._spare_timeouts = spare_timeouts
        self._probes = {"trace": list(trace), "record": record}
        self._on_progress = on_progress
        self._done: list[str] = []
        self._cases: list[Case] = []
        self._lines: dict[str, set[int]] = {}
        self._wall = self._cpu = 0.0
        self._returned = None

    def run(self, server: ForkServer) -> TestRun:
        server.prime(PRIMER)
        self._refused = _refused_by(server.means)
        while self._targets and not self._has_enough:
            owners = list(self._targets.values())[-1]
            with server.fork("verifier.confined.suites:run", self._payload.readable) as child:
                self._follow(child)
            if (limit := child.stop()) and not any(case.error == limit for case in self._cases):
                self._add(owners, "<run>", {"limit": limit})
        return summarize(
            self._cases, lines=self._lines, seconds=self._wall, cpu_seconds=self._cpu, returned=self._returned
        )

    @property
    def _has_enough(self) -> bool:
        return self._first_failure and any(case.failed for case in self._cases)

    def _follow(self, child: Child) -> None:
        payload, selected = self._payload, {}
        for path, targets in self._targets.items():
            is_whole = any(target.tests is None for target in targets)
            selected[path] = (
                None if is_whole else sorted({test for each in targets for test in each.tests or ()})
            )
        doctests = [path for path in selected if payload.has_doctests(path)]
        job = payload.message() | asdict(payload.conditions) | self._probes
        child.send(**job, selected=selected, doctests=doctests, done=self._done)
        names = self._follow_collection(child)
        total = len(self._done) + len(names or ())
        for id_ in names or ():
            outcome = self._receive(child, payload.seconds)
            path, _, name = id_.partition("::")
            owners = [each for each in self._targets.get(path, ()) if each.includes(name)]
            self._add(owners, name, outcome)
            self._done.append(id_)
            self._on_progress(len(self._done), total)
            if outcome.get("last") and len(self._done) == total:
                self._targets.clear()
            if outcome.get("last") or self._has_enough:
                return
        if names is not None:
            self._returned = self._receive(child, payload.seconds).get("results")
            self._targets.clear()

    def _follow_collection(self, child: Child) -> list[str] | None:
        """The ids of the tests to come, or None if the child is gone. A file that fails is dropped."""
        size = len(self._targets)
        while True:
            outcome, paths = self._receive(child, self._payload.import_seconds), []
            if isinstance(names := outcome.get("names"), list):
                return list(map(str, names))
            while "file" in outcome or "folder" in outcome:
                paths = [path for path in self._targets if _is_announced(path, outcome)]
                outcome = self._receive(child, self._payload.import_seconds)
            if outcome.get("last") and not paths and len(self._targets) == size:
                paths = list(self._targets)  # No file is to blame, so another child would end the same way.
            if outcome.get("last") or outcome.get("error") or outcome.get("skip"):
                for path in paths:
                    self._add(self._targets.pop(path), IMPORT, outcome)
            if outcome.get("last") or self._has_enough:
                return None

    def _receive(self, child: Child, seconds: Seconds) -> Message:
        outcome = {"seconds": seconds.cpu} | child.receive(seconds.patience)
        self._cpu += number(outcome, "cpu")
        self._wall += number(outcome, "wall")
        for path, line, _ in _read_places(outcome, "lines"):
            self._lines.setdefault(path, set()).add(line)
        return outcome

    def _add(self, owners: Sequence[Target], name: str, outcome: Message) -> None:
        error, words = self._payload.problem(outcome)
        timed_out = error == "time"
        # Code that cannot even be imported without metadata is not excused.
        if error and outcome.get("needs") in self._refused + ("metadata",) * (name != IMPORT):
            error, words = SANDBOX, render_template(f"gates.needs_{outcome['needs']}")
        skip = "" if error else str(outcome.get("skip", ""))
        parts = [str(part or "") for part in (outcome.get("test"), words, outcome.get("code"))]
        for owner in owners:
            case = Case(
                owner.owner,
                owner.index,
                name,
                passed=not error and not skip,
                skipped=bool(skip),
                report="\n".join(filter(None, parts)) or skip,
                error=error,
                near=bool(outcome.get("near")),
                path=owner.path,
                origin="\n".join(parts[error != "AssertionError" :]),
                missing=str(outcome.get("missing", "")),
                checked=bool(outcome.get("checked")) and not outcome.get("swallowed"),
                swallowed=str(outcome.get("swallowed", "")),
                always_equal=bool(outcome.get("always_equal")),
                pinned=bool(outcome.get("pinned")),
                entered=tuple(_read_places(outcome, "entered")),
            )
            self._cases.append(case)
        if timed_out and sum(case.error == "time" for case in self._cases) > self._spare_timeouts:
            # The run has failed already, and one endless loop tends to hang every test.
            self._payload = self._payload.hurried(1, 2)


def _is_announced(path: str, message: Message) -> bool:
    """Whether the step that the child is starting is about this file."""
    return path.startswith(str(message["folder"])) if "folder" in message else path == message["file"]


def _read_places(outcome: Message, key: str) -> list[tuple[str, int, str]]:
    """Nothing that a child sends is trusted to have the right shape."""
    found = []
    for entry in entries if isinstance(entries := outcome.get(key), list) else ():
        match entry:
            case [str(path), int(line), str(name)]:
                found.append((path, line, name))
    return found


def _refused_by(means: str) -> tuple[str, ...]:
    if means == "limits":
        return ()
    return ("process", "network") if launch.moves_files(means) else ("process", "network", "move")
