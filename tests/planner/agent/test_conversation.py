"""What the agent is lent, what it is shown, and what is saved of its work."""

import subprocess
from functools import partial
from pathlib import Path

import pytest
from replies import asked, ids

from toolcrib.planner import InputError

DONE = {"tool": "answer", "value": "done"}


def python(code):
    return {"tool": "python", "code": code}


@pytest.fixture(autouse=True)
def notes(isolated):
    Path("notes.txt").write_text("red green red")


@pytest.mark.parametrize("wrap", [lambda ask: ask, lambda ask: partial(ask, folder=".")])
@pytest.mark.parametrize("more", ["allow=['write_file']", "folder='..'"])
def test_a_lent_agent_takes_only_a_question(crib, server, wrap, more):
    server.add(python(f"expert('Write a.txt', {more})"), DONE)
    crib.ask("Go on", tools={"expert": wrap(crib.ask)})
    assert "expert(question: str)" in asked(server, 0) and "unexpected keyword" in asked(server)


def test_what_a_partial_fixes_is_neither_shown_nor_overridden(crib, server):
    def orders(item: str, user: str) -> str:
        """Looks up orders."""
        return f"{item} of {user}"

    server.add(python("orders('pen', user='bob')"), python("orders('pen')"), DONE)
    crib.ask("Go on", tools={"orders": partial(orders, user="ann")})
    assert "orders(item: str) -> str  # Looks up orders." in asked(server, 0)
    assert asked(server, 1).startswith("Error") and asked(server) == "Result: 'pen of ann'"


def test_previews_that_overflow_the_context_are_cut(open_crib, server):
    crib = open_crib(context=4096)
    names = [f"{number}.txt" for number in range(8)]
    for name in names:
        Path(name).write_text("汉字" * 2000, encoding="utf-8")
    server.add({"tool": "read_file", "path": "0.txt"}, python("len(file_0_txt)"), DONE)
    crib.ask(f"Compare {' '.join(names)}")
    assert "the text of 7.txt" in asked(server, 0) and "Compare 0.txt" in asked(server, 0)
    assert asked(server, 1).startswith("file_0_txt = '汉字") and asked(server) == "Result: 4000"


@pytest.mark.parametrize(("question", "is_read"), [("Go on", False), ("What is in local/?", True)])
def test_a_file_that_git_ignores_is_read_only_if_the_question_names_it(crib, server, question, is_read):
    subprocess.run(["git", "init", "-q"], check=True)
    Path(".gitignore").write_text("local/\n")
    Path("local").mkdir()
    Path("local/db.ini").write_text("password = canary")
    server.add({"tool": "read_file", "path": "local/db.ini"}, python("open('local/db.ini').read()"))
    server.add(python("read_file('notes.txt')"), DONE)
    crib.ask(question)
    assert ("canary" in str(server.requests)) == is_read and "red green red" in asked(server)


def test_only_the_steps_behind_the_result_are_saved(crib, server):
    rounds = [
        ["find_files('*')", "words = notes_txt.split()"],
        ["6 * 7", "words.sort()", "write_file('sorted.txt', str(words))"],
        ["words[0]"],
    ]
    with crib.chat(allow=["write_file"]) as chat:
        for steps in rounds:
            server.add(*map(python, steps), DONE)
            chat.ask("Look at notes.txt")
        assert ids(chat.save("first")) == ["first@1.0.0"]
    assert crib.call("first", ["b c a"]).value == "a"
    assert "6 * 7" not in crib.get("first").source_code and "= words\n" not in crib.get("first").source_code


@pytest.mark.parametrize(
    "code",
    [
        "Counter(Path('notes.txt').read_text().split())",
        "d = defaultdict(int)\nfor word in notes_txt.split():\n    d[word] += 1",
        "Counter(notes_txt.split()).keys()",
        "map(len, notes_txt.split())",
        "datetime.timedelta(len(notes_txt))",
    ],
)
def test_a_result_that_is_no_literal_can_be_saved(crib, server, code):
    server.add(python(code), DONE)
    with crib.chat() as chat:
        chat.ask("Look at notes.txt")
        assert ids(chat.save("look")) == ["look@1.0.0"]
    assert crib.get("look").evidence == "user-tested"


def test_a_step_that_writes_is_not_saved(crib, server):
    server.add(python("open('notes.txt', mode='w').write('x')"), DONE)
    with crib.chat(allow=["write_file"]) as chat:
        chat.ask("Change notes.txt")
        with pytest.raises(InputError, match="use open"):
            chat.save("change")
