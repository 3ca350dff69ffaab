"""Turning downloaded files into an Ollama model."""

import contextlib
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ....registry.errors import ModelError, install_hint
from ...events import Listener
from ..http.endpoint import Endpoint
from ..http.ollama_package import ollama
from .catalog import PARAMETERS, RECOMMENDED, TEMPLATE, Source
from .private_server import scratch_server
from .steps import report_step

_STEP_SECONDS = 3600.0
# A copy of the weights, their 16-bit GGUF, and the quantised file before and after the mend.
_ROOM_PER_BYTE = 3.5
# JSON, code and digits are where pre-tokenizers differ.
_SAMPLE = (
    '{"source_code": "def f(x_1):\\n    return x_1 ** 2 + 1024", "n": [3.14, -7]}\n\n'
    "assert f(10) == 1124  # it's\n"
)
_INSTEAD = f"Install a ready model instead: `ollama pull {RECOMMENDED}`."


def add_gguf(endpoint: Endpoint, name: str, gguf: Path, listener: Listener) -> None:
    """The name appears only at the end, so an interruption leaves no half-made model."""
    with report_step(f"Adding {name} to Ollama", listener), _client(endpoint) as client:
        _create(client, name, gguf)


def require_converter(source: Source) -> None:
    if not all(find_spec(name) for name in ("gguf", "tokenizers")):
        raise ModelError(
            f"{source.repo} must be converted for Ollama, which needs the `convert` extra.",
            f"{install_hint('convert')}. Or get a ready model: `ollama pull {RECOMMENDED}`.",
        )


@contextlib.contextmanager
def converted(program: Path, source: Source, files: Mapping[str, Path], listener: Listener) -> Iterator[Path]:
    """A q4_K_M GGUF file of the safetensors, which lasts for the block.

    Ollama's converter picks the wrong pre-tokenizer without a word, and the model then writes worse code.
    The mend has to read the converted file, and the store of the user's server may be unreadable or on
    another machine, so the work is done on a throwaway server.
    """
    with scratch_server(program) as server, _client(Endpoint(server.url, _STEP_SECONDS)) as client:
        _check_room(server.scratch, int(sum(path.stat().st_size for path in files.values()) * _ROOM_PER_BYTE))
        with report_step(f"Converting {source.repo}, which can take some minutes", listener):
            blobs = {name: client.create_blob(path) for name, path in files.items()}
            client.create("raw", files=blobs, quantize="q4_K_M", template=TEMPLATE)
        with report_step("Mending and checking its tokenizer", listener):
            mended = server.scratch / "model.gguf"
            _set_pre_tokenizer(client.show("raw").modelfile or "", source.pre_tokenizer, mended)
            _create(client, "mended", mended)
            check_tokenizer(client, "mended", files["tokenizer.json"])
        yield mended


def check_tokenizer(client: ollama.Client, name: str, tokenizer: Path) -> None:
    """The server must cut a sample into as many tokens as the publisher's own tokenizer does."""
    from tokenizers import Tokenizer

    expected = len(Tokenizer.from_file(tokenizer).compile().encode(_SAMPLE).ids)
    options = {"num_predict": 1, "num_ctx": 256}
    counted = client.generate(name, _SAMPLE, raw=True, options=options, keep_alive=0).prompt_eval_count
    if counted != expected:
        raise ModelError(
            f"The converted model reads a sample as {counted} tokens, not {expected}, so it was not kept.",
            _INSTEAD,
        )


def _client(endpoint: Endpoint) -> ollama.Client:
    return ollama.Client(endpoint.url, **replace(endpoint, timeout=_STEP_SECONDS).options())


def _create(client: ollama.Client, name: str, gguf: Path) -> None:
    client.create(
        name, files={"model.gguf": client.create_blob(gguf)}, template=TEMPLATE, parameters=PARAMETERS
    )


def _set_pre_tokenizer(modelfile: str, pre_tokenizer: str, target: Path) -> None:
    if not (blob := re.search(r"^FROM (.+)$", modelfile, re.M)):
        raise ModelError("This Ollama does not say where it put the converted model.", _INSTEAD)
    tool = [sys.executable, "-P", "-m", "gguf.scripts.gguf_new_metadata"]
    done = subprocess.run(
        [*tool, "--force", "--pre-tokenizer", pre_tokenizer, blob[1].strip(), target],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"The converted model's tokenizer could not be mended: {why}.", _INSTEAD)


def _check_room(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise ModelError(
            f"Converting the model needs {needed / 1e9:.1f} GB for a while, and {folder.parent} has "
            f"{free / 1e9:.1f} GB free.",
            "Free some space or point TOOLCRIB_HOME at another disk; the download is kept.",
        )
