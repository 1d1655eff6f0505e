"""Training and predicting on a Dask DataFrame, through the active client: the `dask` extra."""

from __future__ import annotations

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
from dtree_rs._extras import require
from dtree_rs._fitted import Fitted
from dtree_rs._input.columns import read_column
from dtree_rs._input.tables import open_table
from dtree_rs._input.target import Classes, read_class_weights, read_classes, read_responses
from dtree_rs._input.training import position_of, read_training
from dtree_rs._progress import Progress

dataframe = require("dask.dataframe", "dask")
distributed = require("distributed", "dask")

__all__ = ["fit", "predict"]

DEFAULT_BINS = 255
# The most replies that one task, or the driver, adds up.
FAN_IN = 8

Estimator = TypeVar("Estimator", bound=TreeEstimator)


def fit(estimator: Estimator, frame: Any, target: str) -> Estimator:
    """Fit `estimator` to the column `target` of `frame`, where the partitions lie, and return it.

    The tree is the one that `estimator.fit` gives with the same `max_bins`. Numbers need bins here,
    so `max_bins=None` is set to 255.
    """
    settings = _settings(estimator)
    _check_frame(frame)
    names = open_table(frame._meta).names()
    position_of(str(target), names, f"target is {target!r}, which is not a column of the frame")
    try:
        client = distributed.get_client()
    except ValueError:
        raise ValueError("no Dask client is active; start a distributed.Client first") from None
    with Progress(estimator.verbose) as progress:
        cluster, labels, classes = _read(client, frame, str(target), estimator)
        model = _core.fit_partitions(
            cluster, json.dumps(settings), cluster.rows, classes, progress.training
        )
    naming = "text" if all(isinstance(label, str) for label in frame.columns) else "labels"
    estimator.max_bins = settings["max_bins"]
    estimator._state = Fitted(model, labels, str(target), naming)
    return estimator


def predict(estimator: TreeEstimator, frame: Any) -> Any:
    """A lazy Dask Series of predictions, with the index and partitions of `frame`."""
    _check_frame(frame)
    return frame.map_partitions(_predict, estimator, meta=_predict(frame._meta, estimator))


def _predict(partition: Any, estimator: Any) -> Any:
    predictions = estimator.predict(partition)
    return require("pandas", "dask").Series(
        predictions, partition.index, predictions.dtype, "prediction"
    )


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

    rows: int
    labels: NDArray[Any] | None = None
    counts: NDArray[np.intp] | None = None


def _read_partition(
    partition: Any, target: str, estimator: Any
) -> tuple[_core.Part | None, _About]:
    if len(partition) == 0:
        return None, _About(0)
    source = open_table(partition)
    source.n_jobs = 1
    table = read_training(source, target, None, estimator.categorical_features)
    if not is_classifier(estimator):
        part = _core.Part.of(_core.Training(table.inputs, read_responses(table.target)))
        return part, _About(part.rows)
    labels, ids = read_classes(partition.iloc[:, source.names().index(target)], table.target)
    given = estimator.class_weight if isinstance(estimator.class_weight, Mapping) else {}
    part = _core.Part.of(
        _core.Training(table.inputs, (ids, [given.get(label, 1) for label in labels]))
    )
    return part, _About(part.rows, labels, np.bincount(ids))


def _about(read: tuple[Any, _About]) -> _About:
    return read[1]


def _place(read: tuple[_core.Part, _About], *place: Any) -> _core.Part:
    return read[0].placed(*place)


def _read(
    client: Any, frame: Any, target: str, estimator: Any
) -> tuple[_Cluster, NDArray[Any] | None, list[tuple[float, float]]]:
    """The partitions as parts of one table; its labels; and each class's weight and rows."""
    partitions = client.compute(frame.to_delayed())
    reads = client.map(_read_partition, partitions, target=target, estimator=estimator, pure=False)
    del partitions  # so that Dask drops each raw partition once it is read
    abouts = client.gather(client.map(_about, reads))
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
        client.submit(_place, read, offset, own_ids.tolist(), weights, pure=False)
        for (read, _), offset, own_ids in zip(found, offsets, ids, strict=True)
    ]
    return _Cluster(client, parts, rows), labels, list(zip(weights, totals, strict=True))


def _call(partition: Any, method: str, *arguments: Any) -> Any:
    return getattr(partition, method)(*arguments)


class _Cluster:
    """Carries the core's messages as Dask tasks. Each is pure, so Dask may run it again."""

    def __init__(self, client: Any, partitions: list[Any], rows: int) -> None:
        self._client = client
        self._partitions = partitions
        self.rows = rows

    def _on_each(self, method: str, message: bytes) -> list[Any]:
        count = len(self._partitions)
        return list(
            self._client.map(
                _call, self._partitions, [method] * count, [message] * count, pure=False
            )
        )

    def _on_one(self, index: int, method: str, message: bytes, replies: list[Any]) -> Any:
        partition = self._partitions[index % len(self._partitions)]
        return self._client.submit(_call, partition, method, message, replies, pure=False)

    def ask(self, request: bytes) -> Any:
        replies, span = self._on_each("answer", request), 1
        while len(replies) > FAN_IN:
            starts = range(0, len(replies), FAN_IN)
            replies = [
                self._on_one(start * span, "merge", request, replies[start : start + FAN_IN])
                for start in starts
            ]
            span *= FAN_IN
        return self._client.gather(replies)

    def encode(self, schema: bytes) -> None:
        self._partitions = self._on_each("encode", schema)

    def finish(self, jobs: list[tuple[bytes, bytes]]) -> Any:
        return self._client.gather(
            [
                self._on_one(index, "finish", job, self._on_each("answer", export))
                for index, (export, job) in enumerate(jobs)
            ]
        )
