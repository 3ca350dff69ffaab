import codecs
import os
import unicodedata
from pathlib import Path

import pytest

from toolcrib.planner import InputError
from toolcrib.planner.agent.workspace import Workspace


@pytest.fixture
def shown():
    return []


@pytest.fixture
def workspace(isolated, shown):
    return Workspace(Path("."), lambda question: shown.append(question) or True)


def test_copies_and_kin_of_secrets_are_secrets(workspace):
    secrets = ".env~ .env2 #.env# prod.env.bak site.key.old id_rsa.bak id_rsa_work terraform.tfstate.backup"
    secrets += " secrets.prod.yaml client_secret_1.json service-account.json token.json .htpasswd .my.cnf"
    ordinary = ["environment.txt", "id_edges.csv", "keys.txt", "the-secret-garden.txt", "tokens.json"]
    for name in (*secrets.split(), *ordinary):
        Path(name).write_text("canary")
    assert workspace.find() == ordinary


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")],
)
def test_a_file_keeps_its_encoding_and_line_endings(workspace, shown, mark, encoding, ending):
    Path("a.csv").write_bytes(mark + f"café,1{ending}".encode(encoding))
    workspace.write("a.csv", "café,1\r\ntea,2\n")
    assert Path("a.csv").read_bytes() == mark + f"café,1{ending}tea,2{ending}".encode(encoding)
    assert shown[0].endswith(f" café,1{ending}+tea,2{ending}Write a.csv?")


LATIN = b"# coding: latin-1\nname = 'caf\xe9 red'\n"


@pytest.mark.parametrize(
    "saved",
    [
        b"a\nb\r\nred\nc\n",
        b"a\rred\rb\r",
        b"10%\r20%\rred\nend",
        b'id,note\r\n1,"red\nwine"\r\n2,x\r\n',
        b"x\n" * 300 + b"red\r\n" + b"x\r\r\n" + b"x\n" * 300 + b"\x1a",
        LATIN,
        "a\r\nred\nb\r\n".encode("utf-8-sig"),
    ],
)
def test_only_the_word_that_was_edited_changes(workspace, shown, saved):
    Path("a.py").write_bytes(saved)
    workspace.write("a.py", workspace.read("a.py").replace("red", "blue"))
    assert Path("a.py").read_bytes() == saved.replace(b"red", b"blue")
    assert shown[0].count("\n-") == 1


@pytest.mark.parametrize(
    ("text", "saved"),
    [
        ('id\n0,new\n1,"rose\nwine"\n2,x\n', b'id\r\n0,new\r\n1,"rose\nwine"\r\n2,x\r\n'),
        ('id\n2,x\n1,"red\nwine"\n', b'id\r\n2,x\r\n1,"red\nwine"\r\n'),
    ],
)
def test_a_line_keeps_its_end_when_others_come_or_move(workspace, text, saved):
    Path("a.csv").write_bytes(b'id\r\n1,"red\nwine"\r\n2,x\r\n')
    workspace.write("a.csv", text)
    assert Path("a.csv").read_bytes() == saved


@pytest.mark.parametrize(
    ("saved", "text", "cause"),
    [
        (LATIN, "# coding: latin-1\nname = 'чай'\n", "has no 'ч'"),
        (b"name = 1\n", LATIN.decode("latin-1"), "coding line"),
        ("a\nb\ncafé".encode("cp1252"), "tea", "line 3: byte 0xE9"),
    ],
)
def test_an_encoding_is_neither_guessed_nor_changed(workspace, shown, saved, text, cause):
    Path("a.py").write_bytes(saved)
    with pytest.raises(InputError, match=cause):
        workspace.write("a.py", text)
    assert Path("a.py").read_bytes() == saved and not shown


@pytest.mark.parametrize(("saved", "asked"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_name_is_found_however_its_accents_are_spelled(workspace, saved, asked):
    file, name = (
        Path(unicodedata.normalize(saved, "été/café.txt")),
        unicodedata.normalize(asked, "été/café.txt"),
    )
    file.parent.mkdir()
    file.write_text("old")
    workspace.write(name, workspace.read(name) + "er")
    assert file.read_text() == "older"
    assert workspace.find(name) == [name] and workspace.find(name[:-3] + "*") == [str(file)]


def test_the_question_names_the_file_that_would_change(workspace, shown):
    Path("harmless.txt").symlink_to("run.sh")
    workspace.write("harmless.txt", "hi\n")
    assert shown == ["--- /dev/null\n+++ run.sh\n@@ -0,0 +1 @@\n+hi\nWrite run.sh?"]


@pytest.mark.parametrize(
    ("path", "text"),
    [("~/a", "x"), ("out/", "x"), (".", "x"), ("a\nb", "x"), ("locked", "x"), ("a", "\0"), ("a", 2_000_001)],
)
def test_a_write_that_makes_no_sense_is_refused_without_asking(workspace, shown, path, text):
    Path("locked").write_text("mine")
    Path("locked").chmod(0o444)
    with pytest.raises(InputError):
        workspace.write(path, text if isinstance(text, str) else "x" * text)
    assert not shown and os.listdir() == ["locked"]


def test_errors_are_for_the_model_and_do_not_say_where_the_folder_is(workspace):
    Path("a.bin").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=r"^a\.bin, line"):
        workspace.read("a.bin")
    with pytest.raises(InputError, match="no file"):
        workspace.read("a.bin/")
    with pytest.raises(InputError, match="pattern"):
        workspace.find(["*.txt"])
