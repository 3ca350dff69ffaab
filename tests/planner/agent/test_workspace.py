import codecs
import os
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
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "cp1252")],
)
def test_a_file_keeps_its_encoding_and_line_endings(workspace, shown, mark, encoding, ending):
    Path("a.csv").write_bytes(mark + f"café,1{ending}".encode(encoding))
    workspace.write("a.csv", "café,1\r\ntea,2\n")
    assert Path("a.csv").read_bytes() == mark + f"café,1{ending}tea,2{ending}".encode(encoding)
    assert shown[0].endswith("\n café,1\n+tea,2\nWrite a.csv?")


def test_text_that_the_old_encoding_cannot_hold_is_written_as_utf8(workspace):
    Path("a.txt").write_bytes("café".encode("cp1252"))
    workspace.write("a.txt", "чай")
    assert Path("a.txt").read_bytes() == "чай".encode()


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
    with pytest.raises(InputError, match=r"^a\.bin is not"):
        workspace.read("a.bin")
    with pytest.raises(InputError, match="no file"):
        workspace.read("a.bin/")
    with pytest.raises(InputError, match="pattern"):
        workspace.find(["*.txt"])
