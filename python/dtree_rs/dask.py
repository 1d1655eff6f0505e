"""Training and predicting on a Dask DataFrame, through the active client: the `dask` extra."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from dtree_rs import _core
from dtree_rs._base import TreeEstimator
from dtree_rs._cluster import Cluster, Tasks
from dtree_rs._extras import require
from dtree_rs._fitted import Fitted
from dtree_rs._input.columns import read_column
from dtree_rs._input.numerals import Samples, refuse_numbers_as_text, sample_text
from dtree_rs._input.tables import open_table
from dtree_rs._input.target import (
    Classes,
    RowError,
    read_class_weights,
    read_classes,
    read_responses,
)
from dtree_rs._input.training import TrainingTable, position_of, read_training, refuse_repeats
from dtree_rs._progress import Progress

dataframe = require("dask.dataframe", "dask")
distributed = require("distributed", "dask")
pandas = require("pandas", "dask")
pyarrow = require("pyarrow", "dask")

__all__ = ["fit", "predict"]

DEFAULT_BINS = 255

Estimator = TypeVar("Estimator", bound=TreeEstimator)


def fit(estimator: Estimator, frame: Any, target: str) -> Estimator:
    """Fit `estimator` to the column `target` of `frame`, where the partitions lie, and return it.

    The tree is the one that `estimator.fit` gives with the same `max_bins`. Numbers need bins here,
    so `max_bins=None` is taken as 255, which `max_bins_` then holds.
    """
    settings = _settings(estimator)
    _check_frame(frame)
    names = open_table(frame._meta).names()
    refuse_repeats(names)
    position_of(str(target), names, f"target is {target!r}, which is not a column of the frame")
    try:
        client = distributed.get_client()
    except ValueError:
        raise ValueError("no Dask client is active; start a distributed.Client first") from None
    with Progress(estimator.verbose) as progress, Tasks(client) as tasks:
        cluster, labels, classes = _read(tasks, frame, str(target), estimator)
        model = _core.fit_partitions(
            cluster, json.dumps(settings), cluster.rows, classes, progress.training
        )
    naming = "text" if all(isinstance(label, str) for label in frame.columns) else "labels"
    estimator._adopt(Fitted(model, labels, str(target), naming, settings["max_bins"]))
    return estimator


def predict(estimator: TreeEstimator, frame: Any) -> Any:
    """A lazy Dask Series of predictions, with the index and partitions of `frame`."""
    _check_frame(frame)
    # The Series is computed later, by when `estimator` may have been fitted again.
    arguments = copy.copy(estimator), list(frame.columns)
    return frame.map_partitions(_predict, *arguments, meta=_predict(frame._meta, *arguments))


def _predict(partition: Any, estimator: Any, columns: list[Any]) -> Any:
    partition = _aligned(partition, columns)
    if is_classifier(estimator):
        ids = estimator._fitted.class_ids(estimator._predictor(partition))
        predictions = _typed_labels(estimator.classes_).take(ids)
    else:
        predictions = estimator.predict(partition)
    return pandas.Series(predictions, partition.index, predictions.dtype, "prediction")


def _typed_labels(classes: NDArray[Any]) -> Any:
    """The classes in an array whose dtype says what they are, which Parquet's schema needs."""
    if classes.dtype.kind not in "OSU":
        return classes
    labels = classes.tolist()
    kind = pandas.api.types.infer_dtype(labels)
    if kind == "string":
        return pandas.array(labels, "string[pyarrow]")
    if kind in ("bytes", "date", "datetime", "decimal", "time", "timedelta"):
        return pandas.arrays.ArrowExtensionArray(pyarrow.array(labels))
    return classes


def _aligned(partition: Any, columns: list[Any]) -> Any:
    """The frame's `columns` in its order. A partition has those of the file that it came from."""
    if list(partition.columns) == columns:
        return partition
    for label in columns:
        problem = f"a partition of the frame lacks the column {str(label)!r}"
        position_of(str(label), list(map(str, partition.columns)), problem)
    return partition[columns]


def _check_frame(frame: Any) -> None:
    if not isinstance(frame, dataframe.DataFrame):
        raise TypeError(f"frame must be a Dask DataFrame, not {type(frame).__name__}")


