"""The one word by which lists and pictures judge a component, given all that it stands on."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import networkx

from ..planner import Toolcrib
from ..registry.errors import NotFoundError
from ..registry.graph import explore


def label_components(crib: Toolcrib, ids: Iterable[str]) -> dict[str, str]:
    """By id: "yanked", "uses-yanked", "uses-failing", or else its evidence. A pruned version is left out."""
    get, starts = cache(crib.get), []
    for id_ in ids:
        with suppress(NotFoundError):
            starts.append(get(id_))
    graph = explore(starts, lambda component: map(get, component.dependencies))
    labels = {id_: "yanked" if get(id_).yanked else get(id_).evidence for id_ in graph}
    for fault in ("failing", "yanked"):
        faulty = [id_ for id_, label in labels.items() if label == fault]
        for user in set().union(*(networkx.ancestors(graph, id_) for id_ in faulty)):
            if labels[user] not in ("yanked", "failing", "uses-failing"):
                labels[user] = f"uses-{fault}"
    return labels
