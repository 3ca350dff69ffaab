"""Picking an installed model, and fetching one from a stand-in for the hub."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from toolcrib.engine.config.settings import Settings
from toolcrib.engine.events import Notice, Progress
from toolcrib.engine.models import connect, diagnose
from toolcrib.engine.models.setup import catalog, conversion
from toolcrib.engine.models.setup import hub as hub_client
from toolcrib.registry.errors import InputError, ModelError

GB = 10**9
WEIGHTS = b"GGUF" + bytes(5000)
DIGEST = hashlib.sha256(WEIGHTS).hexdigest()


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status if "/resolve/" in self.path else 404)
        for name, value in {
            "X-Repo-Commit": "a" * 40,
            "ETag": f'"{DIGEST}"',
            "Content-Length": len(WEIGHTS),
        }.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS)


@pytest.fixture
def hub(server, monkeypatch, tmp_path):
    """The model server is empty, and accepts one upload."""

    def create(body):
        server.created = body
        server.models[f"{body['model']}:latest"] = {}
        return 200, [{"status": "success"}]

    server.models.clear()
    server.routes |= {"/api/create": create, f"/api/blobs/sha256:{DIGEST}": lambda data: (201, [])}
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as http:
        http.paths, http.status = [], 200
        url = f"http://127.0.0.1:{http.server_port}"
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


def chosen(server, consent=None, listener=repr, model=""):
    with connect(Settings(host=server.url), listener, consent, model=model) as opened:
        return opened.name


@pytest.mark.parametrize(
    ("sizes", "best"),
    [
        ({"llama3.1:8b": 5, "qwen2.5-coder:1.5b": 1, "codellama:13b": 7}, "qwen2.5-coder:1.5b"),
        ({"qwen2.5-coder:7b": 5, "qwen2.5-coder:1.5b": 1, "qwen2.5-coder:32b": 20}, "qwen2.5-coder:7b"),
        ({"llama3.1:8b": 5, "qwen2.5-coder:0.5b": 0.4, "qwen2.5-coder:7b-base": 5}, "llama3.1:8b"),
        ({"llama3.1:8b": 5, "deepseek-coder:6.7b": 4}, "deepseek-coder:6.7b"),
        ({"nomic-embed-text": 0.3, "qwen3-coder:480b-cloud": 0, "codellama:7b-code": 4}, None),
    ],
)
def test_the_best_installed_model(sizes, best):
    assert catalog.best_installed([(name, int(size * GB)) for name, size in sizes.items()], 16 * GB) == best


@pytest.mark.parametrize(
    ("memory", "cores", "apple", "size"),
    [(8, 16, False, "1.5B"), (24, 2, False, "1.5B"), (16, 8, False, "7B"), (32, 10, True, "14B")],
)
def test_the_size_suits_the_machine(memory, cores, apple, size):
    assert f"-{size}-" in catalog.source_for(memory * GB, cores, apple).repo


def test_a_model_that_cannot_chat_is_passed_over(server):
    server.models = {"vectors": {"capabilities": ["embedding"], "size": 2 * GB}, "mistral": {}}
    assert chosen(server) == "mistral"
    with pytest.raises(InputError, match="cannot write text"):
        chosen(server, model="vectors")


def test_nothing_is_fetched_without_consent(server, hub):
    with pytest.raises(ModelError, match="--yes"):
        chosen(server)
    _, model = diagnose(Settings(host=server.url))
    assert not model.ok and "Qwen2.5-Coder" in model.detail
    assert hub.paths == []


def test_qwen_is_fetched_once(server, hub):
    source, questions, events = catalog.source_for_this_machine(), [], []
    assert chosen(server, lambda question: questions.append(question) is None, events.append) == source.repo
    assert len(questions) == 1 and str(source) in questions[0]
    assert f"/{source.repo}/resolve/main/{source.files[0]}" in hub.paths
    assert server.created["files"] == {"model.gguf": f"sha256:{DIGEST}"}
    assert "<|im_start|>" in server.created["template"]
    downloads = [
        event.done for event in events if isinstance(event, Progress) and event.total == len(WEIGHTS)
    ]
    assert (downloads[0], downloads[-1]) == (0, len(WEIGHTS))
    assert (
        chosen(server, pytest.fail) == chosen(server, pytest.fail, model=source.repo.lower()) == source.repo
    )


def test_a_refusal_is_told_and_the_fallback_asked_for_by_name(server, hub, monkeypatch):
    monkeypatch.setattr(conversion, "find_spec", lambda name: True)
    hub.status, questions, events = 403, [], []
    with pytest.raises(ModelError, match=r"SmolLM2-1\.7B-Instruct is not installed"):
        chosen(server, lambda question: questions.append(question) or "Qwen" in question, events.append)
    assert "SmolLM2-1.7B-Instruct (3.4 GB)" in questions[1]
    assert any("HTTP 403" in event.text for event in events if isinstance(event, Notice))
    assert not any("SmolLM2" in path for path in hub.paths)


def test_a_missing_converter_is_named_before_any_download(server, hub, monkeypatch):
    monkeypatch.setattr(conversion, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r'pip install ".\[convert\]".*ollama pull'):
        chosen(server, pytest.fail, model=catalog.FALLBACK.repo)
    assert hub.paths == []


def test_progress_never_goes_back_when_the_hub_makes_two_bars(monkeypatch, tmp_path):
    def download(repo, file, tqdm_class):
        written, transferred = tqdm_class(total=len(WEIGHTS)), tqdm_class(total=len(WEIGHTS))
        for bar, amount in [(written, 900), (transferred, 100), (written, 900), (transferred, 100)]:
            bar.update(amount)
            bar.refresh()
        (tmp_path / file).write_bytes(WEIGHTS)
        return tmp_path / file

    monkeypatch.setattr(hub_client, "hf_hub_download", download)
    events = []
    hub_client.download(catalog.source_for_this_machine(), events.append)
    done = [event.done for event in events]
    assert done == sorted(done) and set(done) == {0, 900, 1800, len(WEIGHTS)}


def test_a_model_that_was_asked_for_has_no_fallback(server, hub):
    hub.status = 403
    with pytest.raises(ModelError, match=r"refuses Qwen/Qwen2\.5-Coder-7B"):
        chosen(server, bool, model="Qwen/Qwen2.5-Coder-7B-Instruct")


def test_a_failed_upload_leaves_no_model(server, hub):
    server.routes[f"/api/blobs/sha256:{DIGEST}"] = lambda data: (500, [{"error": "no space left on device"}])
    with pytest.raises(ModelError, match="no space left"):
        chosen(server, bool)
    assert server.models == {}


def test_a_missing_model_is_pulled_with_consent(server):
    def pull(body):
        server.models[body["model"]] = {}
        layer = {"status": "pulling", "digest": "sha256:1", "total": 10}
        return 200, [layer | {"completed": 4}, layer | {"completed": 10}, {"status": "success"}]

    server.routes["/api/pull"], events = pull, []
    with pytest.raises(ModelError, match="ollama pull other:1b"):
        chosen(server, model="other:1b")
    assert chosen(server, bool, events.append, "other:1b") == "other:1b"
    assert [event.done for event in events if isinstance(event, Progress)] == [4, 9, 10]


@pytest.mark.parametrize(
    ("lines", "said"),
    [([{"error": "file does not exist"}], "does not exist"), ([{"status": "pulling"}], "broke off")],
)
def test_a_failed_pull_is_explained(server, lines, said):
    server.routes["/api/pull"] = lambda body: (200, lines)
    with pytest.raises(ModelError, match=said):
        chosen(server, bool, model="typo")
