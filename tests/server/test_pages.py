import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright
from services import adder, adder_task

from toolcrib.registry.component import Doubt

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<script>document.title = 'ran'</script><img src=x><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def tab(browser, http):
    """Fails the test if a script breaks, the content policy objects, or anything comes from elsewhere."""
    faults = []
    with browser.new_context(base_url=str(http.base_url)) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(str(http.base_url)) or faults.append(asked.url))
        yield page
    assert faults == []


def test_search_and_the_picture_by_keyboard(tab, stocked):
    tab.goto("/")
    tab.keyboard.press("/")
    tab.keyboard.type("url slug")
    tab.keyboard.press("Enter")
    expect(tab.locator(".rows > li")).to_have_count(1)
    tab.get_by_role("link", name="slugify").press("Enter")
    expect(tab.locator("#source .nf")).to_have_text("slugify")
    expect(tab.locator("#evidence .badge")).to_have_text("user-tested")

    tab.locator("#graph a", has_text="words").press("Enter")
    expect(tab.locator("h1")).to_have_text("words")
    tab.locator("#graph a", has_text="slugify").click()
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download zip").click()
    assert download.value.suggested_filename == "mytools.zip"


def test_a_submitted_run_updates_live_down_to_each_attempt(tab, crib, server):
    allowed = threading.Event()

    def second_try(body):
        allowed.wait(120)
        return adder(body)

    server.add({"source_code": "def add_2(number):\n    return number\n", "test_code": "", "description": ""})
    server.responder = second_try
    tab.goto("/new")
    tab.get_by_label("What should it do?").fill(adder_task(2))
    tab.get_by_label("Examples").fill("add_2(1) == 3\n\nadd_2(5) -> 7")
    tab.get_by_text("other options").click()
    tab.get_by_label("with no plan").check()
    tab.get_by_role("button", name="Build").click()
    expect(tab.locator("#status")).to_have_text("queued")
    tab.evaluate("window.sameDocument = true")

    with ThreadPoolExecutor() as pool:
        pool.submit(crib.resume, 1)
        try:
            tab.get_by_text("Attempt 1", exact=True).click()
            expect(tab.locator("#status")).to_have_text("running")
        finally:
            allowed.set()
    expect(tab.locator("#status")).to_have_text("done")
    expect(tab.locator(".attempt > summary .badge")).to_have_text(["failed", "passed", "passed"])
    expect(tab.locator(".attempt .report").first).to_be_visible()
    expect(tab.locator(".attempt > summary").first).to_be_focused()
    expect(tab.locator("#result .badge")).to_have_text("user-tested")
    assert tab.evaluate("window.sameDocument")


def test_text_stays_text_and_fits_a_narrow_screen(tab, crib, server):
    name = "shout_" + "very_" * 14 + "loudly"
    source = f"def {name}(text={MARKUP!r}):\n    return text.upper()  # \u202e\n"
    tests = f"def test_it():\n    assert {name}('<i>') == '<I>'\n"
    server.responder = lambda body: {"source_code": source, "test_code": tests, "description": MARKUP}
    assert crib.build(f"Shout {MARKUP}", plan=False).ok
    tab.set_viewport_size({"width": 320, "height": 640})
    searched = "/?q=%22%3E%3Cb%3Eshout%3Cscript%3E"
    for path in ("/", searched, f"/components/{name}", "/runs", "/runs/1", "/new?again=1", "/components/<b>"):
        tab.goto(path)
        assert tab.locator("main :is(script, b, i, img[src=x])").count() == 0, path
        assert "\u202e" not in tab.content()
        assert "<b>" in tab.locator("main").text_content(), path
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), path


def test_a_run_is_cancelled_and_the_scheme_is_the_systems(tab, crib):
    tab.goto(f"/runs/{crib.submit('Add two numbers', examples=['add(1, 2) == 3'])}")
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator("#status")).to_have_text("cancelled")
    tab.get_by_role("link", name="Edit and try again").click()
    expect(tab.get_by_label("Examples")).to_have_value("add(1, 2) == 3")

    light = tab.evaluate("getComputedStyle(document.body).color")
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate("getComputedStyle(document.body).color") != light


def test_empty_and_error_states(http):
    assert "The crib is empty" in http.get("/").text
    assert "No runs yet" in http.get("/runs").text
    assert 'href="/new?task=parse%20csv"' in http.get("/?q=parse+csv").text
    for path, status in [("/runs/7", 404), ("/nowhere", 404), ("/components/x", 404), ("/?kind=x", 422)]:
        response = http.get(path)
        assert (response.status_code, response.headers["content-type"]) == (
            status,
            "text/html; charset=utf-8",
        )


def test_a_refused_form_keeps_what_was_typed(http):
    response = http.post("/new", data={"task": "Add two numbers", "examples": "one and one make two"})
    assert response.status_code == 422
    assert "is not a Python expression" in response.text
    assert "\none and one make two</textarea>" in response.text


def test_versions_are_shown_with_their_diffs(http, stocked):
    changed = "def words(text: str) -> list[str]:\n    return text.casefold().split()\n"
    assert stocked.add(changed, update=True).ok
    newest = http.get("/components/words").text
    assert '<span class="gi">+    return text.casefold().split()' in newest
    assert "pins version 1.0.0" in newest
    assert (
        'The current version is <a href="/components/words@1.0.1">'
        in http.get("/components/words@1.0.0").text
    )


def test_a_doubt_is_shown_as_text_and_coverage_is_not_rounded_up(http, stocked, crib):
    nearly = replace(crib.get("words").verification, coverage=0.998)
    crib._store.record("words", nearly, doubts=[Doubt("open", "words('<b>') gives ['b']")])
    page = http.get("/components/words").text
    assert "&lt;b&gt;" in page and "<dd>99%</dd>" in page
    assert "1 doubt" in http.get("/").text
