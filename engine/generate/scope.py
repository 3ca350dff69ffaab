"""What one step may build on: the user's own modules, and the stored components that bear on it."""

from ...registry.component import Component
from ..retrieval.finder import about, keywords
from .environment import StepEnvironment
from .spec import StepSpec

_FROM_CONTEXT = 12


class Scope:
    """`members` are shown to the model, dependencies first. `required` keys those that must be.

    `closest` is the stored function that is most like a task which names none.
    """

    def __init__(self, env: StepEnvironment, spec: StepSpec) -> None:
        self._env, self._spec, self._store = env, spec, env.finder.store
        pins = [pin for pin in spec.current.pins if not spec.context.find(pin.name)] if spec.current else []
        needed = {pin.name: self._store.get(pin.id) for pin in pins}
        # What the task names is meant in its newest version, even across a major.
        needed |= {component.key: component for component in spec.needed}
        words = keywords(spec.task)
        own = sorted(spec.context.members, key=lambda member: -len(words & about(member)))[:_FROM_CONTEXT]
        # A planner has already chosen what its steps build on.
        hits = [] if spec.goal else env.finder.related(spec.task)
        related = [hit for hit in hits if not self._is_rival(hit)]
        together = env.finder.together(list(needed.values()), [*own, *related], self._spec.context.unstored)
        self.members = [member for member in together if set(member.names).isdisjoint(spec.names)]
        self.required = set(needed)
        self.closest = next((hit for hit in related if hit.kind == "function" and not needed), None)
        self._by_name = {name: each for each in (*self.members, *needed.values()) for name in each.names}

    def shown(self, name: str) -> Component | None:
        return self._by_name.get(name) or self._spec.context.find(name)

    def stored(self, name: str) -> Component | None:
        """A member of the step's own module comes before any namesake."""
        spec = self._spec
        return (spec.module and self._store.find(f"{spec.module}.{name}")) or self._store.find(name)

    def usable(self, name: str) -> Component | None:
        found = self.stored(name)
        return found if found and found.is_proven else None

    def lookup(self, name: str) -> Component | None:
        return self.shown(name) or self.stored(name)

    def closure(self, draft: Component) -> list[Component]:
        return self._store.closure([draft, *self._spec.context.unstored([draft])], tests=True)

    def _is_rival(self, component: Component) -> bool:
        """Whether building on it would defeat the request: it is being replaced, or depends on what is."""
        if self._env.new and self._store.by_request(self._spec.request) == component:
            return True
        replaced = {*self._spec.names, *(name for own in self._spec.context.members for name in own.names)}
        return any(replaced & set(member.names) for member in self._store.closure([component]))
