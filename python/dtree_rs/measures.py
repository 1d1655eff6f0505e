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
    """Measure how mixed the labels are: the sum of -p log2(p) over the class shares p.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Each row's class.

    Returns
    -------
    entropy : float
        In bits; 0 if there is one class.

    Examples
    --------
    >>> from dtree_rs import entropy
    >>> entropy(["yes", "no"])
    1.0
    """
    shares = _shares(labels)
    return abs(float(np.sum(shares * np.log2(shares))))


def gini(labels: Any) -> float:
    """Measure the Gini impurity: 1 less the sum of the squared class shares.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Each row's class.

    Returns
    -------
    impurity : float
        The chance that two labels drawn at random differ.

    Examples
    --------
    >>> from dtree_rs import gini
    >>> gini(["yes", "yes", "yes", "no"])
    0.375
    """
    return 1 - float(np.sum(_shares(labels) ** 2))


def information_gain(column: Any, labels: Any) -> float:
    """Measure the fall in the labels' entropy from splitting on a column.

    Parameters
    ----------
    column : array-like of shape (n_samples,)
        Each row's value. Every distinct value is a branch, and so is missing.
    labels : array-like of shape (n_samples,)
        Each row's class.

    Returns
    -------
    gain : float
        In bits.

    Examples
    --------
    >>> from dtree_rs import information_gain
    >>> information_gain(["a", "b", "c", "d"], ["yes", "yes", "no", "no"])
    1.0
    """
    return _measure("gain", column, labels)


def gain_ratio(column: Any, labels: Any) -> float:
    """Measure the information gain over the column's own entropy, its split information.

    Parameters
    ----------
    column : array-like of shape (n_samples,)
        Each row's value. Every distinct value is a branch, and so is missing.
    labels : array-like of shape (n_samples,)
        Each row's class.

    Returns
    -------
    ratio : float
        From 0 to 1; 0 if the column has one value.

    Examples
    --------
    >>> from dtree_rs import gain_ratio
    >>> gain_ratio(["a", "b", "c", "d"], ["yes", "yes", "no", "no"])
    0.5
    """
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
    """Measure what each column tells about the class.

    A categorical column has a branch for each value, and a numeric or ordered one is cut in two
    where it gains most. Missing values are one more branch.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        Any table that `fit` takes.
    y : array-like of shape (n_samples,) or str
        Each row's class, or the name of that column in `X`.
    sample_weight : array-like of shape (n_samples,) or str, default=None
        How much each row counts, or the name of that column in `X`.
    rows : array-like, default=None
        A mask or positions that pick the rows to measure, such as those of a node.
    feature_names : sequence of str, default=None
        Names for the columns of an array or a list.
    categorical_features : {"from_dtype", "all"} or array-like, default="from_dtype"
        The numeric columns to take as categories, as for the estimators.

    Returns
    -------
    ranking : Table
        A row for each `feature`, greatest `gain` first, with its `split_information`, `gain_ratio`,
        `gini_decrease` and `best_cut`. `c45_gain` treats missing values as C4.5 does: it is the
        gain among the rows with a value, times their share of all rows. `c45_gain_ratio` is that
        over `split_information`.

    Examples
    --------
    >>> from dtree_rs import rank_features
    >>> days = {"windy": [True, False] * 2, "heat": [15, 20, 30, 35], "swim": [0, 0, 1, 1]}
    >>> best = rank_features(days, "swim")[0]
    >>> best["feature"], best["gain"], best["best_cut"]
    ('heat', 1.0, 25.0)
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
