"""Builds families of related tasks into one registry, and into an empty one each, and compares the two."""

import argparse
import json
import re
import statistics
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cached import CACHE, CachedCrib, CachedModel
from tasks import passes

from toolcrib.engine.config.settings import load_settings
from toolcrib.engine.models import Model, connect
from toolcrib.engine.verifier import Verifier

Row = dict[str, Any]


def build(tasks: list[dict[str, str]], source: Model, verifier: Verifier, cache: Path) -> list[Row]:
    """Builds the tasks in order, into one new registry."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for task in tasks:
            model, started = CachedModel(source, cache), time.monotonic()
            with CachedCrib(Path(folder, "registry.db"), model) as crib:
                result = crib.build(task["task"], examples=[task["example"]])
                closure = crib.closure(result.components[-1].id) if result.ok else []
            own = time.monotonic() - started - model.waited
            name = re.findall(r"`(\w+)`", task["task"])[0]
            right = bool(closure) and passes(verifier, closure, name, task["hidden"])[0]
            row = {"name": name, "stored": bool(closure), "right": right, "depends": len(closure) > 1}
            found.append(row | model.cost | {"own_seconds": own})
            print(json.dumps(found[-1]), file=sys.stderr, flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", type=Path, default=Path(__file__).with_name("families.toml"))
    parser.add_argument("--model", default="")
    parser.add_argument("--jobs", type=int, default=1, help="builds at once, for a server that batches")
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    families = list(tomllib.loads(options.families.read_text()).values())
    settings = load_settings({"parallel": options.jobs})
    with (
        connect(settings, lambda event: None, None, model=options.model) as model,
        Verifier(settings) as verifier,
        ThreadPoolExecutor(options.jobs) as threads,
    ):
        groups = [*families, *([task] for family in families for task in family[1:])]
        built = list(threads.map(lambda tasks: build(tasks, model, verifier, options.cache), groups))
    arms = {
        "one for the family": [row for rows in built[: len(families)] for row in rows[1:]],
        "an empty one": [rows[0] for rows in built[len(families) :]],
    }
    print("| registry | later tasks | stored | right | depend on a stored one | tokens in | tokens out |")
    print("| --- " * 7 + "|")
    for arm, rows in arms.items():
        sums = [
            sum(row[key] for row in rows) for key in ("stored", "right", "depends", "tokens_in", "tokens_out")
        ]
        print(f"| {arm} | {len(rows)} | " + " | ".join(f"{value:,}" for value in sums) + " |")
    shares = [row["own_seconds"] / (row["own_seconds"] + row["seconds"]) for rows in built for row in rows]
    median = statistics.median(shares)
    print(f"\nTime outside the model: {median:.1%} in the median build, and {max(shares):.1%} at most")


if __name__ == "__main__":
    main()
