"""`dtree fit`: choose the columns, the task and the estimator; train, and report."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from typing import Any

from dtree_rs._input.numerals import NumbersAsTextError
from dtree_rs._learners import LEARNERS, Learner
from dtree_rs.cli.arguments import ESTIMATOR_PARAMETERS, REFIT_ROWS
from dtree_rs.cli.examples import Examples, labelled
from dtree_rs.cli.output import counted
from dtree_rs.cli.reading.columns import ColumnReader
from dtree_rs.cli.reading.file_table import FileColumn, FileTable
from dtree_rs.cli.reading.header import TextOptions
from dtree_rs.cli.scores import score

_MAX_NUMBERED_CLASSES = 10
_LEARNERS: dict[tuple[str, str], Learner] = {
    (learner.algorithm, learner.task): learner for learner in LEARNERS.values()
}


def train(source: FileTable, options: Namespace, text: TextOptions) -> tuple[Any, str]:
    """Return the fitted model, and the report to print."""
    examples, categorical, task = _read(source, options, text)
    model = _estimator(options, task, examples.target)
    if names := [column.name for column in examples.features if column.name in categorical]:
        model.set_params(categorical_features=names)
    training = _fit_and_score(model, examples, options)
    heading = f"{type(model).__name__} for {examples.target.name!r} (task: {task})"
    size = f"{counted(model.get_n_leaves(), 'leaf', 'leaves')}, depth {model.get_depth()}"
    tree = model.to_text(max_depth=options.show_depth).rstrip("\n")
    return model, f"{heading}\n\n{tree}\n\nThis tree ({size}) {training}"


def _read(
    source: FileTable, options: Namespace, text: TextOptions
) -> tuple[Examples, set[str], str]:
    """Return the examples, the names of the features declared categorical, and the task."""
    target = source.column(options.target)
    weights = [source.column(options.weight)] if options.weight else []
    unused = {target, *weights, *source.named(options.ignore)}
    features = [column for column in source.columns if column not in unused]
    if not features:
        raise ValueError(f"{source.name} has no column to learn from, other than {target.name!r}")
    numeric = {*source.named(options.numeric), *weights}
    if options.categorical == ["all"]:
        categorical = set(features) - numeric
    else:
        categorical = set(source.named(options.categorical))
    task = options.task or ("classification" if target in categorical else None)
    if task:
        (numeric if task == "regression" else categorical).add(target)

    source = labelled(source, target)
    reader = ColumnReader(source, text)
    typed_target, *typed = reader.inferred([target, *features, *weights], categorical, numeric)
    weight = typed.pop() if weights else None
    examples = Examples(source, typed, typed_target, weight).checked()
    task = task or _inferred_task(examples, options.algorithm)
    if task == "classification":
        examples = replace(examples, target=_labels(examples, target))
    for column in [examples.target, *examples.features]:
        reader.note_spellings(column)
    return examples, {column.name for column in features if column in categorical}, task


def _inferred_task(examples: Examples, algorithm: str) -> str:
    """Whole numbers are classes if they are few and repeated, or the algorithm only classifies."""
    source, target = examples.source, examples.target
    if not target.is_number:
        return "classification"
    if not _is_whole(source, target):
        return "regression"
    values = len(source.distinct(target, limit=_MAX_NUMBERED_CLASSES + 1))
    few = values <= min(_MAX_NUMBERED_CLASSES, max(2, source.count() // 2))
    return "classification" if few or (algorithm, "regression") not in _LEARNERS else "regression"


def _is_whole(source: FileTable, column: FileColumn) -> bool:
    if column.is_integer:
        return True
    return not source.first(
        column, f"{column.sql} IS DISTINCT FROM try_cast({column.sql} AS BIGINT)"
    )


def _labels(examples: Examples, written: FileColumn) -> FileColumn:
    """Classes are whole numbers, or else what the file says, so that predictions say the same."""
    target = examples.target
    if target.is_number and _is_whole(examples.source, target):
        return target if target.is_integer else target.cast("BIGINT")
    return written if written.type == "BOOLEAN" else written.cast("VARCHAR")


def _estimator(options: Namespace, task: str, target: FileColumn) -> Any:
    if (options.algorithm, task) not in _LEARNERS:
        raise ValueError(
            f"{options.algorithm} predicts classes, but {target.name!r} is a quantity; "
            "pass --algorithm cart or --task classification"
        )
    model = _LEARNERS[options.algorithm, task].estimator_class()()
    accepted = model.get_params()
    given = {name: value for name, value in vars(options).items() if name in ESTIMATOR_PARAMETERS}
    for name in sorted(given.keys() - accepted.keys()):
        raise ValueError(f"--{name.replace('_', '-')} does not apply to {type(model).__name__}")
    if "random_state" in accepted:
        given["random_state"] = options.seed
    return model.set_params(**given)


def _fit_and_score(model: Any, examples: Examples, options: Namespace) -> str:
    """Fit `model`, and say which rows it was trained on and how well it does on others."""
    # The estimators import scikit-learn, which no other command needs.
    from dtree_rs.estimators.base import fitted_model

    training, held_out = examples.split(options.holdout, options.seed)
    total, held = examples.source.count(), held_out.source.count()
    on_all = f"was trained on all {counted(total, 'row')}."
    if held in (0, total):
        _fit(model, examples)
        return f"{on_all}\nNo rows were held out, so its error on new rows is not measured."
    _fit(model, training)
    scores = score(fitted_model(model), held_out, counted(held, "held-out row"), model.n_jobs)
    if options.refit or (options.refit is None and total <= REFIT_ROWS):
        _fit(model, examples)
        trial = f"Its error is estimated by a second tree, trained on {total - held:,} of them."
        return f"{on_all}\n{trial}\n{scores}"
    return f"was trained on {total - held:,} of the {total:,} rows; --refit uses all.\n{scores}"


def _fit(model: Any, examples: Examples) -> None:
    weights = examples.weights()
    table = examples.source.stream([*examples.features, examples.target])
    try:
        model.fit(table, examples.target.name, sample_weight=weights)
    except NumbersAsTextError as error:
        name = repr(error.args[0])
        remedies = error.with_remedies(f"pass --numeric {name}", f"--categorical {name}")
        raise ValueError(remedies) from error
