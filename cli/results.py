"""Prints what `build`, `add` and `upgrade` hand back."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import PurePath
from typing import TYPE_CHECKING

import typer

from ..registry.component import proof
from .comparisons import show_comparisons
from .details import show_checks
from .output import EVIDENCE_STYLES, command, count, import_line, show, show_code, show_json, some

if TYPE_CHECKING:
    from ..engine.results import Delivered, Failure, Result
    from ..planner import Comparison

_MOST_IN_FULL = 20
_MOST_FAILURES = 5
_MOST_FILES = 10


def finish(
    result: Result, as_json: bool, *, code: bool = False, comparisons: Sequence[Comparison] = ()
) -> None:
    """Prints the result, with the new `code` if asked, and exits with 1 if anything failed."""
    if as_json:
        show_json(result.to_json() | ({"comparisons": list(map(asdict, comparisons))} if comparisons else {}))
    else:
        describe(result, code)
        show_comparisons(comparisons)
    if not result.ok:
        raise typer.Exit(1)


def describe(result: Result, code: bool = False) -> None:
    total = len(result.components) + len(result.skipped) + len(result.failures)
    if total > _MOST_IN_FULL and not code:
        _summarize(result)
        return
    news = [each for each in result.components if code or each.outcome != "reused"] or result.components
    for component in news:
        _describe_component(component, code)
    if same := [each.id for each in result.components if each not in news]:
        show(("unchanged ", "green"), ", ".join(same))
    for skipped in result.skipped:
        show(("note ", "yellow"), (skipped.name, "bold"), f": {skipped.reason} {skipped.hint}".rstrip())
    for failure in _merge_alike(result.failures):
        _describe_failure(failure)
    _describe_data(result)
    if code and any(each.checks for each in result.components):
        show_checks(result.components)
        show()
    _describe_doubts(result)
    if code and result.components:
        _describe_use(result.components)


def _summarize(result: Result) -> None:
    """A line for each module and for each reason, in place of some for each component."""
    outcomes: dict[str, Counter[str]] = {}
    for component in result.components:
        counted = outcomes.setdefault(component.module, Counter())
        counted.update([component.outcome, *([] if component.is_proven else [component.evidence])])
    for module, counted in sorted(outcomes.items()):
        if not counted["created"] and not counted["updated"]:
            continue
        amounts = ", ".join(f"{number:,} {outcome}" for outcome, number in sorted(counted.items()))
        show((module or "(no module)", "bold"), f": {amounts}")
    for component in result.components:
        if component.outcome == "updated":
            show(("updated ", "green"), (component.id, "bold"), f"  {component.reason}")
    _describe_by_reason(("note ", "yellow"), result.skipped)
    failures = _merge_alike(result.failures)
    for failure in failures[:_MOST_FAILURES]:
        _describe_failure(failure)
    _describe_by_reason(("failed ", "red"), failures[_MOST_FAILURES:])
    _describe_data(result)
    _describe_doubts(result)
    new = sum(each.outcome != "reused" for each in result.components)
    untested = sum(each.evidence == "untested" for each in result.components)
    show(
        f"{count(len(result.components), 'component')} stored: {new:,} new, {untested:,} untested. "
        f"{count(len(result.failures), 'failure')}. --json gives each in full."
    )


def _describe_by_reason(label: tuple[str, str], failures: Sequence[Failure]) -> None:
    """Of a long report, the first lines say which test failed and how."""
    names: dict[str, list[str]] = {}
    for failure in failures:
        lines = [*failure.reason.split("\n")[:3], failure.hint]
        names.setdefault("\n".join(filter(None, lines)), []).append(failure.name)
    for reason, group in names.items():
        show(label, (some(group), "bold"))
        show(textwrap.indent(reason, "  "))


def _merge_alike(failures: Sequence[Failure]) -> list[Failure]:
    """One test may fail several components, and is shown once."""
    names: dict[Failure, list[str]] = {}
    for failure in failures:
        names.setdefault(replace(failure, name=""), []).append(failure.name)
    return [replace(failure, name=some(group)) for failure, group in names.items()]


def _describe_data(result: Result) -> None:
    """Names the files that are not Python, as an export will carry them. Many in a folder are counted."""
    paths = sorted(PurePath(path) for path in result.files if not path.endswith(".py"))
    sizes = Counter(folder for path in paths for folder in path.parents)
    groups: dict[PurePath, list[str]] = {}
    for path in paths:
        crowded = (folder for folder in path.parents if sizes[folder] > _MOST_FILES)
        groups.setdefault(next(crowded, path), []).append(str(path))
    names = [
        f"{len(group):,} files in {folder}" if len(group) > _MOST_FILES else ", ".join(group)
        for folder, group in groups.items()
    ]
    if names:
        show(("stored with it: ", "green"), ", ".join(names))


def _describe_doubts(result: Result) -> None:
    for component in result.components:
        for doubt in component.doubts:
            show(("doubt ", "yellow"), (component.id, "bold"), f": {doubt.text}")


def _describe_use(components: Sequence[Delivered]) -> None:
    keys = " ".join(component.key for component in components)
    module = components[0].module
    if module and components[1:] and all(each.module == module != each.key for each in components):
        keys = module
    show(("Use it: ", "bold"), f"{command()} export {keys} --to mytools")
    if names := [component.name for component in components if not component.qualified]:
        show(f"        from mytools import {', '.join(names)}")
    for component in components:
        if component.qualified:
            show(f"        {import_line(component)}")


def _describe_component(component: Delivered, code: bool) -> None:
    show((f"{component.outcome} ", "green"), (component.id, "bold"), f"  {component.signature}")
    show("  ", (component.evidence, EVIDENCE_STYLES[component.evidence]), f": {proof(component)}")
    if component.outcome == "updated":
        show(f"  {component.reason}")
    if component.pins:
        show(f"  depends on {', '.join(component.dependencies)}")
    if code and component.outcome != "reused":
        show()
        show_code(textwrap.indent(component.source_code, "    "))
        show()


def _describe_failure(failure: Failure) -> None:
    show(("failed ", "red"), (failure.name, "bold"))
    show(textwrap.indent(failure.reason, "  "))
    if failure.source_code:
        show("  The best attempt, which was not stored:\n")
        show_code(textwrap.indent(failure.source_code, "    "))
        show()
    if failure.hint:
        show(textwrap.indent(failure.hint, "  "))
