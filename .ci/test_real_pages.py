"""Build, change and cancel through the pages, with a real `serve` and a real Ollama.

The model is too weak to be counted on, so this asserts only what must hold whatever it writes.
"""

import re
from collections.abc import Iterator
from types import SimpleNamespace

import ollama
import pytest
from playwright.sync_api import Page, expect
from services import Process, chromium, serve

PATIENCE_MS = 600_000
WRONG = {"source": "def double(n: int) -> int:\n    return n + 2\n", "tests": "assert double(2) == 4"}


@pytest.fixture(scope="module")
def service(url: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Process]:
    name = ollama.Client(url).list().models[0].model
    db = tmp_path_factory.mktemp("pages") / "registry.db"
    settings = {"TOOLCRIB_ATTEMPTS": "1", "TOOLCRIB_EFFORT": "low", "TOOLCRIB_CONTEXT": "2048"}
    with serve("--model", name, db=db, model=SimpleNamespace(url=url), **settings) as process:
        yield process.ready()


@pytest.fixture(scope="module")
def tab(service: Process) -> Iterator[Page]:
    with chromium() as browser:
        page = browser.new_page(base_url=service.url)
        page.goto(service.link)
        yield page


def ending(tab: Page, *statuses: str) -> str:
    status = tab.locator("#status")
    expect(status).to_have_text(re.compile("done|failed|proposed|cancelled|error"), timeout=PATIENCE_MS)
    assert status.inner_text() in statuses, tab.locator("main").inner_text()
    return status.inner_text()


def build(tab: Page, task: str, example: str) -> None:
    tab.goto("/new")
    tab.get_by_label("What should it do?").fill(task)
    tab.get_by_label("Examples").fill(example)
    tab.get_by_text("other options").click()
    tab.get_by_label("with no plan").check()
    tab.get_by_role("button", name="Build").click()


def test_a_build_stores_what_passes_the_example_or_says_what_to_do(tab: Page, service: Process) -> None:
    build(tab, "Write add_one, which adds one to a number", "add_one(1) == 2")
    status = ending(tab, "done", "failed")
    expect(tab.locator(".attempt > summary").first).to_contain_text("SmolLM2")
    called = service.http.post("/api/v1/components/add_one/call", json={"args": [1]})
    if status == "done":
        assert called.json()["value"] == 2
    else:
        assert called.status_code == 404
        expect(tab.locator(".failure .button").first).to_be_visible()


def test_a_change_stores_nothing_before_it_is_accepted(tab: Page, service: Process) -> None:
    assert service.http.post("/api/v1/components", json=WRONG).json()["components"]
    tab.goto("/components/double")
    tab.get_by_role("link", name="Change", exact=True).click()
    tab.get_by_label("What should change?").fill("Multiply n by 2")
    tab.get_by_label("Examples").fill("double(5) == 10")
    tab.get_by_role("button", name="Propose the change").click()
    status = ending(tab, "proposed", "failed")
    expect(tab.locator(".attempt > summary").first).to_contain_text("SmolLM2")
    assert service.http.get("/api/v1/components/double").json()["versions"] == ["double@1.0.0"]
    if status == "proposed":
        for conflict in tab.get_by_label("Retire").all():
            conflict.check()
        tab.get_by_role("button", name="Accept").click()
        expect(tab.locator("#status")).to_have_text("done")
        assert service.http.post("/api/v1/components/double/call", json={"args": [5]}).json()["value"] == 10


def test_a_run_is_cancelled_and_then_resumed(tab: Page) -> None:
    build(tab, "Write secret, which gives the checksum of a text", "secret('a') == 90210")
    tab.get_by_role("button", name="Cancel").click()
    ending(tab, "cancelled")
    tab.get_by_role("button", name="Resume").click()
    expect(tab.locator("#status")).not_to_have_text("cancelled")
    ending(tab, "failed", "done")
    expect(tab.locator(".attempt > summary").first).to_contain_text("SmolLM2")
