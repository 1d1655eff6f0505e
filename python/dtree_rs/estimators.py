"""The four estimators. Their parameters are described in docs/api.md."""

from __future__ import annotations

from os import PathLike
from statistics import NormalDist
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import RegressorMixin

from dtree_rs import _saving
from dtree_rs._base import TreeClassifier
from dtree_rs._cart import CARTEstimator
from dtree_rs._diagnostics import warn_of_identifiers
from dtree_rs._fitted import Fitted
from dtree_rs._input.target import Floats, read_responses
from dtree_rs._input.training import TrainingTable
from dtree_rs._parameters import NONE, one_of


class ID3Classifier(TreeClassifier):
    """Quinlan's ID3: a branch for each value of the most informative column, and no pruning.

    Numbers are cut into intervals once, before the tree grows, and missing is a value of its own.
    `criterion` is information gain (`"entropy"`), `"gain_ratio"` or `"gini"`.
    """

    _own_rules: ClassVar = {"criterion": one_of("entropy", "gain_ratio", "gini")}

    def __init__(
        self,
        *,
        criterion: Literal["entropy", "gain_ratio", "gini"] = "entropy",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        categorical_features: Any = "from_dtype",
        class_weight: Any = None,
        weight_kind: Literal["auto", "frequency", "sampling"] = "auto",
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self._keep_parameters(locals())

    def _algorithm(self) -> dict[str, Any]:
        impurity = "gini" if self.criterion == "gini" else "entropy"
        return {"name": "id3", "impurity": impurity, "gain_ratio": self.criterion == "gain_ratio"}

    def _adopt(self, fitted: Fitted) -> None:
        warn_of_identifiers(fitted.model)
        super()._adopt(fitted)


class C45Classifier(TreeClassifier):
    """Quinlan's C4.5, as Weka's J48 has it: gain ratio, numeric cuts and error-based pruning.

    A row that lacks a value goes down every branch in part. A lower `confidence` prunes more, and
    `prune=None` is J48's `-U`. Values closer than `min_gap` are not cut apart; J48 has `1e-5`.
    """

    _own_rules: ClassVar = {"prune": (*one_of("error"), NONE)}

    def __init__(
        self,
        *,
        prune: Literal["error"] | None = "error",
        confidence: float = 0.25,
        subtree_raising: bool = True,
        min_gap: float = 0,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 2,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        categorical_features: Any = "from_dtype",
        class_weight: Any = None,
        weight_kind: Literal["auto", "frequency", "sampling"] = "auto",
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self._keep_parameters(locals())

    def _algorithm(self) -> dict[str, Any]:
        confidence = float(np.float32(self.confidence))  # as J48 keeps it
        pruning = {
            "confidence": confidence,
            "deviations": -NormalDist().inv_cdf(confidence),
            "subtree_raising": bool(self.subtree_raising),
        }
        return {"name": "c45", "min_gap": self.min_gap, "pruning": self.prune and pruning}


class CARTClassifier(CARTEstimator, TreeClassifier):
    """Breiman's CART: two-way splits, pruned to the size that cross-validation finds best.

    `prune=None` grows in full; `ccp_alpha` and `cp` prune as scikit-learn and rpart do. Missing
    values take a learned side, or follow surrogate splits. `category_penalty` keeps columns of
    many levels from winning by chance, and 0 is textbook CART.
    """

    _own_rules: ClassVar = {
        "criterion": one_of("gini", "entropy"),
        "prune": (*one_of("cv", "cv_1se"), NONE),
    }

    def __init__(
        self,
        *,
        criterion: Literal["gini", "entropy"] = "gini",
        prune: Literal["cv", "cv_1se"] | None = "cv",
        cv: Any = 10,
        random_state: Any = 0,
        ccp_alpha: float | None = None,
        cp: float | None = None,
        missing: Literal["learned", "surrogate"] = "learned",
        category_penalty: float | Literal["auto"] = "auto",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        categorical_features: Any = "from_dtype",
        class_weight: Any = None,
        weight_kind: Literal["auto", "frequency", "sampling"] = "auto",
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self._keep_parameters(locals())


class CARTRegressor(RegressorMixin, CARTEstimator):  # type: ignore[misc]
    """CART for a numeric target: each leaf predicts its mean. See `CARTClassifier`."""

    _own_rules: ClassVar = CARTClassifier._own_rules | {"criterion": one_of("squared_error")}

    def __init__(
        self,
        *,
        criterion: Literal["squared_error"] = "squared_error",
        prune: Literal["cv", "cv_1se"] | None = "cv",
        cv: Any = 10,
        random_state: Any = 0,
        ccp_alpha: float | None = None,
        cp: float | None = None,
        missing: Literal["learned", "surrogate"] = "learned",
        category_penalty: float | Literal["auto"] = "auto",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        categorical_features: Any = "from_dtype",
        weight_kind: Literal["auto", "frequency", "sampling"] = "auto",
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self._keep_parameters(locals())

    def _target(self, table: TrainingTable, weights: Floats | None) -> tuple[Floats, None]:
        return read_responses(table.target, self.n_jobs), None

    def predict(self, X: Any) -> Floats:
        """The mean target of the training rows where each row ends."""
        return self._predictor(X).means()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the variance explained. `y` may be the name of a column of `X`."""
        from sklearn.metrics import r2_score

        predictor, target, weights = self._to_score(X, y, sample_weight)
        return float(r2_score(read_responses(target), predictor.means(), sample_weight=weights))


Estimator = ID3Classifier | C45Classifier | CARTClassifier | CARTRegressor
_BY_NAME = {
    kind.__name__: kind for kind in (ID3Classifier, C45Classifier, CARTClassifier, CARTRegressor)
}


def load(path: str | PathLike[str]) -> Estimator:
    """Open a model that `save` wrote. The file is data only: nothing in it is run."""
    fitted, name, parameters = _saving.from_json(_saving.read_file(path))
    kind = _BY_NAME.get(name)
    if kind is None or (kind is CARTRegressor) != (fitted.classes is None):
        raise ValueError(f"not a valid dtree_rs model: its tree is not that of a {name}")
    if strangers := parameters.keys() - kind().get_params():
        raise ValueError(f"not a valid dtree_rs model: {name} has no parameter {min(strangers)!r}")
    estimator: Estimator = kind(**parameters)
    estimator._state = fitted
    return estimator
