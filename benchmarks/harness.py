"""What the benchmarks of building share: their flags, their registries, and how they print."""

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import httpx
from loopback import Json, serve
from proxy import CACHE, Proxy
from tasks import Task, passes

from toolcrib.engine.config.addresses import ollama_url
from toolcrib.engine.config.settings import Settings
from toolcrib.engine.events import Listener
from toolcrib.engine.verifier import Verifier
from toolcrib.planner import Component, InputError, SurroundingsError, Toolcrib

OUTCOMES = ("right", "wrong", "refused")
COSTS = ("tokens_in", "tokens_out", "minutes")


@dataclass(frozen=True)
class Trial:
    """One arm's go at one task."""

    arm: str
    task: Task
    options: argparse.Namespace
    verifier: Verifier
    listener: Listener | None = None

    @contextmanager
    def crib(self, host: str, **settings: Any) -> Iterator[Toolcrib]:
        """An empty registry. With --keep it replaces the one that an earlier run of this trial left."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = self.options.keep or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            name = f"{self.arm}-{self.task.id.replace('/', '-')}.db"
            for suffix in ("", "-wal", "-shm"):
                Path(folder, name + suffix).unlink(missing_ok=True)
            settings = {"listener": self.listener, "model": self.options.model} | settings
            with Toolcrib(folder / name, provider="ollama", host=host, **settings) as crib:
                yield crib

    def passes(
        self, closure: Sequence[Component], checks: str, crib: Toolcrib | None = None
    ) -> tuple[bool, str]:
        verifier = self.verifier.using(crib._store) if crib else self.verifier
        return passes(verifier, closure, self.task.name, checks)

    def judge(self, closure: Sequence[Component], crib: Toolcrib | None = None) -> Json:
        """An empty closure is a refusal. One that is stored needs its `crib`."""
        if not closure:
            return {"outcome": "refused"}
        right, report = self.passes(closure, self.task.hidden, crib)
        outcome = "right" if right else "wrong"
        doubted = any(component.doubts for component in closure)
        row = {"outcome": outcome, f"{outcome}_with_doubt" if doubted else f"{outcome}_without_doubt": True}
        return row if right else row | {"why": report[-300:]}


def build(crib: Toolcrib, text: str, **given: Any) -> tuple[list[Component], Json]:
    """All that was delivered with what it depends on; or nothing, and why, if any step failed."""
    try:
        result = crib.build(text, **given)
    except (InputError, SurroundingsError) as error:
        return [], {"why": error.message}
    if not result.ok:
        return [], {"why": "; ".join(f"{each.name}: {each.reason[:200]}" for each in result.failures)}
    return crib.closure(*(component.id for component in result.components)), {}


def flags(description: str | None, arms: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the file of tasks")
    parser.add_argument("--arms", nargs="+", default=arms, choices=arms)
    parser.add_argument("--only", nargs="+", metavar="ID", help="these tasks alone, such as bank or 12")
    parser.add_argument("--slice", type=_slice, default=slice(None), help="tasks by position, as in 0:30:2")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each registry here, as ARM-TASK.db")
    parser.add_argument("--jobs", type=int, default=1, help="trials at once")
    return parser


def with_model(parser: argparse.ArgumentParser, budget: int = 0) -> argparse.Namespace:
    """Parses the flags of a benchmark that asks the Ollama server at OLLAMA_HOST."""
    parser.add_argument("--model", default=os.environ.get("TOOLCRIB_MODEL"), help="if the server has several")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where replies are kept")
    if budget:
        parser.add_argument(
            "--budget", type=int, default=budget, help="no request after so many tokens a task"
        )
    options = parser.parse_args()
    options.most_tokens = options.budget if budget else float("inf")
    options.host = ollama_url(os.environ.get("OLLAMA_HOST") or "127.0.0.1")
    try:
        installed = httpx.get(f"{options.host}/api/tags", timeout=30, trust_env=False).json()["models"]
    except httpx.TransportError:
        parser.error(f"no Ollama server answers at {options.host}: start one, or set OLLAMA_HOST")
    names = [model["name"].removesuffix(":latest") for model in installed]
    if not options.model and len(names) != 1:
        parser.error(f"choose a --model; the server has: {', '.join(names) or 'none'}")
    options.model = options.model or names[0]
    return options


def metered(attempt: Callable[[Trial, str], Json]) -> Callable[[Trial], Json]:
    """Gives `attempt` the URL of a caching proxy of its own, and adds what it cost to its row."""

    def with_cost(trial: Trial) -> Json:
        proxy = Proxy(trial.options.host, trial.options.cache, trial.options.most_tokens)
        with serve(proxy.answer) as host:
            row = attempt(replace(trial, listener=proxy.listen), host)
        return row | proxy.cost

    return with_cost


def run(tasks: Sequence[Task], options: argparse.Namespace, attempt: Callable[[Trial], Json]) -> list[Json]:
    """A row for each arm and picked task, printed as it comes."""

    def row_of(trial: Trial) -> Json:
        row = {"arm": trial.arm, "task": trial.task.id} | attempt(trial)
        print(json.dumps(row) + "\n", end="", flush=True)
        return row

    picked = _picked(tasks, options)
    with Verifier(Settings()) as verifier, ThreadPoolExecutor(options.jobs) as threads:
        trials = [Trial(arm, task, options, verifier) for task in picked for arm in options.arms]
        return list((map if options.jobs == 1 else threads.map)(row_of, trials))


def print_table(rows: Sequence[Json], options: argparse.Namespace, columns: Sequence[str]) -> None:
    """For each arm, its outcomes and the sum of each of the `columns`."""
    print(f"\n{options.model}, {len(rows) // len(options.arms)} tasks of {options.data.name}\n")
    headings = ["arm", *OUTCOMES, *columns]
    print("| " + " | ".join(headings).replace("_", " ") + " |")
    print("| --- " * len(headings) + "|")
    for arm in options.arms:
        own = [row for row in rows if row["arm"] == arm]
        outcomes = [row["outcome"] for row in own]
        totals = [outcomes.count(outcome) for outcome in OUTCOMES]
        for column in columns:
            totals.append(sum(row.get(column, 0) for row in own))
        print(f"| {arm} | " + " | ".join(f"{round(total, 1):,}" for total in totals) + " |")


def _picked(tasks: Sequence[Task], options: argparse.Namespace) -> Sequence[Task]:
    if options.only:
        tasks = [task for task in tasks if {task.id, task.id.rpartition("/")[2]} & set(options.only)]
    if not tasks[options.slice]:
        raise SystemExit("No task is picked: check --only and --slice.")
    return tasks[options.slice]


def _slice(text: str) -> slice:
    return slice(*(int(bound) if bound else None for bound in text.split(":")))
