"""What the pages say, read without a browser."""

import html
import io
import re
import socket
import zipfile
from dataclasses import replace

import pytest
from parts import alone, double, fail, part, quadruple
from replies import DOUBLE, design, ids, reply, step, steps
from scripted import Status
from stored import put

from toolcrib.registry.component import Doubt
from toolcrib.registry.errors import ConflictError, ModelError
from toolcrib.server.one_file import one_file


def words_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", response.text)).split())


def link_of(response, relation):
    return html.unescape(re.search(rf'rel="{relation}" href="([^"]+)"', response.text)[1])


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


def press(http, response, label):
    """Sends what the button of this label would."""
    [address] = re.findall(f'formaction="([^"]+)">{label}<', response.text)[:1]
    back = re.search(r'name="back" value="([^"]*)"', response.text)[1]
    return http.post(html.unescape(address), data={"back": html.unescape(back)}, follow_redirects=True)


def test_any_two_versions_are_compared_and_blanks_are_visible(http, crib):
    for day, (version, gap) in enumerate([("1.0.0", " "), ("2.0.0", "-"), ("1.1.0", "  ")], 1):
        facts = {"created_at": f"2020-01-0{day}T00:00:00+00:00", "reason": "minor: `gap` grew"}
        part(crib, f"def pair(a, b): return a + {gap!r} + b", "pair('a', 'b') != ''", version, **facts)
    page = http.get("/components/pair@1.0.0").text
    assert 'The current version is <a href="/components/pair@2.0.0">' in page and "<code>gap</code>" in page
    made_from = re.findall(r"old=pair%40(\S+)&amp;new=pair%40([\d.]+)", page)
    assert made_from == [("1.0.0", "2.0.0"), ("1.0.0", "1.1.0")]
    compared = http.get("/components/pair/compare?old=pair@2.0.0&new=pair@1.0.0")
    assert "pair('a', 'b')gives 'a-b'gives 'a b'" in words_of(compared)
    assert '<span class="gi">+def pair' in compared.text
    assert "a <mark>␣</mark>b" in http.get("/components/pair/compare?old=pair@1.0.0&new=pair@1.1.0").text


def test_a_page_names_the_files_and_what_no_test_reaches(http, crib):
    source = "def spare():\n    return 1\n\n\ndef low(n):\n    return n or spare()\n\n\n"
    crib.add(f"{source}def high(n):\n    return low(n) + 1\n", tests="assert high(2) == 3", module="picks")
    spare, low, high = (words_of(http.get(f"/components/{name}")) for name in ("spare", "low", "high"))
    assert (
        "No test of its module reaches it" in spare
        and "tests pass" not in spare
        and "Written bythe user" in spare
    )
    assert "Reached through other code by 1 test in test_picks.py" in low
    assert "Filepicks.py" in high and "The user's tests, in test_picks.py" in high
    assert "It stands on code that no test reaches: spare@1.0.0" in high
    assert re.findall(r'name="ref" value="(\w+)"', http.get("/?evidence=untested").text) == ["spare"]

    assert 'data-stamp="untraced"' in http.get("/modules/picks").text
    for traced in map(http.get, ("/modules/picks?seen=1", "/components/low/file")):
        assert re.findall(r'unreached" data-number="(\d+)', traced.text) == ["2"]
        assert re.findall(r'class="badge (\S+)"', traced.text) == ["untested", "user-tested", "user-tested"]
        shown = "".join(re.findall(r"(?s)<pre>(.*?)</pre>", traced.text))
        assert html.unescape(re.sub(r"<[^>]+>", "", shown)) == crib.read_files("picks")[0].text


def test_a_doubt_is_shown_as_text_and_coverage_is_not_rounded_up(http, stocked, crib):
    nearly = replace(crib.get("words").verification, coverage=0.998)
    crib._store.record("words", nearly, doubts=[Doubt("open", "words('`<b>`') gives ['b']")])
    page = http.get("/components/words").text
    assert "`&lt;b&gt;`" in page and "<dd>99%</dd>" in page
    assert "1 question" in http.get("/").text
    blank = http.post("/components/words/settle", data={"doubt": "words('`<b>`') gives ['b']", "answer": " "})
    assert (blank.status_code, len(crib.get("words").doubts)) == (422, 1)


