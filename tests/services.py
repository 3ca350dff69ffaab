"""Real `serve` and `worker` processes, for the service's tests and its benchmark."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
from sqlalchemy import create_engine, make_url

PATIENCE = 120
TOKEN = "a-token-for-the-tests"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Each further process costs time, and the pages are all our own.
QUIET += ["--renderer-process-limit=1", "--disable-site-isolation-trials", "--in-process-gpu"]


def eventually(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def client_for(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    # The server speaks plain HTTP, and loading the certificates would take longer than most tests.
    return httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False)


class Process:
    """A toolcrib command that keeps running. It is started at once; `ready` waits until it is up."""

    def __init__(self, *arguments, db, model, **variables):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        own = {"TOOLCRIB_DB": str(db), "TOOLCRIB_HOME": self._folder.name, "OLLAMA_HOST": model.url}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TOOLCRIB_", "OPENAI_"))}
        with self._log.open("w") as log:
            self.popen = subprocess.Popen(
                [sys.executable, "-m", "toolcrib.cli", *arguments],
                env=inherited | own | variables,
                cwd=self._folder.name,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.token = variables.get("TOOLCRIB_TOKEN")
        self.url = self.link = self.http = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.http:
            self.http.close()
        self.popen.terminate()
        try:
            self.popen.wait(30)
        finally:
            self.kill()
            self._folder.cleanup()

    @property
    def log(self):
        return self._log.read_text()

    def ready(self):
        def announced():
            assert self.popen.poll() is None, self.log
            serving = r"^Serving .* at (\S+)\n" + ("" if self.token else r"Sign in: \S+token=(\S+)\n")
            return re.search(f"{serving}|^Waiting for runs", self.log, re.MULTILINE)

        found = eventually(announced, "the process to start")
        self.url, self.token = found[1], self.token or found[2]
        self.link = f"{self.url}/login?token={self.token}"
        self.http = self.url and client_for(self.url, self.token)
        return self

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def submit(self, task, **options):
        response = self.http.post("/api/v1/runs", json={"task": task, "plan": False, "new": True, **options})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def ended(self, run, statuses=("done", "failed", "error", "cancelled")):
        def look():
            found = self.http.get(f"/api/v1/runs/{run}").json()
            return found["status"] in statuses and found

        return eventually(look, f"run {run}")


def serve(*arguments, **options):
    return Process("serve", "--port", "0", *arguments, **options)


@contextmanager
def hosted(app):
    """Serves an application from a thread of this process, and gives a client that sends its token."""
    import uvicorn

    from toolcrib.server import hosting

    with hosting.listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = hosting.address(listener)
        thread.start()
        try:
            with client_for(url, app.state.service.policy.token) as client:
                client.get("/static/tag.svg")
                yield client
        finally:
            app.state.service.closing.set()
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    """The system's own, headless. The test is skipped if there is none."""
    import pytest
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def adder_task(number):
    return f"Write add_{number}, which adds {number} to a number"


def adder(body):
    """A model's right answer to the last `adder_task` in a chat."""
    n = int(re.findall(r"which adds (\d+) to", "".join(each["content"] for each in body["messages"]))[-1])
    return {
        "description": f"Gives a number plus {n}.",
        "source_code": f"def add_{n}(number: int) -> int:\n    return number + {n}\n",
        "test_code": f"def test_it():\n    assert add_{n}(1) == {n + 1}\n    assert add_{n}(-{n}) == 0\n",
    }


def read_during(front, paths, readers, wait):
    """Has each reader go through `paths` until `wait()` returns, and counts the statuses that they got."""
    over = threading.Event()

    def read(start):
        statuses = Counter()
        with client_for(front.url, front.token) as client:
            while not statuses or not over.is_set():
                try:
                    statuses[client.get(paths[(start + statuses.total()) % len(paths)]).status_code] += 1
                except httpx.HTTPError as error:
                    statuses[type(error).__name__] += 1
        return statuses

    with ThreadPoolExecutor(readers) as pool:
        counts = pool.map(read, range(readers))
        try:
            wait()
        finally:
            over.set()
        return sum(counts, Counter())


@contextmanager
def postgres_database(superuser):
    """The URL of a new, empty database, which is dropped afterwards."""
    url, name = make_url(superuser).set(drivername="postgresql+psycopg"), f"service_{uuid.uuid4().hex}"
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()
