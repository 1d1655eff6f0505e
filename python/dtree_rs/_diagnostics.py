"""Signs that a tree is useless on its data, though nothing in the data is an error."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from dtree_rs import _core
from dtree_rs._input.columns import distinct_values
from dtree_rs._kernels import engine
from dtree_rs._warnings import warn_about_data

# A column is like an identifier if it has this many values, and fewer rows than this for each.
_MANY_LEVELS = 10
_FEW_ROWS_PER_LEVEL = 5
# Fewer rows may all be new or missing by chance. Where training had gaps too, it takes more.
_MANY_ROWS = 10
_MANY_GAPS = 100


def warn_of_identifiers(model: _core.Model) -> None:
    """Warn of each tested column that has nearly as many values as there were rows."""
    for feature in model.used_features:
        levels = model.category_count(feature)
        if levels >= _MANY_LEVELS and model.rows < _FEW_ROWS_PER_LEVEL * levels:
            warn_about_data(
                f"column {model.names()[feature]!r} looks like an identifier: it has {levels:,} "
                f"values in {model.rows:,.0f} rows. ID3 splits on it, and so memorises the rows "
                "and predicts new ones badly; leave it out, or use CART"
            )


def warn_of_unknown_labels(name: str, labels: Sequence[Any], classes: Collection[Any]) -> None:
    """Warn if none of the distinct `labels` in the column `name` is among a model's `classes`."""
    if set(classes).isdisjoint(labels):
        warn_about_data(
            f"no label in {name!r} was seen in training, so the score is 0: "
            f"it holds {labels[0]!r:.60}, and the classes are {list(classes)!r:.200}"
        )


def checked_predictor(
    model: _core.Model, columns: list[_core.Column], rows: int, n_jobs: int | None
) -> _core.Predictor:
    """A predictor that warns of each tested column in which no row has a known value."""
    on_unknown = _warn_of_unknown_column if rows >= _MANY_ROWS else None
    return _core.Predictor(model, columns, rows, n_jobs, on_unknown, engine.get())


def _warn_of_unknown_column(model: _core.Model, feature: int, column: _core.Column) -> None:
    values, _ = distinct_values(column)
    if values:
        problem = f"its values, such as {values[0]!r:.60}, were not seen in training"
    elif len(column) >= _MANY_GAPS or not model.saw_missing(feature):
        problem = "it is empty"
    else:
        return
    warn_about_data(
        f"the tree tests column {model.names()[feature]!r}, but knows no value in it: "
        f"{problem}, so every row counts as missing there"
    )
