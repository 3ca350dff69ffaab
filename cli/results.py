"""Prints what `build`, `add` and `upgrade` hand back."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import typer

from ..registry.component import proof
from .output import EVIDENCE_STYLES, command, show, show_code, show_json

if TYPE_CHECKING:
    from ..engine.results import Delivered, Failure, Result


def finish(result: Result, as_json: bool, *, code: bool = False) -> None:
    """Prints the result, with the new `code` if asked, and exits with 1 if anything failed."""
    if as_json:
        show_json(result.to_json())
    else:
        describe(result, code)
    if not result.ok:
        raise typer.Exit(1)


def describe(result: Result, code: bool = False) -> None:
    for component in result.components:
        _describe_component(component, code)
    for skipped in result.skipped:
        show(("left out ", "yellow"), (skipped.name, "bold"), f": {skipped.reason} {skipped.hint}".rstrip())
    for failure in result.failures:
        _describe_failure(failure)
    for component in result.components:
        for doubt in component.doubts:
            show(("doubt ", "yellow"), (component.id, "bold"), f": {doubt.text}")
    if code and result.components:
        names = [component.name for component in result.components]
        show(("Use it: ", "bold"), f"{command()} export {' '.join(names)} --to mytools")
        show(f"        from mytools import {', '.join(names)}")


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
