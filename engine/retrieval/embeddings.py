"""A small sentence encoder for search by meaning. It runs on the CPU, and offline once it is downloaded."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from ...registry.errors import ModelError, install_hint
from ...registry.search.semantic import Embedder
from ..events import Listener, Notice, Progress

MODEL = "all-MiniLM-L6-v2"

_REPOSITORIES = (f"sentence-transformers/{MODEL}", f"Xenova/{MODEL}")
_FILES = ("onnx/model.onnx", "tokenizer.json")
_MOST_TOKENS = 256
_BATCH = 16


def load_embedder(listener: Listener) -> Embedder:
    """Downloads the model if the Hugging Face cache does not hold it."""
    if missing := [name for name in ("numpy", "onnxruntime", "tokenizers") if find_spec(name) is None]:
        raise ModelError(
            f"Search by meaning needs the `embeddings` extra: {', '.join(missing)} cannot be imported.",
            f"{install_hint('embeddings')}, or turn embeddings off.",
        )
    return _Encoder(*(_cached() or _download(listener)), listener=listener)


class _Encoder:
    name = MODEL

    def __init__(self, weights: str, vocabulary: str, *, listener: Listener) -> None:
        import onnxruntime
        from tokenizers import Padding, Tokenizer, Truncation

        self._listener = listener
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and slow a language model that shares the cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            tokenizer = Tokenizer.from_file(vocabulary)
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # Neither library has a narrower base class for a bad file.
            raise ModelError(
                f"The embedding model cannot be loaded: {error}.",
                f"Delete {Path(vocabulary).parents[2]} to have it downloaded again.",
            ) from error
        tokenizer.truncation = Truncation(_MOST_TOKENS)
        tokenizer.padding = Padding()
        self._tokenizer = tokenizer.compile()

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors: dict[int, list[float]] = {}
        # Texts of like length need little padding.
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            vectors.update(zip(batch, self._encode([texts[at] for at in batch]), strict=True))
            if len(texts) > _BATCH:
                self._listener(Progress("Embedding components", len(vectors), len(texts)))
        return [vectors[at] for at in range(len(texts))]

    def _encode(self, texts: list[str]) -> list[list[float]]:
        import numpy as np

        clean = [text[: _MOST_TOKENS * 40].encode(errors="replace").decode() for text in texts]
        encodings = self._tokenizer.encode_batch(clean)
        ids = np.array([each.ids for each in encodings], dtype=np.int64)
        mask = np.array([each.attention_mask for each in encodings], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = np.asarray(self._session.run(None, inputs)[0])
        pooled = (tokens * mask[:, :, None]).sum(axis=1)
        return (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).tolist()


def _cached() -> list[str]:
    from huggingface_hub import try_to_load_from_cache

    for repository in _REPOSITORIES:
        found = [path for name in _FILES if isinstance(path := try_to_load_from_cache(repository, name), str)]
        if len(found) == len(_FILES):
            return found
    return []


def _download(listener: Listener) -> list[str]:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    from ..models.setup.hub import HTTP_ERROR

    listener(Notice(f"Downloading {MODEL} (90 MB) from huggingface.co, once."))
    failure = ""
    for repository in _REPOSITORIES:
        try:
            return [hf_hub_download(repository, name) for name in _FILES]
        except (OSError, HTTP_ERROR, EntryNotFoundError) as error:
            failure = str(error).strip().partition("\n")[0].rstrip(".")
    raise ModelError(
        f"{MODEL} could not be downloaded: {failure}.", "Check the connection, or search with embeddings off."
    )
