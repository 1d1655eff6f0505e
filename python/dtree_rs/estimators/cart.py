"""The CART estimators."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from sklearn.base import RegressorMixin

from dtree_rs._input.target import Floats, read_responses
from dtree_rs._input.training import TrainingTable
from dtree_rs._parameters import one_of
from dtree_rs.estimators.cart_base import CART_RULES, CARTEstimator
from dtree_rs.estimators.classifier import TreeClassifier


class CARTClassifier(CARTEstimator, TreeClassifier):
    """Breiman's CART: two-way splits, pruned to the size that cross-validation finds best.

    `prune=None` grows in full; `ccp_alpha` and `cp` prune as scikit-learn and rpart do. Missing
    values take a learned side, or follow surrogate splits. `category_penalty` keeps columns of
    many levels from winning by chance, and 0 is textbook CART.
    """

    _own_rules: ClassVar = CART_RULES | {"criterion": one_of("gini", "entropy")}
    _candidate_settings = ((0, 0), (20, 1))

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

    _own_rules: ClassVar = CART_RULES | {"criterion": one_of("squared_error")}
    _candidate_settings = ((20, 0),)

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
        return self._fitted_model().predict(X, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the variance explained. `y` may be the name of a column of `X`."""
        from sklearn.metrics import r2_score

        predictor, target, weights = self._fitted_model().labelled_rows(
            X, y, sample_weight, self.n_jobs
        )
        return float(r2_score(read_responses(target), predictor.means(), sample_weight=weights))
