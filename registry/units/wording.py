"""Keeps a rewritten definition close to its old text: the comments, docstring and layout of what stays."""

import ast
import contextlib
import inspect
import io
import re
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from ..source import syntax
from ..source.syntax import Function

_LAYOUT = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


@dataclass(frozen=True)
class _Line:
    """A logical line, with the blank lines and comments `above` it. Its `key` ignores layout.

    The key of a line that opens a block ends in a colon.
    """

    above: tuple[str, ...]
    rows: tuple[str, ...]
    depth: int
    key: str
    comments: dict[int, str]
    """The comment that ends each row, with the spaces before it."""
    in_string: frozenset[int]
    """The rows that begin inside a string, and so cannot be indented otherwise."""

    @property
    def indent(self) -> str:
        return self.rows[0][: len(self.rows[0]) - len(self.rows[0].lstrip())]


def keep_wording(old: str, new: str, indent: str, step: str, *, reword: bool) -> list[str]:
    """The rows of the statement `new`, indented so, and with the text of `old` for each line that stays.

    `step` is one level of indentation. Only with `reword` do new comments, docstrings and annotations
    replace old ones, and do missing decorators count as removed.
    """
    before, after = _split(old, reword), _split(new, reword)
    if not reword and not _find_header(after):
        after = [*before[: _find_header(before)], *after]
    (old_doc, before), (new_doc, after) = _take_docstring(before), _take_docstring(after)
    partners = _pair(before, after)
    moved = {row.strip() for at, line in enumerate(after) if at not in partners for row in line.above} - {""}
    lines = []
    for at, line in enumerate(after):
        was = partners.get(at)
        was = was and replace(was, above=tuple(row for row in was.above if row.strip() not in moved))
        lines.append(_blend(was, line, reword) if was else line)
    docstring, header = _choose_docstring(old_doc, new_doc, reword or not old), _find_header(lines)
    if docstring and lines[header].key.endswith(":"):
        lines.insert(header + 1, docstring)
    return [row for line in lines for row in _write(line, indent + step * line.depth)]


def _split(text: str, hints: bool) -> list[_Line]:
    rows, lines = text.split("\n"), []
    depth, done, tokens, comments = 0, 0, [], {}
    for token in tokenize.generate_tokens(io.StringIO(f"{text}\n").readline):
        depth += (token.type == tokenize.INDENT) - (token.type == tokenize.DEDENT)
        if token.type == tokenize.COMMENT:
            row = rows[token.start[0] - 1]
            comments[token.start[0]] = row[len(row[: token.start[1]].rstrip()) :]
        if token.type == tokenize.NEWLINE and tokens:
            first, last = tokens[0].start[0], token.start[0]
            own = tuple(rows[first - 1 : last])
            ends = {row - first: comments[row] for row in range(first, last + 1) if row in comments}
            inside = frozenset(row + 1 - first for t in tokens for row in range(t.start[0], t.end[0]))
            key = _normalize("\n".join(own).lstrip(), hints) or " ".join(each.string for each in tokens)
            key += ":" if tokens[-1].string == ":" else ""
            lines.append(_Line(tuple(rows[done : first - 1]), own, depth, key, ends, inside))
            done, tokens = last, []
        elif token.type not in (*_LAYOUT, tokenize.NEWLINE):
            tokens.append(token)
    return [replace(line, depth=line.depth - lines[0].depth) for line in lines]


def _normalize(code: str, hints: bool) -> str:
    """Empty for a line that cannot stand by itself, such as `else:`."""
    for form in ("{}", "{}\n pass", "if 0: pass\n{}\n pass", "try: pass\n{}\n pass", "{}\ndef f(): pass"):
        with contextlib.suppress(SyntaxError), syntax.quietly():
            tree = syntax.parse_unchecked(form.format(code))
            if not hints and isinstance(function := tree.body[0], Function):
                function.returns = None
                for argument in (node for node in ast.walk(function.args) if isinstance(node, ast.arg)):
                    argument.annotation = None
            return ast.unparse(tree)
    return ""


def _find_header(lines: Sequence[_Line]) -> int:
    return next((at for at, line in enumerate(lines) if not line.key.startswith("@")), 0)


