"""Lays a component out between its dependents, on the left, and all that it depends on, on the right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx

from ..registry.component import Component

MOST_DEPENDENCIES = 30
MOST_DEPENDENTS = 10

_HEIGHT, _ROW, _GAP, _MARGIN = 44, 56, 48, 4
_LETTER, _PADDING, _LONGEST_LABEL = 7.9, 42, 28

Slot = tuple[str, int]
"""A component's id and a column. In a column before its own, the slot keeps a lane free for its arrows."""


@dataclass(frozen=True)
class Box:
    component: Component
    label: str
    x: int
    y: int
    width: int
    height: int = _HEIGHT


@dataclass(frozen=True)
class Picture:
    """`arrows` are SVG paths. `left_out` counts the neighbours that did not fit."""

    boxes: tuple[Box, ...]
    arrows: tuple[str, ...]
    width: int
    height: int
    left_out: int


def draw(subject: Component, dependents: Sequence[Component], get: Callable[[str], Component]) -> Picture:
    members, unshown = _dependencies(subject, get)
    edges = [(each.id, target) for each in members.values() for target in each.dependencies]
    users = [each for each in dependents if subject.id in each.dependencies]
    edges = [edge for edge in edges if edge[1] in members]
    edges += [(each.id, subject.id) for each in users[:MOST_DEPENDENTS]]
    members |= {each.id: each for each in users[:MOST_DEPENDENTS]}

    graph = networkx.DiGraph(edges)
    graph.add_nodes_from(members)
    # Each stands at the end of the longest way to it, so that every arrow points to the right.
    depths = {key: n for n, keys in enumerate(networkx.topological_generations(graph)) for key in keys}
    routes = [
        [(source, depths[source]), *((target, n + 1) for n in range(depths[source], depths[target]))]
        for source, target in edges
    ]
    columns = _columns(depths, routes)
    labels = {key: _label(each.key) for key, each in members.items()}
    height = max(map(len, columns)) * _ROW - (_ROW - _HEIGHT) + 2 * _MARGIN
    places: dict[Slot, tuple[int, int, int]] = {}
    x = _MARGIN
    for column in columns:
        own = [key for key, n in column if depths[key] == n]
        letters = max(max(len(labels[key]), 11 * members[key].yanked) for key in own)
        width = int(max(letters, 8) * _LETTER + _PADDING)
        top = (height - len(column) * _ROW + _ROW - _HEIGHT) // 2
        places |= {slot: (x, top + row * _ROW, width) for row, slot in enumerate(column)}
        x += width + _GAP
    return Picture(
        boxes=tuple(Box(members[key], labels[key], *places[key, n]) for key, n in depths.items()),
        arrows=tuple(_arrow([places[slot] for slot in route]) for route in routes),
        width=x - _GAP + _MARGIN,
        height=height,
        left_out=unshown + len(users[MOST_DEPENDENTS:]),
    )


def _dependencies(subject: Component, get: Callable[[str], Component]) -> tuple[dict[str, Component], int]:
    """The nearest first, by their exact pins."""
    members, pending = {subject.id: subject}, list(subject.dependencies)
    while pending and len(members) <= MOST_DEPENDENCIES:
        if (key := pending.pop(0)) not in members:
            members[key] = get(key)
            pending += members[key].dependencies
    return members, len(set(pending) - members.keys())


def _columns(depths: dict[str, int], routes: Sequence[Sequence[Slot]]) -> list[list[Slot]]:
    """Each slot goes level with what points at it, which avoids most crossings."""
    columns = [[(key, 0) for key, n in depths.items() if n == 0]]
    for _ in range(max(depths.values())):
        rows: dict[Slot, list[int]] = {}
        for source, target in (pair for route in routes for pair in pairwise(route)):
            if source in columns[-1]:
                rows.setdefault(target, []).append(columns[-1].index(source))
        columns.append(sorted(rows, key=lambda slot: sum(rows[slot]) / len(rows[slot])))
    return columns


def _arrow(places: Sequence[tuple[int, int, int]]) -> str:
    points = [(x, y + _HEIGHT // 2, width) for x, y, width in places]
    path = f"M{points[0][0] + points[0][2]} {points[0][1]}"
    for (left, start, width), (right, end, _) in pairwise(points):
        middle = right - _GAP // 2
        path += f"H{left + width}C{middle} {start} {middle - 4} {end} {right - 8} {end}H{right - 2}"
    return path


def _label(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"
