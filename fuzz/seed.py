"""Start the fuzzer's corpus with small models of every kind and format, and list their words."""

import json
import re
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from sklearn.base import BaseEstimator

CORPUS = Path(__file__).parent / "corpus"
FORMAT_1 = Path(__file__).parents[1] / "tests/fixtures/format-1/by-column.zip"
ROWS = 60
COLUMNS = {
    "text": ["a", "b", "c", None],
    "float": [-np.inf, 0.5, 3.0, None],
    "float_category": pd.Categorical([0.1, 0.2, 0.7, None]),
    "ordered": pd.Categorical(["low", "mid", "high", None], ["low", "mid", "high"], ordered=True),
    "wide": pd.array([0, 2**63, 2**64 - 1, None], "UInt64"),
    "mixed": [True, 2, "c", b"d"],
    "date": [date(2020, 1, day) for day in range(1, 5)],
    "zoned": [datetime(2020, 1, day, tzinfo=UTC) for day in range(1, 5)],
    "time": [time(hour) for hour in range(4)],
    "duration": [timedelta(days) for days in range(4)],
}
CART_MODES = [
    {"cv": 3},
    {"prune": None, "missing": "surrogate"},
    {"prune": None, "cp": 0.01},
    {"prune": None, "ccp_alpha": 0.01},
]
ESTIMATORS: list[BaseEstimator] = [
    ID3Classifier(),
    ID3Classifier(criterion="gini", max_bins=3),
    C45Classifier(),
    C45Classifier(prune=None),
    CARTClassifier(criterion="entropy", prune="cv_1se", cv=3),
    *(kind(**mode) for kind in (CARTClassifier, CARTRegressor) for mode in CART_MODES),
]


def main() -> None:
    random = np.random.default_rng(0)
    models = CORPUS / "load_model"
    models.mkdir(parents=True, exist_ok=True)
    words: set[str] = set()
    for number, (estimator, name) in enumerate(product(ESTIMATORS, COLUMNS)):
        first, noise = random.integers(4, size=(2, ROWS))
        # The second column mostly agrees with the first, so that it makes a surrogate.
        second = np.where(random.random(ROWS) < 0.6, first, noise)
        values = pd.Series(COLUMNS[name]).array
        X = pd.DataFrame({name: values.take(first), "other": second, "untested": "a"})
        path = models / f"seed-{number}.json"
        estimator.set_params(max_depth=2).fit(X, (first + second) // 3).save(path)
    with ZipFile(FORMAT_1) as archive:
        for name in archive.namelist():
            if name.endswith(".json") and not name.endswith(".answers.json"):
                (models / f"seed-{name}").write_bytes(archive.read(name))
    for path in models.glob("seed-*.json"):
        # The core hardly reads the estimator's record, so changes to it would be wasted.
        document = json.dumps(json.loads(path.read_bytes()) | {"estimator": None})
        path.write_text(document, encoding="utf-8")
        words.update(re.findall(r'"([a-z_-][a-z\d_-]*)"', document))
    numbers = ["0", "-1", "1e308", "5e-324", str(2**32 - 1), str(2**64 - 1), "null", "[]"]
    entries = [f'"\\"{word}\\""' for word in sorted(words)] + [f'"{text}"' for text in numbers]
    (CORPUS / "words.dict").write_text("\n".join(entries) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
