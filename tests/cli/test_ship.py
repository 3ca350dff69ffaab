from pathlib import Path

from parts import alone, double, fail, geometry, part


def test_call_prints_the_result_alone_on_standard_output(cli, crib):
    part(crib, "def tag(text: str, n: int):\n    print('working')\n    return f'{text}\\x1b{n}'")
    ran = cli("call", "tag", "007", "-1")
    assert (ran.status, ran.out, ran.err) == (0, "007\\x1b-1\n", "working\n")
    assert cli("call", "tag", "a", "n=2", "--json").json["value"] == "a\x1b2"


def test_call_exits_with_1_on_an_exception(cli, crib):
    double(crib)
    ran = cli("call", "double")
    assert (ran.status, ran.out) == (1, "")
    assert "TypeError" in ran.err and "double(n: int) -> int" in ran.err


def test_export_then_sync(cli, crib):
    geometry(crib)
    double(crib)
    assert "from tools import distance, double" in cli("export", "distance", "double", "--to", "tools").out
    assert cli("sync", "tools", "--check").status == 0
    double(crib, "n + n", "1.0.1")
    checked = cli("sync", "tools", "--check")
    assert checked.status == 1 and "+    return n + n" in checked.out
    assert cli("sync", "tools", "--json").json["changes"][0]["new"] == "1.0.1"
    Path("tools/_double.py").write_text("mine")
    assert cli("sync", "tools", "--check").status == 1
    assert cli("sync", "tools").status == 2


def test_export_needs_names_or_all_and_refuses_what_fails(cli, crib):
    double(crib)
    assert cli("export", "--to", "tools").status == 2
    assert cli("export", "--all", "--to", "tools", "--json").json["components"][0]["id"] == "double@1.0.0"
    fail(crib, "double")
    assert cli("export", "double", "--to", "more").status == 1


def test_wheel(cli, crib):
    double(crib)
    assert Path(cli("wheel", "double", "--name", "my-tools", "--to", "out", "--json").json["path"]).is_file()


def test_the_import_that_is_shown_has_the_name_that_was_asked_for(cli, crib):
    source = "def even(n):\n    return n == 0 or odd(n - 1)\ndef odd(n):\n    return n != 0 and even(n - 1)"
    part(crib, source, names=("even", "odd"))
    assert "from tools import odd\n" in cli("export", "odd@1", "--to", "tools").out


def test_a_module_is_exported_by_its_name(cli, crib):
    double(crib, module="sums")
    part(crib, "ONE = 1", module="sums")
    geometry(crib)
    assert (
        "holds 2 components.\nUse it: from tools import ONE, double\n"
        in cli("export", "sums", "--to", "tools").out
    )
    assert alone("from tools import sums; print(sums.double(sums.ONE))") == "2"
    wheel = cli("wheel", "sums", "--name", "mine", "--json").json["path"]
    assert alone("from mine.sums import ONE; print(ONE)", wheel) == "1"
