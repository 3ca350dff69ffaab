"""The doctests of a file, by the names that pytest gives them, such as `shop.prices.Cart.add`."""

import ast
import doctest
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..snapshot import module_of
from ..source import syntax
from ..source.syntax import Definition, Function


@dataclass(frozen=True)
class Doctest:
    """`first` and `last` are the lines of its docstring."""

    docstring: str
    first: int
    last: int

    @cached_property
    def examples(self) -> dict[str, str]:
        """What each example should show, by its source."""
        try:
            return {each.source: each.want for each in doctest.DocTestParser().get_examples(self.docstring)}
        except ValueError:
            return {}

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", " ".join(self.examples)))


@lru_cache(maxsize=256)
def find_doctests(path: str, text: str) -> dict[str, Doctest]:
    return dict(_walk(syntax.outline(text), module_of(path))) if ">>>" in text else {}


def remove_doctest(text: str, found: Doctest) -> str:
    """The text without the examples of one docstring. Its prose stays."""
    lines = text.split("\n")
    docstring = "\n".join(lines[found.first - 1 : found.last])
    quotes = re.search(r"""("{3}|'{3})""", docstring)
    example = rf"(?:\n[ \t]*)*>>>(?:(?!{quotes[1] if quotes else '$'}|\n[ \t]*(?:\n|\"{{3}}|'{{3}})).)*"
    lines[found.first - 1 : found.last] = [re.sub(example, "", docstring, flags=re.DOTALL)]
    return "\n".join(lines)


def _walk(node: ast.Module | Definition, name: str) -> Iterator[tuple[str, Doctest]]:
    if ">>>" in (docstring := ast.get_docstring(node) or ""):
        yield name, Doctest(docstring, node.body[0].lineno, node.body[0].end_lineno or 0)
    for member in () if isinstance(node, Function) else syntax.own_nodes(node):
        if isinstance(member, Definition):
            yield from _walk(member, f"{name}.{member.name}")
