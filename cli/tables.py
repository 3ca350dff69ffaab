"""Lines and columns that fit the terminal. Into a pipe or a file, nothing is cut."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

import typer

from .output import harmless, show

Cell = tuple[str, str]
"""Text and its style."""

_SAMPLE = 500
_WIDEST_COLUMN = 44


@contextmanager
def until_pipe_closes() -> Iterator[None]:
    """A reader such as `head` that has seen enough is no error."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit from None


def show_array(items: Iterable[object]) -> None:
    """Prints a JSON array an item at a time."""
    opening = "[\n"
    for item in items:
        print(opening + textwrap.indent(json.dumps(item, indent=2), "  "), end="")
        opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")


def show_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> int:
    """Prints rows as they come, in columns as wide as the first ones need. Returns how many there were."""
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE))
    if not sample:
        return 0
    top = [[(heading, "dim") for heading in headings]]
    widths = [
        min(max(_width(row[place][0]) for row in top + sample), _WIDEST_COLUMN)
        for place in range(len(headings) - 1)
    ]
    printed = 0
    for row in chain(top, sample, rows):
        padded = [
            (text + " " * max(width - _width(text), 0) + "  ", style)
            for (text, style), width in zip(row, widths, strict=False)
        ]
        show_line(*padded, row[-1])
        printed += 1
    return printed - 1


def show_line(*cells: Cell) -> None:
    """Prints one line. On a terminal its last cell is cut where the line would wrap."""
    *start, (text, style) = [(harmless(text), style) for text, style in cells]
    text = text.replace("\n", " ").replace("\t", " ")
    if sys.stdout.isatty():
        text = _cut(text, shutil.get_terminal_size().columns - sum(_width(part) for part, _ in start))
    if not text and start:
        start[-1] = (start[-1][0].rstrip(), start[-1][1])
    show(*start, (text, style if text else ""))


def show_wrapped(text: str, label: str = "", indent: int = 0) -> None:
    """Prints prose under a hanging label."""
    room = max(shutil.get_terminal_size().columns - indent, 20)
    for paragraph in harmless(text).split("\n"):
        pieces = textwrap.wrap(paragraph, room, break_long_words=False, break_on_hyphens=False)
        for line in pieces if pieces and sys.stdout.isatty() else [paragraph]:
            show((label.ljust(indent) if line else label, "dim" if label else ""), line)
            label = ""


def _cut(text: str, room: int) -> str:
    from rich.cells import cell_len, set_cell_size

    if cell_len(text) <= room:
        return text
    return set_cell_size(text, room - 1).rstrip() + "…" if room > 1 else ""


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
