import random
import time
from concurrent.futures import ThreadPoolExecutor

from stored import drain, part, put, spawn, sql, write_pairs

from toolcrib.registry.store.store import Store


def assert_whole(location, acknowledged):
    with Store(location) as store:
        stored = {each.name for each in store.list()}
        highs = {name for name in stored if name.endswith("high")}
        assert highs >= set(acknowledged)
        assert stored - highs == {name.replace("high", "low") for name in highs}
        assert {each.name for each in store.search("shared", limit=len(stored))} == stored - highs
        finished = {id_ for run in store.runs.recent(100) for _, id_ in run.steps.values()}
        assert finished == {f"{name}@1.0.0" for name in highs}
    counted = sql(location, "SELECT term, count(*) FROM postings GROUP BY term")
    assert sorted(sql(location, "SELECT term, components FROM terms WHERE term <> ''")) == sorted(counted)
    if "://" not in location:
        assert sql(location, "PRAGMA integrity_check") == [("ok",)]


def test_eight_processes_create_and_write_at_once(location):
    writers = [spawn(write_pairs, location, f"w{n}", 5) for n in range(8)]
    acknowledged = [name for _, pipe in writers for name in drain(pipe)]
    assert len(acknowledged) == 40
    assert_whole(location, acknowledged)


def test_kill_9_in_the_middle_of_writing(location):
    chance = random.Random(0)
    acknowledged = []
    for n in range(8):
        process, pipe = spawn(write_pairs, location, f"w{n}", 10**6)
        acknowledged.append(pipe.recv())
        time.sleep(chance.uniform(0, 0.05))
        process.kill()
        acknowledged += drain(pipe)
        process.join()
        assert_whole(location, acknowledged)


def test_threads_share_a_store(store):
    def work(n):
        if n % 5 == 0:
            put(store, [part(f"name{n}", "base@1.0.0", description="common")])
        return all(store.closure([hit])[0].name == "base" for hit in store.search("common"))

    put(store, [part("base")])
    with ThreadPoolExecutor(50) as pool:
        assert all(pool.map(work, range(50)))
    assert store.count() == 11