def test_a_page_tells_of_all_that_it_stands_on(http, crib):
    part(crib, "def low(): return 1", requirements=("left-pad",))
    part(crib, "def middle(): return low()")
    part(crib, "def top(): return middle()")
    fail(crib, "middle")
    crib.yank("low@1.0.0")
    said = words_of(http.get("/components/top"))
    assert "fails its tests: middle@1.0.0" in said and "was yanked: low@1.0.0" in said
    assert "Requiresleft-pad" in said and "check its dependencies" in said
    assert "top 1.0.0 function uses failing code" in words_of(http.get("/"))


def test_what_stands_on_a_yanked_version_is_marked_and_moved_within_its_major(http, crib):
    double(crib)
    quadruple(crib)
    double(crib, "n + n", "1.0.1")
    double(crib, "n + n + 1", "2.0.0", "True")
    crib.yank("double@1.0.0")
    assert "quadruple 1.0.0 function uses yanked code" in words_of(http.get("/?q=quadruple"))
    page = http.get("/components/quadruple")
    assert 'double@1.0.0" class="yanked"' in page.text
    button = "Test and move to double@1.0.1"
    assert all(button in http.get(f"/components/double@{each}").text for each in ("1.0.0", "1.0.1"))
    assert "yanked" not in words_of(press(http, page, button))
    assert crib.get("quadruple").dependencies == ("double@1.0.1",)


def test_a_module_with_a_member_a_major_ahead_shows_the_cause_and_the_way_out(http, crib):
    double(crib, module="sums")
    part(crib, "def quadruple(n): return double(double(n))", "quadruple(1) == 4", module="sums")
    double(crib, "n + n", "2.0.0", module="sums")
    pages = [http.get("/modules/sums"), http.post("/download", data={"ref": "sums", "name": "kit"})]
    assert all("quadruple@1.0.0 -> double@1.0.0" in words_of(page) for page in pages)
    assert 'class="badge clashes"' in pages[0].text
    mended = press(http, pages[1], "Test and move all to the newest double")
    assert "from sums_kit import double, quadruple" in words_of(mended)


def test_the_import_lines_of_a_download_work(http, crib, tmp_path):
    for module in ("morse", "rot"):
        crib.add(f"def encode(): return {module!r}", tests=f"assert encode() == {module!r}", module=module)
    for name, refs, printed in [("kit", ["morse", "rot"], "morse\nrot"), ("rot", ["rot"], "rot")]:
        package = {"ref": refs, "name": name}
        shown = re.search(
            r'(?s)id="imports">.*?<pre.*?>(.*?)</pre>', http.get("/download", params=package).text
        )
        lines = re.sub(r"<[^>]+>", "", shown[1]).split("\n")
        for form in ("zip", "wheel"):
            archive = http.post("/download", data=package | {"format": form}).content
            zipfile.ZipFile(io.BytesIO(archive)).extractall(site := tmp_path / name / form)
            assert alone("".join(f"{line}; print(encode())\n" for line in lines), site) == printed


def test_only_true_edges_are_drawn_and_every_dependent_is_reached(http, crib):
    double(crib)
    for n in range(12):
        part(crib, f"def user_{n}(): return double({n})")
    double(crib, "n + n", "2.0.0")
    assert 'class="arrow"' not in http.get("/components/double@2").text
    for version in ("1", "2"):
        page = http.get(f"/components/double@{version}").text
        assert len(set(re.findall(r'href="/components/(user_\d+)', page))) == 12


def test_a_long_list_is_counted_and_paged_both_ways(http, crib):
    one = part(crib, "def f(): pass", description="Counts.", module="tally")
    put(crib._store, [replace(one, name=f"f{n}", names=(f"f{n}",), unit="") for n in range(64)])
    for first in ("/", "/?q=counts", "/?q=tally", "/?module=tally&kind=function"):
        pages = [http.get(first)]
        while 'rel="next"' in pages[-1].text:
            pages.append(http.get(link_of(pages[-1], "next")))
        pages.append(http.get(link_of(pages[-1], "prev")))
        listed = [re.findall(r'name="ref" value="(\w+)"', page.text) for page in pages]
        assert len({*listed[0], *listed[1], *listed[2]}) == 65 and listed[3] == listed[1]
        assert "61 to 65 of 65" in words_of(pages[2])
        assert pages[0].text.index('rel="next"') < pages[0].text.index('name="ref"'), "near, by keyboard"
    assert "Module of this name: tally" in words_of(http.get("/?q=Tally"))


