"""Which stored components bear on a task, and which of them a prompt can hold together."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...registry.component import Component
from ...registry.errors import ConflictError
from ...registry.search.words import split_identifier, terms
from ...registry.store.store import Embedder, Store
from ..templates.text import template

RELATED = 4


@dataclass(frozen=True)
class Finder:
    store: Store
    embedder: Embedder | None = None

    def usable(self, name: str) -> Component | None:
        found = self.store.find(name)
        return found if found and found.evidence != "failing" else None

    def mentioned(self, task: str) -> list[Component]:
        """Stored components that the task calls by name. A plain word counts only when written as code."""
        as_code = r"`(\w+)|\b(\w+)\(|\b(\w+_\w+|\w+[A-Z]\w*)|(?<![.!?] )(?<!^)(?<!\n)\b([A-Z]\w+)"
        words = ["".join(groups) for groups in re.findall(as_code, task, re.ASCII)]
        found = filter(None, map(self.usable, list(dict.fromkeys(words))[:100]))
        return list({component.name: component for component in found}.values())

    def related(self, task: str, limit: int = RELATED) -> list[Component]:
        """The search hits that have more in common with the task than words that every task uses."""
        words = keywords(task)
        hits = [hit for hit in self.hits(task, limit * 4) if hit.is_proven]
        close = [
            hit for hit in hits if named_by(hit, task) or len(words & about(hit)) >= min(2, len(words) / 3)
        ]
        close += hits[:1] if self.embedder and not close else []
        return sorted(close, key=lambda hit: not named_by(hit, task))[:limit]

    def hits(self, task: str, limit: int) -> list[Component]:
        telling = [word for word in task.split()[:200] if keywords(word)]
        return self.store.search(" ".join(telling) or task, limit=limit, embedder=self.embedder)

    def together(
        self,
        needed: Sequence[Component],
        optional: Sequence[Component],
        unstored: Callable[[Sequence[Component]], list[Component]] = lambda roots: [],
    ) -> list[Component]:
        """The closure of `needed` and of each optional component that is compatible with it, in order."""
        roots, closure = list(needed), self.store.closure([*needed, *unstored(needed)])
        for component in optional:
            try:
                closure = self.store.closure([*roots, component, *unstored([*roots, component])])
            except ConflictError:
                continue
            roots.append(component)
        return closure


def keywords(text: str) -> set[str]:
    return set(terms(text)) - set(terms(template("words")["common"]))


def about(component: Component) -> set[str]:
    return keywords(f"{' '.join(component.names)} {component.description} {component.request[-300:]}")


def named_by(component: Component, task: str) -> bool:
    """Whether the task uses every word of the component's name."""
    words = keywords(" ".join(split_identifier(component.name)))
    return bool(words) and words <= set(terms(task))
