"""The model sees every line end as "\\n". A file that it edits gets its own line ends back, line by line."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence

_END = re.compile(r"(\r\r\n|\r\n|\r|\n)")
_MOST_COMPARED = 10_000


def unix(text: str) -> str:
    return _END.sub("\n", text)


def with_ends_of(old: str, text: str) -> str:
    """A line that is kept, moved or edited ends as it did in `old`, and a new one as most lines do."""
    parts = _END.split(old)
    old_lines, old_ends = parts[:-1:2], parts[1::2]
    if not old_ends:
        return text
    *lines, unfinished = unix(text).split("\n")
    usual = Counter(old_ends).most_common(1)[0][0]
    ends = [usual] * len(lines)
    if len(set(old_ends)) > 1:
        for at, old_at in _origins(old_lines, lines).items():
            ends[at] = old_ends[old_at]
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + unfinished


def _origins(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each new line that comes from an old one, the place of that."""
    origins = {at: at for at in range(len(new))} if len(old) == len(new) else _aligned(old, new)
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(old)}
    for at, line in enumerate(new):
        if old_counts[line] == new_counts[line] == 1:
            origins[at] = places[line]
    return origins


def _aligned(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    origins: dict[int, int] = {}
    for _, old_start, old_stop, start, stop in difflib.SequenceMatcher(None, old, new).get_opcodes():
        before, after = range(old_start, old_stop), range(start, stop)
        if len(before) == len(after) or len(before) * len(after) > _MOST_COMPARED:
            origins.update(zip(after, before, strict=False))
            continue
        starts = {new[at][:200]: at for at in after}
        for old_at in before:
            for closest in difflib.get_close_matches(old[old_at][:200], starts, n=1):
                origins[starts.pop(closest)] = old_at
    return origins
