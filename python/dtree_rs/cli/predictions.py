"""A model's predictions for the rows of a file, written as CSV, TSV or Parquet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtree_rs._fitted import FittedModel
from dtree_rs._sql_names import UniqueNames, identifier
from dtree_rs.cli.output import python_values, write_csv
from dtree_rs.cli.reading.file_table import FileColumn, FileTable, copy_to_parquet

OutputColumns = list[tuple[str, NDArray[Any]]]
"""The output's columns, by name. A classifier's first holds positions among its classes."""

_UNWRITTEN_SUFFIXES = (".arrow", ".feather", ".gz", ".json", ".xls", ".xlsx", ".zip")


def check_output(name: str) -> None:
    if (suffix := Path(name).suffix.lower()) in _UNWRITTEN_SUFFIXES:
        raise ValueError(f"predictions are written as CSV, TSV or Parquet, not as {suffix}")


def predict_rows(
    fitted: FittedModel, source: FileTable, features: Sequence[FileColumn], probabilities: bool
) -> OutputColumns:
    """Scan `source` once, for the predictions and for the probabilities."""
    predictor = fitted.predictor(source.stream(features))
    if fitted.classes is None:
        return [("prediction", predictor.means())]
    outputs: OutputColumns = [("prediction", fitted.class_ids(predictor))]
    if probabilities:
        names = (f"probability_{label}" for label in fitted.plain_classes)
        outputs += zip(names, fitted.probabilities(predictor).T, strict=True)
    return outputs


def write_predictions(
    path: Path,
    source: FileTable,
    kept: Sequence[FileColumn],
    outputs: OutputColumns,
    classes: Sequence[Any],
) -> None:
    """Write the `kept` columns of `source` beside the outputs, in the format that `path` names."""
    names = UniqueNames((name for name, _ in outputs), key=str.casefold)
    kept = [replace(column, name=names.claim(column.name)) for column in kept]
    write = _write_parquet if path.suffix.lower() == ".parquet" else _write_text
    write(path, source, kept, outputs, classes)


def _write_text(
    path: Path,
    source: FileTable,
    kept: Sequence[FileColumn],
    outputs: OutputColumns,
    classes: Sequence[Any],
) -> None:
    columns = [python_values(values) for _, values in outputs]
    if classes:
        columns[0] = map(classes.__getitem__, columns[0])
    parts = [source.rows([column.cast("VARCHAR") for column in kept])] if kept else []
    write_csv(
        path,
        header=[*(column.name for column in kept), *(name for name, _ in outputs)],
        rows=map(chain.from_iterable, zip(*parts, zip(*columns, strict=True), strict=True)),
        separator="\t" if path.suffix.lower() == ".tsv" else ",",
    )


def _write_parquet(
    path: Path,
    source: FileTable,
    kept: Sequence[FileColumn],
    outputs: OutputColumns,
    classes: Sequence[Any],
) -> None:
    arrays = {f"a{at}": np.ascontiguousarray(values) for at, (_, values) in enumerate(outputs)}
    source.connection.register("outputs", arrays)
    cells = [f"outputs.{key}" for key in arrays]
    if classes:
        cells[0] = f"$classes[{cells[0]} + 1]"
    selected = [
        f"{cell} AS {identifier(name)}" for cell, (name, _) in zip(cells, outputs, strict=True)
    ]
    query = f"SELECT {', '.join(selected)} FROM outputs"
    if kept:
        query = f"FROM ({source.query(kept)}) POSITIONAL JOIN ({query})"
    parameters = {"classes": list(classes)} if classes else None
    copy_to_parquet(source.connection, query, path, parameters)
