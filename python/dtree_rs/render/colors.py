"""The colours that the picture and the page share."""

from __future__ import annotations

import colorsys

from dtree_rs.tree import Tree

# The first classes differ in lightness as well as hue, for colour-blind readers.
_CLASS_COLORS = (
    "#ee8a2f", "#3577c9", "#3aa88a", "#d1495b", "#8e6bc7",
    "#dfb92e", "#52b9dc", "#e383b4", "#8c6a52", "#7fa93a",
)  # fmt: skip
_GOLDEN_ANGLE = 0.381966
LOW_COLOR, HIGH_COLOR = "#8fd0dc", "#1f4fa8"


def class_colors(count: int) -> list[str]:
    further = (
        _hex(*colorsys.hls_to_rgb(position * _GOLDEN_ANGLE % 1, 0.45 + position % 3 / 10, 0.5))
        for position in range(count - len(_CLASS_COLORS))
    )
    return [*_CLASS_COLORS[:count], *further]


def scaled_means(tree: Tree) -> list[float]:
    """Where each node's mean lies, from 0 for the lowest in the tree to 1 for the highest."""
    means = [node.prediction for node in tree.nodes]
    low, high = min(means), max(means)
    return [(mean - low) / (high - low) if high > low else 1.0 for mean in means]


def mix(start: str, end: str, part: float) -> str:
    """The colour `part` of the way from `start` to `end`."""
    pairs = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return _hex(*((first + part * (second - first)) / 255 for first, second in pairs))


def _hex(*channels: float) -> str:
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
