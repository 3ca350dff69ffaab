"""`change PATH`, `build --into`, `rename --in`, `remove --in` and `diff`, in a repository of the user's."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from projects import edit, run_pytest, write
from replies import asked, reply

PRICES = '''\
"""Prices."""


def discount(units):
    # Agreed with sales.
    return 5 if units >= 100 else 0


def late_fee(days):
    return days * 2
'''
FIFTY = reply("def discount(units):\n    # Agreed with sales.\n    return 5 if units >= 50 else 0\n")
FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
    ".gitignore": ".venv\n",
    "src/shop/__init__.py": "",
    "src/shop/prices.py": PRICES.replace("\n", "\r\n"),
    "src/shop/cart.py": "from .prices import discount\n\n\ndef total(n):\n    return n - discount(n)\n",
    "tests/test_prices.py": (
        "from shop.cart import total\nfrom shop.prices import discount, late_fee\n\n\n"
        "def test_discount():\n    assert discount(10) == 0\n    assert discount(100) == 5\n\n\n"
        "def test_total():\n    assert total(200) == 195\n\n\n"
        "def test_late_fee():\n    assert late_fee(2) == 4\n"
    ),
    "scripts/report.py": "from shop.prices import discount\n\nprint(discount(3))\n",
}
BUG = {
    "tests/test_bug.py": "from shop.prices import discount\n\ndef test_50():\n    assert discount(50) == 5\n"
}
PATH = "src/shop/prices.py"
MENDED = FILES[PATH].replace("100", "50").encode()


def git(*arguments, **options):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def commit(files):
    write(files)
    git("add", "-A")
    git("commit", "-qm", "work")


@pytest.fixture(autouse=True)
def repository(isolated, monkeypatch):
    os.mkdir("repository")
    monkeypatch.chdir("repository")
    git("init", "-q")
    commit(FILES)


def test_a_failing_test_is_mended_by_one_line_and_nothing_else_is_touched(cli, server, crib):
    commit(BUG | {"tests/test_old.py": "def test_never_passed():\n    assert 1 == 2\n"})
    Path(PATH).chmod(0o755)
    edit("src/shop/cart.py", "def total", "# Not committed.\ndef total")
    mine = git("diff", "src/shop/cart.py")
    server.add(FIFTY)
    ran = cli("change", "src/shop", "--tests", "tests/test_bug.py", "--yes")
    assert ran.status == 0, ran
    assert Path(PATH).read_bytes() == MENDED and Path(PATH).stat().st_mode & 0o777 == 0o755
    assert git("status", "--short") == f" M src/shop/cart.py\n M {PATH}\n"
    assert git("diff", "src/shop/cart.py") == mine and crib.count() == 0
    for expected in ("+    return 5 if units >= 50", "Version bump: ", "discount(50)", "test_never_passed"):
        assert expected in ran.out
    assert "units >= 50" in cli("runs", 1).out and cli("resume", 1).status == 2


def test_without_agreement_nothing_is_written_and_the_advice_applies_it(cli, server, monkeypatch):
    commit(BUG)
    monkeypatch.chdir("tests")
    server.add(FIFTY, FIFTY)
    printed = cli("change", f"../{PATH}", "--patch")
    ran = cli("change", f"../{PATH}", "--tests", "test_bug.py::test_50", "--json")
    assert (printed.status, ran.status, ran.json["written"], git("status", "--short")) == (0, 1, False, "")
    advice = shlex.split(ran.err.rpartition("diff: ")[2])
    assert Path(advice[-1]).read_bytes().decode() == printed.out
    subprocess.run(advice, check=True)
    assert Path("..", PATH).read_bytes() == MENDED


def test_a_file_that_is_edited_while_the_model_writes_is_kept(cli, server):
    commit(BUG)
    server.responder = lambda body: write({PATH: FILES[PATH] + "# Meanwhile.\r\n"}) or FIFTY
    ran = cli("change", PATH, "--yes")
    assert ran.status == 2 and "was edited meanwhile" in ran.err
    assert Path(PATH).read_bytes().decode() == FILES[PATH] + "# Meanwhile.\r\n"


def test_a_change_that_does_not_pass_writes_nothing(cli, server):
    test = "import shop.prices\n\ndef test_50():\n    off = 5\n    assert off == shop.prices.discount(50)\n"
    commit({"tests/test_bug.py": test})
    server.add(reply("def discount(units):\n    return 7\n"))
    assert cli("change", PATH, "--yes", "--attempts", 1).status == 1
    assert "got 0, wanted 5" in asked(server)
    assert git("status", "--short") == ""


@pytest.mark.parametrize("path", [PATH, "src/shop/names.py"])
def test_new_code_goes_into_the_file_with_its_tests(cli, server, path):
    code = 'def foreign_key(name):\n    return name.lower() + "_id"\n'
    server.add(reply(code))
    ran = cli(
        "build", "Add foreign_key(name)", "--into", path, "--example", "foreign_key('A') == 'a_id'", "-y"
    )
    assert ran.status == 0 and "Version bump: minor" in ran.out, ran
    assert Path(path).read_text() == (f"{PRICES}\n\n{code}" if path == PATH else code)
    assert run_pytest() == "4 passed"


@pytest.mark.parametrize("means", ["auto", "bubblewrap"])
def test_the_projects_own_environment_is_there_and_is_read_only(cli, monkeypatch, means):
    if means != "auto" and subprocess.run(f"bwrap --ro-bind / / {sys.executable} -V", shell=True).returncode:
        pytest.skip("bubblewrap does not run here")
    monkeypatch.setenv("TOOLCRIB_SANDBOX", means)
    packages = Path(".venv/lib/python{}.{}/site-packages".format(*sys.version_info))
    write({".venv/pyvenv.cfg": "", packages / "rates.py": "VAT = 19\n"})
    tests = "import pytest\nimport rates\n\n\ndef test_read_only():\n    with pytest.raises(OSError):\n"
    commit(
        {
            "tests/test_rates.py": tests + "        open(rates.__file__, 'a')\n",
            "src/shop/__init__.py": "import rates\n",
        }
    )
    ran = cli("rename", "late_fee", "fine", "--in", PATH, "--json", "--dry-run")
    assert (ran.status, ran.json["excused"], ran.json["bump"]) == (0, [], "major"), ran


def test_a_link_carries_nothing_in_and_tests_that_cannot_load_prove_nothing(cli):
    write({"../private.py": "KEY = 'hunter2'\n"})
    Path("src/shop/key.py").symlink_to(Path("../private.py").resolve())
    commit({"src/shop/__init__.py": "from .key import KEY\n"})
    for arguments in (["rename", "late_fee", "fine", "--in", PATH, "--yes"], ["diff", "HEAD", "--check"]):
        ran = cli(*arguments)
        assert ran.status == 3 and "No module named 'shop.key'" in ran.err, ran
    assert git("status", "--short") == ""


def test_a_rename_reaches_callers_tests_and_scripts_with_no_model(cli):
    assert cli("rename", "discount", "rebate", "--in", "src/shop", "--yes").status == 0
    assert Path(PATH).read_bytes().decode() == FILES[PATH].replace("discount", "rebate")
    assert Path("scripts/report.py").read_text() == FILES["scripts/report.py"].replace("discount", "rebate")
    assert run_pytest() == "3 passed"


def test_a_removal_takes_its_tests_along_and_is_refused_while_code_uses_it(cli):
    refused = cli("remove", "discount", "--in", PATH, "--yes")
    assert refused.status == 2 and "used by total" in refused.err and git("status", "--short") == ""
    assert cli("remove", "late_fee", "--in", PATH, "--yes").status == 0
    assert "late_fee" not in Path(PATH).read_text() and run_pytest() == "2 passed"


def test_yes_alone_does_not_replace_a_test_of_the_users(cli, server):
    answer = reply(
        "def late_fee(days):\n    return days * 3\n", "def test_late_fee():\n    assert late_fee(2) == 6\n"
    )
    server.add(*[answer | {"outdated_tests": ["test_late_fee"]}] * 3)
    printed = cli("change", PATH, "The late fee is 3 a day", "--patch")
    assert (printed.status, printed.out) == (1, "")
    ran = cli("change", PATH, "The late fee is 3 a day", "--yes")
    assert ran.status == 1 and git("status", "--short") == ""
    flags = shlex.split(ran.err.partition("To allow that, add ")[2].partition("\n")[0])
    assert cli("change", PATH, "The late fee is 3 a day", "--yes", *flags).status == 0
    assert "late_fee(2) == 6" in Path("tests/test_prices.py").read_text() and run_pytest() == "3 passed"


def test_stored_code_is_renamed_and_removed_by_the_same_commands(cli, crib):
    assert crib.add(Path(".")).ok
    assert cli("rename", "late_fee", "fine", "--yes").status == 0
    assert crib.call("fine", [3]).value == 6
    assert [each.name for each in crib.history("fine")] == ["late_fee", "fine"]
    assert cli("remove", "fine", "--yes").status == 0
    assert [each.name for each in crib.list()] == ["discount", "total"]


@pytest.mark.parametrize(
    ("files", "module"),
    [
        ({"app/rules/fees.py": "", "tests/test_a.py": "from app.rules.fees import old"}, "app/rules/fees.py"),
        ({"lib/fees/__init__.py": "", "tests/test_a.py": "from fees import old"}, "lib/fees/__init__.py"),
        ({"src/fees.py": "", "tests/test_a.py": "from src.fees import old"}, "src/fees.py"),
        ({"fees.py": "", "test_a.py": "from fees import old"}, "fees.py"),
    ],
)
def test_the_module_is_imported_as_its_tests_import_it(crib, files, module):
    tests = {name: f"{text}\n\n\ndef test_it():\n    assert old() == 1\n" for name, text in files.items()}
    write(tests | {module: "def old():\n    return 1\n", "setup.py": ""}, "inner")
    change = crib.rename_in(Path("inner", module), "old", "new")
    assert change.patch.paths == sorted(f"inner/{name}" for name in files) and not change.impact.excused


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["change", "src/shop/typo.py", "x"], "does not exist"),
        (["change", "tests/test_prices.py", "x"], "holds tests"),
        (["change", PATH, "--tests", "typo.py"], "typo.py does not exist"),
        (["change", PATH, "--tests", "tests/test_prices.py::test_typo"], "has no test test_typo"),
        (["change", "wide.py", "x"], "cannot load wide.py as it is saved"),
        (["change", PATH, "x", "--patch", "--json"], "exclude each other"),
        (["change", "discount", "x", "--patch"], "--patch needs a path"),
        (["build", "x", "--into", "src/shop"], "cannot import"),
        (["diff", "src", "scripts", "--in", "/src"], "relative path"),
        (["diff", "v9.9"], "neither a folder nor a git revision"),
    ],
)
def test_bad_input_is_explained(cli, arguments, message):
    write({"wide.py": PRICES.encode("utf-16")})
    ran = cli(*arguments)
    assert ran.status == 2 and message in ran.err, ran


def test_diff_gives_the_bump_between_revisions_and_leaves_the_repository_alone(cli):
    assert cli("diff", "HEAD", "--json").json["bump"] == ""
    commit(
        {
            PATH: PRICES + "\n\ndef tip(amount):\n    return amount // 10\n",
            ".gitattributes": "tests export-ignore",
        }
    )
    added = cli("diff", "HEAD~", "HEAD", "--check")
    assert added.status == 0 and "Version bump: minor" in added.out

    edit(PATH, "days * 2", "days * 3")
    edit("tests/test_prices.py", "== 4", "== 6")
    status = git("status", "--short")
    broke = cli("diff", "HEAD", "--check", "--json")
    assert (broke.status, broke.json["bump"]) == (1, "major") and git("status", "--short") == status
    assert [each["name"] for each in broke.json["broken"]] == ["tests/test_prices.py::test_late_fee"]
    examples = [each for found in broke.json["comparisons"] for each in found["examples"]]
    assert {"call": "late_fee(2)", "old": "gives 4", "new": "gives 6"} in examples


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ({"m.py": PRICES}, {"m/__init__.py": PRICES}, []),
        (
            {"m/__init__.py": "from .p import late_fee\n", "m/p.py": PRICES},
            {"m/__init__.py": "", "m/p.py": PRICES},
            ["m.late_fee"],
        ),
        (
            {"m/__init__.py": PRICES, "m/alias.py": "from . import late_fee\n"},
            {"m/__init__.py": PRICES},
            ["m.alias"],
        ),
    ],
)
def test_diff_goes_by_what_can_be_imported_from_two_folders(cli, old, new, changes):
    write(old | {"setup.py": ""}, "../old")
    write(new | {"setup.py": ""}, "../new")
    ran = cli("diff", "../old", "../new", "--check", "--json")
    assert (list(ran.json["changes"]), ran.status) == (changes, len(changes))


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("scripts/report.py", ["rename", "discount", "rebate", "--in", "src/shop", "--yes"]),
        ("src/shop/cart.py", ["diff", "HEAD", "--check"]),
    ],
)
def test_a_file_that_matters_and_cannot_be_parsed_is_named(cli, path, arguments):
    write({path: FILES[path] + "def (\n"})
    ran = cli(*arguments)
    assert ran.status == 2 and f"{Path(path).name}, line" in ran.err, ran


def test_test_files_that_python_cannot_load_do_not_stop_a_change(cli, server):
    commit(
        {
            "tests/test_cart.py": "def (\n",
            "tests/test_wide.py": FILES["tests/test_prices.py"].encode("utf-16"),
        }
    )
    server.add(reply("def total(n):\n    return max(n - discount(n), 0)\n"))
    ran = cli("change", "src/shop/cart.py", "--example", "total(-1) == 0", "--yes")
    assert ran.status == 0 and "total(-1) == 0" in Path("tests/test_cart_2.py").read_text(), ran


def test_a_result_that_becomes_an_exception_is_a_break_though_no_test_notices(cli):
    edit(PATH, "    return days", "    if days > 30:\n        raise ValueError\n    return days")
    ran = cli("diff", "HEAD", "--check")
    assert ran.status == 1 and "`late_fee(31)` now raises ValueError (before: gives 62)" in ran.out, ran


def test_untested_lines_are_pinned_and_the_pins_that_still_hold_come_with_the_change(cli, server):
    code = "def tip(bill: int):\n    return bill // 10\n\n\ndef fine(days: int):\n    return days * 5\n"
    commit({"src/shop/extras.py": code})
    server.add(reply(code.replace("bill // 10", "divmod(bill, 10)[0]").replace("* 5", "* 6 + 1")))
    ran = cli("change", "src/shop/extras.py", "Use divmod, and raise the fine", "--effort", "low", "--yes")
    assert ran.status == 0 and "fine(" in ran.out.partition("What behaves differently")[2], ran
    pins = Path("tests/test_extras.py").read_text()
    assert pins.startswith('"""Recorded by') and "assert tip(" in pins and "fine" not in pins
    assert int(run_pytest().split()[0]) > 3


