"""The service under load and under faults, with real processes and a scripted model.

    python benchmarks/service.py [--postgres URL] [--only PART]...

URL is a superuser's, and defaults to TOOLCRIB_TEST_POSTGRES; without one, SQLite is used.

scaling    how much sooner 4 workers finish 40 runs than 1 does, each with its own model server
killed     a worker is killed in mid-step; another finishes its run, and the component is stored once
restarted  `serve` is killed with one run under way and two queued; after a restart, each is stored once
readers    50 concurrent readers of the pages and the API get no error while runs are built
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from toolcrib.planner import Toolcrib

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from scripted import ScriptedServer, Silence
from services import Process, adder, adder_task, eventually, postgres_database, read_during, serve

RUNS = 40
READERS = 50
TARGET = 3.2


@contextmanager
def database(superuser: str) -> Iterator[str]:
    if superuser:
        with postgres_database(superuser) as url:
            yield url
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield f"{folder}/registry.db"


def stored_once(db: str, count: int) -> bool:
    with Toolcrib(db) as crib:
        return [len(crib.history(each.name)) for each in crib.list()] == [1] * count


def drain(db: str, workers: int, reply: float) -> float:
    """Seconds from the first submission to the last run's end, with workers that are already up."""
    with ExitStack() as stack:
        models = [stack.enter_context(ScriptedServer(responder=adder, delay=reply)) for _ in range(workers)]
        front = stack.enter_context(serve("--no-worker", db=db, model=models[0])).ready()
        for worker in [stack.enter_context(Process("worker", db=db, model=model)) for model in models]:
            worker.ready()
        started = time.monotonic()
        runs = [front.submit(adder_task(n)) for n in range(1, RUNS + 1)]
        assert all(front.ended(run)["status"] == "done" for run in runs)
        seconds = time.monotonic() - started
        print(f"  {workers} at work: {seconds:.1f} s, replies {[len(model.requests) for model in models]}")
    assert stored_once(db, RUNS)
    return seconds


def scaling(superuser: str, reply: float) -> bool:
    seconds = {}
    for workers in (1, 4):
        with database(superuser) as db:
            seconds[workers] = drain(db, workers, reply)
    print(f"  4 workers finish {RUNS} runs {seconds[1] / seconds[4]:.2f} times faster (target {TARGET})")
    return seconds[1] / seconds[4] >= TARGET


def killed(superuser: str, reply: float) -> bool:
    with ExitStack() as stack:
        db = stack.enter_context(database(superuser))
        stalled = stack.enter_context(ScriptedServer(Silence()))
        sound = stack.enter_context(ScriptedServer(responder=adder, delay=reply))
        front = stack.enter_context(serve("--no-worker", db=db, model=sound)).ready()
        victim = stack.enter_context(Process("worker", db=db, model=stalled))
        run = front.submit(adder_task(1))
        eventually(lambda: stalled.requests)
        stack.enter_context(Process("worker", db=db, model=sound)).ready()
        victim.kill()
        started = time.monotonic()
        eventually(lambda: sound.requests)
        seconds = time.monotonic() - started
        status, once = front.ended(run)["status"], stored_once(db, 1)
    print(f"  the other worker asked its model {seconds:.1f} s after kill -9; {status}; stored once: {once}")
    return status == "done" and once


def restarted(superuser: str, reply: float) -> bool:
    with database(superuser) as db, ScriptedServer(Silence(), responder=adder, delay=reply) as model:
        with serve(db=db, model=model).ready() as first:
            runs = [first.submit(adder_task(n)) for n in (1, 2, 3)]
            eventually(lambda: model.requests)
            first.kill()
        with serve(db=db, model=model).ready() as second:
            statuses = [second.ended(run)["status"] for run in runs]
        once = stored_once(db, len(runs))
    print(f"  one running and two queued at kill -9; after the restart {statuses}; stored once: {once}")
    return set(statuses) == {"done"} and once


def readers(superuser: str, reply: float) -> bool:
    with (
        database(superuser) as db,
        ScriptedServer(responder=adder, delay=reply) as model,
        serve(db=db, model=model).ready() as front,
    ):
        front.ended(front.submit(adder_task(1)))
        runs = [front.submit(adder_task(n)) for n in range(2, 7)]
        paths = ["/?q=add", "/components/add_1", "/runs", f"/runs/{runs[0]}"]
        paths += ["/api/v1/components?q=add", "/api/v1/components/add_1", "/api/v1/runs"]
        statuses = read_during(front, paths, READERS, lambda: front.ended(runs[-1]))
        built = [front.ended(run)["status"] for run in runs].count("done")
    print(f"  {READERS} readers while {built} of {len(runs)} runs were built; answers: {dict(statuses)}")
    return set(statuses) == {200} and built == len(runs)


def main() -> None:
    parts = {part.__name__: part for part in (scaling, killed, restarted, readers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--postgres", metavar="URL", default=os.environ.get("TOOLCRIB_TEST_POSTGRES", ""))
    parser.add_argument("--reply", type=float, default=3.0, help="seconds that each reply takes")
    parser.add_argument("--only", action="append", choices=parts)
    options = parser.parse_args()
    kind = "PostgreSQL" if options.postgres else "SQLite"
    print(f"{kind}, {options.reply:g} s a reply, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    missed = []
    for name in options.only or parts:
        print(name, flush=True)
        if not parts[name](options.postgres, options.reply):
            missed.append(name)
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
