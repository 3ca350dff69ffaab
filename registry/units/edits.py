"""Merges definitions and methods into a file. Each replaces its namesake or is added, and the rest stays."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import pairwise

from ..source import syntax
from ..source.syntax import Definition, Function, Import
from .parts import find_start, list_guarded, name_statement
from .splice import read_early
from .wording import keep_wording

_Edit = tuple[int, int, list[str]]
"""The slice of the old lines to replace, and the new ones."""


def merge_definitions(text: str, source: str, *, reword: bool) -> str:
    """The imports of `source` are left to the caller. For `reword`, see `keep_wording`."""
    classes = (node for node in syntax.parse(source).body if isinstance(node, ast.ClassDef))
    folded = [node for node in classes if node.body[0].lineno == node.lineno]
    source = syntax.replace(source, [(node, _unfold(source, node)) for node in folded])
    pairs = pairwise(syntax.outline(text).body)
    joined = {name_statement(x) for pair in pairs if pair[0].end_lineno == pair[1].lineno for x in pair}
    if joined.intersection(map(name_statement, syntax.outline(source).body)):
        text = syntax.one_per_line(text)
    merger = _Merger(text, source, reword)
    incoming = [node for node in syntax.parse(source).body if not isinstance(node, Import)]
    edits = list(merger.merge(syntax.parse(text).body, incoming, ""))
    lines = text.split("\n")
    for start, end, rows in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        lines[start:end] = rows
    merged = "\n".join(lines)
    return merged if text.strip() else merged.strip("\n") + "\n"


def _unfold(source: str, node: ast.ClassDef) -> str:
    """A class that is written on one line, with its body on the next."""
    text, column = (ast.get_source_segment(source, node) or "").encode(), node.body[0].col_offset
    return f"{text[:column].decode().rstrip()}\n    {text[column:].decode()}"


def is_stub(node: ast.stmt) -> bool:
    """Whether it stands for code that is left as it is: `...`, or a function with no other body."""
    if isinstance(node, Function):
        return all(map(syntax.is_text, node.body))
    if isinstance(node, ast.ClassDef):
        return len(node.body) == 1 and is_stub(node.body[0])
    value = getattr(node, "value", None)
    return isinstance(value, ast.Constant) and value.value is ...


class _Merger:
    def __init__(self, text: str, source: str, reword: bool) -> None:
        self._old, self._new, self._reword = text.split("\n"), source.split("\n"), reword
        step = re.search(r"(?m)^(?:def|class) .*:\n+([ \t]+)\S", text)
        self._step = step[1] if step else "    "
        self._headed: set[ast.ClassDef] = set()

    def merge(self, body: Sequence[ast.stmt], incoming: Sequence[ast.stmt], indent: str) -> Iterator[_Edit]:
        incoming = [node for node in incoming if not syntax.is_text(node) and not isinstance(node, ast.Pass)]
        partners = _match(body, incoming)
        body = [each for each in body if not syntax.is_main_guard(each)]
        places = _choose_places(body, incoming, partners)
        for node in incoming:
            if (old := partners.get(node)) is None:
                yield self._insert(body, node, places[node], indent)
            elif isinstance(old, ast.ClassDef) and isinstance(node, ast.ClassDef) and _has_members(old):
                yield from self._merge_class(old, node)
            elif not is_stub(node) or (is_stub(old) and isinstance(old, Function)):
                yield self._replace(old, node, old.end_lineno or 0, node.end_lineno or 0)

    def _merge_class(self, old: ast.ClassDef, new: ast.ClassDef) -> Iterator[_Edit]:
        """A bare `class Name:` around a few methods says nothing about the bases and the decorators."""
        is_whole = 1 < len(_match(old.body, new.body)) >= sum(not syntax.is_text(each) for each in old.body)
        is_bare = (old.bases and not new.bases) or (old.decorator_list and not new.decorator_list)
        if (is_whole or not is_bare) and old not in self._headed:
            self._headed.add(old)
            yield self._replace(old, new, _end_header(self._old, old), _end_header(self._new, new))
        first = old.body[0]
        yield from self.merge(old.body, new.body, self._old[first.lineno - 1][: first.col_offset])

    def _replace(self, old: ast.stmt, new: ast.stmt, old_end: int, new_end: int) -> _Edit:
        start = find_start(self._old, old) - 1
        was = "\n".join(self._old[start:old_end])
        now = "\n".join(self._new[find_start(self._new, new) - 1 : new_end])
        indent = self._old[old.lineno - 1][: old.col_offset]
        if was == now:
            return start, old_end, was.split("\n")
        return start, old_end, keep_wording(was, now, indent, self._step, reword=self._reword)

    def _insert(self, body: Sequence[ast.stmt], node: ast.stmt, place: int, indent: str) -> _Edit:
        source = "\n".join(self._new[find_start(self._new, node) - 1 : node.end_lineno])
        rows = keep_wording("", source, indent, self._step, reword=True)
        if not body:
            at = 0 if any(self._old) and not self._old[0].startswith("#") else len(self._old) - 1
            return at, at, [*rows, "", ""]
        neighbour = body[max(place - 1, 0)]
        if isinstance(node, Definition) or isinstance(neighbour, Definition):
            gap = [""] * (1 if indent else 2)
        else:
            gap = [""] * (isinstance(neighbour, Import) or syntax.is_text(neighbour))
        if place == 0:
            at = find_start(self._old, neighbour) - 1
            return at, at, [*rows, *gap]
        at = neighbour.end_lineno or 0
        while at < len(self._old) and re.match(rf"{indent}[ \t]+#", self._old[at]):
            at += 1
        return at, at, [*gap, *rows]


def _choose_places(
    body: Sequence[ast.stmt], incoming: Sequence[ast.stmt], partners: Mapping[ast.stmt, ast.stmt]
) -> dict[ast.stmt, int]:
    """For each new statement, the index in the body before which it goes.

    It keeps its order in the source, but a plain constant joins the others, and nothing precedes its needs.
    """
    ends = {name_statement(each): at + 1 for at, each in enumerate(body)}
    defined = {each.name for each in (*body, *incoming) if isinstance(each, Definition)}
    first = next((at for at, each in enumerate(body) if isinstance(each, Definition)), len(body))
    olds = [body.index(old) if (old := partners.get(node)) in body else None for node in incoming]
    places = {}
    for at, node in enumerate(incoming):
        if node in partners:
            continue
        earlier = [each + 1 for each in olds[:at] if each is not None][-1:]
        place = next((each for each in olds[at:] if each is not None), len(body))
        needs = set(read_early(node))
        if not isinstance(node, Definition) and name_statement(node) and needs.isdisjoint(defined):
            follows_constant = earlier and not isinstance(body[earlier[0] - 1], Definition)
            place = earlier[0] if follows_constant else min(place, first)
        places[node] = ends[name_statement(node)] = max([place, *(ends.get(name, 0) for name in needs)])
    return places


def _has_members(node: ast.ClassDef) -> bool:
    """Whether it has a body on lines of its own, other than `pass`."""
    has_code = not all(isinstance(each, ast.Pass | ast.Expr) for each in node.body)
    return node.body[0].lineno > node.lineno and (has_code or ast.get_docstring(node) is not None)


def _end_header(lines: Sequence[str], node: ast.ClassDef) -> int:
    """The last line of its header, or of its docstring."""
    if ast.get_docstring(node) is not None:
        return node.body[0].end_lineno or 0
    end = syntax.first_line(node.body[0]) - 1
    while lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    return end


def _match(body: Sequence[ast.stmt], incoming: Sequence[ast.stmt]) -> dict[ast.stmt, ast.stmt]:
    """For each incoming statement, the one that it replaces. Of several namesakes, that is the most alike."""
    free: dict[str, list[ast.stmt]] = {}
    for node in body:
        for each in (node, *(list_guarded(node) if isinstance(node, ast.If | ast.Try) else ())):
            free.setdefault(_identify(each), []).append(each)
    partners = {}
    for node in incoming:
        if namesakes := free.get(_identify(node)):
            best = namesakes[-1]
            if len(namesakes) > 1:
                matcher = partial(SequenceMatcher, b=ast.unparse(node))
                best = max(reversed(namesakes), key=lambda each: matcher(a=ast.unparse(each)).ratio())
            partners[node] = best
            # The methods of one class may come in several blocks.
            if not (isinstance(node, ast.ClassDef) and isinstance(best, ast.ClassDef) and _has_members(best)):
                namesakes.remove(best)
    return partners


def _identify(node: ast.stmt) -> str:
    """What a statement has in common with a later version of itself."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            roles = {"setter", "deleter", "overload"}.intersection(map(syntax.last_name, node.decorator_list))
            return " ".join([node.name, *sorted(roles)])
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
            return ast.unparse(target)
        case ast.Expr(ast.Call(func=called, args=[ast.Constant(str(first)), *_])):
            return f"{ast.unparse(called)}({first!r})"
        case ast.If(test=head) | ast.For(iter=head):
            return f"{type(node).__name__} {ast.unparse(head)}"
        case ast.Try(body=[first, *_]):
            return f"try {ast.unparse(first)}"
    return name_statement(node) or ast.dump(node)
