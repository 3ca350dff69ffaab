"""With default settings, nothing private leaves, nothing is overwritten, and every label is true."""

import contextlib
import subprocess
import zipfile
from pathlib import Path

import pytest
from parts import alone, snapshot
from replies import DOUBLE, DOUBLE_TESTS, reply

SECRET = "hunter2"
LOADING_TEST = """\
import json
from pathlib import Path

from sums import double


def test_double():
    for name in ["cases"]:
        cases = json.loads((Path(__file__).parent / (name + ".json")).read_text())
        assert [double(n) for n in cases] == [2, 20]
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def holds(folder, text):
    return any(text.encode() in data for data in snapshot(Path(folder)).values())


def add_double(cli, tests=DOUBLE_TESTS, *options):
    write({"sums.py": DOUBLE, "test_sums.py": tests})
    return cli("add", "sums.py", "--tests", "test_sums.py", *options)


def test_data_that_git_ignores_is_left_and_what_is_taken_is_listed(cli):
    git("init")
    write({".gitignore": "credentials.json\n", "credentials.json": f'"{SECRET}"', "cases.json": "[1, 10]"})
    Path("linked.json").symlink_to("credentials.json")
    added = add_double(cli, LOADING_TEST)
    assert added.status == 0 and "stored with it: cases.json\n" in added.out
    assert "note credentials.json: Git ignores it." in added.out
    assert cli("export", "--all", "--to", "backup").status == 0
    assert holds("backup", "[1, 10]") and not holds("backup", SECRET)
    assert SECRET.encode() not in Path("registry.db").read_bytes()


def test_ignored_data_is_taken_once_git_tracks_it(cli):
    git("init")
    write({".gitignore": "*.json\n", "cases.json": "[1, 10]"})
    refused = add_double(cli, LOADING_TEST)
    assert refused.status == 1 and "git add -f" in refused.out
    git("add", "-f", "cases.json")
    assert add_double(cli, LOADING_TEST).status == 0


def test_an_ignored_folder_that_is_named_is_taken(cli):
    git("init")
    write({".gitignore": "scratch/\n", "sums.py": DOUBLE})
    write({"scratch/cases.json": "[1, 10]", "scratch/test_sums.py": LOADING_TEST})
    assert cli("add", "sums.py", "--tests", "scratch").status == 0


def test_an_ignored_module_is_taken_only_if_it_is_imported(cli):
    git("init")
    write(
        {
            ".gitignore": "local.py\nrates.py\n",
            "shop/__init__.py": "",
            "shop/local.py": f'def password():\n    """\n    >>> password()\n    {SECRET!r}\n    """\n'
            f"    return {SECRET!r}\n",
            "shop/rates.py": "RATE = 20\n",
            "shop/tax.py": "from shop.rates import RATE\n\n\ndef tax(n):\n    return n * RATE // 100\n",
            "test_tax.py": "from shop.tax import tax\n\n\ndef test_tax():\n    assert tax(50) == 10\n",
        }
    )
    added = cli("add", "shop", "--tests", "test_tax.py", "--json").json
    assert [each["id"] for each in added["components"]] == ["RATE@1.0.0", "tax@1.0.0"]
    assert [each["name"] for each in added["skipped"]] == ["shop/local.py"]


@pytest.mark.parametrize(
    ("task", "source", "tests"),
    [
        (f"Double a number for the account with password {SECRET}", DOUBLE, DOUBLE_TESTS),
        (f"Write double(n: int) -> int, which doubles n for the password {SECRET}", DOUBLE, DOUBLE_TESTS),
        (f"A constant `LIMIT` of 5 for the password {SECRET}", "LIMIT = 5\n", "assert LIMIT == 5\n"),
    ],
)
def test_a_task_is_in_a_backup_and_in_no_other_export(cli, server, task, source, tests):
    server.responder = lambda body: reply(source, tests)
    name = cli("build", task, "--no-plan", "--json").json["components"][0]["name"]
    assert cli("export", name, "--to", "tools").status == 0 and not holds("tools", SECRET)
    assert cli("sync", "tools", "--check").status == 0
    with zipfile.ZipFile(cli("wheel", name, "--name", "mine", "--json").json["path"]) as wheel:
        assert not any(SECRET.encode() in wheel.read(path) for path in wheel.namelist())
    assert cli("export", "--all", "--to", "backup").status == cli("sync", "backup").status == 0
    assert cli("add", "backup", "--db", "restored.db").status == 0
    assert SECRET in cli("show", name, "--json", "--db", "restored.db").json["request"]


def test_the_words_of_a_change_are_not_exported(cli, server):
    add_double(cli)
    server.add(
        reply("def double(n: int) -> int:\n    return n + n\n", DOUBLE_TESTS.replace("_double", "_sum"))
    )
    assert cli("change", "double", f"Add, as the password is {SECRET}", "--yes").status == 0
    cli("export", "double", "--to", "tools")
    assert holds("tools", "n + n") and not holds("tools", SECRET)


def test_two_projects_with_a_utils_py_do_not_write_into_each_other(cli):
    def run(project, *arguments):
        with contextlib.chdir(project):
            return cli(*arguments)

    source = 'def label(n):\n    """\n    >>> label(1)\n    \'1\'\n    """\n    return {}\n'
    write({"shop/utils.py": source.format("str(n)"), "blog/utils.py": source.format("str(abs(n))")})
    assert run("shop", "add", "utils.py").status == 0
    assert run("shop", "export", "label", "--to", "tools").status == 0
    added = run("blog", "add", "utils.py", "--update")
    assert added.status == 0 and "created utils_2.label@1.0.0" in added.out
    assert run("shop", "sync", "tools").status == 0
    assert alone("from tools import label; print(label(-1))", "shop") == "-1"
    assert run("blog", "call", "utils_2.label", "-1").out == "1\n"
    write({"shop/utils.py": source.format("format(n)")})
    assert run("shop", "add", "utils.py", "--update").status == 0