RECORDED = {
    "src/shop/extras.py": "def tip(bill):\n    return bill // 10\n",
    "tests/test_extras.py": (
        '"""Recorded by `toolcrib test`."""\n\nfrom shop.extras import tip\n\n\n'
        "def test_tip():\n    assert tip(-20) == -2\n"
    ),
}


def test_an_example_stays_out_of_a_recorded_file_where_it_would_pass_for_a_models(crib, server):
    commit(RECORDED)
    server.add(reply("def tip(bill):\n    return min(bill // 10, 9)\n"))
    crib.change_files("src/shop/extras.py", examples=["tip(500) == 9"]).patch.write()
    server.add(*[reply("def tip(bill):\n    return min(bill // 10, 8)\n")] * 2)
    change = crib.change_files("src/shop/extras.py", "At most 8")
    assert [each.test for each in change.conflicts] == ["test_example_1"]


def test_a_recorded_test_of_a_bug_does_not_forbid_its_fix(cli, server):
    bug = "from shop.extras import tip\n\ndef test_refund():\n    assert tip(-50) == 0\n"
    commit(RECORDED | {"tests/test_bug.py": bug})
    server.add(*[reply("def tip(bill):\n    return max(bill // 10, 0)\n")] * 2)
    ran = cli("change", "src/shop", "--tests", "tests/test_bug.py", "--yes")
    assert ran.status == 0 and "test_tip" in ran.out and run_pytest().startswith("4 passed"), ran
    assert "only record what the old code did" in str(server.requests[1])


