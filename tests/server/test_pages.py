"""What the pages say, read without a browser."""

import html
import re
from dataclasses import replace

import pytest
from parts import alone, double, fail, part
from replies import reply, steps
from scripted import Status
from stored import put

from toolcrib.registry.component import Doubt
from toolcrib.registry.errors import ModelError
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


def test_versions_are_shown_with_their_diffs(http, stocked_apart):
    changed = "def words(text: str) -> list[str]:\n    return text.casefold().split()\n"
    assert stocked_apart.add(changed, update=True).ok
    newest = http.get("/components/words").text
    assert '<span class="gi">+    return text.casefold().split()' in newest
    assert "pins version 1.0.0" in newest
    assert (
        'The current version is <a href="/components/words@1.0.1">'
        in http.get("/components/words@1.0.0").text
    )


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


def test_a_doubt_is_shown_as_text_and_coverage_is_not_rounded_up(http, stocked, crib):
    nearly = replace(crib.get("words").verification, coverage=0.998)
    crib._store.record("words", nearly, doubts=[Doubt("open", "words('<b>') gives ['b']")])
    page = http.get("/components/words").text
    assert "&lt;b&gt;" in page and "<dd>99%</dd>" in page
    assert "1 question" in http.get("/").text


def test_a_page_tells_of_all_that_it_stands_on(http, crib):
    part(crib, "def low(): return 1", requirements=("left-pad",))
    part(crib, "def middle(): return low()")
    part(crib, "def top(): return middle()")
    fail(crib, "middle")
    crib.yank("low@1.0.0")
    said = words_of(http.get("/components/top"))
    assert "fails its tests: middle@1.0.0" in said and "was yanked: low@1.0.0" in said
    assert "Requiresleft-pad" in said and "check its dependencies" in said


def test_only_true_edges_are_drawn_and_every_dependent_is_reached(http, crib):
    double(crib)
    for n in range(12):
        part(crib, f"def user_{n}(): return double({n})")
    double(crib, "n + n", "2.0.0")
    assert 'class="arrow"' not in http.get("/components/double@2").text
    for version in ("1", "2"):
        page = http.get(f"/components/double@{version}").text
        assert len(set(re.findall(r'href="/components/(user_\d+)', page))) == 12


def test_dependents_are_moved_from_the_page(http, stocked):
    stocked.add("def words(text: str) -> list[str]:\n    return text.casefold().split()\n", update=True)
    assert http.post("/components/words/upgrade").status_code == 303
    assert stocked.get("slugify").dependencies == ("words@1.0.1",)


def test_a_version_is_compared_with_the_one_that_it_was_made_from(http, crib):
    for day, version in enumerate(["1.0.0", "2.0.0", "1.1.0"], 1):
        double(crib, f"n * {day}", version, created_at=f"2020-01-0{day}T00:00:00+00:00")
    compared = re.findall(r"<span>(\S+ to \S+)</span>", http.get("/components/double").text)
    assert compared == ["1.0.0 to 2.0.0", "1.0.0 to 1.1.0"]


@pytest.mark.parametrize("first", ["/", "/?q=counts", "/?module=tally&kind=function"])
def test_a_long_list_is_counted_and_paged_both_ways(http, crib, first):
    one = part(crib, "def f(): pass", description="Counts.", module="tally")
    put(crib._store, [replace(one, name=f"f{n}", names=(f"f{n}",), unit="") for n in range(64)])
    pages = [http.get(first)]
    while 'rel="next"' in pages[-1].text:
        pages.append(http.get(link_of(pages[-1], "next")))
    pages.append(http.get(link_of(pages[-1], "prev")))
    listed = [re.findall(r'name="ref" value="(\w+)"', page.text) for page in pages]
    assert len({*listed[0], *listed[1], *listed[2]}) == 65 and listed[3] == listed[1]
    assert "61 to 65 of 65" in words_of(pages[2])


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


@pytest.mark.parametrize("call", ["slugify(A b)", "slugify(title)", "print(1)", "slugify"])
def test_a_call_that_cannot_be_tried_is_explained_and_kept(http, crib, call):
    part(crib, "def slugify(title): return title")
    response = http.post("/components/slugify", data={"call": call})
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


def test_a_form_sent_twice_makes_one_run_and_comes_back_whole(start, crib):
    http = start(allow_requirements=True)
    typed = {"task": "Add two numbers", "single": "on", "new": "on", "harder": "on", "module": "sums"}
    assert [http.post("/new", data=typed).headers["location"] for _ in range(2)] == ["/runs/1"] * 2
    again = http.get("/new?again=1").text
    assert re.findall(r'name="(\w+)" checked', again) == ["single", "new", "harder"]
    assert 'value="sums"' in again


def test_the_advice_of_a_refused_task_is_a_button(http, crib):
    double(crib)
    typed = {"task": "Fix double so that it takes text"}
    refused = http.post("/new", data=typed)
    assert "--" not in words_of(refused)
    change, keep_both = re.findall(r'formaction="([^"]+)"', refused.text)
    http.post(change, data=typed)
    http.post(keep_both, data=typed)
    assert (crib.run(1).request["change"], crib.run(2).request["new"]) == ("double", True)
    assert http.post("/new", data=typed | {"packages": "left-pad"}).status_code == 403


def test_a_refused_download_is_a_page(http, crib):
    double(crib)
    for name in ("json", "../kit"):
        refused = http.post("/download", data={"ref": "double", "name": name})
        assert refused.status_code == 422 and f'value="{name}"' in refused.text
    fail(crib, "double")
    assert 'role="alert"' in http.post("/download", data={"ref": "double", "name": "kit"}).text


def test_a_page_says_how_to_allow_a_requirement(http, crib):
    part(crib, "def low(): return 1", "low() == 1", requirements=("gadget",))
    refused = http.post("/components/low", data={"call": "low()"})
    assert refused.status_code == 503
    assert "<code>toolcrib allow gadget</code>" in refused.text
