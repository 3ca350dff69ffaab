"""What one step may build on: the user's own modules, and the stored components that bear on it."""

from ..registry.records import Component
from .bench import Bench
from .brief import Brief
from .relevance import about, keywords

_FROM_CONTEXT = 12


class Offer:
    """`members` are shown to the model, dependencies first. `required` names those that must be."""

    def __init__(self, bench: Bench, brief: Brief) -> None:
        self._bench, self._brief, self._store = bench, brief, bench.finder.store
        pins = brief.current.pins if brief.current else ()
        needed = [self._store.get(pin.id) for pin in pins if not brief.context.find(pin.name)]
        needed += brief.needed
        words = keywords(brief.task)
        own = sorted(brief.context.members, key=lambda member: -len(words & about(member)))[:_FROM_CONTEXT]
        # A planner has already chosen what its steps build on.
        related = [] if brief.goal else [c for c in bench.finder.related(brief.task) if not self._is_rival(c)]
        together = bench.finder.together(needed, [*own, *related], brief.context.unstored)
        self.members = [member for member in together if not set(member.names) & set(brief.names)]
        self.required = {member.name for member in needed}
        self._by_name = {name: member for member in self.members for name in member.names}

    def shown(self, name: str) -> Component | None:
        return self._by_name.get(name) or self._brief.context.find(name)

    def lookup(self, name: str) -> Component | None:
        return self.shown(name) or self._store.find(name)

    def closure(self, draft: Component) -> list[Component]:
        return self._store.closure([draft, *self._brief.context.unstored([draft])], tests=True)

    def _is_rival(self, component: Component) -> bool:
        """Whether building on it would defeat the request: it is being replaced, or depends on what is."""
        if self._bench.new and self._store.by_request(self._brief.request) == component:
            return True
        replaced = {*self._brief.names, *(name for own in self._brief.context.members for name in own.names)}
        return any(replaced & set(member.names) for member in self._store.closure([component]))
