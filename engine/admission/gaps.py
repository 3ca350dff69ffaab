"""Finds where an update has left old code out, as a model does when it abbreviates what it did not change."""

import ast
import io
import re
import tokenize
from collections import Counter
from collections.abc import Callable, Iterator

from ...registry.source import syntax
from ...registry.source.syntax import Function, is_text, last_name, parse

Place = tuple[str, int]
"""A function's dotted name, and how many of that name come before it, as a getter does before its setter."""

_IDLE = ("...", "pass", "return", "return None", "return NotImplemented", "raise NotImplementedError")
_DOTS = re.compile(r"\.\.\.|…")
_OLD_CODE = re.compile(
    r"(?i)\b(existing|remaining|rest|other|previous)\b.*\b(code|methods?|functions?|class|implementation)\b"
)
_AS_IT_WAS = re.compile(r"(?i)\b(unchanged|as before|the same|omitted)\b")


def gap(old: str, new: str, label: str, is_reached: Callable[[str], bool]) -> str:
    """Why the source `new`, which passes its tests, cannot follow `old`, called `label`. Empty if it can.

    `is_reached` is given the new source with one function made to raise, and says whether a test then fails.
    """
    before, after = _functions(parse(old)), _functions(parse(new))
    for place, function in after.items():
        if place not in before or _does_nothing(before[place]):
            continue
        name = place[0]
        if not _does_nothing(function):
            if _ellipses(function) > _ellipses(before[place]) and _loses_code(before[place], function):
                return (
                    f"`{name}` has `...` where {label} has code. Write out its whole body, "
                    "with the parts that do not change. Where nothing is to be done, write `pass`."
                )
        elif not is_reached(_set_tripwire(new, place)):
            return (
                f"The body of `{name}` is now empty, and no test reaches it. Write out its whole body, "
                f"even if it does not change. If it is meant to do nothing, test that. In {label} it is:\n"
                + ast.unparse(before[place])
            )
    placeholders = find_placeholders(new) - find_placeholders(old)
    if placeholders and _loses_code(parse(old), parse(new)):
        return (
            f"The comment `{min(placeholders)}` stands in for code of {label}. Write out "
            "each function that you give in full, and leave that comment out."
        )
    return ""


def _functions(tree: ast.Module) -> dict[Place, Function]:
    """All but those that are declared to have no body."""
    found: dict[Place, Function] = {}
    seen: Counter[str] = Counter()
    for name, function in _named_functions(tree, ""):
        if {"overload", "abstractmethod"}.isdisjoint(map(last_name, function.decorator_list)):
            found[name, seen[name]] = function
            seen[name] += 1
    return found


def _named_functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield prefix + child.name, child
        is_scope = isinstance(child, Function | ast.ClassDef)
        yield from _named_functions(child, f"{prefix}{child.name}." if is_scope else prefix)


def _does_nothing(function: Function) -> bool:
    return all(is_text(line) or ast.unparse(line).partition("(")[0] in _IDLE for line in function.body)


def _ellipses(function: Function) -> int:
    return sum(isinstance(node, ast.Expr) and ast.unparse(node) == "..." for node in ast.walk(function))


def _loses_code(old: ast.AST, new: ast.AST) -> bool:
    return bool(_simple_statements(old) - _simple_statements(new))


def _simple_statements(tree: ast.AST) -> Counter[str]:
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.stmt))
    return Counter(ast.dump(node) for node in statements if not hasattr(node, "body") and not is_text(node))


def find_placeholders(source: str) -> set[str]:
    """The comments that say that there is more code than is shown."""
    found = set()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type != tokenize.COMMENT:
            continue
        words = token.string.strip("# ")
        hints = [pattern for pattern in (_DOTS, _OLD_CODE, _AS_IT_WAS) if pattern.search(words)]
        if len(hints) >= 2 or _DOTS.fullmatch(words):
            found.add(token.string)
    return found


def _set_tripwire(source: str, place: Place) -> str:
    tree = parse(source)
    _functions(tree)[place].body = syntax.parse_unchecked("raise BaseException").body
    return ast.unparse(tree) + "\n"
