"""Downloads from the Hugging Face hub, into its usual cache, which holds only whole files."""

import io
import itertools
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import constants, errors, hf_hub_download
from tqdm import tqdm

from ....registry.errors import ModelError
from ...events import Listener, Progress
from .catalog import RECOMMENDED, Source

# The hub's client has changed HTTP libraries between releases; its own error names the base class in use.
HTTP_ERROR: Any = errors.HfHubHTTPError.__bases__[0]


class Refused(ModelError):
    """The hub answered, and the answer was no."""


def name() -> str:
    return urlsplit(constants.ENDPOINT).hostname or constants.ENDPOINT


def download(source: Source, listener: Listener) -> dict[str, Path]:
    """The source's files by name."""
    try:
        return {file: _download(source, file, listener) for file in source.files}
    except (OSError, RuntimeError, ValueError, HTTP_ERROR) as error:
        instead = f"install a model with `ollama pull {RECOMMENDED}`"
        if (status := _status(error)) in (401, 403, 404, 410, 451):
            raise Refused(
                f"{name()} refuses {source.repo} (HTTP {status}).", f"Instead, {instead}."
            ) from None
        why = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise ModelError(
            f"{source.repo} could not be downloaded from {name()}: {why}.",
            f"Check the network and the free disk space and try again, or {instead}.",
        ) from None


def _download(source: Source, file: str, listener: Listener) -> Path:
    is_weights = file == source.files[-1]
    label = f"Downloading {source.repo}"
    # A download through Xet makes a second bar, of the bytes on the wire. The first counts those of the file.
    made = itertools.count()

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            self.is_shown = is_weights and next(made) == 0
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO()
            )

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.is_shown and self.n != self.total:
                listener(Progress(label, int(self.n), self.total and int(self.total), "B"))

    path = Path(hf_hub_download(source.repo, file, tqdm_class=Bar))
    if is_weights:
        listener(Progress(label, path.stat().st_size, path.stat().st_size, "B"))
    return path


def _status(error: BaseException | None) -> int | None:
    """A refusal can arrive as the cause of a "not in the cache" error."""
    while error and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__
    return error.response.status_code if error else None
