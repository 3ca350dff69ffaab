"""Search quality on CoSQA: mean reciprocal rank, beside SQLite's FTS5 on the same functions.

    python benchmarks/search.py --data FOLDER [--embeddings]

The data is from https://github.com/Jun-jie-Huang/CoCLR, under the Computational Use of Data Agreement.
FOLDER holds gzipped JSON Lines: cosqa-functions.jsonl.gz, with `idx` and `code`, and
cosqa-dev-queries.jsonl.gz, with `query` and its function's `idx`. The functions are only indexed, never run.
"""

import argparse
import hashlib
import json
import re
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from filling import put_unchecked
from tasks import rows

from toolcrib.engine.retrieval.embeddings import load_embedder
from toolcrib.registry.component import Component, Verification
from toolcrib.registry.search.semantic import Embedder
from toolcrib.registry.store.store import Store

CACHE = Path(__file__).parent / ".cache"
DEPTH = 100
UNCHECKED = Verification(passed=True, user_tested=False, tests=0, python="", sandbox="benchmark")


def read(data: Path, name: str) -> list[dict[str, Any]]:
    return list(rows(data / f"{name}.jsonl.gz"))


def as_component(code: str, number: int) -> Component:
    """Names repeat in the corpus, so each gets a number. Some of it is Python 2, so it is not parsed."""
    header = re.search(r"def\s+(\w+)\s*(.*?):\s*(?:#.*?)?\n", code, re.DOTALL)
    docstring = re.search(r"(\"\"\"|''')\s*(.*?)(?:\n\s*\n|\1)", code, re.DOTALL)
    name, parameters = header.groups() if header else ("function", "()")
    return Component(
        name=f"{name}_{number}",
        names=(f"{name}_{number}",),
        kind="function",
        signature=name + " ".join(parameters.split()),
        description=" ".join(docstring[2].split()) if docstring else "",
        source_code=code,
        version="1.0.0",
        verification=UNCHECKED,
    )


class CachedEmbedder:
    """Keeps vectors by their text, so that a second run does not embed the corpus again."""

    def __init__(self, inner: Embedder, cache: sqlite3.Connection) -> None:
        self.name, self._inner, self._cache = inner.name, inner, cache
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        keys = [hashlib.sha256(f"{self.name} {text}".encode()).hexdigest() for text in texts]
        missing = {key: text for key, text in zip(keys, texts, strict=True) if not self._stored(key)}
        made = map(json.dumps, self._inner.embed([*missing.values()]))
        with self._cache:
            self._cache.executemany("INSERT INTO vectors VALUES (?, ?)", zip(missing, made, strict=True))
        return [json.loads(self._stored(key)[0]) for key in keys]

    def _stored(self, key: str) -> Any:
        return self._cache.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()


def plain_fts5(functions: list[dict[str, Any]]) -> Callable[[str], list[int]]:
    table = sqlite3.connect(":memory:")
    table.execute("CREATE VIRTUAL TABLE code USING fts5(body, tokenize = porter)")
    table.executemany("INSERT INTO code (rowid, body) VALUES (:idx, :code)", functions)

    def search(query: str) -> list[int]:
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        hits = table.execute("SELECT rowid FROM code(?) ORDER BY rank LIMIT ?", (match, DEPTH))
        return [number for (number,) in hits]

    return search


def ours(store: Store, embedder: Embedder | None) -> Callable[[str], list[int]]:
    return lambda query: [
        int(hit.name.rpartition("_")[2]) for hit in store.search(query, limit=DEPTH, embedder=embedder)
    ]


def report(label: str, search: Callable[[str], list[int]], queries: list[dict[str, Any]]) -> None:
    started = time.perf_counter()
    reciprocal = []
    for query in queries:
        hits = search(query["query"])
        reciprocal.append(100 / (hits.index(query["idx"]) + 1) if query["idx"] in hits else 0)
    tuning, held_out, whole = map(statistics.mean, (reciprocal[::2], reciprocal[1::2], reciprocal))
    top_ten = 100 * statistics.mean(value >= 10 for value in reciprocal)
    seconds = time.perf_counter() - started
    print(
        f"| {label} | {tuning:.1f} | {held_out:.1f} | {whole:.1f} | {top_ten:.0f}% | {seconds:.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder with the cosqa-*.jsonl.gz files")
    parser.add_argument("--embeddings", action="store_true", help="also measure search with embeddings")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where vectors are kept between runs")
    options = parser.parse_args()
    functions, queries = read(options.data, "cosqa-functions"), read(options.data, "cosqa-dev-queries")
    print("| search | MRR, tuning half | MRR, held-out half | MRR, all | in the top 10 | seconds |")
    print("| --- " * 6 + "|")
    report("plain FTS5", plain_fts5(functions), queries)
    with tempfile.TemporaryDirectory() as folder, Store(f"{folder}/registry.db") as store:
        put_unchecked(store, [as_component(function["code"], function["idx"]) for function in functions])
        report("toolcrib", ours(store, None), queries)
        if options.embeddings:
            options.cache.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(options.cache / "vectors.db")) as cache:
                embedder = CachedEmbedder(load_embedder(lambda _: None), cache)
                report("toolcrib with embeddings", ours(store, embedder), queries)


if __name__ == "__main__":
    main()
