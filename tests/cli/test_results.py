from stored import part

from toolcrib.cli.results import describe
from toolcrib.engine.results import Failure, Result, delivered


def test_a_long_result_is_summed_up_by_module_and_by_reason(capsys):
    stored = [delivered(part(f"f{n}", module=f"pack.m{n % 2}"), "created") for n in range(300)]
    skipped = [Failure(f"s{n}", "It has no test.", "Give it one.") for n in range(200)]
    failures = [Failure(f"x{n}", "It needs numpy.") for n in range(50)]
    describe(Result(tuple(stored), tuple(failures), tuple(skipped)))
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["pack.m0: 150 created", "pack.m1: 150 created"]
    assert lines[2].endswith("s19 and 180 more") and lines[3:5] == ["  It has no test.", "  Give it one."]
    assert lines[5].endswith("x19 and 30 more") and lines[6] == "  It needs numpy."
    assert lines[7].startswith("300 components stored: 300 new, 0 untested. 50 failures.")


def test_data_is_named_unless_a_folder_has_many_files(capsys):
    files = ("shop/keys.json", "shop/tax.py", *(f"shop/locale/{n}/words.mo" for n in range(40)))
    describe(Result(files=files))
    assert capsys.readouterr().out == "stored with it: shop/keys.json, 40 files in shop/locale\n"
