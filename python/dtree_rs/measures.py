"""The measures that trees choose splits by, for working examples by hand. Entropy is in bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from dtree_rs import _core
from dtree_rs._describe import FeatureView
from dtree_rs._input.tables import open_table
from dtree_rs._input.target import read_classes, read_weights
from dtree_rs._input.training import read_training
from dtree_rs._parameters import RULES, check
from dtree_rs.table import Table

_COLUMNS = ("feature", "gain", "split_information", "gain_ratio", "gini_decrease", "best_cut")


def entropy(labels: Any) -> float:
    """The entropy of the labels' shares."""
    # Labels tell everything about themselves.
    return information_gain(*[_reusable(labels)] * 2)


def gini(labels: Any) -> float:
    """The chance that two labels drawn at random differ."""
    return _measure("gini_decrease", *[_reusable(labels)] * 2)


def information_gain(column: Any, labels: Any) -> float:
    """The fall in entropy from a branch for each value of `column`, missing being one of them."""
    return _measure("gain", column, labels)


def gain_ratio(column: Any, labels: Any) -> float:
    """`information_gain` over the entropy of `column` itself; 0 if it has one value."""
    return _measure("gain_ratio", column, labels)


def rank_features(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    rows: Any = None,
    feature_names: Any = None,
    categorical_features: Any = "from_dtype",
) -> Table:
    """What each column tells about the class `y`, greatest gain first.

    A categorical column has a branch for each value, and a numeric one is cut in two where it gains
    most. Missing values are one more branch. `rows`, a mask or positions, picks a subset of rows.
    """
    check("categorical_features", categorical_features, *RULES["categorical_features"])
    table = read_training(open_table(X), y, feature_names, categorical_features)
    weights = read_weights(sample_weight, table.rows)
    if rows is not None:
        weights = read_weights(
            _chosen(rows, table.rows) * (1 if weights is None else weights), table.rows
        )
    labels, ids = read_classes(table.y, table.target, allow_fractions=True)
    training = _core.Training(table.inputs, (ids, [1.0] * len(labels)), weights)
    ranked = []
    for index, (feature, gain, information, decrease, cut) in enumerate(training.rank_features()):
        view = FeatureView(index, feature)
        best_cut = None if cut is None else view.cut_value(cut)
        ranked.append(
            (view.feature.name, gain, information, gain and gain / information, decrease, best_cut)
        )
    ranked.sort(key=lambda row: -round(row[1], 12))
    return Table(dict(zip(_COLUMNS, zip(*ranked, strict=True), strict=True)))


def _chosen(rows: Any, count: int) -> Any:
    try:
        chosen = np.bincount(np.arange(count)[np.asarray(rows)], minlength=count)
    except IndexError as error:
        raise ValueError(f"rows must be a mask or positions of X's {count} rows: {error}") from None
    if not chosen.any():
        raise ValueError("rows picks no row")
    return chosen


def _reusable(values: Any) -> Any:
    return list(values) if hasattr(values, "__next__") or isinstance(values, str) else values


def _measure(name: str, column: Any, labels: Any) -> float:
    table = read_training(open_table({"column": _reusable(column)}), _reusable(labels), None, "all")
    labels, ids = read_classes(table.y, table.target, allow_fractions=True)
    # An ordered column is measured by its values too, not by a cut.
    codes = table.inputs[0][1].factorize()[1]
    return float(rank_features({"column": codes}, ids, categorical_features="all")[name][0])
