"""What one step may build on: the user's own modules, and the stored components that bear on it."""

from ...registry.component import Component
from ..retrieval.finder import about, keywords
from .environment import StepEnvironment
from .spec import StepSpec

_FROM_CONTEXT = 12


class Scope:
    """`members` are shown to the model, dependencies first. `required` names those that must be."""

    def __init__(self, env: StepEnvironment, spec: StepSpec) -> None:
        self._env, self._spec, self._store = env, spec, env.finder.store
        pins = spec.current.pins if spec.current else ()
        needed = [self._store.get(pin.id) for pin in pins if not spec.context.find(pin.name)]
        needed += spec.needed
        words = keywords(spec.task)
        own = sorted(spec.context.members, key=lambda member: -len(words & about(member)))[:_FROM_CONTEXT]
        # A planner has already chosen what its steps build on.
        related = [] if spec.goal else [c for c in env.finder.related(spec.task) if not self._is_rival(c)]
        together = env.finder.together(needed, [*own, *related], spec.context.unstored)
        self.members = [member for member in together if not set(member.names) & set(spec.names)]
        self.required = {member.name for member in needed}
        self._by_name = {name: member for member in self.members for name in member.names}

    def shown(self, name: str) -> Component | None:
        return self._by_name.get(name) or self._spec.context.find(name)

    def lookup(self, name: str) -> Component | None:
        return self.shown(name) or self._store.find(name)

    def closure(self, draft: Component) -> list[Component]:
        return self._store.closure([draft, *self._spec.context.unstored([draft])], tests=True)

    def _is_rival(self, component: Component) -> bool:
        """Whether building on it would defeat the request: it is being replaced, or depends on what is."""
        if self._env.new and self._store.by_request(self._spec.request) == component:
            return True
        replaced = {*self._spec.names, *(name for own in self._spec.context.members for name in own.names)}
        return any(replaced & set(member.names) for member in self._store.closure([component]))
