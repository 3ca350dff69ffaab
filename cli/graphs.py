"""The graph of exact pins, and its pictures: a tree, Mermaid and DOT. Nothing here recurses."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..registry.component import Component

_DEEPEST = 12
_SHAPES = {
    "function": ("(", ")", "ellipse"),
    "type": ("[", "]", "box"),
    "constant": ("{{", "}}", "hexagon"),
}


@dataclass(frozen=True)
class Graph:
    """`nodes` are by id. An edge runs from a component to the version that it pins."""

    nodes: Mapping[str, Component]
    edges: tuple[tuple[str, str], ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "nodes": [component.to_json() for component in self.nodes.values()],
            "edges": [{"from": source, "to": target} for source, target in self.edges],
        }


@dataclass(frozen=True)
class Branch:
    """One line of a tree. `remark` says where its children are, or that it pins another version."""

    prefix: str
    component: Component
    remark: str = ""


def below(starts: Iterable[Component], get: Callable[[str], Component]) -> Graph:
    """These versions and all that they pin. `get` finds a version by its id."""
    nodes = {component.id: component for component in starts}
    waiting = list(nodes.values())
    while waiting:
        for id_ in waiting.pop().dependencies:
            if id_ not in nodes:
                nodes[id_] = get(id_)
                waiting.append(nodes[id_])
    return _graph(nodes, [(source, target) for source in nodes for target in nodes[source].dependencies])


def above(
    start: Component, dependents: Callable[[str], Sequence[Component]], get: Callable[[str], Component]
) -> Graph:
    """All that depends on any version of `start`, however indirectly."""
    nodes, edges = {start.id: start}, set[tuple[str, str]]()
    waiting, seen = [start], {start.name}
    while waiting:
        used = waiting.pop()
        for user in dependents(used.id):
            nodes[user.id] = user
            edges.update((user.id, pin.id) for pin in user.pins if pin.name == used.name)
            if user.name not in seen:
                seen.add(user.name)
                waiting.append(user)
    nodes |= {target: get(target) for _, target in edges if target not in nodes}
    return _graph(nodes, edges)


def joined(first: Graph, second: Graph) -> Graph:
    return _graph({**first.nodes, **second.nodes}, {*first.edges, *second.edges})


def tops(graph: Graph) -> list[Component]:
    """The versions that nothing in the graph pins."""
    pinned = {target for _, target in graph.edges}
    return [component for id_, component in graph.nodes.items() if id_ not in pinned]


def tree(graph: Graph, roots: Sequence[Component], *, upward: bool = False) -> Iterator[Branch]:
    """Each version is opened once, and a branch that gets too deep goes on from the left margin.

    `upward` draws dependents, which belong to a name and not to one of its versions.
    """
    children: dict[str, list[tuple[str, str]]] = {}
    for source, target in graph.edges:
        parent, child = (graph.nodes[target].name, source) if upward else (source, target)
        children.setdefault(parent, []).append((child, target))
    opened: set[str] = set()
    starts = [(root, "") for root in roots]
    for root, first_remark in starts:
        stack = [(root, "", "", 0, first_remark)]
        while stack:
            component, prefix, indent, depth, remark = stack.pop()
            key = component.name if upward else component.id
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
                stack.append((graph.nodes[id_], indent + fork, indent + stem, depth + 1, elsewhere))


def mermaid(graph: Graph) -> str:
    keys = {id_: f"n{number}" for number, id_ in enumerate(graph.nodes)}
    lines = ["flowchart TD"]
    for id_, component in graph.nodes.items():
        opening, closing, _ = _SHAPES[component.kind]
        # Labels are Markdown, where name@1.0.0 would be a mail address.
        lines.append(f'    {keys[id_]}{opening}"{component.name} {component.version}"{closing}')
    lines += [f"    {keys[source]} --> {keys[target]}" for source, target in graph.edges]
    return "\n".join(lines) + "\n"


def dot(graph: Graph) -> str:
    nodes = [f'    "{id_}" [shape={_SHAPES[each.kind][2]}];' for id_, each in graph.nodes.items()]
    edges = [f'    "{source}" -> "{target}";' for source, target in graph.edges]
    return "\n".join(["digraph components {", *nodes, *edges, "}", ""])


def _graph(nodes: Mapping[str, Component], edges: Iterable[tuple[str, str]]) -> Graph:
    return Graph({id_: nodes[id_] for id_ in sorted(nodes)}, tuple(sorted(edges)))