def test_one_file_keeps_private_namesakes_apart_and_refuses_public_ones(crib):
    part(
        crib,
        "from __future__ import annotations\nimport math\n_K = 2\ndef low(): return math.floor(_K)",
        names=["low"],
    )
    part(
        crib,
        "from __future__ import annotations\nimport math\n_K = 30\ndef top(): return low() + _K",
        names=["top"],
    )
    assert alone(f"exec({one_file(crib.closure('top'))!r}); print(top())") == "32"
    part(crib, "from cmath import sqrt\ndef root(): return sqrt(-1)")
    part(crib, "from math import sqrt\ndef both(): return root(), sqrt(4)")
    assert one_file(crib.closure("both")) == ""


BANK = """\
from decimal import Decimal

class Ledger:
    def __init__(self, start): self.amounts = [start]
    def add(self, amount): return self.amounts.append(amount) or self
    def total(self): return sum(self.amounts)

def transfer(source, target, amount): source.add(-amount), target.add(amount)
def gross(rate: Decimal) -> Decimal: return Decimal(100) * (1 + rate)
def spare(n): return n
"""
BANK_TESTS = """\
import pytest
from decimal import Decimal

def test_transfer():
    rich, poor = Ledger(10), Ledger(0)
    transfer(rich, poor, 3)
    assert poor.total() == 3

@pytest.mark.parametrize(("rate", "price"), [("0.5", 150)])
def test_gross(rate, price):
    assert gross(Decimal(rate)) == price
"""


def test_a_call_is_prefilled_from_the_tests_and_gives_what_python_gives(http, crib):
    assert crib.add(BANK, tests=BANK_TESTS, module="bank").ok

    def suggest(name):
        return html.unescape(re.search(r'name="call" value="(.*?)"', http.get(f"/components/{name}").text)[1])

    assert suggest("spare") == ""
    for name, call, said in [
        ("transfer", suggest("transfer"), "It givesCopy 3"),
        ("gross", suggest("gross"), "It givesCopy Decimal('150.0')"),
        ("gross", "gross(0.05)", "It stops with TypeError"),
        ("Ledger", "Ledger(1).add(2).total()", "It givesCopy 3"),
        ("spare", 'spare(" ".join(["Big", "Cat"]))', "It givesCopy 'Big Cat'"),
    ]:
        assert said in words_of(http.post(f"/components/{name}", data={"call": call})), call
    for call in ("spare(A b)", "spare(title)", " ", "x = spare(1)"):
        response = http.post("/components/spare", data={"call": call})
        assert response.status_code == 422 and f'value="{call}"' in response.text


def test_a_broken_run_lists_what_it_kept_and_leaves_no_step_waiting(http, crib, server):
    server.add(steps("one", "two one", "three two"), reply("def one(): return 1", "assert one() == 1"))
    server.add(Status(401, "no such key"))
    with pytest.raises(ModelError):
        crib.build("Write three functions: one, two and three")
    said = words_of(http.get("/runs/1"))
    assert "What it kept one 1.0.0" in said and "three not started" in said and "no such key" in said
    assert "waiting" not in said and "`" not in said.partition("Steps")[0]
    assert [each["id"] for each in http.get("/api/v1/runs/1").json()["components"]] == ["one@1.0.0"]
    assert http.post("/api/v1/runs/1/resume", json={"harder": True}).json()["id"] == 2
    assert crib.run(2).steps == crib.run(1).steps
    server.responder = lambda body: Status(401, "no such key")
    with pytest.raises(ModelError):
        crib.resume(2)
    assert "one kept from an earlier run: one@1.0.0" in words_of(http.get("/runs/2"))

    # As if its server had been killed, and another had just started.
    crib._store.runs.update(2, status="running", owner=f"{socket.gethostname()}/1/gone", result={})
    said = words_of(http.post("/runs/2/cancel", follow_redirects=True))
    assert "It was cancelled. What its finished steps stored is kept. What it kept one 1.0.0" in said
    crib.resume(2, force=True, revive=False)  # As its worker does, if it was just taking the run back.
    assert crib.run(2).status == "cancelled"


