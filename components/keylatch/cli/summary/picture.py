"""A Mermaid picture of what waits for what, drawn more coarsely the more there is."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from keylatch.cli.summary.markdown import printable
from keylatch.cli.summary.preview import Step
from keylatch.core.engine_formats import Urn

# Mermaid gives up at 500 edges, and a reader long before.
MAX_NODES = 50
MAX_EDGES = 120
_LABEL_LENGTH = 80
_Edge = tuple[int, int]
_GROUPINGS: Sequence[Callable[[Step], Hashable]] = (
    lambda step: step.urn,
    lambda step: (step.state.parent, step.type),
    lambda step: step.state.parent,
)


def picture(changes: Iterable[Step]) -> str | None:
    """Empty if nothing waits, and None if even one box for each component is too many."""
    steps = [step for step in changes if step.state.custom and step.op != "delete" and step.kind != "Guard"]
    for grouping in _GROUPINGS:
        groups: defaultdict[Hashable, list[Step]] = defaultdict(list)
        for step in steps:
            groups[grouping(step)].append(step)
        members = list(groups.values())
        node_of = {step.urn: node for node, group in enumerate(members) for step in group}
        edges = {
            (node_of[first], node_of[step.urn])
            for step in steps
            for first in step.state.dependencies
            if first in node_of and node_of[first] != node_of[step.urn]
        }
        nodes = sorted({node for edge in edges for node in edge})
        if len(nodes) <= MAX_NODES and len(edges := _direct(edges)) <= MAX_EDGES:
            boxes = [f"  n{node}{_box(members[node])}" for node in nodes]
            arrows = [f"  n{first} --> n{then}" for first, then in sorted(edges)]
            return "\n".join(["```mermaid", "flowchart LR", *boxes, *arrows, "```"]) if edges else ""
    return None


def _direct(edges: set[_Edge]) -> set[_Edge]:
    """Without each edge that a longer path implies."""
    after: defaultdict[int, set[int]] = defaultdict(set)
    for first, then in edges:
        after[first].add(then)
    for first, then in sorted(edges):
        after[first].remove(then)
        reached, frontier = set[int](), {first}
        while frontier := {node for each in frontier for node in after[each]} - reached:
            reached |= frontier
        if then not in reached:
            after[first].add(then)
    return {(first, then) for first, following in after.items() for then in following}


def _box(group: list[Step]) -> str:
    first, has_one_type = group[0], len({step.type for step in group}) == 1
    if len(group) == 1:
        name, kind = first.name.removesuffix("-"), first.kind
    else:
        parent = Urn.parse(first.state.parent)
        # A cluster and a database may both be `main`.
        name, component = parent.name, parent.type.rpartition(":")[2]
        kind = f"{len(group)} x {first.kind}" if has_one_type else f"{component} - {len(group)} resources"
    label = f'"{_text(name)}<br>{_text(kind)}"'
    return f"{{{{{label}}}}}" if has_one_type and first.is_gate else f"[{label}]"


def _text(text: str) -> str:
    """Mermaid's entity codes keep a quote, a bracket or a tag from meaning anything."""
    return re.sub(r"[^A-Za-z0-9 /-]", lambda found: f"#{ord(found[0])};", printable(text, _LABEL_LENGTH))
