"""How one version differs from another: the bump that its interface calls for, and a diff."""

import ast
import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ..component import Component
from ..source import syntax
from .shapes import Parameter, Shape, shapes


@dataclass(frozen=True, order=True)
class Change:
    """Sorts the gravest first. It was `seen_in` the code, in the results of calls, or in an old test."""

    bump: Literal["major", "minor", "patch"]
    text: str
    seen_in: Literal["code", "calls", "tests"] = "code"

    def __str__(self) -> str:
        return f"{self.bump}: {self.text}"


def compare(old: Component, new: Component) -> list[Change]:
    """What a caller could notice, gravest first. With the same interface it is one patch."""
    before, after = shapes(old.source_code, old.names), shapes(new.source_code, new.names)
    if len(before) == 1 and before.keys() == after.keys():
        found = _differences(before[old.name], after[old.name], "")
    else:
        found = _members(before, after, "")
    return sorted(found, key=lambda change: change.bump) or [Change("patch", _inner_change(old, new))]


def diff(old: Component, new: Component) -> str:
    """A unified diff of the code, and of the pins and the tests where they differ."""
    parts = {
        "": lambda each: each.source_code,
        " (needs)": lambda each: "".join(f"{need}\n" for need in (*each.dependencies, *each.requirements)),
        " (tests)": lambda each: each.test_code,
    }
    return "".join(
        line
        for label, part in parts.items()
        for line in difflib.unified_diff(_lines(part(old)), _lines(part(new)), old.id + label, new.id + label)
    )


def diff_files(old: Mapping[str, bytes | None], new: Mapping[str, bytes | None]) -> str:
    """A unified diff of two sets of files, with None for no file. A binary file is only named."""
    lines: list[str] = []
    for path in (path for path in sorted({*old, *new}) if old.get(path) != new.get(path)):
        was, now = old.get(path), new.get(path)
        lines.append("--- /dev/null\n" if was is None else f"--- a/{path}\n")
        lines.append("+++ /dev/null\n" if now is None else f"+++ b/{path}\n")
        before, after = ((data or b"").decode(errors="replace").replace("\r\n", "\n") for data in (was, now))
        if "\0" not in before + after:
            lines += list(difflib.unified_diff(_lines(before), _lines(after)))[2:]
    return "".join(lines)


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []


def _inner_change(old: Component, new: Component) -> str:
    if ast.dump(syntax.parse_unchecked(old.source_code)) != ast.dump(syntax.parse_unchecked(new.source_code)):
        return "the code changed, and its interface did not"
    if fresh := [pin for pin in new.dependencies if pin not in old.dependencies]:
        return f"now uses {', '.join(fresh)}"
    if sorted(old.requirements) != sorted(new.requirements):
        return f"now requires {', '.join(new.requirements) or 'no package'}"
    if old.home != new.home:
        return f"now in {new.home[1]}"
    if old.source_code == new.source_code:
        return "code or data that it relies on changed"
    return "only comments or layout changed"


def _members(old: dict[str, Shape], new: dict[str, Shape], owner: str) -> Iterator[Change]:
    prefix = f"{owner}." if owner else ""
    for name, shape in old.items():
        if name in new:
            yield from _differences(shape, new[name], prefix + name)
        else:
            yield Change("major", f"`{prefix}{name}` was removed")
    for name in (name for name in new if name not in old):
        demanded = bool(owner) and "abstract" in new[name].traits
        yield Change("major" if demanded else "minor", f"`{prefix}{name}` was added")


def _differences(old: Shape, new: Shape, name: str) -> Iterator[Change]:
    """`name` is empty for a component's only definition, which needs no naming."""
    it, of = (f"`{name}`", f" of `{name}`") if name else ("it", "")
    if old.form != new.form:
        yield Change("major", f"{it} was {old.form} and is now {new.form}")
        return
    for trait in sorted(new.traits - old.traits):
        yield Change("major", f"{it} is now {trait}")
    for lost in sorted(old.traits - new.traits) + sorted(old.capabilities - new.capabilities):
        yield Change("major", f"{it} is no longer {lost}")
    for capability in sorted(new.capabilities - old.capabilities):
        yield Change("minor", f"{it} is now {capability}")
    if old.value != new.value:
        yield Change("major", f"{it} changed from `{old.value}` to `{new.value}`")
    yield from _parameters(old.parameters, new.parameters, of)
    what = f"the return type{of}" if old.form in ("a function", "a method") else f"the type{of}"
    yield from _annotation(old.annotation, new.annotation, what, safe=new.annotation < old.annotation)
    yield from _members(old.members, new.members, name or old.name)


def _parameters(old: tuple[Parameter, ...], new: tuple[Parameter, ...], of: str) -> Iterator[Change]:
    before, after = {p.name: p for p in old}, {p.name: p for p in new}
    matched: set[str] = set()
    for was in old:
        stand_ins = (p for p in new if p.name not in before and (p.kind, p.place) == (was.kind, was.place))
        now = after.get(was.name) or next((p for p in stand_ins if p.name not in matched), None)
        it = f"parameter `{was.name}`{of}"
        if now is None:
            yield Change("major", f"{it} was removed")
            continue
        matched.add(now.name)
        yield from _parameter(was, now, it)
    gathers = any(p.kind == "*args" for p in old)
    for added in (p for p in new if p.name not in matched):
        if added.kind not in ("*args", "**kwargs") and not added.default:
            yield Change("major", f"required parameter `{added.name}`{of} was added")
        elif gathers and added.place:
            yield Change("major", f"parameter `{added.name}`{of} was added before the variable arguments")
        else:
            yield Change("minor", f"optional parameter `{added.name}`{of} was added")


def _parameter(was: Parameter, now: Parameter, it: str) -> Iterator[Change]:
    if now.name != was.name and was.kind in ("ordinary", "keyword-only"):
        yield Change("major", f"{it} was renamed to `{now.name}`")
    if now.kind != was.kind:
        yield Change("minor" if now.kind == "ordinary" else "major", f"{it} is now {now.kind}")
    elif now.place != was.place:
        yield Change("major", f"{it} moved from position {was.place} to {now.place}")
    if was.default and not now.default:
        yield Change("major", f"{it} is now required")
    elif now.default and not was.default:
        yield Change("minor", f"{it} is now optional")
    elif now.default != was.default:
        yield Change("major", f"the default of {it} changed from `{was.default}` to `{now.default}`")
    wider = now.annotation > was.annotation
    yield from _annotation(was.annotation, now.annotation, f"the type of {it}", safe=wider)


def _annotation(old: frozenset[str], new: frozenset[str], what: str, *, safe: bool) -> Iterator[Change]:
    was, now = (" | ".join(sorted(types, key=lambda t: (t == "None", t))) for types in (old, new))
    if new and not old:
        yield Change("minor", f"{what} is now declared as `{now}`")
    elif old and not new:
        yield Change("major", f"{what} is no longer declared")
    elif old != new:
        yield Change("minor" if safe else "major", f"{what} changed from `{was}` to `{now}`")
