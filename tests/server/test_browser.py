"""Everyday jobs in headless Chromium, 390 px wide and mostly by keyboard."""

import os
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from parts import PASSED, alone, double, geometry, part
from playwright.sync_api import expect
from replies import DOUBLE, WRONG_DOUBLE, reply, steps
from scripted import MODEL, Forever, Silence
from services import TOKEN, Process, adder, adder_task, chromium, hosted, postgres_database, serve

from toolcrib.registry.component import Doubt
from toolcrib.server.app import create_app
from toolcrib.server.service import Policy

MARKUP = "<script>document.title = 'ran'</script><img src=x><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def watched(browser, site):
    """One tab for all the tests, since each new one starts a process, and the faults that it has seen."""
    url, faults = site[1], []
    with browser.new_context(base_url=url, permissions=["clipboard-read", "clipboard-write"]) as context:
        context.request.post("/login", form={"token": TOKEN}, max_redirects=0)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
        yield page, faults


@pytest.fixture
def tab(watched, start, crib):
    """Fails the test if a script breaks, the content policy objects, or anything comes from elsewhere."""
    page, faults = watched
    faults.clear()
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="light")
    with ThreadPoolExecutor(1) as worker:
        start(enqueue=lambda run: worker.submit(crib.resume, run.id))
        yield page
        page.evaluate("sessionStorage.clear(); document.querySelector('main').dataset.stamp = ''")
        for run in crib.runs():
            crib.cancel(run.id)
    assert faults == []


def press(tab, name):
    """Focuses a link or a button, and presses Enter."""
    tab.wait_for_load_state()
    link, button = (tab.get_by_role(role, name=name, exact=True) for role in ("link", "button"))
    link.or_(button).first.press("Enter")


def fits(tab, name):
    tab.wait_for_load_state()
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), name


def test_a_component_is_found_judged_and_copied(tab, crib):
    geometry(crib)
    tab.goto("/")
    tab.keyboard.press("/")
    tab.keyboard.type("how far apart")
    tab.keyboard.press("Enter")
    expect(tab.locator("#count")).to_have_text("1 result")
    press(tab, "distance")
    expect(tab.locator("#evidence .badge")).to_have_text("user-tested")
    press(tab, "Copy with what it uses")
    expect(tab.get_by_text("Copied")).to_be_visible()
    copied = tab.evaluate("navigator.clipboard.readText()")
    assert alone(f"{copied}\nprint(distance(Point(0, 0), Point(3, 4)))") == "5.0"
    press(tab, "Run in the sandbox")
    expect(tab.locator("#returned pre")).to_have_text("5.0")
    fits(tab, "component")
    tab.locator("#graph a", has_text="Point").press("Enter")
    expect(tab.locator("h1")).to_have_text("Point")


def test_a_module_a_component_and_a_selection_are_taken_away_and_live_together(tab, crib, tmp_path):
    double(crib, module="sums")
    part(crib, "def triple(n): return n * 3", module="sums")
    part(crib, "def greet(): return 'hi'")

    def unpack(button):
        with tab.expect_download() as download:
            press(tab, button)
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "site")

    tab.goto("/modules")
    fits(tab, "modules")
    press(tab, "sums")
    expect(tab.locator(".reach")).to_have_text(["the tests reach every line", "1 line that no test reaches"])
    fits(tab, "module")
    press(tab, "Download")
    unpack("Download wheel")
    tab.goto("/components/greet")
    unpack("Download zip")
    for name in ("greet", "triple"):
        tab.goto(f"/?q={name}")
        tab.get_by_label(f"Select {name}").press("Space")
    expect(tab.locator("#picked")).to_have_text("2 selected")
    fits(tab, "list")
    press(tab, "Download the selection")
    tab.get_by_label("Package name").fill("mine")
    expect(tab.locator("#imports pre")).to_have_text("from mine import greet, triple")
    fits(tab, "download")
    unpack("Download zip")
    use = "import sums_kit as a, greet_tools as b, mine\n"
    use += "print(a.double(a.triple(1)), b.greet(), mine.triple(3))"
    assert alone(use, tmp_path / "site") == "6 hi 9"

    tab.goto("/")
    press(tab, "Clear")
    expect(tab.locator("#picked")).to_have_text("0 selected")


