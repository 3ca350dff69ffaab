"""Each requirement has a test that can fail, or is named as unchecked."""

import json
import tomllib
from pathlib import Path

import pytest
from replies import DOUBLE, asked, design, ids, reply, step

TASK = (
    "A module for lines. clean(text) strips each line, and blank lines and comments are skipped. "
    "count(text) counts the clean lines."
)
STRIPS, SKIPS, COUNTS = "strips each line", "blank lines and comments are skipped", "counts the clean lines"
CODE = (
    "def clean(text):\n    return [line.strip() for line in text.split('\\n')]\n\n"
    "def count(text):\n    return len(clean(text))\n"
)
STRIP_TEST = "def test_1_strips():\n    assert clean(' a \\nb') == ['a', 'b']\n"


def plan(*quotes):
    steps = [
        step("clean(text: str) -> list[str]", *quotes),
        step("count(text: str) -> int", COUNTS, on=["clean"]),
    ]
    return design(*steps, module="lines", subject="A module for lines")


def count_test(number):
    return f"def test_{number}_counts():\n    assert count('a\\nb\\nc') == 3\n"


def table(result):
    assert result.ok, result.failures
    return {check.requirement: check.verdict for each in result.components for check in each.checks}


@pytest.fixture(autouse=True)
def whole_modules(server):
    server.whole_modules = True


@pytest.mark.parametrize("name", ["invoicing", "hotel", "league"])
def test_a_capable_model_builds_a_large_module_in_three_replies(open_crib, server, name):
    spec = tomllib.loads((Path(__file__).parents[1] / "specs" / f"{name}.toml").read_text(encoding="utf-8"))
    server.add(spec["plan"], reply(spec["source_code"]), {"test_code": spec["test_code"]})
    result, planned = open_crib(effort="normal").build(spec["task"]), json.loads(spec["plan"])
    assert table(result) == {quote: "passed" for each in planned["steps"] for quote in each["requirements"]}
    assert len(result.components) == len(planned["steps"]) and len(server.requests) == 3
    assert {(each.module, each.doubts) for each in result.components} == {(planned["module"], ())}
    assert all(spec["task"].strip() in asked(server, number) for number in range(3))


@pytest.mark.parametrize(
    "idle",
    [
        "",
        "def test_2_skips():\n    clean('')\n    assert count is not None\n",
        count_test(2).replace("count(", "len("),
    ],
)
def test_a_requirement_with_no_test_that_can_fail_is_a_doubt(crib, server, idle):
    server.add(plan(STRIPS, SKIPS), reply(CODE), {"test_code": STRIP_TEST + idle + count_test(3)})
    server.responder = lambda body: {"test_code": ""}
    result = crib.build(TASK)
    assert table(result) == {STRIPS: "passed", SKIPS: "unchecked", COUNTS: "passed"}
    assert [doubt.text for doubt in result.components[0].doubts] == [f'No test has confirmed: "{SKIPS}"']
    server.seen.clear()
    assert table(crib.build(TASK)) == table(result) and server.seen == []


def test_words_that_no_requirement_quotes_are_listed_everywhere(cli, server):
    server.add(plan(STRIPS), reply(CODE), {"test_code": STRIP_TEST + count_test(2)}, {"test_code": ""})
    built = cli("build", TASK)
    assert asked(server).endswith(f"1. and {SKIPS}")
    for shown in (built.out, cli("show", "lines").out, cli("show", "count").out):
        assert "passed     test_counts" in shown and "unchecked  -  " in shown and SKIPS in shown
    assert cli("show", "clean", "--json").json["checks"] == [
        {"requirement": STRIPS, "tests": ["test_strips"], "verdict": "passed"}
    ]


def test_a_plan_whose_quotes_are_all_translated_leaves_the_task_unchecked(open_crib, server):
    task = "clean(text) убирает пробелы по краям строк; count(text) считает эти строки\n" + "-" * 60
    unnumbered = (STRIP_TEST + count_test(2)).replace("test_1", "test").replace("test_2", "test")
    server.add(f"```python\n{CODE}```", plan(STRIPS), *[f"```python\n{unnumbered}```"] * 2)
    assert list(table(open_crib(profile="small").build(task)).values()) == ["unchecked"] * 2


