"""The measures that trees choose splits by, for working examples by hand. Entropy is in bits."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtree_rs import _core
from dtree_rs._describe import FeatureView
from dtree_rs._input.columns import read_column, read_named
from dtree_rs._input.tables import open_table
from dtree_rs._input.target import Floats, check_class_count, read_labels, read_weights
from dtree_rs._input.training import read_training
from dtree_rs._parameters import RULES, check
from dtree_rs.table import Table

_COLUMNS = (
    "feature",
    "gain",
    "split_information",
    "gain_ratio",
    "gini_decrease",
    "best_cut",
    "c45_gain",
    "c45_gain_ratio",
)


def entropy(labels: Any) -> float:
    """The entropy of the labels' shares."""
    shares = _shares(labels)
    return abs(float(np.sum(shares * np.log2(shares))))


def gini(labels: Any) -> float:
    """The chance that two labels drawn at random differ."""
    return 1 - float(np.sum(_shares(labels) ** 2))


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

    `c45_gain` treats missing values as C4.5 does: it is the gain among the rows with a value, times
    their share of all rows. `c45_gain_ratio` is that over `split_information`.
    """
    check("categorical_features", categorical_features, *RULES["categorical_features"])
    table = read_training(
        open_table(X), y, feature_names, categorical_features, sample_weight=sample_weight
    )
    weights = read_weights(table.sample_weight, table.rows)
    if rows is not None:
        weights = read_weights(
            _chosen(rows, table.rows) * (1 if weights is None else weights), table.rows
        )
    labels, ids = read_labels(table.target)
    check_class_count(len(labels))
    training = _core.Training(table.inputs, (ids, [1.0] * len(labels)), weights)
    ranked = []
    for index, figures in enumerate(training.rank_features()):
        feature, gain, information, decrease, c45_gain, cut = figures
        view = FeatureView(index, feature)
        best_cut = None if cut is None else view.cut_value(cut)
        ratio = gain and gain / information
        c45_ratio = c45_gain and c45_gain / information
        name = view.feature.name
        ranked.append((name, gain, information, ratio, decrease, best_cut, c45_gain, c45_ratio))
    ranked.sort(key=lambda row: -round(row[1], 12))
    return Table(dict(zip(_COLUMNS, zip(*ranked, strict=True), strict=True)))


def _chosen(rows: Any, count: int) -> Any:
    try:
        picked = np.arange(count)[np.asarray(rows) if np.size(rows) else []]
        chosen = np.bincount(picked.ravel(), minlength=count)
    except IndexError as error:
        raise ValueError(f"rows must be a mask or positions of X's {count} rows: {error}") from None
    if not chosen.any():
        raise ValueError("rows picks no row")
    return chosen


def _read(name: str, values: Any) -> _core.Column:
    return read_named(name, read_column, list(values) if isinstance(values, str) else values)


def _label_ids(labels: Any) -> NDArray[np.uint32]:
    _, ids = read_labels(_read("labels", labels), "labels")
    if not len(ids):
        raise ValueError("labels is empty")
    return ids


def _shares(labels: Any) -> Floats:
    ids = _label_ids(labels)
    return np.bincount(ids) / len(ids)


def _measure(name: str, column: Any, labels: Any) -> float:
    # By its codes, so that numbers and ordered categories are not cut.
    (_, codes), ids = _read("column", column).factorize(1), _label_ids(labels)
    if len(codes) != len(ids):
        raise ValueError(f"column has {len(codes)} values, but labels has {len(ids)}")
    return float(rank_features({"column": codes}, ids, categorical_features="all")[name][0])
