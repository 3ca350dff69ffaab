"""Fills a registry without checking anything, for measuring what does not depend on the code."""

from collections.abc import Sequence
from dataclasses import replace

from toolcrib.registry.component import Component
from toolcrib.registry.snapshot import Member, Revision, Snapshot
from toolcrib.registry.store.store import Store
from toolcrib.registry.units.test_files import list_tests


def put_unchecked(store: Store, components: Sequence[Component]) -> list[Component]:
    """Makes each a new unit of one file and its tests. It may pin those before it in the list."""
    revisions: dict[str, Revision] = {}
    for component in components:
        unit, path = component.home
        targets = [(revisions[pin.id].snapshot, pin) for pin in component.pins]
        imports = "".join(f"from {target.unit} import {', '.join(pin.names)}\n" for target, pin in targets)
        suites = tuple(
            replace(suite, path=f"test{unit}_{n}.py", tests=tuple(list_tests(suite.code)))
            for n, suite in enumerate(component.suites)
        )
        texts = {path: imports + component.source_code} | {suite.path: suite.code for suite in suites}
        suites = tuple(replace(suite, lines=((1, suite.code.count("\n") + 1),)) for suite in suites)
        snapshot = Snapshot(
            unit,
            (unit,),
            {name: text.encode(errors="replace") for name, text in texts.items()},
            test_paths=tuple(suite.path for suite in suites),
            authors={suite.path: suite.author for suite in suites},
            imports={target.unit: target.id for target, _ in targets},
            members={
                component.key: Member(component.key, component.version, path, component.names, component.pins)
            },
        )
        revisions[component.id] = Revision(snapshot, (replace(component, suites=suites),))
    return store.put(list(revisions.values()))
