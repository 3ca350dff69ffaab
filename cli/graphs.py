"""The graph of exact pins, and its pictures: a tree, Mermaid and DOT. Nothing here recurses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ..registry.component import Component
from ..registry.graph import explore
from .details import summary
from .output import count
from .tables import show_line

if TYPE_CHECKING:
    from networkx import DiGraph

_DEEPEST = 12
_MERMAID_SHAPES = {"function": ("(", ")"), "type": ("[", "]"), "constant": ("{{", "}}")}
_DOT_SHAPES = {"function": "ellipse", "type": "box", "constant": "hexagon"}


def explore_dependents(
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


def to_json(graph: DiGraph[str]) -> dict[str, Any]:
    return {
        "nodes": [_at(graph, id_).to_json() for id_ in sorted(graph)],
        "edges": [{"from": source, "to": target} for source, target in sorted(graph.edges)],
    }


def show_tree(graph: DiGraph[str], roots: Sequence[Component], *, upward: bool = False) -> None:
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
                _show_branch(prefix, component, "shown elsewhere")
                continue
            opened.add(key)
            if under and depth == _DEEPEST:
                starts.append((component, "continued"))
                _show_branch(prefix, component, "continues below")
                continue
            _show_branch(prefix, component, remark)
            for place, (id_, pinned) in enumerate(reversed(under)):
                fork, stem = ("├─ ", "│  ") if place else ("└─ ", "   ")
                elsewhere = f"on {pinned}" if upward and pinned != component.id else ""
                stack.append((_at(graph, id_), indent + fork, indent + stem, depth + 1, elsewhere))


def _show_branch(prefix: str, component: Component, remark: str) -> None:
    """`remark` says where its children are, or that it pins another version."""
    marks = [
        "yanked" if component.yanked else "",
        "" if component.is_proven else component.evidence,
        count(len(component.doubts), "doubt") if component.doubts else "",
        remark,
    ]
    label = f"{component.id} ({', '.join(filter(None, marks))})" if any(marks) else component.id
    show_line(
        (prefix, "dim" if prefix else ""),
        (f"{label}  ", "red" if component.yanked or component.evidence == "failing" else ""),
        ("" if remark else summary(component), "dim"),
    )


def to_mermaid(graph: DiGraph[str]) -> str:
    keys = {id_: f"n{number}" for number, id_ in enumerate(sorted(graph))}
    lines = ["flowchart TD"]
    for id_ in keys:
        component = _at(graph, id_)
        opening, closing = _MERMAID_SHAPES[component.kind]
        # Labels are Markdown, where name@1.0.0 would be a mail address.
        lines.append(f'    {keys[id_]}{opening}"{component.key} {component.version}"{closing}')
    lines += [f"    {keys[source]} --> {keys[target]}" for source, target in sorted(graph.edges)]
    return "\n".join(lines)


def to_dot(graph: DiGraph[str]) -> str:
    nodes = [f'    "{id_}" [shape={_DOT_SHAPES[_at(graph, id_).kind]}];' for id_ in sorted(graph)]
    edges = [f'    "{source}" -> "{target}";' for source, target in sorted(graph.edges)]
    return "\n".join(["digraph components {", *nodes, *edges, "}"])


def _at(graph: DiGraph[str], id_: str) -> Component:
    return graph.nodes[id_]["component"]
