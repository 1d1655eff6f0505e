"""Builds the typed `Tree` from the core's plain tuples."""

from __future__ import annotations

import json
from collections import deque
from typing import Any, cast

from dtree_rs import _core
from dtree_rs._input.times import time_reader
from dtree_rs.tree import Branch, Feature, Node, Split, Surrogate, Tree, ValueType

_SPLIT_KINDS: dict[str, Any] = {
    "cut": "threshold",
    "known": "threshold",
    "subsets": "subset",
    "each": "multiway",
}
_ONLY_MISSING = Branch(values=())
# A number, and whether it is compared in 32 bits.
_Threshold = tuple[Any, bool]


class FeatureView:
    """A feature, and the user's own values for the codes and cuts in its tests."""

    def __init__(self, index: int, parts: tuple[Any, ...]) -> None:
        name, time, kind, value_type, values, self._edges, aliases = parts
        time_kind, self._convert = time_reader(time)
        # The categories, or the training value that each of ID3's intervals surrounds.
        self._values = tuple(map(self._convert, values))
        self.feature = Feature(
            index,
            name,
            kind,
            cast(ValueType, time_kind or value_type),
            () if kind == "numeric" else self._values,
            tuple((alias, self._values[code]) for alias, code in aliases),
            json.loads(time)["duration_unit"] if time_kind else None,
        )

    def cut_value(self, cut: Any) -> Any:
        return self._values[int(cut)] if self.feature.kind == "ordered" else self._convert(cut)

    def branches(self, rule: str, detail: Any) -> tuple[Branch, ...]:
        values, is_numeric = self._values, self.feature.kind == "numeric"
        if rule == "subsets":
            return tuple(Branch(tuple([values[code] for code in codes])) for codes in detail)
        if rule == "each":
            return tuple(
                self._interval(code) if is_numeric else Branch((values[code],)) for code in detail
            )
        if rule == "known":
            return Branch(None if is_numeric else values), _ONLY_MISSING
        if is_numeric:
            return self._between(None, detail), self._between(detail, None)
        end = int(detail[0]) + 1
        return Branch(values[:end]), Branch(values[end:])

    def _interval(self, code: int) -> Branch:
        edges = self._edges
        return self._between(
            edges[code - 1] if code else None,
            edges[code] if code < len(edges) else None,
            self._values[code] if self._values else None,
        )

    def _between(
        self, low: _Threshold | None, high: _Threshold | None, nearest: Any = None
    ) -> Branch:
        return Branch(
            low=self._convert(low[0]) if low else None,
            high=self._convert(high[0]) if high else None,
            nearest=nearest,
            low_is_float32=bool(low and low[1]),
            high_is_float32=bool(high and high[1]),
        )


def describe(model: _core.Model, classes: tuple[Any, ...]) -> Tree:
    views = [FeatureView(index, parts) for index, parts in enumerate(model.features())]
    nodes: list[Node] = []
    # Nodes come breadth first, so each is the child of the parent that has waited longest.
    parents: deque[Node | None] = deque([None])
    for rows, weight, impurity, values, majority, split_parts in model.nodes():
        parent = parents.popleft()
        split = split_parts and _split(views, *split_parts)
        class_weights, prediction = (
            (tuple(values), classes[majority]) if classes else ((), values[0])
        )
        depth = parent.depth + 1 if parent else 0
        node = Node(
            len(nodes), depth, rows, weight, impurity, class_weights, prediction, split, (), parent
        )
        nodes.append(node)
        if split:
            parents.extend([node] * len(split.branches))
        if parent and parent.split and not (parents and parents[0] is parent):
            parent.children = tuple(nodes[-len(parent.split.branches) :])
    features = tuple(view.feature for view in views)
    factors, has_sampling_weights = model.weighting
    criterion = json.loads(model.impurity)
    return Tree(tuple(nodes), features, classes, criterion, tuple(factors), has_sampling_weights)


def _split(
    views: list[FeatureView],
    test: Any,
    missing: Any,
    saw_missing: bool,
    gain: float,
    others: list[Any],
) -> Split:
    index, rule, detail = test
    branches = views[index].branches(rule, detail)
    if rule == "each" and isinstance(missing, int):
        branches += (_ONLY_MISSING,)
    surrogates = tuple(
        Surrogate(
            views[other].feature, views[other].branches(*rest)[:: -1 if flipped else 1], *agreements
        )
        for (other, *rest), flipped, *agreements in others
    )
    unmatched: Any = "stop" if rule == "each" or missing == "blend" else "missing"
    return Split(
        views[index].feature,
        _SPLIT_KINDS[rule],
        branches,
        missing,
        unmatched,
        saw_missing,
        gain,
        surrogates,
    )
