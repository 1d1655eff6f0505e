"""The ID3 estimator."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from dtree_rs._diagnostics import warn_of_identifiers
from dtree_rs._fitted import FittedModel
from dtree_rs._parameters import one_of
from dtree_rs.estimators.classifier import TreeClassifier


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

    def _warn_about_fit(self, fitted: FittedModel) -> None:
        warn_of_identifiers(fitted.model)
