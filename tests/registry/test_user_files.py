import os
from pathlib import Path

import pytest

from toolcrib.registry.errors import InputError
from toolcrib.registry.user_files import decode, read_text

TEXTS = ['def f():\n\treturn "ação"\n', "Напиши функцию\n", "階乗を計算する 関数\n", "x = '😀'\n"]


def read(tmp_path, data, name="a file.py"):
    (tmp_path / name).write_bytes(data)
    return read_text(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_any_marked_file_reads_as_the_clean_one(tmp_path, encoding):
    for text in TEXTS:
        for ending in ("\n", "\r\n", "\r", "\r\r\n"):
            assert read(tmp_path, ("\ufeff" + text.replace("\n", ending)).encode(encoding)) == text


@pytest.mark.parametrize(("encoding", "word"), [("latin-1", "é"), ("cp1251", "да"), ("shift_jis", "関数")])
def test_a_coding_line_is_obeyed_and_stays_true_when_saved_again(tmp_path, encoding, word):
    source = f"#!/usr/bin/env python\r\n# -*- coding: {encoding} -*-\r\nword = '{word}'\r\n"
    names = {}
    exec(read(tmp_path, source.encode(encoding)).encode(), names)
    assert names["word"] == word


@pytest.mark.parametrize(
    "heading", ["# Encoding: latin-1 to é\n", "# Decoding: base64\n", "# coding: unknown\n"]
)
def test_a_heading_is_not_a_coding_line(tmp_path, heading):
    assert read(tmp_path, heading.encode(), "task.md") == heading


def test_a_refusal_names_the_line_and_the_cure(tmp_path):
    with pytest.raises(InputError, match=r"a file\.py, line 3: byte 0xF5 is not valid UTF-8") as refusal:
        read(tmp_path, "a = 1\r\nb = 2\r\ncity = 'Győr'\r\n".encode("cp1250"))
    assert "Save it as UTF-8" in refusal.value.hint


@pytest.mark.parametrize(
    "data",
    [
        b"a\r\nb\nc\rd",
        "\ufeffé\r\n".encode(),
        "\ufeffé\r\n".encode("utf-16-be"),
        "# coding: latin-1\rx = 'é'\r".encode("latin-1"),
    ],
)
def test_decoded_text_is_written_back_as_the_same_bytes(data):
    decoded = decode(data, "a.py")
    assert decoded.encode(decoded.text) == data
    assert "\ufeff" not in decoded.text


@pytest.mark.parametrize(
    "data",
    [
        "Напиши функцию".encode("cp1251"),
        "x = 'да'".encode("cp1251"),
        "階乗を計算する".encode("shift_jis"),
        "计算阶乘".encode("gbk"),
        "policz słowa".encode("cp1250"),
        "é".encode() + " é".encode("cp1252"),
        "cut short".encode("utf-16")[:-1],
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1",
        bytes(range(256)),
        bytes(64),
        "Größe in €".encode("cp1252"),
        "x = 1".encode("utf-16-le"),
        b"# coding: unknown\n",
        b"# coding: base64\n",
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(tmp_path, data):
    with pytest.raises(InputError, match=r"a file\.py.*UTF-8"):
        read(tmp_path, data)


def test_missing_folder_and_large_are_named(tmp_path):
    (tmp_path / "big").write_text("x" * 11)
    for name, why in (("absent", "does not exist"), ("", "is a folder"), ("big", "is larger than 10")):
        with pytest.raises(InputError, match=f"{name} {why}"):
            read_text(tmp_path / name, limit=10)


def test_an_empty_file_and_a_pipe(tmp_path):
    assert read(tmp_path, b"") == ""
    reader, writer = os.pipe()
    os.write(writer, b"piped\r\n")
    os.close(writer)
    assert read_text(Path(f"/dev/fd/{reader}")) == "piped\n"
    os.close(reader)
