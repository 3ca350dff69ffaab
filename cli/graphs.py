"""The graph of exact pins, and its pictures: a tree, Mermaid and DOT. Nothing here recurses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..registry.component import Component
from ..registry.graph import explore

if TYPE_CHECKING:
    from networkx import DiGraph

_DEEPEST = 12
_SHAPES = {
    "function": ("(", ")", "ellipse"),
    "type": ("[", "]", "box"),
    "constant": ("{{", "}}", "hexagon"),
}


@dataclass(frozen=True)
class Branch:
    """One line of a tree. `remark` says where its children are, or that it pins another version."""

    prefix: str
    component: Component
    remark: str = ""


def below(starts: Iterable[Component], get: Callable[[str], Component]) -> DiGraph[str]:
    """These versions and all that they pin. An edge runs from a component to the version that it pins."""
    return explore(starts, lambda component: map(get, component.dependencies))


def above(
    start: Component, dependents: Callable[[str], Sequence[Component]], get: Callable[[str], Component]
) -> DiGraph[str]:
    """All that depends on any version of `start`, however indirectly."""
    used_by = explore([start], lambda component: dependents(component.id))
    graph = used_by.copy()
    graph.clear_edges()
    for used, user in used_by.edges:
        for pin in _at(graph, user).pins:
            if pin.name == _at(graph, used).key:
                graph.add_node(pin.id, component=get(pin.id))
                graph.add_edge(user, pin.id)
    return graph


def tops(graph: DiGraph[str]) -> list[Component]:
    """The versions that nothing in the graph pins."""
    return [_at(graph, id_) for id_ in sorted(graph) if not graph.in_degree(id_)]


def to_json(graph: DiGraph[str]) -> dict[str, Any]:
    return {
        "nodes": [_at(graph, id_).to_json() for id_ in sorted(graph)],
        "edges": [{"from": source, "to": target} for source, target in sorted(graph.edges)],
    }


def tree(graph: DiGraph[str], roots: Sequence[Component], *, upward: bool = False) -> Iterator[Branch]:
    """Each version is opened once, and a branch that gets too deep goes on from the left margin.

    `upward` draws dependents, which belong to a name and not to one of its versions.
    """
    children: dict[str, list[tuple[str, str]]] = {}
    for source, target in sorted(graph.edges):
        parent, child = (_at(graph, target).key, source) if upward else (source, target)
        children.setdefault(parent, []).append((child, target))
    opened: set[str] = set()
    starts = [(root, "") for root in roots]
    for root, first_remark in starts:
        stack = [(root, "", "", 0, first_remark)]
        while stack:
            component, prefix, indent, depth, remark = stack.pop()
            key = component.key if upward else component.id
            under = children.get(key, [])
            if under and depth and key in opened:
                yield Branch(prefix, component, "shown elsewhere")
                continue
            opened.add(key)
            if under and depth == _DEEPEST:
                starts.append((component, "continued"))
                yield Branch(prefix, component, "continues below")
                continue
            yield Branch(prefix, component, remark)
            for place, (id_, pinned) in enumerate(reversed(under)):
                fork, stem = ("├─ ", "│  ") if place else ("└─ ", "   ")
                elsewhere = f"on {pinned}" if upward and pinned != component.id else ""
                stack.append((_at(graph, id_), indent + fork, indent + stem, depth + 1, elsewhere))


def mermaid(graph: DiGraph[str]) -> str:
    keys = {id_: f"n{number}" for number, id_ in enumerate(sorted(graph))}
    lines = ["flowchart TD"]
    for id_ in keys:
        component = _at(graph, id_)
        opening, closing, _ = _SHAPES[component.kind]
        # Labels are Markdown, where name@1.0.0 would be a mail address.
        lines.append(f'    {keys[id_]}{opening}"{component.key} {component.version}"{closing}')
    lines += [f"    {keys[source]} --> {keys[target]}" for source, target in sorted(graph.edges)]
    return "\n".join(lines) + "\n"


def dot(graph: DiGraph[str]) -> str:
    nodes = [f'    "{id_}" [shape={_SHAPES[_at(graph, id_).kind][2]}];' for id_ in sorted(graph)]
    edges = [f'    "{source}" -> "{target}";' for source, target in sorted(graph.edges)]
    return "\n".join(["digraph components {", *nodes, *edges, "}", ""])


def _at(graph: DiGraph[str], id_: str) -> Component:
    return graph.nodes[id_]["component"]
