"""Small models of every estimator on every kind of column, as a release saved and pickled them.

With a release on the path, `python -m tests.support.saved_cases ARCHIVE` writes its archive.
"""

import json
import pickle
import sys
from datetime import date, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

# Four values that training sees, and one that it does not.
COLUMNS = {
    "text": ["a", "b", "é\n", "d", "new"],
    "bytes": [b"a", b"b", b"\xff", b"d", b"new"],
    "boolean": pd.array([True, False, False, True, None], "boolean"),
    "mixed": [True, 2, "c", b"d", "new"],
    "integer": pd.array([-3, 0, 7, 20, 4], "Int64"),
    "wide": pd.array([0, 2**63, 2**63 + 2, 2**64 - 1, 2**63 + 1], "UInt64"),
    "float": [0.1, 0.2, 0.3, 0.4, float(np.float32(0.3))],
    "extreme": [-np.inf, 1.5e-7, 1e21, 3e21, np.inf],
    "float_category": pd.Categorical([0.1, 0.2, 0.3, 0.4, float(np.float32(0.3))]),
    "ordered": pd.Categorical(list("dbcae"), list("dbcae"), ordered=True),
    "date": [date(2020, 1, day) for day in (1, 5, 9, 20, 7)],
    "zoned": pd.date_range("2020-03-28", periods=5, freq="17h", tz="Europe/Paris"),
    "time": [time(hour) for hour in (1, 5, 9, 20, 7)],
    "duration": [timedelta(days) for days in (1, 5, 9, 20, 7)],
}
ESTIMATORS = {
    "id3": lambda: ID3Classifier(),
    "c45": lambda: C45Classifier(class_weight="balanced"),
    "cart": lambda: CARTClassifier(missing="surrogate", cp=0.001),
    "regressor": lambda: CARTRegressor(cv=3),
}
CASES = [(estimator, column) for estimator in ESTIMATORS for column in COLUMNS]


def table(column, positions):
    """The column's values at `positions`, where -1 is a gap, beside one that partly copies it."""
    values = pd.Series(COLUMNS[column]).array.take(positions, allow_fill=True)
    copy = np.where(np.arange(len(positions)) % 3, positions % 2, 1)
    return pd.DataFrame({column: values, "copy": copy, "constant": "unused"})


def answers(model, column):
    X = table(column, np.repeat(np.arange(-1, 5), 2))
    found = {"apply": model.apply(X), "predict": model.predict(X)}
    found["importances"] = model.feature_importances_
    if hasattr(model, "classes_"):
        found["predict_proba"] = model.predict_proba(X)
    found = {name: values.tolist() for name, values in found.items()}
    if hasattr(model, "pruning_path_"):
        found["path"] = list(model.pruning_path_)
    return found | {"tree": repr(model.to_dict()), "target": model.target_name_}


def write_archive(path):
    positions = np.array([0, 1, 2, 3, 0, 1, 2, 3, 2, -1] * 6)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive, TemporaryDirectory() as folder:
        file = Path(folder) / "model.json"
        for estimator, column in CASES:
            labels = [1e21, 5e21, 2e21, 9e21] if estimator == "regressor" else list("xyzy")
            y = pd.Series(np.array(labels)[positions], name="outcome")
            model = ESTIMATORS[estimator]().fit(table(column, positions), y)
            assert model.feature_importances_[0] > 0, f"{estimator} does not test {column}"
            model.save(file)
            name = f"{estimator}-{column}"
            archive.write(file, f"{name}.json")
            archive.writestr(f"{name}.pickle", pickle.dumps(model, protocol=4))
            archive.writestr(f"{name}.answers.json", json.dumps(answers(model, column)))


if __name__ == "__main__":
    write_archive(sys.argv[1])
