"""A model's answers for the rows of a file, written as CSV, TSV or Parquet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtree_rs._fitted import FittedModel
from dtree_rs.cli.output import python_values, write_csv
from dtree_rs.cli.reading.source import Column, Source, copy_to_parquet, identifier

Answers = list[tuple[str, NDArray[Any]]]
"""The output's columns, by name. A classifier's first holds positions among its classes."""

_UNWRITTEN_SUFFIXES = (".arrow", ".feather", ".gz", ".json", ".xls", ".xlsx", ".zip")


def check_output(name: str) -> None:
    if (suffix := Path(name).suffix.lower()) in _UNWRITTEN_SUFFIXES:
        raise ValueError(f"predictions are written as CSV, TSV or Parquet, not as {suffix}")


def predict_rows(
    fitted: FittedModel, source: Source, features: Sequence[Column], probabilities: bool
) -> Answers:
    """Scan `source` once, for the predictions and for the probabilities."""
    predictor = fitted.predictor(source.stream(features))
    if fitted.classes is None:
        return [("prediction", predictor.means())]
    answers: Answers = [("prediction", fitted.class_ids(predictor))]
    if probabilities:
        names = (f"probability_{label}" for label in fitted.plain_classes)
        answers += zip(names, fitted.probabilities(predictor).T, strict=True)
    return answers


def write_predictions(
    path: Path, source: Source, kept: Sequence[Column], answers: Answers, classes: Sequence[Any]
) -> None:
    """Write the `kept` columns of `source` beside the answers, in the format that `path` names."""
    taken = {name.casefold() for name, _ in answers}
    kept = [replace(column, name=_claim(column.name, taken)) for column in kept]
    write = _write_parquet if path.suffix.lower() == ".parquet" else _write_text
    write(path, source, kept, answers, classes)


def _claim(wanted: str, taken: set[str]) -> str:
    """`wanted` if it is free, else with `_2`, `_3` and so on, as in the SQL export."""
    names = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _write_text(
    path: Path, source: Source, kept: Sequence[Column], answers: Answers, classes: Sequence[Any]
) -> None:
    columns = [python_values(values) for _, values in answers]
    if classes:
        columns[0] = map(classes.__getitem__, columns[0])
    parts = [source.rows([column.cast("VARCHAR") for column in kept])] if kept else []
    write_csv(
        path,
        header=[*(column.name for column in kept), *(name for name, _ in answers)],
        rows=map(chain.from_iterable, zip(*parts, zip(*columns, strict=True), strict=True)),
        separator="\t" if path.suffix.lower() == ".tsv" else ",",
    )


def _write_parquet(
    path: Path, source: Source, kept: Sequence[Column], answers: Answers, classes: Sequence[Any]
) -> None:
    arrays = {f"a{at}": np.ascontiguousarray(values) for at, (_, values) in enumerate(answers)}
    source.connection.register("answers", arrays)
    cells = [f"answers.{key}" for key in arrays]
    if classes:
        cells[0] = f"$classes[{cells[0]} + 1]"
    outputs = [
        f"{cell} AS {identifier(name)}" for cell, (name, _) in zip(cells, answers, strict=True)
    ]
    query = f"SELECT {', '.join(outputs)} FROM answers"
    if kept:
        query = f"FROM ({source.query(kept)}) POSITIONAL JOIN ({query})"
    parameters = {"classes": list(classes)} if classes else None
    copy_to_parquet(source.connection, query, path, parameters)
