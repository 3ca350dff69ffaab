"""What `add`, `verify`, `upgrade`, `yank` and `prune` print, and how they exit."""

from pathlib import Path

from parts import double, part

MODULE = 'def double(n):\n    """\n    >>> double(2)\n    4\n    """\n    return n * 2\n'


def test_add(cli):
    Path("mod.py").write_text(MODULE + "def spare():\n    pass\n")
    ran = cli("add", "mod.py")
    assert ran.status == 0 and "created double@1.0.0" in ran.out
    assert "untested: no test of its module reaches it" in ran.out
    Path("mod.py").write_text(MODULE.replace("n * 2", "n * 3").replace("4", "6"))
    assert cli("add", "mod.py").status == 2
    new = cli("add", "mod.py", "--update", "--json").json["components"][0]
    assert (new["id"], new["outcome"]) == ("double@2.0.0", "updated")


def test_yank_upgrade_and_prune(cli, crib):
    double(crib)
    part(crib, "def quad(n):\n    return double(double(n))", "quad(1) == 4")
    double(crib, "n + n", "1.0.1")
    assert "still pinned by quad@1.0.0" in cli("yank", "double@1.0.0").out
    assert "patch: now uses double@1.0.1" in cli("upgrade").out
    ran = cli("prune")
    assert ran.out == "double@1.0.0  yanked\nquad@1.0.0  superseded\n" and "Nothing was removed" in ran.err
    assert len(crib.history("double")) == 2
    assert cli("prune", "--yes", "--json").json["removed"]
    assert len(crib.history("double")) == 1


def test_verify_exits_with_1_if_something_fails(cli, crib):
    double(crib)
    part(crib, "ONE = 2", "ONE == 1")
    ran = cli("verify")
    assert ran.status == 1 and "ONE@1.0.0 failing" in ran.out and "1 passed, 1 failed" in ran.out


def test_a_second_tests_flag_is_not_passed_over(cli):
    refused = cli("add", "a.py", "--tests", "test_a.py", "--tests", "test_b.py")
    assert refused.status == 2 and "--tests is given more than once" in refused.err
