"""Where each node of a picture goes: subtrees packed closely, parents centred above children.

This is Reingold and Tilford's tidy layout. It takes linear time, at any depth.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dtree_rs.tree import Node


@dataclass
class _Silhouette:
    """The left and right edges of each level of a subtree, the deepest level first."""

    levels: list[tuple[float, float]]
    shift: float = 0
    """Added to every edge, so that moving a subtree takes one step."""

    def clearance(self, right: _Silhouette) -> float:
        """How far `right` must move to touch this one's right side."""
        pairs = zip(reversed(self.levels), reversed(right.levels), strict=False)
        return max(own[1] - other[0] for own, other in pairs) + self.shift - right.shift

    def joined(self, other: _Silhouette) -> _Silhouette:
        shallow, deep = sorted((self, other), key=lambda each: len(each.levels))
        move = shallow.shift - deep.shift
        start = len(deep.levels) - len(shallow.levels)
        for level, (left, right) in enumerate(shallow.levels, start):
            deep_left, deep_right = deep.levels[level]
            deep.levels[level] = min(deep_left, left + move), max(deep_right, right + move)
        return deep


def centres(nodes: Sequence[Node], widths: Mapping[int, float], gap: float) -> dict[int, float]:
    """Map the id of each of `nodes`, which come before their children, to its place across."""
    silhouettes: dict[int, _Silhouette] = {}
    from_parent: dict[int, float] = {}
    for node in reversed(nodes):
        children = [child.id for child in node.children if child.id in widths]
        whole = _Silhouette([])
        if children:
            whole, places = _side_by_side([silhouettes.pop(child) for child in children], gap)
            from_parent.update(zip(children, places, strict=True))
        half = widths[node.id] / 2
        whole.levels.append((-half - whole.shift, half - whole.shift))
        silhouettes[node.id] = whole

    across: dict[int, float] = {}
    for node in nodes:
        across[node.id] = across[node.parent.id] + from_parent[node.id] if node.parent else 0
    return across


def _side_by_side(subtrees: list[_Silhouette], gap: float) -> tuple[_Silhouette, list[float]]:
    """Pack subtrees in a row. Return the whole, and their roots' places, about the middle."""
    whole, places = subtrees[0], [0.0]
    for subtree in subtrees[1:]:
        places.append(whole.clearance(subtree) + gap)
        subtree.shift += places[-1]
        whole = whole.joined(subtree)
    middle = places[-1] / 2
    whole.shift -= middle
    return whole, [place - middle for place in places]
