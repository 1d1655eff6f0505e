"""How time and memory grow on tables of awkward shapes: `python -m benchmarks.scaling [shape]`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from dtree_rs import C45Classifier, CARTClassifier, ID3Classifier

from benchmarks.meters import MemoryGauge, time_once
from tests.support.shaped_tables import customers, day_and_night, one_hot

ALL = (ID3Classifier(), C45Classifier(), CARTClassifier(prune=None))

# Each shape's table by its size, the sizes, and the estimators.
SHAPES: dict[str, tuple[Callable[[int], Any], tuple[int, ...], tuple[Any, ...]]] = {
    "customers": (customers, (40_000, 400_000), (C45Classifier(),)),
    "days": (day_and_night, (365, 1460), ALL),
    "days-with-gaps": (partial(day_and_night, missing=0.02), (365, 1460), ALL),
    "one-hot": (partial(one_hot, 20_000), (100, 1000), ALL),
    "noisy-one-hot": (partial(one_hot, 20_000, noise=0.1), (100, 1000), ALL),
}


def main() -> None:
    for shape in sys.argv[1:] or SHAPES:
        make_table, sizes, estimators = SHAPES[shape]
        for model in estimators:
            for size in sizes:
                fit = partial(model.set_params(n_jobs=1).fit, *make_table(size))
                gauge = MemoryGauge()
                seconds = min(time_once(fit).cpu_seconds for _ in range(2))
                print(
                    f"{shape:15} {type(model).__name__:15} {size:7} {seconds:8.3f} CPU s "
                    f"{gauge.added_bytes() / 1e6:5.0f} MB {model.get_n_leaves():6} leaves"
                )


if __name__ == "__main__":
    main()
