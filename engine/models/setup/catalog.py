"""Which model to use: the best one installed, or the one to fetch for this machine."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ...config.addresses import is_cloud_model

RECOMMENDED = "qwen2.5-coder"
_NOT_FOR_CHAT = re.compile(r"embed|bge-|minilm|rerank|guard|whisper|[-:]base\b|[-:]text\b|:.*\bcode\b", re.I)
_FOR_CODE = re.compile(r"code|devstral", re.I)
_GB = 10**9


@dataclass(frozen=True)
class Source:
    """A model on the hub, which keeps `repo` as its name in Ollama.

    It is one ready GGUF file or, when `pre_tokenizer` is set, safetensors that must be converted.
    """

    repo: str
    files: tuple[str, ...]
    size: int
    pre_tokenizer: str = ""

    def __str__(self) -> str:
        return f"{self.repo} ({self.size / _GB:.1f} GB)"


def _qwen(parameters: str, size: int) -> Source:
    name = f"Qwen2.5-Coder-{parameters}-Instruct"
    return Source(f"Qwen/{name}-GGUF", (f"{name.lower()}-q4_k_m.gguf",), size)


def _smollm(parameters: str, size: int) -> Source:
    configuration = ("config", "generation_config", "special_tokens_map", "tokenizer", "tokenizer_config")
    files = (*(f"{name}.json" for name in configuration), "model.safetensors")
    return Source(f"HuggingFaceTB/SmolLM2-{parameters}-Instruct", files, size, "smollm")


# Qwen's 3B is left out: unlike these, it is not under the Apache licence.
_SMALL, _MEDIUM, _LARGE = _qwen("1.5B", 1_100_000_000), _qwen("7B", 4_700_000_000), _qwen("14B", 9 * _GB)
FALLBACK = _smollm("1.7B", 3_400_000_000)
_SOURCES = (_SMALL, _MEDIUM, _LARGE, FALLBACK, _smollm("135M", 270_000_000))

# All of them speak ChatML. Ollama does not recognise their own templates, and would use none.
TEMPLATE = (
    "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
PARAMETERS = {"stop": ["<|im_end|>", "<|im_start|>"]}


def source_named(name: str) -> Source | None:
    wanted = name.lower().removesuffix(":latest").removesuffix("-gguf")
    return next((each for each in _SOURCES if each.repo.lower().removesuffix("-gguf") == wanted), None)


def source_for_this_machine() -> Source:
    apple = platform.system() == "Darwin" and platform.machine() == "arm64"
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return source_for(memory(), cores, apple)


def source_for(memory: int, cores: int, apple_silicon: bool) -> Source:
    if apple_silicon and memory >= 30 * _GB:
        return _LARGE
    return _MEDIUM if memory >= 15 * _GB and (apple_silicon or cores >= 8) else _SMALL


def memory() -> int:
    """Bytes of memory that this machine or container has."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (ValueError, OSError):
        return total


def best_installed(models: Iterable[tuple[str, int]], memory: int | None) -> str | None:
    """Of (name, bytes) pairs: one that fits, is no toy, is made for code, is recommended, is large."""

    def merit(model: tuple[str, int]) -> tuple[bool, bool, bool, bool, int]:
        name, size = model
        fits = memory is None or size < memory * 0.7
        toy = 0 < size < 0.6 * _GB
        return (
            fits,
            not toy,
            bool(_FOR_CODE.search(name)),
            RECOMMENDED in name.lower(),
            size if fits else -size,
        )

    usable = [each for each in models if not (_NOT_FOR_CHAT.search(each[0]) or is_cloud_model(each[0]))]
    return max(usable, key=merit)[0] if usable else None
