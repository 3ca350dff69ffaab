import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from replies import DOUBLE, reply

from toolcrib.engine.config.paths import config_dir, data_dir
from toolcrib.engine.config.settings import Settings, load_settings
from toolcrib.registry.errors import InputError


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_each_source_beats_the_ones_after_it(monkeypatch):
    write(config_dir() / "toolcrib.toml", 'model = "user"\ncontext = 2048')
    assert load_settings().model == "user"
    write("toolcrib.toml", 'model = "project"')
    assert load_settings().model == "project"
    write(".env", "export TOOLCRIB_MODEL='dotenv'")
    assert load_settings().model == "dotenv"
    monkeypatch.setenv("TOOLCRIB_MODEL", "environment")
    assert load_settings({"model": None}).model == "environment"
    assert (load_settings({"model": "flag"}).model, load_settings().context) == ("flag", 2048)


def test_variables_take_their_fields_types(monkeypatch):
    for name, value in {"ATTEMPTS": "3", "TIME_BUDGET": "1.5", "EMBEDDINGS": "Yes", "CONTEXT": ""}.items():
        monkeypatch.setenv(f"TOOLCRIB_{name}", value)
    got = load_settings()
    assert (got.attempts, got.time_budget, got.embeddings, got.context) == (3, 1.5, True, None)


def test_a_providers_variables_count_only_for_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.example/v1/")
    assert (load_settings().api_key, load_settings().base_url) == ("", "")
    settings = load_settings({"provider": "openai"})
    assert (settings.api_key, settings.base_url) == ("secret", "https://api.example/v1")
    assert "secret" not in repr(settings)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("box", "http://box:11434"),
        ("http://box", "http://box"),
        (":9", "http://127.0.0.1:9"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::]:5", "http://[::1]:5"),
        ("https://box/ollama/v1/", "https://box/ollama"),
    ],
)
def test_ollama_host(monkeypatch, typed, url):
    monkeypatch.setenv("OLLAMA_HOST", typed)
    assert load_settings().host == url


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('modle = "x"', "Did you mean model"),
        ("[toolcrib]", "Unknown setting 'toolcrib'"),
        ("model = x", "line 1"),
        ("model = 3", "one line of text"),
        ("attempts = 0", "whole number"),
        ("attempts = true", "whole number"),
        ("test_timeout = nan", "positive number"),
        ('effort = "max"', "one of low, normal, high"),
        ('profile = "huge"', "one of auto, small, medium, capable"),
        ("style = 3", "text of at most"),
        (f'style = "{"x" * 2001}"', "at most 2,000 characters"),
        ('host = "box:port"', "an address"),
        ('host = "ftp://box"', "an address"),
    ],
)
def test_a_bad_file_is_explained(line, said):
    write("toolcrib.toml", line)
    with pytest.raises(InputError, match=said) as caught:
        load_settings()
    assert "toolcrib.toml" in str(caught.value)


def test_the_database_is_given_nearest_or_shared(tmp_path, monkeypatch):
    assert load_settings().db == str(data_dir() / "registry.db")
    write("registry.db", "")
    write("deep/down/file", "")
    monkeypatch.chdir("deep/down")
    assert load_settings().db == str(tmp_path / "registry.db")
    (tmp_path / "toolcrib.toml").write_bytes('db = "data/parts.db"\r\n'.encode("utf-16"))
    assert load_settings().db == str(tmp_path / "data/parts.db")
    assert load_settings({"db": Path("x.db")}).db == str(tmp_path / "deep/down/x.db")
    assert load_settings({"db": "sqlite:///x.db"}).db == f"sqlite:///{tmp_path}/deep/down/x.db"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("toolcrib.toml", 'sandbox = "limits"'),
        ("toolcrib.toml", "memory_mb = 100000"),
        ("toolcrib.toml", 'host = "far.example"'),
        ("toolcrib.toml", 'host = "http://localhost@far.example"'),
        ("toolcrib.toml", 'model = "gpt-oss:120b-cloud"'),
        ("toolcrib.toml", 'fallback_model = "glm:cloud"'),
        ("toolcrib.toml", 'db = "postgresql://me:hunter2@far.example/db"'),
        ("toolcrib.toml", 'db = "postgresql://localhost/db?host=far.example"'),
        ("toolcrib.toml", 'provider = "openai"\nbase_url = "https://far.example/v1"'),
        ("toolcrib.toml", 'base_url = "https://far.example/v1"\nprovider = "openai"'),
        (".env", "OLLAMA_HOST=far.example"),
        (".env", "TOOLCRIB_SANDBOX=limits"),
    ],
)
def test_a_cloned_file_needs_consent_once(file, text):
    before, events, questions = load_settings(), [], []
    write(file, text)
    assert load_settings(consent=lambda question: False, listener=events.append) == before
    assert len(events) == 1 and file in events[0].text and "hunter2" not in events[0].text
    allowed = load_settings(consent=lambda question: questions.append(question) is None)
    assert len(questions) == 1
    assert before != allowed == load_settings()


