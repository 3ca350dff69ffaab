"""Merges two edits of the same files, given what both started from."""

from collections.abc import Mapping
from difflib import SequenceMatcher

Files = Mapping[str, bytes]


def merge_files(base: Files, ours: Files, theirs: Files) -> tuple[dict[str, bytes], list[str]]:
    """The merged files, and the paths in which both changed the same lines. Those are left as `ours`."""
    merged, conflicts = {}, []
    for path in sorted({*base, *ours, *theirs}):
        was, mine, other = base.get(path), ours.get(path), theirs.get(path)
        if is_same(other, was) or is_same(mine, other):
            result = mine
        elif is_same(mine, was):
            result = other
        elif (result := _merge_lines(was, mine, other)) is None:
            result = mine
            conflicts.append(path)
        if result is not None:
            merged[path] = result
    return merged, conflicts


def is_same(one: bytes | None, other: bytes | None) -> bool:
    """Git changes the line endings of text on some systems, and that is no edit."""
    if one is None or other is None or b"\0" in one:
        return one == other
    return one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n")


def count_changes(one: bytes, other: bytes) -> int:
    """How many lines only one of the two has."""
    return len(set(one.splitlines()) ^ set(other.splitlines()))


def _merge_lines(base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """None for a conflict: edits that touch, or two edits of a file that is new, deleted or binary."""
    if base is None or ours is None or theirs is None or b"\0" in base:
        return None
    ending = b"\r\n" if b"\r\n" in ours else b"\n"
    lines, *sides = (data.replace(b"\r\n", b"\n").split(b"\n") for data in (base, ours, theirs))
    edits = set()
    for side in sides:
        steps = SequenceMatcher(None, lines, side, autojunk=False).get_opcodes()
        edits |= {
            (start, end, tuple(side[low:high])) for tag, start, end, low, high in steps if tag != "equal"
        }
    reach = len(lines) + 1
    for start, end, new in sorted(edits, reverse=True):
        if end >= reach:
            return None
        lines[start:end], reach = new, start
    return ending.join(lines)
