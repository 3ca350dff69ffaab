import json
from pathlib import Path

import pytest
from replies import DISTANCE, DISTANCE_TESTS, POINT, POINT_TESTS, asked, ids, reply, steps

from toolcrib.planner import InputError, Plan, PlanStep

TASK = "Develop a geometry module: points and distance"


def shape(plan):
    return [(step.name, *step.dependencies) for step in plan.steps]


@pytest.mark.parametrize(
    "task",
    [
        "Create a function that computes a factorial",
        "slugify a title",
        "slugify a title, dropping accents and keeping digits",
        "Write a class for a queue, with push and pop",
    ],
)
def test_one_thing_is_one_step_and_needs_no_planner(crib, server, task):
    assert [step.description for step in crib.plan(task).steps] == [task]
    assert server.requests == []


def test_a_plan_is_ordered_merged_and_rid_of_chores(crib, server):
    server.add(steps("distance Point", "Point", "distance", "write_tests distance"))
    assert shape(crib.plan(TASK)) == [("Point",), ("distance", "Point")]


def test_a_cycle_is_sent_back(crib, server):
    server.add(steps("a b", "b a"), steps("a", "b a"))
    assert shape(crib.plan("Develop a module")) == [("a",), ("b", "a")]
    assert "circle" in asked(server)


def test_with_no_usable_plan_the_task_is_one_step(crib, server):
    server.responder = lambda body: "no"
    assert [step.description for step in crib.plan(TASK).steps] == [TASK]


def test_the_planner_sees_what_exists_and_a_step_for_it_costs_nothing(crib, server):
    crib.add(POINT, tests=POINT_TESTS)
    server.add(steps("Point", "distance Point"), reply(DISTANCE, DISTANCE_TESTS))
    result = crib.build(TASK)
    assert "Point(x: float, y: float)" in asked(server, 0)
    assert [c.outcome for c in result.components] == ["reused", "created"]


def test_each_of_the_users_tests_runs_once_its_names_exist(open_crib, server):
    server.add(steps("Point", "distance Point"), reply(POINT), reply(DISTANCE))
    result = open_crib(effort="low").build(TASK, tests=POINT_TESTS + DISTANCE_TESTS)
    assert [c.evidence for c in result.components] == ["user-tested"] * 2
    assert ["test_distance" in c.test_code for c in result.components] == [False, True]


def test_a_printed_plan_can_be_edited_and_followed(crib, server):
    server.add(steps("Point", "gap Point"), reply(POINT, POINT_TESTS), reply(DISTANCE, DISTANCE_TESTS))
    text = json.dumps(crib.plan("Develop a module").to_json()).replace("gap", "distance")
    Path("my plan.json").write_text(text.replace(", ", ",\r\n"), encoding="utf-16")
    assert ids(crib.build(plan=Path("my plan.json"))) == ["Point@1.0.0", "distance@1.0.0"]


def test_a_plan_of_format_1_opens(crib, server):
    Path("plan.json").write_text(
        '{"format": 1, "task": "Points",'
        ' "steps": [{"name": "Point", "description": "A point.", "dependencies": []},'
        '{"name": "distance", "description": "How far.", "dependencies": ["Point"],'
        ' "signature": "distance(a: Point, b: Point) -> float"}]}'
    )
    server.add(reply(POINT, POINT_TESTS), reply(DISTANCE.replace(" -> float", ""), DISTANCE_TESTS))
    assert crib.build(plan=Path("plan.json")).components[1].signature.endswith("-> float")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\n,", "line 2"),
        ("[" * 100_000, "nested"),
        ('{"format": 2, "steps": []}', "newer"),
        ('{"steps": [{"name": "a"}]}', "description"),
        (json.dumps(steps("a b", "b a")), "circle"),
        (json.dumps(steps("a nowhere")), "neither a step nor stored"),
        (json.dumps(steps("class", "b")), "not a public Python name"),
        (json.dumps(steps(*(f"s{n}" for n in range(201)))), "more than 200"),
        ('{"steps": [{"name": "a", "description": "A.", "signature": "a(x"}]}', "not a signature"),
        ('{"steps": [{"name": "a", "description": "A.", "signature": "b(x)"}]}', "not a signature"),
        ('{"steps": [{"name": "a", "description": "\\ud83d"}]}', "not text"),
        ('{"format": ' + "1" * 5000 + "}", "too long"),
    ],
    ids=range(12),
)
def test_a_bad_plan_is_refused(crib, text, message):
    Path("plan.json").write_text(text)
    with pytest.raises(InputError, match=message):
        crib.build(plan=Path("plan.json"))


def test_a_class_is_held_to_the_parameters_in_its_signature(crib, server):
    plan = Plan("", (PlanStep("Point", "A point.", (), "Point(x: int, y: int)"),))
    server.add(reply(POINT.replace("y:", "z:"), POINT_TESTS), reply(POINT, POINT_TESTS))
    assert ids(crib.build(plan=plan)) == ids(crib.build(plan=plan)) == ["Point@1.0.0"]
    assert "The signature must be" in asked(server)


def test_a_task_in_another_script_is_built_and_found_by_its_words(crib, server):
    server.add(reply("def udvoit(n):\n    return n * 2", "assert udvoit(4) == 8"))
    crib.build(plan=Plan("", (PlanStep("", "Функция, которая удваивает число"),)))
    assert [hit.name for hit in crib.search("удваивает")] == ["udvoit"]


def test_a_type_that_the_model_left_out_gets_the_words_about_it(crib, server):
    proposed = [{"signature": "def mix(a: Colour, b: Colour) -> Colour", "dependencies": []}]
    server.add(json.dumps({"steps": proposed}))
    plan = crib.plan("A paint module. Colour is an enum of RED and BLUE. mix(a, b) gives the darker one.")
    assert [(step.name, step.description) for step in plan.steps] == [
        ("Colour", "Colour is an enum of RED and BLUE."),
        ("mix", "mix(a, b) gives the darker one."),
    ]
