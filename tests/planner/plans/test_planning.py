import json
from pathlib import Path

import pytest
from replies import (
    DISTANCE,
    DISTANCE_TESTS,
    POINT,
    POINT_TESTS,
    asked,
    design,
    ids,
    notices,
    reply,
    step,
    steps,
)

from toolcrib.planner import InputError, Plan, PlanStep

TASK = "Develop a geometry module: points and distance"


def shape(plan):
    return [(step.name, *step.dependencies) for step in plan.steps]


@pytest.mark.parametrize(
    ("task", "quote"),
    [
        (
            "Develop a module with round_money(amount); and a Ledger that records each total.",
            "records each total",
        ),
        ("Напиши модуль: округление денег и журнал, который хранит итоги.", "который хранит итоги"),
        ("金額を丸める関数と、合計を記録する台帳を作ってください。", "合計を記録する"),
    ],
)
def test_a_right_plan_is_followed_in_any_language(cli, server, task, quote):
    given = step("Ledger()", quote, on=["total"]), step("total(a: list)", on=["round_money"])
    server.add(design(*given, step("round_money(amount: float)"), module="money"))
    printed = cli("plan", task)
    assert [each["name"] for each in printed.json["steps"]] == ["round_money", "total", "Ledger"]
    assert printed.json["module"] == "money" and f'"{quote}"' in printed.out and len(server.requests) == 1


@pytest.mark.parametrize(
    ("wrong", "fault"),
    [
        ([step("totals(rows)", on=["Row"]), step("Row()", on=["totals"])], "circle"),
        ([step("totals(rows) -> dict[name:float]")], "is not valid"),
        ([step("totals(rows: Jar)")], "uses `Jar`, so it needs a step"),
        ([step("totals(rows)", on=["nowhere"])], "uses `nowhere`"),
        ([step("totals(rows)", "multiplies them")], "not in the task"),
        ([step("totals(lines)")], "must be `totals(rows)`"),
        ([step("sums(rows)")], "The tests use `totals`"),
        ([step("totals(rows)"), step("add up")], "not a public Python name"),
        ([step("totals(rows)"), step("totals(rows)")], "Two steps"),
        ([step("totals(rows)"), step("class ValueError(Exception)")], "part of Python"),
    ],
)
def test_a_fault_goes_back_to_the_model_with_its_plan(crib, server, wrong, fault):
    server.add(design(*wrong), "Sorry.", design(step("totals(rows: list) -> dict", "adds up")))
    [mended] = crib.plan("totals(rows) adds up.", examples=["totals([]) == {}"]).steps
    assert mended.signature == "totals(rows: list) -> dict" and fault in asked(server, 1)
    assert wrong[0]["signature"] in server.requests[1]["messages"][-2]["content"]


def test_a_weak_models_methods_join_their_class(open_crib, server):
    given = (
        step("Cart()"),
        step("Cart.add(item: str)", "add(item)"),
        step("size(cart: Cart)"),
    )
    server.add(design(*given))
    cart, size = open_crib(profile="small").plan("Cart has add(item). size(cart) counts them.").steps
    assert (cart.description, cart.requirements, size.dependencies) == (
        "add(item: str)",
        ("add(item)",),
        ("Cart",),
    )
    assert len(server.requests) == 1


def test_a_class_that_only_a_signature_names_gets_a_step(open_crib, server, seen):
    server.add(*[design(step("move(source: Jar, n: int)", "move coins"))] * 2)
    jar, move = open_crib(profile="small").plan("A module to move coins").steps
    assert (jar.name, move.dependencies) == ("Jar", ("Jar",)) and "`Jar`" in notices(seen)
    assert "`Jar`" in asked(server)


def test_a_hint_that_is_never_mended_is_left_out_aloud_and_does_not_touch_the_code(crib, server, seen):
    broken = design(step("one() -> dict[name:float]"), step("two() -> str"))
    server.add(
        broken,
        broken,
        *(reply(f"def {n}() -> int:\n    return 7\n", f"assert {n}() == 7") for n in ("one", "two")),
    )
    assert [each.signature for each in crib.build(TASK).components] == ["one() -> int", "two() -> int"]
    assert "dict[name:float]" in notices(seen)


def test_with_no_usable_plan_nothing_is_built(cli, server):
    server.responder = lambda body: steps("a b", "b a")
    for command in ("build", "plan"):
        failed = cli(command, TASK)
        assert failed.status == 1 and "circle" in failed.out + failed.err
    assert cli("list", "--json").json == []


@pytest.mark.parametrize(
    ("words", "answer", "flag"),
    [
        ("An attrs class Tag", design(step("Tag(name: str)"), packages=["attrs"]), "attrs"),
        ("Read YAML", design(step("load(text: str)"), packages=["pyyaml"]), "pyyaml"),
    ],
)
def test_a_package_that_the_task_asks_for_needs_the_users_word(crib, server, words, answer, flag):
    server.add(answer)
    with pytest.raises(InputError, match=f"--with {flag}"):
        crib.build(words)


@pytest.mark.parametrize(
    ("task", "package"), [("Split an e-mail address", "email-validator"), ("Split a custom list", "toml")]
)
def test_a_package_that_only_sounds_like_the_task_is_no_obstacle(crib, server, task, package):
    server.add(design(step("split(text: str)"), packages=[package]))
    assert [each.name for each in crib.plan(task).steps] == ["split"]


def test_a_weak_models_import_is_put_to_its_plan(open_crib, server):
    server.add("```python\nimport numpy\ndef mean(xs):\n    return numpy.mean(xs)\n```")
    server.add(design(step("mean(xs: list)"), packages=["numpy"]))
    with pytest.raises(InputError, match="--with numpy"):
        open_crib(profile="small").build("A mean, with NumPy")


def test_a_word_that_is_also_a_package_is_no_obstacle(crib, server):
    server.add(reply("def count(zoo):\n    return zoo.count('panda')\n", "assert count(['panda'] * 2) == 2"))
    assert crib.build("Create a function that counts the pandas in a zoo").ok


@pytest.mark.parametrize("profile", ["capable", "small"])
def test_a_task_about_stored_code_is_sent_to_change(open_crib, server, profile):
    crib = open_crib(profile=profile)
    crib.add(POINT, tests=POINT_TESTS)
    server.add(
        *[f"```python\n{POINT}```"] * (profile == "small"), design(step("Point(x, y, z)"), changes="Point")
    )
    with pytest.raises(InputError, match="toolcrib change Point"):
        crib.build("Добавь в Point поле z")


def test_text_with_its_quotes_forgotten_is_asked_about(crib):
    with pytest.raises(InputError, match="`Bob`"):
        crib.build("Greet someone", examples=["greet(Bob) == 'Hello, Bob'"])


def test_the_planner_sees_what_exists_and_a_step_for_it_costs_nothing(crib, server):
    crib.add(POINT, tests=POINT_TESTS)
    server.add(steps("Point", "distance Point"), reply(DISTANCE, DISTANCE_TESTS))
    result = crib.build(TASK)
    assert "class Point:" in asked(server, 0)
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
        ('{"format": 3, "steps": []}', "newer"),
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