def test_one_test_that_lacks_a_package_does_not_stop_a_change_of_untested_code(cli, server):
    lacking = "def test_plot():\n    import not_installed\n"
    commit({"src/shop/extras.py": RECORDED["src/shop/extras.py"], "tests/test_plot.py": lacking})
    server.add(*[reply("def tip(bill):\n    return bill // 5\n")] * 2)
    ran = cli("change", "src/shop/extras.py", "Double the tip", "--yes")
    assert ran.status == 0, ran


def test_a_method_is_renamed_in_every_file_that_calls_it(cli):
    commit(
        {
            "src/shop/box.py": "class Box:\n    def weigh(self):\n        return 3\n",
            "tests/test_box.py": "from shop.box import Box\n\ndef test_a():\n    assert Box().weigh() == 3\n",
        }
    )
    assert "--in PATH" in cli("rename", "Box.weigh", "weight").err
    assert cli("rename", "Box.weigh", "weight", "--in", "src/shop", "--yes").status == 0
    assert "Box().weight()" in Path("tests/test_box.py").read_text()


TOOL = {
    "src/tool.py": "def shout(text):\n    return text.upper()\n",
    "tests/test_tool.py": "from tool import shout\n\ndef test_shout():\n    assert shout('a') == 'A'\n",
}


