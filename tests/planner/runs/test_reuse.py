"""Nothing is paid for twice, and nothing is reused by mistake."""

import pytest
from replies import DOUBLE, DOUBLE_TESTS, asked, ids, notices, reply
from scripted import Status

from toolcrib.planner import InputError

TASK = "Create a function that doubles a number"
SLUG = "def slugify(title):\n    return '-'.join(title.lower().split())\n"
SIGN = "def sign(n):\n    return (n > 0) - (n < 0)\n"
SIGN_TASK = "Create a function that gives the sign of a number"
SIGNS = ["sign(5) == 1", "sign(-3) == -1", "sign(0) == 0"]


@pytest.fixture
def third(crib):
    assert crib.add("def third(n):\n    return n // 3\n", tests="assert third(9) == 3").ok


@pytest.fixture
def slug(crib, server):
    server.add(reply(SLUG, "assert slugify('A b') == 'a-b'", "Make a title safe for a URL."))
    crib.build("slugify a title")
    server.seen.clear()


def test_the_task_does_not_become_a_docstring(crib, server):
    server.add(reply(DOUBLE))
    [double] = crib.build(f"{TASK} for the password canary", examples=["double(4) == 8"]).components
    assert double.source_code == DOUBLE


def test_the_same_request_needs_no_server(crib, server, slug):
    [found] = crib.build("slugify  a title.").components
    assert (found.id, found.outcome, server.seen) == ("slugify@1.0.0", "reused", [])


def test_another_name_is_taken_if_a_fresh_candidate_answers_alike(crib, server, slug):
    server.add(reply("def url_part(text):\n    return '-'.join(word.lower() for word in text.split())\n"))
    for _ in range(2):
        result = crib.build("hyphenate a heading", examples=["url_part('Big News') == 'big-news'"])
        assert ids(result) == ["slugify@1.0.0"] and server.remaining == 0


def test_another_name_is_not_taken_because_the_examples_fit(crib, server, third):
    server.add(reply(SIGN))
    assert ids(crib.build(SIGN_TASK, examples=SIGNS)) == ["sign@1.0.0"]
    assert crib.call("sign", [100]).value == 1 and "sign" not in crib.get("third").test_code


def test_nor_because_it_was_asked_for_in_the_same_words(crib, server):
    server.add(reply("def third(n):\n    return n // 3\n"), reply(SIGN))
    crib.build("Create a function as in the examples", examples=["third(9) == 3"])
    assert ids(crib.build("Create a function as in the examples", examples=SIGNS)) == ["sign@1.0.0"]


def test_nor_because_the_model_chose_its_name_and_tests_that_it_passes(crib, server):
    crib.add("def scale(n):\n    return n // 3\n", tests="assert scale(9) == 3")
    tests = "".join(f"assert {each}\n" for each in SIGNS)
    server.add(reply(SIGN.replace("sign", "scale"), tests.replace("sign", "scale")))
    assert ids(crib.build(SIGN_TASK)) == ["scale_2@1.0.0"]


@pytest.mark.parametrize(("agrees", "made"), [(True, "third@1.0.0"), (False, "sign@1.0.0")])
def test_what_fits_is_offered(open_crib, server, third, agrees, made):
    offers = []
    crib = open_crib(
        choose=lambda question, options: offers.extend(options) or (agrees and options[0]) or None
    )
    server.add(reply(SIGN))
    assert ids(crib.build(SIGN_TASK, examples=SIGNS)) == [made]
    assert offers[0].startswith("third@1.0.0") and server.remaining == agrees


def test_with_no_model_what_fits_is_named_with_the_way_to_take_it(cli, server, third):
    server.responder = lambda body: Status(404, "no such model")
    command = ["build", SIGN_TASK, *(word for each in SIGNS for word in ("--example", each))]
    stopped = cli(*command)
    assert stopped.status == 3 and "--reuse third" in stopped.err
    assert cli(*command, "--example", "sign(100) == 1", "--reuse", "third").status == 1
    assert "reused third@1.0.0" in cli(*command, "--reuse", "third").out


def test_a_mere_search_hit_is_mentioned_when_nobody_is_there(crib, server, seen, slug):
    server.add(reply("def safe(h):\n    return h.replace(' ', '_')", "assert safe('a b') == 'a_b'"))
    assert ids(crib.build("make a heading URL-safe")) == ["safe@1.0.0"]
    assert "already stored: slugify@1.0.0" in notices(seen)


def test_a_mere_search_hit_is_offered(open_crib, slug):
    crib = open_crib(choose=lambda question, options: options[0])
    assert ids(crib.build("make a heading URL-safe")) == ["slugify@1.0.0"]


def test_an_example_that_holds_by_chance_reuses_nothing(open_crib, server):
    crib = open_crib(effort="low")
    crib.add(DOUBLE, tests=DOUBLE_TESTS)
    server.add(reply("def square(n):\n    return n * n"))
    assert ids(crib.build("square a number", examples=["square(2) == 4"])) == ["square@1.0.0"]


def test_new_generates_and_never_becomes_a_version(crib, server, slug):
    server.add(reply(SLUG.replace("'-'", "'_'"), "assert slugify('A b') == 'a_b'"))
    assert ids(crib.build("slugify a title", new=True)) == ["slugify_2@1.0.0"]


def test_a_name_that_the_user_chose_and_that_is_taken_is_an_error(crib, slug):
    with pytest.raises(InputError, match="toolcrib change slugify"):
        crib.build("slugify with underscores", examples=["slugify('a b') == 'a_b'"])


def test_an_update_shows_the_current_code_and_computes_the_version(crib, server):
    crib.add(DOUBLE, tests=DOUBLE_TESTS)
    wider = "def double(n: int, times: int = 1) -> int:\n    return n * 2**times\n"
    server.add(reply(wider, "assert double(1, 3) == 8"))
    assert ids(crib.build("let it double several times", update="double")) == ["double@1.1.0"]
    assert "return n * 2" in asked(server)
    assert crib.build("let it double several times", update="double").components[0].outcome == "reused"


def test_an_update_that_breaks_the_users_test_waits(crib, server):
    crib.add(DOUBLE, tests=DOUBLE_TESTS)
    server.responder = lambda body: reply(DOUBLE.replace("2", "3"), "assert double(1) == 3")
    proposal = crib.build("triple instead", update="double")
    assert [conflict.test for conflict in proposal.conflicts] == ["test_double"] and not proposal.components
    assert ids(crib.accept(retire=["test_double"])) == ["double@2.0.0"]
