"""Nothing is paid for twice, and nothing is reused by mistake."""

import pytest
from replies import DOUBLE, DOUBLE_TESTS, asked, ids, notices, reply

from toolcrib.planner import InputError

TASK = "Create a function that doubles a number"
SLUG = "def slugify(title):\n    return '-'.join(title.lower().split())\n"


@pytest.fixture
def slug(crib, server):
    server.add(reply(SLUG, "assert slugify('A b') == 'a-b'", "Make a title safe for a URL."))
    crib.build("slugify a title")
    server.seen.clear()


def test_the_same_request_needs_no_server(crib, server, slug):
    [found] = crib.build("slugify  a title.").components
    assert (found.id, found.outcome, server.seen) == ("slugify@1.0.0", "reused", [])


def test_other_words_and_another_name_reuse_what_passes_the_examples(crib, server, slug):
    [found] = crib.build("hyphenate a heading", examples=["url_part('Big News') == 'big-news'"]).components
    assert (found.id, found.evidence, server.seen) == ("slugify@1.0.0", "user-tested", [])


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


def test_an_update_that_breaks_the_users_test_is_refused(crib, server):
    crib.add(DOUBLE, tests=DOUBLE_TESTS)
    server.responder = lambda body: reply(DOUBLE.replace("2", "3"), "assert double(1) == 3")
    [failure] = crib.build("triple instead", update="double").failures
    assert "--retire test_double" in failure.hint
    assert ids(crib.build("triple instead", update="double", retire=["test_double"])) == ["double@2.0.0"]
