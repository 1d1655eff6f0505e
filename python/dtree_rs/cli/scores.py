"""How well a model predicts the rows of a file."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from dtree_rs._diagnostics import warn_of_unknown_labels
from dtree_rs._fitted import FittedModel
from dtree_rs.cli.examples import Examples
from dtree_rs.cli.output import python_values
from dtree_rs.table import Table

_MATRIX_CLASSES = 20


def score(model: FittedModel, examples: Examples, rows: str, n_jobs: int | None = None) -> str:
    """Describe the model's errors on `examples`, which are called `rows`."""
    predicted = model.predict(examples.source.stream(examples.features), n_jobs)
    weights = examples.weights()
    if weights is None:
        weights = np.ones(len(predicted), dtype=np.uint8)
    else:
        rows += ", by weight"
    if not weights.any():
        return f"No error can be measured on {rows}: every weight is 0."
    if model.classes is not None:
        pairs = _confusion(examples, predicted, weights)
        labels = [label for label, _ in pairs]
        warn_of_unknown_labels(examples.target.name, labels, model.plain_classes)
        return _classification(pairs, rows)
    actual = examples.source.array(examples.target.cast("DOUBLE"))
    return _regression(actual, predicted, weights, rows)


def _regression(actual: Any, predicted: Any, weights: Any, rows: str) -> str:
    squared_error = np.average((actual - predicted) ** 2, weights=weights)
    absolute_error = np.average(np.abs(actual - predicted), weights=weights)
    variance = np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights)
    explained = f"{1 - squared_error / variance:.4f}" if np.ptp(actual) else "undefined"
    return (
        f"Error on {rows}: RMSE {squared_error**0.5:.6g}, MAE {absolute_error:.6g}, R² {explained}"
    )


def _confusion(examples: Examples, predicted: Any, weights: Any) -> dict[tuple[Any, Any], float]:
    """The weight of each pair of an actual and a predicted class."""
    pairs: dict[tuple[Any, Any], float] = defaultdict(int)
    actual = examples.source.rows([examples.target])
    for (label,), guess, weight in zip(
        actual, python_values(predicted), python_values(weights), strict=True
    ):
        pairs[label, guess] += weight
    return pairs


def _classification(pairs: dict[tuple[Any, Any], float], rows: str) -> str:
    mistakes = {pair: weight for pair, weight in pairs.items() if pair[0] != pair[1]}
    wrong, total = sum(mistakes.values()), sum(pairs.values())
    summary = f"Error rate on {rows}: {wrong / total:.2%} ({wrong:,.10g} wrong)"
    classes = sorted({label for pair in pairs for label in pair})
    if len(classes) <= _MATRIX_CLASSES:
        table = {"actual \\ predicted": [str(label) for label in classes]} | {
            str(guess): [pairs.get((label, guess), 0) for label in classes] for guess in classes
        }
        return f"{summary}\n\n{Table(table).to_text()}"
    if not mistakes:
        return summary
    worst = sorted(mistakes, key=mistakes.__getitem__, reverse=True)[:_MATRIX_CLASSES]
    table = {
        "actual": [label for label, _ in worst],
        "predicted": [guess for _, guess in worst],
        "rows": [mistakes[pair] for pair in worst],
    }
    title = f"The commonest mistakes among {len(classes):,} classes:"
    return f"{summary}\n\n{title}\n{Table(table).to_text()}"
