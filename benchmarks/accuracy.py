"""Score default CART on public tables, beside other programs' stored results on the same folds."""

from __future__ import annotations

import argparse
import ast
import json
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import dtree_rs
import numpy as np
from sklearn.model_selection import PredefinedSplit

from benchmarks import everyday, tables
from benchmarks.job import OURS
from benchmarks.manual import DOCS, markdown_table, replace_block
from tests.support import datasets

FOLDS = 10
FEWEST_ROWS = 100
PROGRAMS = {
    "c50": "C5.0",
    "j48": "J48",
    "rpart-xval": "rpart, cross-validated",
    "rpart": "rpart",
    "sklearn": "scikit-learn",
}


class Quality(NamedTuple):
    score: float
    leaves: float


Scores = dict[str, dict[str, Quality]]  # by table, then by program


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if datasets.ROOT is None:
        parser.error("set DTREE_SHARED to the folder of outside tables and results")
    if unknown := set(options.tables) - set(datasets.INDEX) - set(everyday.EVERYDAY):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    if options.write and (options.set or options.tables or options.skip_large):
        parser.error("--write publishes the defaults on every table, so it takes no other option")
    parameters = dict(options.set)
    stored = json.loads((datasets.ROOT / "oracles/accuracy.json").read_text())
    names = options.tables or [
        *(name for name in stored["results"] if datasets.INDEX[name]["rows"] >= FEWEST_ROWS),
        *everyday.EVERYDAY,
    ]

    parts = []
    for task, metric in (("classification", "accuracy"), ("regression", "rmse")):
        scores = {
            name: {OURS: _cross_validate(name, parameters)}
            | _stored_scores(stored["results"][name], metric)
            for name in names
            if name in datasets.INDEX and datasets.INDEX[name]["task"] == task
        }
        if scores:
            parts.append(_table(scores, metric))
            print(parts[-1], end="\n\n", flush=True)
    for is_class in (True, False):
        sources = {
            name: source
            for name, source in everyday.EVERYDAY.items()
            if name in names and source.is_class == is_class
        }
        if sources:
            parts.append(_everyday_table(sources, parameters))
            print(parts[-1], end="\n\n", flush=True)
    if not options.skip_large:
        parts.append(_many_levels(parameters))
        print(parts[-1])
    if options.write:
        versions = ", ".join(dict.fromkeys(stored["versions"].values()))
        replace_block(options.write, "accuracy", "\n\n".join([*parts, f"Versions: {versions}."]))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    add("tables", nargs="*", help=f"by default, every one of {FEWEST_ROWS} rows or more")
    add("--set", type=_parameter, nargs="+", default=[], metavar="NAME=VALUE", help="parameters")
    add("--skip-large", action="store_true", help="leave out cat-highcard")
    add("--write", type=Path, nargs="?", const=DOCS / "accuracy.md", help="update the manual")
    return parser


def _parameter(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value  # a bare word, as in prune=cv_1se


def _cross_validate(name: str, parameters: dict[str, Any]) -> Quality:
    X, target = datasets.read_table(name)
    y = target.to_numpy()
    classes = len(datasets.INDEX[name].get("classes") or ())
    estimator = dtree_rs.CARTClassifier if classes else dtree_rs.CARTRegressor
    fold = np.empty(len(y), int)
    fold[np.random.RandomState(0).permutation(len(y))] = np.arange(len(y)) % FOLDS
    predicted = np.empty(len(y), object if classes else float)
    leaves = []
    for train, test in PredefinedSplit(fold).split():
        model = estimator(**parameters).fit(X.iloc[train], y[train])
        predicted[test] = model.predict(X.iloc[test])
        leaves.append(model.get_n_leaves())
    return Quality(tables.score(predicted, y, classes), fmean(leaves))


def _stored_scores(results: dict[str, Any], metric: str) -> dict[str, Quality]:
    return {
        title: Quality(results[program][metric], results[program]["mean_leaves"])
        for program, title in PROGRAMS.items()
        if program in results
    }


def _table(scores: Scores, metric: str) -> str:
    is_accuracy = metric == "accuracy"
    programs = list(next(iter(scores.values())))
    average = fmean if is_accuracy else geometric_mean
    means = {
        program: Quality(
            average([row[program].score for row in scores.values()]),
            geometric_mean([row[program].leaves for row in scores.values()]),
        )
        for program in programs
    }

    def text(quality: Quality) -> str:
        score = f"{quality.score:.4f}" if is_accuracy else f"{quality.score:,.5g}"
        return f"{score} ({quality.leaves:,.1f})"

    last = "mean (geometric mean)" if is_accuracy else "geometric means"
    rows = [[name, *map(text, row.values())] for name, row in (scores | {last: means}).items()]
    return markdown_table(
        ["accuracy (leaves)" if is_accuracy else "RMSE (leaves)", *programs], rows
    )


def _everyday_table(sources: dict[str, everyday.Source], parameters: dict[str, Any]) -> str:
    """All of `sources` have classes, or all have numbers."""
    is_class = next(iter(sources.values())).is_class
    make_model = partial(
        dtree_rs.CARTClassifier if is_class else dtree_rs.CARTRegressor, **parameters
    )
    stored = json.loads((datasets.ROOT / "bench/field.json").read_text())
    figures = {}
    for name, source in sources.items():
        table = everyday.load(source)
        clean = everyday.cross_validate(make_model, *table)
        resampled = everyday.cross_validate(make_model, *table, bootstrap=True)
        figures[name] = {
            "skill": clean.skill,
            **({"AUC": clean.auc} if is_class else {}),
            "skill from a bootstrap sample": resampled.skill,
            "LightGBM's skill": stored[name]["lightgbm"]["skill"],
            "leaves": clean.leaves,
        }
    columns = list(figures[name])
    figures["mean (geometric for leaves)"] = {
        column: (geometric_mean if column == "leaves" else fmean)(
            [row[column] for row in figures.values()]
        )
        for column in columns
    }
    rows = [
        [
            name,
            *(format(row[column], ",.1f" if column == "leaves" else ".4f") for column in columns),
        ]
        for name, row in figures.items()
    ]
    return markdown_table([f"everyday {'classes' if is_class else 'numbers'}", *columns], rows)


def _many_levels(parameters: dict[str, Any]) -> str:
    table = tables.load("cat-highcard")
    model = dtree_rs.CARTClassifier(**parameters).fit(table.X, table.y)
    accuracy = tables.score(model.predict(table.X_test), table.y_test, table.classes)
    return (
        f"On `cat-highcard`, with {len(table.y):,} rows to train and {len(table.y_test):,} to test,"
        f" accuracy is {accuracy:.4f} with {model.get_n_leaves():,} leaves."
    )


if __name__ == "__main__":
    main()
