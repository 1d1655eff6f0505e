"""What each command does. Each takes its options, and a folder for temporary files."""

from __future__ import annotations

import sys
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from dtree_rs._fitted import FittedModel
from dtree_rs._loaded import LoadedModel
from dtree_rs._views import FORMATS
from dtree_rs.cli.examples import Examples, labelled
from dtree_rs.cli.output import (
    STANDARD_STREAM,
    atomic_output,
    counted,
    is_standard_output,
    write_csv,
)
from dtree_rs.cli.predictions import check_output, predict_rows, write_predictions
from dtree_rs.cli.reading.columns import ColumnReader
from dtree_rs.cli.reading.files import local_file, open_source
from dtree_rs.cli.reading.header import TextOptions
from dtree_rs.cli.scores import score
from dtree_rs.cli.training import train
from dtree_rs.table import Table
from dtree_rs.tree import Feature, ValueType

_LABEL_TYPES: dict[type, ValueType] = {str: "text", bool: "boolean", int: "integer", float: "float"}


def fit(options: Namespace, scratch: Path) -> None:
    text = _text_options(options)
    saving = (
        atomic_output(options.output, scratch, [options.data]) if options.output else nullcontext()
    )
    with saving as temporary, open_source(options.data, text, scratch) as source:
        model, report = train(source, options, text)
        if temporary:
            model.save(temporary)
    # The model is safe by now, even if nobody reads the report to its end.
    print(report, file=sys.stderr if is_standard_output(options.output) else sys.stdout)


def show(options: Namespace, scratch: Path) -> None:
    print(_load(options, scratch).to_text(max_depth=options.max_depth).rstrip("\n"))


def predict(options: Namespace, scratch: Path) -> None:
    check_output(options.output)
    text = _text_options(options)
    with atomic_output(options.output, scratch, [options.model, options.data]) as temporary:
        model = _load(options, scratch).fitted
        if options.probabilities and not model.tree.classes:
            raise ValueError("--probabilities needs a classifier, but this tree predicts a number")
        with open_source(options.data, text, scratch) as source:
            kept = source.named(options.keep)
            features = ColumnReader(source, text).as_trained(_features(model))
            outputs = predict_rows(model, source, features, options.probabilities)
            write_predictions(temporary, source, kept, outputs, model.tree.classes)


def evaluate(options: Namespace, scratch: Path) -> None:
    model = _load(options, scratch).fitted
    text = _text_options(options)
    target = _target(model, options.target)
    weights = [Feature(0, options.weight, "numeric", "float")] if options.weight else []
    with open_source(options.data, text, scratch) as source:
        source = labelled(source, source.column(target.name))
        wanted = [target, *_features(model), *weights]
        labels, *columns = ColumnReader(source, text).as_trained(wanted)
        weight = columns.pop() if weights else None
        examples = Examples(source, columns, labels, weight).checked()
        print(score(model, examples, counted(examples.source.count(), "row")))


def export(options: Namespace, scratch: Path) -> None:
    format = FORMATS[_format_name(options)]
    written = scratch / f"export{format.suffix}"
    arguments = {
        "path": written,
        "max_depth": options.max_depth,
        "table": options.table or "data",
        "dialect": options.dialect or "sqlite",
        "keep": [name for names in options.keep for name in names.split(",")],
    }
    taken = {name: value for name, value in arguments.items() if format.takes(name)}
    with atomic_output(options.output, scratch, [options.model]) as temporary:
        result = format.method(_load(options, scratch), **taken)
        if isinstance(result, Table):
            write_csv(temporary, result.columns, (row.values() for row in result))
        elif isinstance(result, str):
            temporary.write_text(result.rstrip("\n") + "\n", "utf-8")
        else:
            temporary.write_bytes(written.read_bytes() if format.takes("path") else result)


def _load(options: Namespace, scratch: Path) -> LoadedModel:
    if options.model == STANDARD_STREAM == vars(options).get("data"):
        raise ValueError("the model and the data cannot both come from standard input")
    return LoadedModel(local_file(options.model, scratch))


def _text_options(options: Namespace) -> TextOptions:
    return TextOptions(
        encoding=options.encoding,
        separator=options.separator,
        skip=options.skip,
        decimal=options.decimal,
        date_format=options.date_format,
        na=tuple(options.na),
    )


def _features(model: FittedModel) -> list[Feature]:
    """The columns to read. One that the tree never tests loses its categories, to skip checks."""
    tested = set(model.used_features)
    return [
        feature if feature.index in tested else replace(feature, categories=())
        for feature in model.tree.features
    ]


def _target(model: FittedModel, name: str | None) -> Feature:
    """The target as a column to read like any other."""
    name = name or model.target_name
    if name is None:
        raise ValueError("this model does not know the name of its target; pass --target")
    classes = model.tree.classes
    if not classes:
        return Feature(0, name, "numeric", "float")
    if type(classes[0]) not in _LABEL_TYPES:
        raise ValueError(f"classes such as {classes[0]!r} can be scored only from Python")
    return Feature(0, name, "categorical", _LABEL_TYPES[type(classes[0])], classes)


def _format_name(options: Namespace) -> str:
    by_suffix = {format.suffix: name for name, format in FORMATS.items()}
    name: str | None = options.format or by_suffix.get(Path(options.output).suffix.lower())
    if name is None:
        raise ValueError(f"pass --format, with one of {', '.join(FORMATS)}")
    if not FORMATS[name].takes("max_depth") and options.max_depth is not None:
        raise ValueError(f"--max-depth shortens a view; --format {name} is always the whole tree")
    if not FORMATS[name].takes("table") and (options.table or options.dialect or options.keep):
        raise ValueError("--table, --dialect and --keep apply only to --format sql")
    if name == "png" and options.output == STANDARD_STREAM and sys.stdout.isatty():
        raise ValueError("a terminal cannot show a PNG; pass --output")
    return name