def test_a_weak_models_lone_function_cannot_skip_a_clause_unseen(open_crib, server):
    code = "def clean(text):\n    return [line.strip() for line in text.split('\\n')]\n"
    quotes = design({"name": "clean", "requirements": [STRIPS]}, subject="A function that")
    server.add(f"```python\n{code}```", quotes, f"```python\n{STRIP_TEST}```", "No more.")
    result = open_crib(profile="small").build(f"A function that {STRIPS}; {SKIPS}")
    assert table(result) == {STRIPS: "passed", SKIPS: "unchecked"} and result.components[0].doubts


def test_one_example_does_not_excuse_code_that_fails_a_requirement(open_crib, server):
    tests = STRIP_TEST + "def test_2_skips():\n    assert clean('a\\n\\n# b') == ['a']\n" + count_test(3)
    server.add(plan(STRIPS, SKIPS), reply(CODE), {"test_code": tests}, {"test_code": tests}, reply(CODE))
    result = open_crib(attempts=1).build(TASK, examples=["clean(' a') == ['a']"])
    assert not result.components and "# b" in result.failures[0].reason
    assert "own tests may be" in result.failures[0].hint


def test_a_failing_test_of_a_requirement_is_shown_where_thorough_tests_overrule_it(open_crib, server):
    tests = STRIP_TEST + "def test_2_skips():\n    assert clean('a\\n\\n# b') == ['a']\n" + count_test(3)
    server.add(plan(STRIPS, SKIPS), reply(CODE), {"test_code": tests}, {"test_code": tests})
    result = open_crib(attempts=1).build(
        TASK, examples=[f"clean(' {each}') == ['{each}']" for each in "abcd"]
    )
    assert table(result)[SKIPS] == "failed" and result.components[0].doubts


def test_the_user_is_asked_first_about_what_has_no_test(open_crib, server):
    questions = []

    def choose(question, options):
        questions.append(question)
        return "clean('a\\n\\n# b') == ['a']" if len(questions) == 1 else None

    skipping = (
        "def clean(text):\n    return [s for s in map(str.strip, text.split('\\n')) if s[:1] not in '#']"
    )
    server.add(plan(STRIPS, SKIPS), reply(CODE), {"test_code": STRIP_TEST + count_test(3)}, {"test_code": ""})
    server.add(reply(skipping))
    result = open_crib(choose=choose).build(TASK)
    assert SKIPS in questions[0] and set(table(result).values()) == {"passed"}
    assert result.components[0].evidence == "user-tested"


def test_one_function_takes_one_reply_and_keeps_its_table(open_crib, server):
    tests = "def test_1_doubles():\n    assert double(7) == 7 + 7\n"
    one = design(step("double(n: int) -> int", "doubles a number"), subject="Create a function that")
    server.add(one | {"test_code": tests, "source_code": DOUBLE})
    result = open_crib(effort="normal").build(
        "Create a function that doubles a number", examples=["double(2) == 4"]
    )
    assert ids(result) == ["double@1.0.0"] and table(result) == {"doubles a number": "passed"}
    assert list(server.requests[0]["format"]["properties"])[-2:] == ["test_code", "source_code"]


def test_a_test_that_an_argument_is_left_alone_counts(crib, server):
    tests = "def test_1_sorts():\n    assert ranked([2, 1]) == [1, 2]\n"
    tests += "def test_2_leaves_it():\n    given = [2, 1]\n    ranked(given)\n    assert given == [2, 1]\n"
    one = design(step("ranked(items: list) -> list", "Sort a list", "leave it as it was"))
    server.add(one | {"test_code": tests, "source_code": "def ranked(items):\n    return sorted(items)\n"})
    assert list(table(crib.build("Sort a list, and leave it as it was")).values()) == ["passed", "passed"]


def test_doctor_scores_each_profile(cli, server):
    server.responder = lambda body: "I cannot."
    tried = cli("doctor", "--try", "--json")
    assert [(each["profile"], each["unfinished"]) for each in tried.json["scores"]] == [
        ("small", 3),
        ("capable", 3),
    ]
    assert all(each["tokens"] for each in tried.json["scores"]) and not Path("registry.db").exists()