def test_a_run_a_module_and_a_component_show_their_requirements(http, crib, server):
    server.whole_modules = True
    planned = [step("one() -> int", "gives 1"), step("two() -> int", "gives 2", on=["one"])]
    server.add(design(*planned, module="nums"), reply("def one(): return 1\n\ndef two(): return one() + 1\n"))
    server.add({"test_code": "def test_1_one():\n    assert one() == 1\n"})
    server.responder = lambda body: {"test_code": ""}
    assert crib.build("one() gives 1, two() gives 2", examples=["two() > 0"]).ok
    rows = ["gives 1test_onepassed", "gives 2unchecked"]
    for path, shown in {"/runs/1": rows, "/modules/nums": rows, "/components/two": rows[1:]}.items():
        said = words_of(http.get(path))
        assert all(row in said for row in shown), said


def test_a_form_comes_back_whole(start, crib):
    http = start(allow_requirements=True)
    typed = {"task": "Add two numbers", "single": "on", "new": "on", "harder": "on", "module": "sums"}
    assert http.post("/new", data=typed).headers["location"] == "/runs/1"
    again = http.get("/new?again=1").text
    assert re.findall(r'name="(\w+)" checked', again) == ["single", "new", "harder"]
    assert 'value="sums"' in again


def test_the_advice_of_a_refused_task_is_a_button(http, crib, server):
    double(crib)
    server.whole_modules = True
    server.responder = lambda body: design(step("double(n: str) -> str"), changes="double")
    typed = {"task": "Fix double so that it takes text"}
    with pytest.raises(ConflictError):
        crib.build(typed["task"])
    refused = http.get("/runs/1")
    assert "--new" not in words_of(refused)
    change, keep_both = map(html.unescape, re.findall(r'href="(/new\?again=1&[^"]+)"', refused.text))
    assert 'name="change" value="double"' in http.get(change).text
    assert 'name="new" checked' in http.get(keep_both).text
    assert http.post("/new", data=typed | {"packages": "left-pad"}).status_code == 403


def test_a_refused_download_is_a_page(http, crib):
    double(crib)
    for name in ("json", "../kit"):
        refused = http.post("/download", data={"ref": "double", "name": name})
        assert refused.status_code == 422 and f'value="{name}"' in refused.text
    fail(crib, "double")
    assert 'role="alert"' in http.post("/download", data={"ref": "double", "name": "kit"}).text


def test_a_page_gives_advice_in_place_of_flags(http, crib, server):
    assert 'href="/runs">List the runs' in http.get("/runs/7").text
    refused = words_of(http.post("/new", data={"task": "Pad a text", "packages": "left-pad"}))
    assert "does without left-pad" in refused and "--" not in refused
    server.models.clear()
    with pytest.raises(ModelError, match="--yes"):
        crib.build("Pad a text")
    stopped = words_of(http.get("/runs/1")).partition("Steps")[0]
    assert "can agree to download Qwen" in stopped and "--" not in stopped


def test_a_page_says_how_to_allow_a_requirement(http, crib):
    part(crib, "def low(): return 1", "low() == 1", requirements=("gadget",))
    refused = http.post("/components/low", data={"call": "low()"})
    assert refused.status_code == 503
    assert "<code>toolcrib allow gadget</code>" in refused.text


@pytest.mark.parametrize(("button", "made"), [("Use third", "third"), ("Build a new one", "sign")])
def test_a_component_that_fits_the_examples_is_offered(http, crib, server, button, made):
    part(crib, "def third(n):\n    return n // 3\n", "third(9) == 3")
    server.add(reply("def sign(n):\n    return (n > 0) - (n < 0)\n"))
    typed = {
        "task": "Create a function for the sign",
        "examples": "sign(5) == 1\nsign(-3) == -1\nsign(0) == 0",
    }
    offer = http.post("/new", data=typed)
    assert not crib.runs()
    [address] = re.findall(f'formaction="([^"]+)">{button}<', offer.text)
    assert http.post(html.unescape(address), data=typed).status_code == 303
    assert ids(crib.resume(1)) == [f"{made}@1.0.0"]


@pytest.mark.parametrize("address", ["/runs/1/accept", "/api/v1/runs/1/accept"])
def test_what_a_servers_caller_accepts_is_not_taken_for_implement(http, crib, server, address):
    double(crib)
    server.add(reply(DOUBLE.replace("n * 2", "n + n"), "assert double(1) == 2"))
    crib.change("double", "Add in place of multiplying", dry_run=True)
    http.post(address)
    assert crib.get("double").version == "1.0.1" and "taken" not in crib.run(1).result
