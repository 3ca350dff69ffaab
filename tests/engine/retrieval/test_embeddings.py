import huggingface_hub
import pytest
from stored import part, put

from toolcrib.engine.events import Notice, Progress
from toolcrib.engine.retrieval import embeddings
from toolcrib.engine.retrieval.embeddings import load_embedder
from toolcrib.registry.errors import ModelError
from toolcrib.registry.store.store import Store


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty cache, and a hub that serves a broken file from the repositories in the returned list."""
    serving = []
    broken = tmp_path / "model" / "snapshots" / "main" / "file"
    broken.parent.mkdir(parents=True)
    broken.write_text("not a model")

    def download(repository, name):
        if repository not in serving:
            raise FileNotFoundError("no connection")
        return str(broken)

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return serving


@pytest.mark.skipif(not embeddings._cached(), reason="the model is not in the Hugging Face cache")
def test_the_real_model_finds_by_meaning_with_no_download(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    seen = []
    embedder = load_embedder(seen.append)
    with Store("registry.db") as store:
        put(store, [part("slugify", description="Make a title URL-safe.")])
        put(store, [part("gcd", description="Common divisor.")])
        assert store.search("permalink for blog heading") == []
        assert [hit.name for hit in store.search("permalink for blog heading", embedder=embedder)] == [
            "slugify"
        ]
    [alone] = embedder.embed(["short"])
    together = embedder.embed(["long " * 5000, "short", "\ud800", *[""] * 14])
    assert together[1] == pytest.approx(alone, abs=1e-4)
    assert seen[-1] == Progress("Embedding components", 17, 17)


def test_no_hub(hub):
    seen = []
    with pytest.raises(ModelError, match="could not be downloaded: no connection"):
        load_embedder(seen.append)
    assert [type(event) for event in seen] == [Notice]


def test_the_second_repository_is_tried_and_a_broken_file_is_named(hub, tmp_path):
    hub.append("Xenova/all-MiniLM-L6-v2")
    with pytest.raises(ModelError, match="cannot be loaded") as raised:
        load_embedder(lambda _: None)
    assert f"Delete {tmp_path / 'model'} " in raised.value.hint


def test_without_the_extra(monkeypatch):
    monkeypatch.setattr(embeddings, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r"\.\[embeddings\]"):
        load_embedder(lambda _: None)
