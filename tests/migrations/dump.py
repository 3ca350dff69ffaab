"""Prints a small registry of the current format as SQL. Run it once for each new format, and keep the result:

PYTHONPATH=tests python tests/migrations/dump.py > tests/migrations/format_N.sql
"""

import sqlite3
import tempfile
from contextlib import closing

from stored import part, put

from toolcrib.registry.store.store import Store


def fill(store):
    run = store.runs.start("A distance", {"key": "key"}, status="done")
    store.runs.add_event(run, "Notice", {"text": "hello"})
    put(store, [part(f"Point@{version}", kind="type") for version in ("1.0.0", "1.1.0", "2.0.0")])
    distance = part("distance", "Point@1.0.0", description="Measures.", request="Расстояние между точками")
    put(store, [distance], step=(run, "step", "created", distance.id))
    store.yank("Point@1.1.0")
    store.prune([store.yank("Point@2.0.0").id])
    store.conversations.append(store.conversations.start("A talk", "project"), "user", {"text": "hello"})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with Store(f"{folder}/registry.db") as store:
            fill(store)
        with closing(sqlite3.connect(store.location)) as connection:
            for statement in connection.iterdump():
                print(statement.replace("\n\t", "").replace("\n)", ")"))
