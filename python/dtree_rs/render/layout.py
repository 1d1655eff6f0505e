"""Where each node of a picture goes: subtrees packed closely, parents centred above children.

This is Reingold and Tilford's tidy layout. It takes linear time, at any depth.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dtree_rs.tree import Node


@dataclass
class _Contour:
    """The left and right edges of each level of a subtree, the deepest level first."""

    levels: list[tuple[float, float]]
    shift: float = 0
    """Added to every edge, so that moving a subtree takes one step."""

    def clearance(self, right: _Contour) -> float:
        """How far `right` must move to touch this one's right side."""
        pairs = zip(reversed(self.levels), reversed(right.levels), strict=False)
        return max(own[1] - other[0] for own, other in pairs) + self.shift - right.shift

    def joined(self, other: _Contour) -> _Contour:
        shallow, deep = sorted((self, other), key=lambda each: len(each.levels))
        move = shallow.shift - deep.shift
        start = len(deep.levels) - len(shallow.levels)
        for level, (left, right) in enumerate(shallow.levels, start):
            deep_left, deep_right = deep.levels[level]
            deep.levels[level] = min(deep_left, left + move), max(deep_right, right + move)
        return deep


def centres(nodes: Sequence[Node], widths: Mapping[int, float], gap: float) -> dict[int, float]:
    """The horizontal position, by id, of each of `nodes`, which come before their children."""
    contours: dict[int, _Contour] = {}
    from_parent: dict[int, float] = {}
    for node in reversed(nodes):
        children = [child.id for child in node.children if child.id in widths]
        whole = _Contour([])
        if children:
            whole, offsets = _side_by_side([contours.pop(child) for child in children], gap)
            from_parent.update(zip(children, offsets, strict=True))
        half = widths[node.id] / 2
        whole.levels.append((-half - whole.shift, half - whole.shift))
        contours[node.id] = whole

    positions: dict[int, float] = {}
    for node in nodes:
        positions[node.id] = positions[node.parent.id] + from_parent[node.id] if node.parent else 0
    return positions


def _side_by_side(subtrees: list[_Contour], gap: float) -> tuple[_Contour, list[float]]:
    """Pack subtrees in a row. Return the whole, and their roots' offsets, about the middle."""
    whole, offsets = subtrees[0], [0.0]
    for subtree in subtrees[1:]:
        offsets.append(whole.clearance(subtree) + gap)
        subtree.shift += offsets[-1]
        whole = whole.joined(subtree)
    middle = offsets[-1] / 2
    whole.shift -= middle
    return whole, [offset - middle for offset in offsets]