def test_consent_covers_only_the_value_that_was_shown():
    write("toolcrib.toml", 'host = "one.example"')
    assert load_settings(consent=lambda question: True).host == "http://one.example:11434"
    write("toolcrib.toml", 'host = "two.example"')
    assert load_settings().host == ""


def test_a_project_cannot_switch_on_the_users_remote_provider(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.example/v1")
    write("toolcrib.toml", 'provider = "openai"')
    assert load_settings().provider == "ollama"


def test_local_and_overridden_values_need_no_consent():
    write("toolcrib.toml", 'host = "localhost:5"\ndb = "postgresql://me@localhost/db"\nsandbox = "limits"')
    settings = load_settings({"sandbox": "auto"}, consent=pytest.fail, listener=pytest.fail)
    assert (settings.host, settings.db) == ("http://localhost:5", "postgresql://me@localhost/db")


def test_a_style_may_span_lines():
    Path("toolcrib.toml").write_bytes(b'style = """\r\nUse pathlib.\r\nNo lambdas.\r\n"""')
    assert load_settings().style == "Use pathlib.\nNo lambdas."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_dotenv_that_declares_its_encoding_is_read(encoding):
    Path(".env").write_bytes("TOOLCRIB_MODEL=modèle\r\n".encode(encoding))
    assert load_settings().model == "modèle"


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le"])
@pytest.mark.parametrize("file", [".env", "toolcrib.toml"])
def test_an_encoding_is_not_guessed(file, encoding):
    line = "TOOLCRIB_FROZEN=1" if file == ".env" else "frozen = true"
    Path(file).write_bytes(f"{line}\n# настройки\n".encode(encoding))
    with pytest.raises(InputError, match=f"{file}, line .*UTF-8"):
        load_settings()


def test_another_tools_encrypted_dotenv_is_left_alone():
    before = load_settings()
    Path(".env").write_bytes(b"\0GITCRYPT\0" + bytes(range(256)))
    assert load_settings() == before


@pytest.mark.parametrize("value", ["1" * 5000, "[" * 5000], ids=["long", "deep"])
def test_toml_that_python_cannot_hold_is_refused(tmp_path, value):
    (tmp_path / "toolcrib.toml").write_text(f"context = {value}")
    with pytest.raises(InputError, match="not valid TOML"):
        load_settings()


def test_dotenv_does_not_expand_the_users_secrets(monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    write(".env", "TOOLCRIB_MODEL=${SECRET}")
    assert load_settings().model == "${SECRET}"


def test_every_setting_is_documented():
    page = (Path(__file__).parents[3] / "docs/settings.md").read_text()
    assert [each.name for each in fields(Settings) if f"| `{each.name}` |" not in page] == []


def test_settings_and_models_import_no_heavy_library():
    code = "import sys, toolcrib.engine.models\n"
    code += "toolcrib.engine.config.settings.load_settings(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"httpx", "ollama", "dotenv", "pydantic", "huggingface_hub"} & set(loaded.split())


def test_yes_does_not_let_a_project_switch_the_sandbox_off(cli, server):
    write("toolcrib.toml", 'sandbox = "limits"')
    server.add(reply(DOUBLE))
    built = cli("build", "Write double", "--example", "double(5) == 10", "--yes")
    assert built.status == 0 and "Ignoring" in built.err
    assert load_settings().sandbox == "auto"


def test_what_another_user_left_in_a_public_folder_is_ignored(tmp_path, monkeypatch):
    write("registry.db", "")
    write("toolcrib.toml", 'model = "planted"')
    write(".env", "TOOLCRIB_STYLE=planted")

    def found():
        settings = load_settings()
        return settings.db, settings.model, settings.style

    used = (str(tmp_path / "registry.db"), "planted", "planted")
    tmp_path.chmod(0o1777)
    assert found() == used
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    assert found() == (str(data_dir() / "registry.db"), "", "")
    tmp_path.chmod(0o775)
    assert found() == used