def _settings(estimator: TreeEstimator) -> dict[str, Any]:
    if not isinstance(estimator, TreeEstimator):
        raise TypeError(f"estimator must be one of dtree_rs's, not {type(estimator).__name__}")
    settings: dict[str, Any] = json.loads(estimator._settings())
    if getattr(estimator, "missing", None) == "surrogate":
        raise ValueError("missing='surrogate' cannot be trained on Dask; use missing='learned'")
    if not isinstance(getattr(estimator, "cv", 0), Integral):
        raise ValueError(
            "cv must be a number of folds on Dask, since rows cannot be picked by position"
        )
    return settings | {"max_bins": settings["max_bins"] or DEFAULT_BINS}


class _About(NamedTuple):
    """What the driver learns of a partition."""

    length: int
    rows: int = 0
    """The rows that count: `length`, less those of weight 0."""
    text: Samples | None = None
    labels: NDArray[Any] | None = None
    counts: NDArray[np.intp] | None = None
    bad_row: RowError | None = None
    """Only the driver can give this row its number in the whole frame."""


def _read_partition(
    partition: Any, columns: list[Any], target: str, estimator: Any
) -> tuple[_core.Part | None, _About]:
    if len(partition) == 0:
        return None, _About(0)
    source = open_table(_aligned(partition, columns))
    source.n_jobs = 1
    table = read_training(source, target, None, estimator.categorical_features, is_partition=True)
    try:
        return _to_part(table, estimator)
    except RowError as error:
        return None, _About(table.rows, bad_row=error.with_traceback(None))


def _to_part(table: TrainingTable, estimator: Any) -> tuple[_core.Part, _About]:
    text = sample_text(table.inputs)
    if not is_classifier(estimator):
        part = _core.Part.of(_core.Training(table.inputs, read_responses(table.target)))
        return part, _About(table.rows, part.rows, text)
    labels, ids = read_classes(table.y, table.target)
    given = estimator.class_weight if isinstance(estimator.class_weight, Mapping) else {}
    part = _core.Part.of(
        _core.Training(table.inputs, (ids, [given.get(label, 1) for label in labels]))
    )
    return part, _About(table.rows, part.rows, text, labels, np.bincount(ids))


def _check_partitions(abouts: list[_About]) -> None:
    start = 0
    for about in abouts:
        if about.bad_row is not None:
            raise about.bad_row.after(start)
        start += about.length
    refuse_numbers_as_text(about.text for about in abouts if about.text)


def _about(read: tuple[Any, _About]) -> _About:
    return read[1]


def _place(read: tuple[_core.Part, _About], *place: Any) -> _core.Part:
    return read[0].placed(*place)


def _read(
    tasks: Tasks, frame: Any, target: str, estimator: Any
) -> tuple[Cluster, NDArray[Any] | None, list[tuple[float, float]]]:
    """The partitions as parts of one table; its labels; and each class's weight and rows."""
    partitions = tasks.compute(frame)
    reads = tasks.map(
        _read_partition, partitions, columns=list(frame.columns), target=target, estimator=estimator
    )
    del partitions  # so that Dask drops each raw partition once it is read
    abouts = tasks.gather(tasks.map(_about, reads))
    _check_partitions(abouts)
    found = [
        (read, about)
        for read, about in zip(reads, abouts, strict=True)
        if about.rows or about.labels is not None
    ]
    if not found:
        raise ValueError("the frame has no rows")

    labels, weights, totals = None, [], []
    ids: list[Any] = [np.array([])] * len(found)
    if is_classifier(estimator):
        every = np.concatenate([about.labels for _, about in found])
        counts = np.concatenate([about.counts for _, about in found]).astype(float)
        classes: Classes = read_classes(every, read_column(every))
        labels, weights = (
            classes.labels,
            read_class_weights(estimator.class_weight, classes, counts),
        )
        totals = np.bincount(classes.ids, counts).tolist()
        ids = np.split(classes.ids, np.cumsum([len(about.labels) for _, about in found])[:-1])

    *offsets, rows = accumulate((about.rows for _, about in found), initial=0)
    parts = [
        tasks.submit(_place, read, offset, own_ids.tolist(), weights)
        for (read, _), offset, own_ids in zip(found, offsets, ids, strict=True)
    ]
    return Cluster(tasks, parts, rows), labels, list(zip(weights, totals, strict=True))