def test_an_exports_tests_are_the_exports_and_still_bind(cli):
    add_double(cli)
    cli("export", "double", "--to", "tools")
    added = cli("add", "tools", "--db", "other.db").out
    shown = cli("show", "double", "--db", "other.db").out
    assert "(the export's)" in added and "The export's tests" in shown
    assert not any(word in added + shown for word in ("user-tested", "(yours)", "Your tests"))
    write({"wrong.py": DOUBLE.replace("* 2", "* 3"), "test_wrong.py": "assert double(1) == 3\n"})
    refused = cli("add", "wrong.py", "--tests", "test_wrong.py", "--update", "--db", "other.db")
    assert refused.status == 1 and "--retire test_double" in refused.out
    cli("export", "double", "--to", "again", "--db", "other.db")
    assert snapshot(Path("again")) == snapshot(Path("tools"))


def test_calling_a_models_tests_a_users_earns_no_label(cli, server):
    server.add(reply(DOUBLE, DOUBLE_TESTS))
    cli("build", "Double a number")
    cli("export", "double", "--to", "tools")
    manifest = Path("tools/toolcrib.json")
    manifest.write_text(manifest.read_text().replace('"author": "model"', '"author": "user"'))
    for path in list(Path("tools").rglob("*model*")):
        path.rename(path.with_name(path.name.replace("model", "user")))
    for db in ("other.db", "registry.db"):
        assert cli("add", "tools", "--db", db, "--json").json["components"][0]["evidence"] == "self-tested"


@pytest.mark.parametrize("was_added", [False, True])
def test_the_tests_of_your_own_backup_can_be_yours_again(cli, was_added):
    add_double(cli)
    cli("export", "--all", "--to", "backup")
    if was_added:
        assert "--mine" in cli("add", "backup", "--db", "other.db").err
    assert "user-tested: 1 test passes (yours)" in cli("add", "backup", "--mine", "--db", "other.db").out
    assert "export's" not in cli("show", "double", "--db", "other.db").out


