"""Keeps a run's events, and says who is carrying it out."""

from dataclasses import asdict, fields
from typing import Any

from ...engine import events
from ...engine.events import Event, Listener
from ...registry.store.runs import Runs

_KINDS = {kind.__name__: kind for kind in Event.__subclasses__()}


def recording(runs: Runs, run: int, listener: Listener) -> Listener:
    """A listener that stores all but the passing events, and hands every one on."""

    def record(event: Event) -> None:
        if not isinstance(event, events.Writing | events.Progress):
            runs.add_event(run, type(event).__name__, asdict(event))
        listener(event)

    return record


def replay(runs: Runs, run: int, after: int) -> list[tuple[int, Event]]:
    found = []
    for stored in runs.events(run, after):
        if kind := _KINDS.get(stored.kind):
            values = {f.name: _frozen(stored.data[f.name]) for f in fields(kind) if f.name in stored.data}
            found.append((stored.id, kind(**values)))
    return found


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