def _take_docstring(lines: list[_Line]) -> tuple[_Line | None, list[_Line]]:
    at = _find_header(lines) + 1
    is_definition = at < len(lines) and re.match(r"(async )?def |class ", lines[at - 1].key)
    if is_definition and lines[at].key.startswith(('"""', "'''")) and lines[at].key.endswith(('"""', "'''")):
        return lines[at], [*lines[:at], *lines[at + 1 :]]
    return None, lines


def _choose_docstring(old: _Line | None, new: _Line | None, reword: bool) -> _Line | None:
    """A docstring that has lost doctests was abbreviated, and not corrected."""
    if not (old and new and reword):
        return old or (new if reword else None)
    is_same = inspect.cleandoc(old.key).split() == inspect.cleandoc(new.key).split()
    return old if is_same or new.key.count(">>>") < old.key.count(">>>") else new


def _pair(before: Sequence[_Line], after: Sequence[_Line]) -> dict[int, _Line]:
    """For each new line by its index: the same old line, or else the one that it is an edit of."""
    keys = [line.key for line in before], [line.key for line in after]
    steps = SequenceMatcher(None, *keys, autojunk=False).get_opcodes()
    pairs = {c + n: a + n for tag, a, b, c, _ in steps if tag == "equal" for n in range(b - a)}
    free = [at for at in range(len(before)) if at not in pairs.values()]
    for tag, start, end, low, high in steps:
        for at in range(low, high) if tag != "equal" else ():
            near = [each for each in free if start <= each < end or keys[0][each] == keys[1][at]]
            likeness = {
                each: SequenceMatcher(None, keys[0][each], keys[1][at]).quick_ratio() for each in near
            }
            best = max(near, key=likeness.__getitem__, default=None)
            if best is not None and (likeness[best] > 0.8 or at == high - 1 or (at, best) == (0, 0)):
                pairs[at] = best
                free.remove(best)
    return {at: before[old] for at, old in pairs.items()}


def _blend(old: _Line, new: _Line, reword: bool) -> _Line:
    def read_comments(rows: Sequence[str]) -> list[str]:
        return [row.strip() for row in rows if row.strip()]

    is_retold = reword and read_comments(new.above) not in ([], read_comments(old.above))
    above = new.above if is_retold else old.above
    fresh = set(read_comments([*new.comments.values()])) - set(read_comments([*old.comments.values()]))
    if old.key == new.key and not (reword and fresh):
        return replace(old, above=above, depth=new.depth)
    if new.in_string:
        return replace(new, above=above)
    # In a long call or a table, the rows that stay keep their own text too.
    known, remarks = {}, []
    for at, row in enumerate(_write(replace(old, above=()), new.indent)):
        if code := _squeeze(row.removesuffix(old.comments.get(at, ""))):
            known.setdefault(code, [*remarks, row])
            remarks = []
        elif row.strip() not in read_comments(new.rows):
            remarks.append(row)
    rows = []
    for at, row in enumerate(new.rows):
        comment = new.comments.get(at, "")
        if reword and comment:
            rows.append(row)
        elif len(new.rows) == len(old.rows) == 1:
            rows.append(row.removesuffix(comment) + old.comments.get(0, ""))
        else:
            rows += known.pop(_squeeze(row.removesuffix(comment)), [row])
    # Rows that look alike may differ in a quote inside a string.
    meanings = {_normalize("\n".join(each).lstrip(), hints=True) for each in (rows, new.rows)}
    return replace(new, above=above, rows=tuple(rows) if len(meanings) == 1 else new.rows)


def _squeeze(row: str) -> str:
    return row.strip().replace('"', "'")


def _write(line: _Line, indent: str) -> list[str]:
    if indent == line.indent and all(row.startswith(indent) or not row for row in line.above):
        return [*line.above, *line.rows]
    rows = (
        row if at in line.in_string or not row.strip() else indent + row.removeprefix(line.indent)
        for at, row in enumerate(line.rows)
    )
    return [*(row.strip() and indent + row.lstrip() for row in line.above), *rows]
