"""What `show` prints of a component or a module, and the cells that lists share with it."""

from collections.abc import Iterator, Sequence

from ..planner import Toolcrib
from ..registry.component import Component, proof
from .output import EVIDENCE_STYLES, command, count, import_line, show, show_code, show_json, some
from .tables import Cell, show_line, show_table, show_wrapped

_LABEL_WIDTH = 12
_VERDICT_STYLES = {"passed": "green", "failed": "red", "unchecked": "yellow"}
_TEST_HEADINGS = {"user": "Your tests", "export": "The export's tests", "model": "The model's tests"}


def show_component(crib: Toolcrib, component: Component, as_json: bool) -> None:
    dependents = [each.id for each in crib.dependents(component.id)]
    if as_json:
        show_json(component.to_json(full=True) | {"dependents": dependents})
        return
    newer = _newer(component, crib.history(component.key))
    show((component.id, "bold"), (f"  {component.kind}", "dim"), yanked_cell(component))
    show((component.signature, "cyan"))
    if component.description:
        show_wrapped(component.description)
    show()
    for label, text in _facts(component, dependents, newer):
        if text:
            show_wrapped(text, label, _LABEL_WIDTH)
    if component.checks:
        show()
        show_checks([component])
    _section("Source", component.source_code)
    for suite in component.suites:
        if suite.code:
            _section(f"{_TEST_HEADINGS[suite.author]}, in {suite.path}", suite.code)
    if indirect := [f"{suite.path}::{test}" for suite in component.suites for test in suite.indirect]:
        show("\n", ("Tests that reach it through other code", "bold"))
        show_wrapped(some(indirect), indent=4)
    exact = component.id if newer or component.yanked else component.key
    arguments = "" if component.kind == "constant" or "()" in component.signature else " ARG..."
    show("\n", ("Use it", "bold"))
    show(f"    {command()} call {exact}{arguments}")
    show(f"    {command()} export {exact} --to mytools")
    show(f"    {import_line(component)}")


def show_module(module: str, members: Sequence[Component], as_json: bool) -> None:
    keys = {member.key for member in members}
    outside = sorted({pin.id for member in members for pin in member.pins if pin.name not in keys})
    if as_json:
        components = [member.to_json(full=True) for member in members]
        show_json({"module": module, "components": components, "dependencies": outside})
        return
    show((module, "bold"), (f"  module of {count(len(members), 'component')}", "dim"), "\n")
    for member in members:
        show_card(member)
    show()
    show_wrapped(some(outside) or "nothing", "Depends on", _LABEL_WIDTH)
    if any(member.checks for member in members):
        show()
        show_checks(members)
    show("\n", ("Use it", "bold"))
    show(f"    {command()} export '{module}.*' --to mytools")
    show(f"    from mytools.{members[0].module} import {members[0].name}")


def show_card(component: Component, place: str = "") -> None:
    """Its id and evidence, with its signature and summary below."""
    show_line((f"{component.id}  ", "bold"), (f"{component.kind}{place}, ", "dim"), evidence_cell(component))
    show_line(("    ", ""), (component.signature, "cyan"))
    if component.description:
        show_line(("    ", ""), (summary(component), ""))


def show_checks(components: Sequence[Component]) -> None:
    """The table of requirements. They come last in a row, as a terminal cuts only that cell."""
    rows = []
    for component in components:
        owner = f"{component.name}: " if components[1:] else ""
        for check in component.checks:
            first, *others = check.tests or ("-",)
            verdict = (check.verdict, _VERDICT_STYLES[check.verdict])
            tests = f"{first} +{len(others)}" if others else first
            rows.append([verdict, (tests, ""), (owner + check.requirement, "")])
    show_table(("VERDICT", "TEST", "REQUIREMENT"), rows)


def summary(component: Component) -> str:
    return " ".join(component.description.strip().partition("\n\n")[0].split())


def evidence_cell(component: Component) -> Cell:
    if component.doubts:
        style = "red" if component.evidence == "failing" else "yellow"
        return f"{component.evidence}, {count(len(component.doubts), 'doubt')}", style
    return component.evidence, EVIDENCE_STYLES[component.evidence]


def yanked_cell(component: Component) -> Cell:
    return "  yanked" if component.yanked else "", "red"


def _newer(component: Component, versions: Sequence[Component]) -> str:
    later = versions[[version.id for version in versions].index(component.id) + 1 :]
    return next((version.id for version in reversed(later) if not version.yanked), "")


def _facts(component: Component, dependents: Sequence[str], newer: str) -> Iterator[tuple[str, str]]:
    yield "Evidence", f"{component.evidence}: {proof(component)}"
    for doubt in component.doubts:
        yield "Doubt", doubt.text
    if found := component.verification:
        yield "Failure", "" if found.passed else found.report
        yield "Verified", f"{found.at[:10]}, on Python {found.python}, sandbox {found.sandbox}"
    yield "Module", component.module
    yield "File", component.path
    is_from_export = any(suite.author == "export" for suite in component.suites)
    yield "Written by", component.model or ("the export's author" if is_from_export else "you")
    task = component.request.partition(f"\n{component.name}: ")[0] if component.checks else component.request
    yield "Asked as", "" if task == component.description else task
    yield "Version", component.reason
    yield "Newest", newer
    yield "Exports", ", ".join(component.names) if len(component.names) > 1 else ""
    yield "Requires", ", ".join(component.requirements)
    yield "Depends on", ", ".join(component.dependencies) or "nothing"
    yield "Used by", some(dependents) or "nothing"


def _section(title: str, code: str) -> None:
    show("\n", (title, "bold"))
    show_code("\n".join(line and f"    {line}" for line in code.strip("\n").split("\n")))