def test_diff_in_one_package_leaves_its_neighbours_out(cli):
    commit(TOOL)
    edit("src/tool.py", "shout", "yell")
    assert cli("diff", "HEAD", "--in", "src/shop", "--json").json["bump"] == ""
    assert cli("diff", "HEAD", "--in", "src/tool.py", "--json").json["bump"] == "major"
    assert "git revision" in cli("diff", "mian").err


def test_diff_in_one_module_counts_a_test_that_reaches_it_through_another(cli):
    test = "from front import greet\n\ndef test_greet():\n    assert greet() == 'HI'\n"
    front = "from tool import shout\n\ndef greet():\n    return shout('hi')\n"
    commit({"src/tool.py": TOOL["src/tool.py"], "src/front.py": front, "tests/test_front.py": test})
    edit("src/tool.py", "upper", "title")
    assert cli("diff", "HEAD", "--in", "src/tool.py", "--check").status == 1


def test_a_folder_of_tests_brings_no_other_modules_tests_into_an_export(cli):
    commit(TOOL)
    assert cli("add", "src/shop", "--tests", "tests").status == 0
    assert cli("add", "src/tool.py", "--tests", "tests").status == 0
    assert cli("export", "shout", "--to", "../mytools").status == 0
    exported = {path.name for path in Path("../mytools").rglob("*.py")}
    assert "test_tool.py" in exported and exported.isdisjoint({"test_prices.py", "prices.py"})


def test_a_file_of_recorded_tests_goes_with_its_last_test(cli):
    write({"words.py": TOOL["src/tool.py"] + "\ndef keep(text):\n    return text\n"})
    for words in ("add words.py", "test shout --no-model", "remove shout --yes", "export keep --to ../out"):
        assert cli(*words.split()).status == 0
    assert not list(Path("../out").rglob("test_*.py"))
