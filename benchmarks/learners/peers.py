"""The Python peers, each set to grow a single tree."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.forms import as_numbers
from benchmarks.job import LEAF_ROWS, THREADS
from benchmarks.learners.base import Learner


class ScikitLearn(Learner):
    distribution, module = "scikit-learn", "sklearn.tree"

    def encode(self, X: pd.DataFrame) -> np.ndarray:
        return as_numbers(X)

    def fit(self) -> None:
        trees = self.library
        tree = trees.DecisionTreeClassifier if self.classes else trees.DecisionTreeRegressor
        self.model = tree(max_depth=self.job.depth, min_samples_leaf=LEAF_ROWS, random_state=0)
        self.model.fit(self.X, self.y)


class OneDAL(Learner):
    """A random forest of one tree, with every row and every column."""

    distribution, module = "scikit-learn-intelex", "sklearnex.ensemble"

    def encode(self, X: pd.DataFrame) -> np.ndarray:
        # Given NaN, it would hand the fit to scikit-learn.
        return as_numbers(X.fillna(dict.fromkeys(X.select_dtypes("float"), -1e9)))

    def fit(self) -> None:
        forests = self.library
        forest = forests.RandomForestClassifier if self.classes else forests.RandomForestRegressor
        self.model = forest(
            n_estimators=1,
            bootstrap=False,
            max_features=None,
            max_depth=self.job.depth,
            min_samples_leaf=LEAF_ROWS,
            n_jobs=THREADS,
            random_state=0,
        )
        self.model.fit(self.X, self.y)

    def leaves(self) -> int:
        return int(self.model.estimators_[0].get_n_leaves())


class Booster(Learner):
    """One round of squared error at learning rate 1, so a leaf holds its rows' mean."""

    multiclass = False

    def answers(self, X: pd.DataFrame) -> Any:
        means = super().answers(X)
        return means > 0.5 if self.classes else means


class LightGBM(Booster):
    distribution = module = "lightgbm"
    MOST_LEAVES = 131_072

    def fit(self) -> None:
        depth = self.job.depth
        parameters = {
            "objective": "regression",
            "learning_rate": 1,
            "max_depth": depth or -1,
            "num_leaves": 2**depth if depth else self.MOST_LEAVES,
            "min_data_in_leaf": LEAF_ROWS,
            "max_cat_threshold": 255,
            "cat_smooth": 0,
            "cat_l2": 0,
            "min_data_per_group": 1,
            "force_col_wise": True,
            "num_threads": THREADS,
            "verbose": -1,
        }
        rows = self.library.Dataset(self.X, self.y)
        self.model = self.library.train(parameters, rows, num_boost_round=1)

    def predict(self, encoded: pd.DataFrame) -> Any:
        return self.model.predict(encoded, num_threads=THREADS)

    def leaves(self) -> int:
        return int(self.model.model_to_string().partition("\nnum_leaves=")[2].split("\n", 1)[0])


class XGBoost(Booster):
    distribution, module = "xgboost-cpu", "xgboost"

    def fit(self) -> None:
        parameters = {
            "objective": "reg:squarederror",
            "learning_rate": 1,
            "max_depth": self.job.depth or 0,
            "min_child_weight": LEAF_ROWS,
            "reg_lambda": 0,
            "max_cat_threshold": 255,
            "nthread": THREADS,
        }
        rows = self.library.QuantileDMatrix(
            self.X, self.y, enable_categorical=True, nthread=THREADS
        )
        self.model = self.library.train(parameters, rows, num_boost_round=1)

    def predict(self, encoded: pd.DataFrame) -> Any:
        return self.model.inplace_predict(encoded)

    def leaves(self) -> int:
        return int(self.model.get_dump()[0].count("leaf="))


class YDF(Learner):
    distribution = module = "ydf"

    def encode(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        return {name: self._column(column) for name, column in X.items()}

    @staticmethod
    def _column(column: pd.Series) -> np.ndarray:
        if column.dtype != "category":
            return np.asarray(column, np.float32)
        # Code -1 picks the empty string, which YDF reads as missing.
        levels = np.array([*column.cat.categories, ""], dtype=bytes)
        return levels[np.asarray(column.cat.codes)]

    def fit(self) -> None:
        ydf, depth = self.library, self.job.depth
        learner = ydf.CartLearner(
            label="label",
            task=ydf.Task.CLASSIFICATION if self.classes else ydf.Task.REGRESSION,
            validation_ratio=0.0,
            max_depth=depth + 1 if depth else -1,  # its root is at depth 1
            min_examples=LEAF_ROWS,
            num_threads=THREADS,
        )
        self.model = learner.train(self.X | {"label": self.y}, verbose=0)

    def predict(self, encoded: Any) -> Any:
        return self.model.predict(encoded, num_threads=THREADS)

    def answers(self, X: pd.DataFrame) -> Any:
        if self.classes:
            return self.model.predict_class(self.encode(X)).astype(int)
        return super().answers(X)

    def leaves(self) -> int:
        return int(self.model.num_nodes() + 1) // 2