def test_a_wrong_answer_is_corrected_and_the_mistaken_test_retired(tab, crib, server):
    part(crib, WRONG_DOUBLE, tests="def test_slip():\n    assert double(5) == 7\n")
    part(crib, "def quadruple(n: int) -> int:\n    return double(double(n))", "quadruple(2) > 5")
    server.responder = lambda body: reply(DOUBLE)
    tab.goto("/components/double")
    press(tab, "Run in the sandbox")
    press(tab, "This answer is wrong")
    expect(tab.get_by_label("Examples")).to_be_focused()
    tab.wait_for_load_state()
    tab.keyboard.type("10")
    fits(tab, "change")
    press(tab, "Propose the change")
    expect(tab.locator("#status")).to_have_text("proposed")
    press(tab, "Discard")
    expect(tab.locator("#status")).to_have_text("discarded")
    assert "discarded" in tab.request.get("/runs").text()
    press(tab, "Edit and try again")
    expect(tab.get_by_label("Examples")).to_have_value("double(5) == 10")
    press(tab, "Propose the change")
    expect(tab.locator("#differences")).to_contain_text("gives 10")
    expect(tab.locator("#proposed .name")).to_have_text(["double", "quadruple"])
    fits(tab, "proposal")
    press(tab, "Accept")
    expect(tab.get_by_label("Retire test_slip")).to_be_focused()
    assert len(crib.history("double")) == 1
    tab.keyboard.press("Space")
    press(tab, "Accept")
    expect(tab.locator("#status")).to_have_text("done")
    fits(tab, "accepted")
    assert crib.call("quadruple", [5]).value == 20


def test_an_untested_component_gets_tests_and_is_renamed_and_removed(tab, crib):
    crib.add("def is_big(n: int) -> bool:\n    return n > 9\n", module="sizes")
    tab.goto("/components/is_big")
    press(tab, "Write them with no model")
    expect(tab.locator(".recorded h2")).to_contain_text("new test")
    fits(tab, "recorded")
    press(tab, "is_big")
    expect(tab.locator("#evidence .badge")).to_have_text("self-tested")
    for name, said in (("not valid", "[role=alert].problem"), ("is_large", "#diff")):
        tab.get_by_label("New name").fill(name)
        press(tab, "Rename")
        expect(tab.locator(said)).to_contain_text(name)
    press(tab, "Accept")
    press(tab, "is_large")
    expect(tab.locator("#versions .name").last).to_have_text("is_big@1.0.0")
    press(tab, "Remove")
    expect(tab.locator("#proposed .badge")).to_have_text("removed")
    press(tab, "Accept")
    expect(tab.locator("#status")).to_have_text("done")
    assert crib.count() == 0


def test_open_questions_are_answered(tab, crib):
    double(crib)
    doubts = [
        Doubt("open", f"double({n}) gives {2 * n}; another gave 0", f"double({n})", f"{2 * n}", ("0",))
        for n in (-1, 7)
    ]
    crib._store.record("double", PASSED, doubts=doubts)
    tab.goto("/questions")
    fits(tab, "questions")
    press(tab, "double")
    expect(tab.locator(".doubt")).to_have_count(2)
    fits(tab, "doubts")
    press(tab, "-2, as it does")
    expect(tab.locator(".doubt")).to_have_count(1)
    assert "double(-1) == -2" in crib.get("double").test_code
    tab.get_by_label("Another answer").fill("raises ValueError")
    tab.keyboard.press("Enter")
    expect(tab.locator("#evidence .badge")).to_have_text("failing")
    press(tab, "Have it mended")
    expect(tab.locator("h1")).to_have_text("Change double")


def test_a_slow_run_ticks_is_cancelled_keeps_its_first_step_and_is_resumed(tab, crib, server):
    server.add(steps("one", "two one"), reply("def one(): return 1", "assert one() == 1"))
    server.add(Forever('{"source_code": "', lambda n: f"x{n} ", 0.2), Silence())
    server.add(reply("def two(): return one() + 1", "assert two() == 2"))
    tab.goto("/new")
    tab.keyboard.type("Write two functions: one and two")
    tab.get_by_role("button", name="Build").dblclick()
    expect(tab.locator("#activity")).to_contain_text("tokens so far")
    fits(tab, "running")
    press(tab, "Cancel")
    expect(tab.locator("#status")).to_have_text("cancelled")
    expect(tab.locator("#result .name")).to_have_text(["one"])
    fits(tab, "cancelled")
    press(tab, "Resume")
    expect(tab.locator("#activity")).to_contain_text("Waiting for the model")
    clock = tab.locator("#heading .clock")
    for _ in range(2):
        expect(clock).not_to_have_text(clock.text_content())
    press(tab, "Cancel")
    press(tab, "Resume")
    expect(tab.locator("#result .name")).to_have_text(["one", "two"])
    assert len(crib.runs()) == 1


