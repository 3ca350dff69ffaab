"""How the registry's operations change with its size, as ratios from one run.

    python benchmarks/scale.py [--sizes 1000 100000]

Components are made from the documented functions of the installed Python code, so that words are as common
or rare as in real code. They are only stored, never run. Filled registries are kept in --cache.
"""

import argparse
import os
import random
import re
import resource
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from unittest.mock import patch

from filling import put_unchecked
from search import CACHE, as_component

from toolcrib.registry.component import Component, Pin, Suite
from toolcrib.registry.search import fulltext
from toolcrib.registry.store.store import Store

SPARE = 200
LISTED = 5000
FUNCTION = re.compile(
    r'^( *)def [a-zA-Z]\w*\([^"#]{0,400}:\n +"""\s*\w.*\n(?:\1 .*\n|\n){1,30}', re.MULTILINE
)

Job = Callable[[int], object]


def corpus(size: int) -> list[str]:
    """Distinct functions in a seeded order, repeated if the environment has too few."""
    found: set[str] = set()
    for folder in {sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")}:
        for path in Path(folder).rglob("*.py"):
            if path.is_file():
                text = path.read_text("utf-8", errors="replace")
                found.update(match[0].strip() for match in FUNCTION.finditer(text))
    functions = sorted(found)
    random.Random(0).shuffle(functions)
    print(f"{len(functions):,} distinct functions", file=sys.stderr)
    spare, rest = functions[:SPARE], functions[SPARE:]
    return spare + [rest[n % len(rest)] for n in range(size)]


def components(functions: Sequence[str]) -> Iterator[Component]:
    """Each pins up to two earlier ones of its group of 20, so closures are alike at every size."""
    chance = random.Random(0)
    group: list[Component] = []
    for n, code in enumerate(functions):
        group = group if n % 20 else []
        pinned = chance.sample(group, min(len(group), chance.randint(0, 2)))
        component = as_component(code, n)
        group.append(
            replace(
                component,
                pins=tuple(Pin(each.name, each.version, each.names) for each in pinned),
                suites=(Suite(f"def test_it():\n    assert {component.name}\n", "model"),),
                request=f"Write a function to {component.description[:100]}",
            )
        )
        yield group[-1]


def filled(cache: Path, size: int, functions: Sequence[str], scratch: Path) -> str:
    """A copy of the cached registry of this size."""
    path = cache / f"snapshots-{size}.db"
    if not path.exists():
        print(f"Filling {path}", file=sys.stderr)
        rest = components(functions[:size])
        with Store(str(scratch / "filling.db")) as store:
            with store._database.read() as connection:
                # Only while filling: the measured connections have the usual cache.
                connection.exec_driver_sql("PRAGMA cache_size = -400000")
            while batch := list(islice(rest, 5000)):
                put_unchecked(store, batch)
        cache.mkdir(parents=True, exist_ok=True)
        shutil.move(scratch / "filling.db", path)
    return str(shutil.copy(path, scratch))


def cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def compare(label: str, first: Job, second: Job, rounds: int) -> None:
    """Medians. The two take turns, so that other load on the machine falls on both alike."""
    walls: tuple[list[float], ...] = ([], [])
    cpus: tuple[list[float], ...] = ([], [])
    for n in range(rounds):
        for job, wall, cpu in zip((first, second), walls, cpus, strict=True):
            wall_start, cpu_start = time.perf_counter(), cpu_time()
            job(n)
            wall.append(time.perf_counter() - wall_start)
            cpu.append(cpu_time() - cpu_start)
    medians = [[1000 * statistics.median(times) for times in clock] for clock in (walls, cpus)]
    print(f"| {label} |", *(f"{a:.1f} | {b:.1f} | {b / a:.2f} |" for a, b in medians), flush=True)


def python(*arguments: str) -> None:
    # An installed toolcrib has its bytecode. Without it, a process would be timed compiling.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=variables)


def toolcrib(store: Store, command: str, arguments: Sequence[str], n: int) -> None:
    python("-m", "toolcrib.cli", command, arguments[n], "--db", store.location)


def store_one(store: Store, spare: Sequence[Component], n: int) -> None:
    put_unchecked(store, [replace(spare[n], version=store.next_version(spare[n].name, None))])


def choose_context(store: Store, tasks: Sequence[str], n: int) -> None:
    store.closure(store.search(tasks[n], limit=8))


def peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def agreement(store: Store, tasks: Sequence[str]) -> str:
    """What bounding the work costs: the hits, against those of a search that reads every posting."""
    bounded = [[hit.id for hit in store.search(task, limit=8)] for task in tasks]
    with patch.multiple(fulltext, POSTINGS=10**9, CANDIDATES=2000):
        full = [[hit.id for hit in store.search(task, limit=8)] for task in tasks]
    first = statistics.mean(a[:1] == b[:1] for a, b in zip(bounded, full, strict=True))
    shared = sum(len({*a} & {*b}) for a, b in zip(bounded, full, strict=True)) / sum(map(len, full))
    return f"the same first hit for {first:.0%} of {len(tasks)} tasks, and {shared:.0%} of the first eight"


def deep_chain(scratch: Path, depth: int) -> str:
    links = [as_component("def link():\n    pass", n) for n in range(depth)]
    pins = chain([()], ((Pin(link.name, link.version, link.names),) for link in links))
    with Store(str(scratch / "chain.db")) as store:
        top = put_unchecked(store, [replace(link, pins=pin) for link, pin in zip(links, pins, strict=False)])[
            -1
        ]
        wall, cpu = time.perf_counter(), cpu_time()
        members = len(store.closure([top]))
        return f"{members:,} members in {time.perf_counter() - wall:.2f} s ({cpu_time() - cpu:.2f} s CPU)"


def measure(sizes: Sequence[int], cache: Path, scratch: Path, processes: int) -> None:
    functions = corpus(max(*sizes, 2000))
    spare = [as_component(code, 10**7 + n) for n, code in enumerate(functions[:SPARE])]
    functions = functions[SPARE:]
    tasks = [f"Write a function to {each.description[:100]}" for each in spare[:100]]
    names = [each.name for each in components(functions[:100])]
    stores = {size: Store(filled(cache, size, functions, scratch)) for size in {*sizes, 200, 2000}}
    small, large = (stores[size] for size in sizes)
    against = f"{sizes[0]:,} against {sizes[1]:,}"

    def by_size(label: str, job: Callable[[Store], Job], rounds: int = 100) -> None:
        compare(f"{label}, {against}", job(small), job(large), rounds)

    print("| work | wall ms | wall ms | ratio | CPU ms | CPU ms | ratio |\n" + "| --- " * 7 + "|")
    by_size("get", lambda store: lambda n: store.get(names[n]))
    by_size("choose a prompt's context", lambda store: partial(choose_context, store, tasks))
    by_size("store one more", lambda store: partial(store_one, store, spare[100:]))
    compare(
        "store one more, 200 against 2,000",
        *(partial(store_one, stores[n], spare) for n in (200, 2000)),
        rounds=50,
    )
    if processes:
        toolcrib(small, "search", tasks, 0)
        by_size("`show` process", lambda store: partial(toolcrib, store, "show", names), processes)
        by_size("`search` process", lambda store: partial(toolcrib, store, "search", tasks), processes)
        compare(
            "`import sqlalchemy, typer` against a `search` process at 200",
            lambda _: python("-c", "import sqlalchemy, typer"),
            partial(toolcrib, stores[200], "search", tasks),
            processes,
        )
    print()
    for size in sizes:
        store = stores[size]
        listing = peak_megabytes(lambda store=store: sum(1 for _ in islice(store.list(), LISTED)))
        context = peak_megabytes(partial(choose_context, store, tasks, 0))
        disk = Path(store.location).stat().st_size / 1e6
        print(
            f"At {size:,}: {disk:.0f} MB on disk; "
            f"peak heap {listing:.1f} MB to list up to {LISTED:,}, {context:.1f} MB for a context."
        )
        print(f"At {size:,}: {agreement(store, tasks[:40])}.")
    print(f"A chain: {deep_chain(scratch, 2000)}.")
    for store in stores.values():
        store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs=2, default=[1000, 100_000], help="each at least 100")
    parser.add_argument("--cache", type=Path, default=CACHE, help="delete it when the index changes")
    parser.add_argument(
        "--processes", type=int, default=9, help="rounds of each whole-process timing, up to 100"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.sizes, options.cache, Path(scratch), options.processes)


if __name__ == "__main__":
    main()
