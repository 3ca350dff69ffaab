"""Prints what `build`, `add` and `upgrade` hand back."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from ..registry.component import proof
from .comparisons import show_comparisons
from .output import EVIDENCE_STYLES, command, count, import_line, show, show_code, show_json, some

if TYPE_CHECKING:
    from ..engine.results import Delivered, Failure, Result
    from ..planner import Comparison

_MOST_IN_FULL = 20
_MOST_FAILURES = 5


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
    for component in result.components:
        _describe_component(component, code)
    for skipped in result.skipped:
        show(("note ", "yellow"), (skipped.name, "bold"), f": {skipped.reason} {skipped.hint}".rstrip())
    for failure in result.failures:
        _describe_failure(failure)
    _describe_support(result)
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
        amounts = ", ".join(f"{number:,} {outcome}" for outcome, number in sorted(counted.items()))
        show((module or "(no module)", "bold"), f": {amounts}")
    for component in result.components:
        if component.outcome == "updated":
            show(("updated ", "green"), (component.id, "bold"), f"  {component.reason}")
    _describe_by_reason(("note ", "yellow"), result.skipped)
    for failure in result.failures[:_MOST_FAILURES]:
        _describe_failure(failure)
    _describe_by_reason(("failed ", "red"), result.failures[_MOST_FAILURES:])
    _describe_support(result)
    _describe_doubts(result)
    untested = sum(each.evidence == "untested" for each in result.components)
    show(
        f"{count(len(result.components), 'component')} stored, of which {untested:,} untested; "
        f"{len(result.failures):,} failed. --json gives each in full."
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


def _describe_support(result: Result) -> None:
    """Names every file that is not Python, since an export will carry it."""
    if paths := sorted(path for path in result.files if not path.endswith(".py")):
        show(("stored with it: ", "green"), ", ".join(paths))


def _describe_doubts(result: Result) -> None:
    for component in result.components:
        for doubt in component.doubts:
            show(("doubt ", "yellow"), (component.id, "bold"), f": {doubt.text}")


def _describe_use(components: Sequence[Delivered]) -> None:
    keys = " ".join(component.key for component in components)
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
