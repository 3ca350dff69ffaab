"""The agent with a model that needs no guiding, and the writes that no model may make."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from replies import asked, reply
from scripted import ErrorLine

from toolcrib.planner import UnsolvedError
from toolcrib.registry.errors import ModelError

DONE = {"tool": "answer", "value": "done"}
LONG = "".join(f"line {number} of the red file\n" for number in range(2000))
RETYPED = LONG[:150].replace("red", "blue")


def python(code):
    return {"tool": "python", "code": code}


def write(content, **options):
    return {"tool": "write_file", "path": "long.txt", "content": content, **options}


@pytest.fixture
def crib(open_crib):
    Path("long.txt").write_text(LONG)
    opened = open_crib(context=32768, attempts=1)
    model = opened._services.model()
    model.profile = replace(model.profile, bars_tools=False)
    return opened


def test_it_gets_room_and_every_tool_and_no_examples(crib, server):
    server.add(python("long_txt[:5000]"), DONE)
    crib.ask("Save the start of long.txt to b.txt")
    first = server.requests[0]
    assert len(first["messages"]) == 2 and first["options"]["num_predict"] >= 8192
    assert '"answer"' in str(first["format"]).replace("'", '"') and "line 100 " in asked(server, 0)
    assert "b.txt" not in asked(server, 0).partition("Question")[0]
    assert asked(server) == f"Result: {LONG[:5000]!r}"


def test_it_sees_why_a_build_failed(crib, server):
    wrong = reply("def size(text):\n    return 0", "assert size('ab') == 2")
    server.add({"tool": "build", "task": "the size of a text"}, wrong, DONE)
    crib.ask("How long is long.txt?")
    assert "could not be built" in asked(server) and "size('ab')" in asked(server)


@pytest.mark.parametrize(
    ("returns", "value"),
    [(list, [1, "a"]), (dict, {"a": [1]}), (Any, [None]), (Any, None), (list[dict], [{}]), (int | None, 0)],
)
def test_an_answer_can_have_a_loose_type(crib, server, returns, value):
    server.add({"tool": "answer", "value": value})
    assert crib.ask("Go on", returns=returns) == value


@pytest.mark.parametrize(
    ("bad", "error", "cause"),
    [
        ("", UnsolvedError, "empty"),
        (ErrorLine("out of memory"), ModelError, "out of memory"),
        ({"tool": "answer", "value": "many"}, UnsolvedError, "valid integer"),
        (python("1 / 0"), UnsolvedError, "ZeroDivisionError"),
    ],
)
def test_the_same_failure_again_and_again_ends_it_early(crib, server, bad, error, cause):
    server.responder = lambda body: bad
    with pytest.raises(error, match=cause):
        crib.ask("Go on", returns=int)
    assert len(server.requests) <= 4


def test_a_file_is_not_lost_to_its_preview_or_to_an_option(crib, server):
    careless = [
        write(RETYPED),
        write("one more line\n"),
        write("one more line\n", append=True),
        python(f"write_file('./long.txt', {RETYPED!r})"),
        python(f"with open('long.txt', 'w') as f:\n    f.writelines({RETYPED.splitlines(True)!r})"),
    ]
    server.add(*careless, DONE)
    crib.ask("Edit long.txt", allow=["write_file"])
    assert Path("long.txt").read_text() == LONG
    assert all("open(" in asked(server, number + 1) for number in range(len(careless)))


def test_code_may_edit_shorten_and_add_to_a_long_file(crib, server):
    Path(".github").mkdir()
    Path(".github/a.txt").write_text("one\n")
    server.add(python("write_file('long.txt', long_txt.replace('red', 'blue').splitlines()[:9])"))
    server.add(python("open('.github/a.txt', 'a').write('two')"), DONE)
    crib.ask("Edit long.txt", allow=["write_file"])
    assert Path("long.txt").read_text().splitlines() == LONG.replace("red", "blue").splitlines()[:9]
    assert Path(".github/a.txt").read_text() == "one\ntwo"


def test_what_the_user_has_since_written_is_not_lost(crib, server):
    edit = python("write_file('long.txt', long_txt.upper())")
    server.add(python("len(long_txt)"), DONE, edit, python("1"), edit, DONE)
    with crib.chat(allow=["write_file"]) as chat:
        chat.ask("Look at long.txt")
        Path("long.txt").write_text("mine")
        chat.ask("Now shout it")
    assert "has changed" in asked(server, 3) and Path("long.txt").read_text() == "MINE"


def test_the_files_outlive_the_process_and_an_error_resets_no_variable(crib, server):
    server.add(python("long_txt = 'x'"), python("raise ValueError('variables are gone')"), python("long_txt"))
    server.add(python("import os\nos._exit(1)"), python("len(long_txt)"), DONE)
    crib.ask("Look at long.txt")
    assert asked(server, 3) == "Result: 'x'" and asked(server) == f"Result: {len(LONG)}"
