"""Builds the typed `Tree` from the core's plain tuples."""

from __future__ import annotations

import json
from collections import deque
from typing import Any, cast

from dtree_rs import _core
from dtree_rs._input.times import time_reader
from dtree_rs.tree import Branch, Feature, Node, Split, Surrogate, Tree, ValueType

_TYPES = {str: "text", bool: "boolean", int: "integer", float: "float", bytes: "bytes"}
_SPLIT_KINDS: dict[str, Any] = {
    "cut": "threshold",
    "known": "threshold",
    "subsets": "subset",
    "each": "multiway",
}
_ONLY_MISSING = Branch(values=())


def _type_of(categories: list[Any]) -> str:
    types = {_TYPES[type(value)] for value in categories} or {"text"}
    if types == {"integer", "float"}:
        return "float"
    return "mixed" if len(types) > 1 else types.pop()


class FeatureView:
    """A feature, and the user's own values for the codes and cuts in its tests."""

    def __init__(self, index: int, parts: tuple[Any, ...]) -> None:
        name, time, kind, is_integer, values, nearest = parts
        time_kind, self._convert = time_reader(time)
        self._values = tuple(map(self._convert, values))
        self._nearest = tuple(map(self._convert, nearest))
        if kind == "numeric":
            value_type = "integer" if is_integer else "float"
        else:
            value_type = _type_of(values)
        categories = () if kind == "numeric" else self._values
        self.feature = Feature(
            index, name, kind, cast(ValueType, time_kind or value_type), categories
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
            cut = self._convert(detail)
            return Branch(high=cut), Branch(low=cut)
        return Branch(values[: int(detail) + 1]), Branch(values[int(detail) + 1 :])

    def _interval(self, code: int) -> Branch:
        edges = self._values
        return Branch(
            low=edges[code - 1] if code else None,
            high=edges[code] if code < len(edges) else None,
            nearest=self._nearest[code] if self._nearest else None,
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
    return Tree(
        tuple(nodes), tuple(view.feature for view in views), classes, json.loads(model.impurity)
    )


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
