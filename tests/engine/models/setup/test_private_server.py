"""Finding, starting and stopping a server. The `ollama` here is a script around the scripted server."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scripted import MODEL

from toolcrib.engine.config.paths import cache_dir, data_dir
from toolcrib.engine.config.settings import Settings
from toolcrib.engine.models import Prompt, connect, diagnose
from toolcrib.engine.models.setup import install_ollama, inventory
from toolcrib.registry.errors import InputError, ModelError

FAKE_OLLAMA = f"""#!/bin/sh
'''exec' "{sys.executable}" -S "$0" "$@"
'''
import json, os, sys, time
sys.path.insert(0, {str(Path(__file__).parents[3])!r})
from scripted import ScriptedServer
port = int(os.environ["OLLAMA_HOST"].split(":")[1])
told = {{name: value for name, value in os.environ.items() if name.startswith("OLLAMA_")}}
server = ScriptedServer(responder=lambda body: told, port=port)
# The child holds the port too, as a stand-in for a model runner that must not be left behind.
if os.fork():
    server.__enter__()
time.sleep(120)
"""


@pytest.fixture(autouse=True)
def nowhere(monkeypatch, tmp_path):
    """No server at the usual address, and no ollama on PATH."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setattr(inventory, "USUAL_HOST", url)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        yield url


def put_ollama(folder, text=FAKE_OLLAMA):
    folder.mkdir(parents=True)
    (folder / "ollama").write_text(text)
    (folder / "ollama").chmod(0o755)


def told(model):
    return json.loads(model.complete(Prompt((("user", "hello"),), None, 500), repr).text)


def closes(address):
    host, port = address.split(":")
    for _ in range(400):
        with socket.socket() as probe:
            if probe.connect_ex((host, int(port))):
                return True
        time.sleep(0.05)
    return False


def test_the_running_server_is_used(server, monkeypatch):
    monkeypatch.setattr(inventory, "USUAL_HOST", server.url)
    events = []
    with connect(Settings(), events.append, pytest.fail) as model:
        assert model.name == MODEL
    assert [event.text for event in events] == [f"Using {MODEL} at {server.url}."]


def test_a_configured_host_that_is_down_is_not_replaced(nowhere, tmp_path):
    put_ollama(tmp_path / "bin")
    with (
        pytest.raises(ModelError, match=f"answers at {nowhere}"),
        connect(Settings(host=nowhere), repr, bool),
    ):
        pass
    assert [finding.ok for finding in diagnose(Settings(host=nowhere))] == [False, False]


def test_windows_is_pointed_to_wsl(server, monkeypatch):
    settings = Settings(host=server.url)
    diagnose(settings)  # Its imports must not see the pretence.
    with monkeypatch.context() as windows:
        windows.setattr("sys.platform", "win32")
        windows.delattr("os.sysconf")
        found, _ = diagnose(settings)
    assert not found.ok and "WSL 2" in found.advice


def test_a_host_that_accepts_and_says_nothing():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        settings = Settings(host=f"http://127.0.0.1:{mute.getsockname()[1]}", model_timeout=0.2)
        with pytest.raises(ModelError, match="silent"), connect(settings, repr, None):
            pass


def test_a_started_server_is_private_shared_and_stopped(tmp_path, monkeypatch):
    put_ollama(tmp_path / "bin")
    monkeypatch.setenv("OLLAMA_MODELS", "/my/models")
    with connect(Settings(parallel=2), repr, pytest.fail) as model:
        with connect(Settings(), repr, pytest.fail) as second:
            variables = told(second)
        assert told(model) == variables
    assert variables["OLLAMA_HOST"].startswith("127.0.0.1:")
    wanted = {"OLLAMA_NO_CLOUD": "1", "OLLAMA_MODELS": "/my/models", "OLLAMA_NUM_PARALLEL": "2"}
    assert wanted.items() <= variables.items()
    assert closes(variables["OLLAMA_HOST"])
    assert not list(cache_dir().iterdir())


def test_kill_9_takes_our_server_along_and_leaves_anothers(nowhere, tmp_path):
    put_ollama(tmp_path / "bin")
    code = f"""
from toolcrib.engine.models import connect
from toolcrib.engine.models.setup import inventory
from toolcrib.engine.config.settings import Settings
inventory.USUAL_HOST = {nowhere!r}
with connect(Settings(), repr, None) as model:
    print(model.endpoint.url.removeprefix("http://"), flush=True)
    input()
"""
    with (
        subprocess.Popen(
            [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as other,
        connect(Settings(), repr, None) as model,
    ):
        address = other.stdout.readline().decode().strip()
        other.kill()
        assert closes(address)
        assert told(model)["OLLAMA_HOST"] != address


def test_a_server_that_fails_to_start_is_quoted(tmp_path):
    put_ollama(tmp_path / "bin", "#!/bin/sh\necho 'Error: disk is full' >&2\nexit 1\n")
    with pytest.raises(ModelError, match="disk is full"), connect(Settings(), repr, None):
        pass


def test_nothing_is_installed_without_consent():
    with pytest.raises(ModelError, match="--yes"), connect(Settings(), repr, lambda question: False):
        pass
    server, model = diagnose(Settings())
    assert (server.topic, server.ok, model.topic, model.ok) == ("server", False, "model", False)
    assert not data_dir().exists()


def test_a_failed_install_leaves_nothing_and_the_next_one_works(monkeypatch):
    def installer(works):
        def run(command, **options):
            put_ollama(command[-2] / "prefix/bin")
            if works:
                (command[-2] / "complete").touch()
            return subprocess.CompletedProcess(
                command, int(not works), b"", b"Traceback\nno route to the channel"
            )

        return run

    monkeypatch.setattr(install_ollama.subprocess, "run", installer(works=False))
    with pytest.raises(ModelError, match="no route to the channel"), connect(Settings(), repr, bool):
        pass
    assert not [name for name in os.listdir(data_dir()) if name.startswith("ollama")]
    monkeypatch.setattr(install_ollama.subprocess, "run", installer(works=True))
    with connect(Settings(), repr, bool) as model:
        assert model.name == MODEL
    server, model = diagnose(Settings())
    assert server.ok and model.ok and MODEL in model.detail


def test_openai_needs_a_base_url_and_a_model_that_is_listed(server):
    with pytest.raises(InputError, match="base_url"), connect(Settings(provider="openai"), repr, None):
        pass
    findings = diagnose(Settings(provider="openai", base_url=f"{server.url}/v1", model="absent"))
    assert [finding.ok for finding in findings] == [True, False] and MODEL in findings[1].advice
