"""An export's manifest: reading it in any format, beside the files that it speaks of."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..user_files import read_text
from . import format1, format2_reader, revisions, texts
from .format2_writer import FORMAT
from .records import Manifest
from .soundness import UnsoundError, check_links

FILE_NAME = "toolcrib.json"

_LARGEST = 1_000_000_000


class _Object(dict[str, Any]):
    """A JSON object that remembers its `pairs`, as a merge can leave a key in it twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def read(path: Path, *, with_edits: bool = True) -> Manifest:
    text = read_text(path, limit=_LARGEST)
    texts.refuse_conflict(path, text, "Keep both sides: delete only the marker lines. Then run this again.")
    try:
        data = json.loads(text, object_pairs_hook=_Object)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON ({error})") from None
    found = data.get("format") if isinstance(data, _Object) else None
    if not isinstance(found, int) or found < 1:
        raise _damaged(path, "it does not say which format it has")
    if found > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this release of toolcrib reads up to format {FORMAT}.",
            "Upgrade toolcrib.",
        )
    folder = path.parent
    try:
        claims = format1.claims(data, folder) if found == 1 else format2_reader.claims(data.pairs, folder)
        manifest = revisions.settle(claims, folder if with_edits else None)
        check_links(manifest)
    except UnsoundError as error:
        raise _damaged(path, str(error)) from None
    return manifest


def _damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} is not a sound manifest: {why}.", "Restore it from version control, or export again."
    )