def test_a_name_in_an_export_keeps_its_meaning(cli):
    write(
        {
            "rot13.py": "import codecs\n\n\ndef encode(text):\n    return codecs.encode(text, 'rot13')\n\n\n"
            "def hide(text):\n    return encode(text)[::-1]\n",
            "test_rot13.py": "assert hide('abc') == 'pon'\n",
            "morse.py": "def encode(text):\n    return text.replace('s', '...')\n",
            "test_morse.py": "assert encode('s') == '...'\n",
        }
    )
    cli("add", "rot13.py", "--tests", "test_rot13.py")
    cli("add", "morse.py", "--tests", "test_morse.py", "--module", "morse")
    cli("export", "morse.encode", "--to", "mytools")
    refused = cli("export", "hide", "--to", "mytools")
    assert refused.status == 2 and "`encode` means morse.encode" in refused.err
    assert alone("from mytools import encode; print(encode('s'))") == "..."
    assert cli("export", "hide", "--to", "more").status == 0


@pytest.mark.parametrize(
    "template",
    [
        "def test_it():\n    assert double(1) == {}\n\n\ndef test_it():\n    assert double(2) == 4\n",
        "class TestIt:\n    def test_it(self):\n        assert double(1) == {}\n\n"
        "    def test_it(self):\n        assert double(2) == 4\n",
        "class TestIt:\n    def test_one(self):\n        assert double(1) == {}\n\n\n"
        "class TestIt:\n    def test_two(self):\n        assert double(2) == 4\n",
    ],
)
def test_a_test_that_a_namesake_hides_is_named(cli, template):
    added = add_double(cli, "from sums import double\n\n\n" + template.format(3))
    assert added.status == 0 and "1 test passes (yours)" in added.out
    assert "never runs: a later one has the same name" in added.out


@pytest.mark.parametrize(
    "body",
    [
        "if double(1):\n        return\n    assert double(1) == 3",
        "for n in []:\n        assert double(n) == 3",
        "return\n    with pytest.raises(TypeError):\n        double(1)",
    ],
)
def test_a_test_that_reaches_none_of_its_checks_is_no_pass(cli, body):
    assert "1 test passes" in add_double(cli, f"{DOUBLE_TESTS}\n\ndef test_idle():\n    {body}\n").out


@pytest.mark.parametrize(
    "body",
    [
        "try:\n        double(None)\n    except TypeError:\n        return\n    assert False",
        "with pytest.raises(TypeError):\n        double(None)\n    return\n    assert double(1) == 3",
    ],
)
def test_a_test_that_returns_after_its_check_passes(cli, body):
    assert "2 tests pass" in add_double(cli, f"{DOUBLE_TESTS}\n\ndef test_none():\n    {body}\n").out


def test_a_models_test_that_returns_before_its_assert_does_not_count(cli, server):
    idle = "def test_idle():\n    return\n    assert double(1) == 3\n"
    server.responder = lambda body: reply(DOUBLE, DOUBLE_TESTS)
    server.add(reply(DOUBLE, f"{DOUBLE_TESTS}\n\n{idle}"))
    built = cli("build", "Double a number")
    assert built.status == 0 and "it ended before any of its checks" in built.err
    assert "test_idle" not in cli("show", "double", "--json").json["test_code"]


def test_tmpdir_and_filterwarnings_work_as_in_pytest(cli):
    source = "import warnings\n\n\ndef save(path, text):\n    {}\n    path.write(text)\n"
    tests = (
        '@pytest.mark.filterwarnings("error")\ndef test_save(tmpdir):\n'
        '    save(tmpdir.join("a"), "b")\n    assert tmpdir.join("a").read() == "b"\n'
    )
    write({"files.py": source.format("warnings.warn('old', DeprecationWarning)"), "test_files.py": tests})
    refused = cli("add", "files.py", "--tests", "test_files.py")
    assert refused.status == 1 and "DeprecationWarning: old" in refused.out
    write({"files.py": source.format("pass")})
    assert "user-tested" in cli("add", "files.py", "--update").out