def test_a_failed_run_is_tried_harder(tab, crib, server, monkeypatch):
    server.responder = lambda body: reply(WRONG_DOUBLE)
    assert not crib.build("Write double", examples=["double(5) == 10"], plan=False).ok
    tab.goto("/runs/1")
    expect(tab.locator(".failure")).not_to_contain_text("--effort")
    fits(tab, "failed")
    server.responder = lambda body: reply(DOUBLE, "assert double(1) == 2")
    asked = len(server.requests)
    press(tab, "Try harder")
    expect(tab.locator("#result .name")).to_have_text(["double"])
    assert len(server.requests) > asked + 1, "a low effort asks for no second opinion"


def test_a_live_update_leaves_focus_selection_and_scrolling(tab, crib, server):
    allowed = threading.Event()

    def second_try(body):
        allowed.wait(120)
        return adder(body)

    server.add(reply(f"def add_2(number):\n    return number  # {'wide ' * 30}\n"))
    server.responder = second_try
    tab.goto("/new")
    tab.get_by_label("What should it do?").fill(adder_task(2))
    tab.get_by_label("Examples").fill("add_2(1) == 3\n\nadd_2(5) -> 7")
    tab.get_by_text("other options").click()
    tab.get_by_label("with no plan").check()
    press(tab, "Build")
    code = tab.locator(".attempt .python pre").first
    try:
        tab.get_by_text("Attempt 1", exact=True).click()
        code.evaluate("pre => { pre.scrollLeft = 50; getSelection().selectAllChildren(pre) }")
    finally:
        allowed.set()
    expect(tab.locator("#status")).to_have_text("done")
    expect(tab.locator(".attempt > summary .badge")).to_have_text(["failed", "passed"])
    expect(tab.locator(".attempt > summary").first).to_be_focused()
    expect(tab.locator("#result .badge")).to_have_text("user-tested")
    assert code.evaluate("pre => pre.scrollLeft") == 50
    assert tab.evaluate("getSelection().toString()").startswith("def add_2")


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

    light = tab.evaluate("getComputedStyle(document.body).color")
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate("getComputedStyle(document.body).color") != light


def test_a_worker_on_postgresql_builds_what_a_page_asked_for(browser, server):
    if not (superuser := os.environ.get("TOOLCRIB_TEST_POSTGRES")):
        pytest.skip("TOOLCRIB_TEST_POSTGRES is not set")
    server.responder = adder
    with (
        postgres_database(superuser) as url,
        serve("--no-worker", db=url, model=server).ready() as front,
        Process("worker", db=url, model=server, TOOLCRIB_EFFORT="low"),
        browser.new_page() as tab,
    ):
        tab.goto(f"{front.link}&to=/new")
        tab.get_by_label("What should it do?").fill(adder_task(2))
        tab.get_by_text("other options").click()
        tab.get_by_label("with no plan").check()
        press(tab, "Build")
        expect(tab.locator("#status")).to_have_text("done")
        press(tab, "add_2")
        expect(tab.locator("#evidence .badge")).to_have_text("self-tested")
        expect(tab.locator("#evidence")).to_contain_text(MODEL)
        expect(tab.locator("#tests figcaption")).to_contain_text("A model's tests")
        press(tab, "Run in the sandbox")
        expect(tab.locator("#returned pre")).to_have_text("3")
        assert front.http.get("/api/v1/components?q=add_2").json()["components"]


def test_two_servers_on_one_host_sign_in_and_out_apart(browser, http, crib):
    with (
        hosted(create_app(crib, Policy(TOKEN), None)) as other,
        browser.new_context(viewport={"width": 390, "height": 800}) as context,
    ):
        urls = [http.base_url, other.base_url]
        tabs = [context.new_page() for _ in urls]
        for n, tab in enumerate(tabs):
            tab.goto(f"{urls[n]}/runs")
            tab.get_by_label("Token").fill(TOKEN)
            press(tab, "Sign in")
            expect(tab.locator("h1")).to_have_text("Runs")
        fits(tabs[1], "signed-in")
        press(tabs[1], "Sign out")
        expect(tabs[1].locator("h1")).to_have_text("Sign in")
        tabs[1].go_back()
        expect(tabs[1]).to_have_url(f"{urls[1]}/login?to=/runs")
        for tab, url, heading in zip(tabs, urls, ["Not found", "Sign in"], strict=True):
            tab.goto(f"{url}/api/v1/export?ref=absent")
            expect(tab.locator("h1")).to_have_text(heading)
