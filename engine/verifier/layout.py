"""Turns components into files: their snapshots, with drafts spliced in and new tests beside them."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...registry.component import Component
from ...registry.errors import InputError
from ...registry.units.drafts import Drafting
from ...registry.units.program import Program, assemble
from .suite_run import Target

if TYPE_CHECKING:
    from ...registry.store.store import Store


def lay_out(store: Store | None, closure: Sequence[Component], subjects: Sequence[Component] = ()) -> Program:
    """The program in which the closure runs, with the subjects' tests. A subject replaces its namesake."""
    members = list({member.key: member for member in (*closure, *subjects)}.values())
    try:
        drafting = Drafting(store, members)
    except SyntaxError as error:
        problem = f"Python {platform.python_version()} cannot read the code: {error.msg}."
        raise InputError(problem, "It may need a newer Python.") from None
    tested = {subject.home[0] for subject in subjects}
    program = assemble(drafting.load, list(drafting.edited.values()), members, tested)
    snapshots = dict(program.snapshots)
    for subject in subjects:
        unit, added = subject.home[0], {}
        for suite, target in zip(subject.suites, list_targets([subject]), strict=True):
            if not suite.path:
                folder = target.path.rpartition("/")[0]
                added |= {f"{folder}/{file.path}": file.data for file in suite.files}
                added |= {f"{folder}/__init__.py": b""} if folder else {}
                added[target.path] = suite.code.encode(errors="surrogatepass")
        snapshots[unit] = replace(snapshots[unit], files=snapshots[unit].files | added)
    return Program(snapshots)


def list_targets(subjects: Sequence[Component]) -> list[Target]:
    targets = []
    for subject in subjects:
        for at, suite in enumerate(subject.suites):
            name = f"test_new_{subject.key.replace('.', '_')}_{at}.py"
            path = suite.path or (f"new_tests/{name}" if suite.files else name)
            tests = (*suite.tests, *suite.indirect) if suite.path else None
            targets.append(Target(path, tests, subject.key, at, suite.author, suite.code))
    return targets
