"""The four estimators. Their parameters are those of their Rust-backed twins."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from math import fsum, gcd
from statistics import fmean
from typing import Any, Literal

from dtree_rs.reference.base import Classifier, Estimator, require_one_of
from dtree_rs.reference.c45 import C45
from dtree_rs.reference.cart import CART, CARTOptions
from dtree_rs.reference.cost_complexity import (
    Path,
    Step,
    impurity,
    risk,
    rpart_path,
    weakest_link_path,
)
from dtree_rs.reference.cross_validation import (
    choose_step,
    cross_validate,
    folds,
    is_clearly_better,
)
from dtree_rs.reference.error_pruning import collapse, prune
from dtree_rs.reference.id3 import ID3
from dtree_rs.reference.nodes import Criterion, Draft
from dtree_rs.reference.rows import Row, total_copies, total_weight
from dtree_rs.table import Table


@dataclass(kw_only=True, eq=False)
class ID3Classifier(Classifier):
    """A branch for each value, no pruning, and numbers put into bins beforehand."""

    criterion: Literal["entropy", "gain_ratio", "gini"] = "entropy"

    def _learn(self, rows: list[Row], labels: list[Any]) -> Draft:
        require_one_of("criterion", self.criterion, "entropy", "gain_ratio", "gini")
        criterion = Criterion("gini" if self.criterion == "gini" else "entropy", len(self.classes_))
        grower = ID3(rows, self._columns, criterion, self._limits(rows))
        return grower.learn(by_ratio=self.criterion == "gain_ratio")


@dataclass(kw_only=True, eq=False)
class C45Classifier(Classifier):
    """Gain ratio, cuts on numbers, fractional rows for gaps, and error-based pruning."""

    min_samples_leaf: float = 2
    prune: Literal["error"] | None = "error"
    confidence: float = 0.25
    subtree_raising: bool = True
    min_gap: float = 0

    def _class_factors(self, labels: list[Any], sample_weights: list[float]) -> list[float]:
        """Class weights move weight between classes, and leave its total as it is."""
        factors = super()._class_factors(labels, sample_weights)
        pairs = [pair for pair in zip(sample_weights, factors, strict=True) if pair[1] > 0]
        weighted = fsum(weight * factor for weight, factor in pairs)
        scale = fsum(weight for weight, _ in pairs) / weighted if weighted else 1
        return [factor * scale for factor in factors]

    def _weigh(self, rows: list[Row], factors: list[float]) -> list[Row]:
        """C4.5's rules take weights for numbers of rows, so their total must be that number."""
        rows = super()._weigh(rows, factors)
        scale = total_copies(rows) / total_weight(rows)
        return super()._weigh(rows, [scale] * len(rows))

    def _learn(self, rows: list[Row], labels: list[Any]) -> Draft:
        require_one_of("prune", self.prune, "error", None)
        criterion = Criterion("entropy", len(self.classes_))
        root = C45(rows, self._columns, criterion, self._limits(rows)).learn(self.min_gap)
        collapse(root)
        if self.prune:
            prune(root, self.confidence, self.subtree_raising, self.max_leaf_nodes is None)
        return root


@dataclass(kw_only=True, eq=False)
class _CART(Estimator):
    prune: Literal["cv", "cv_1se"] | None = "cv"
    cv: Any = 10
    random_state: int = 0
    ccp_alpha: float | None = None
    cp: float | None = None
    missing: Literal["learned", "surrogate"] = "learned"
    category_penalty: float | Literal["auto"] = "auto"

    @abstractmethod
    def _criterion(self) -> Criterion: ...

    def _learn(self, rows: list[Row], labels: list[Any]) -> Draft:
        require_one_of("prune", self.prune, "cv", "cv_1se", None)
        require_one_of("missing", self.missing, "learned", "surrogate")
        if self.cp is not None and self.ccp_alpha is not None:
            raise ValueError("cp and ccp_alpha cannot both be set")
        row_unit = gcd(*(row.copies for row in rows))
        root, steps = self._grow_and_prune(rows, labels, row_unit)
        if (
            steps[0].cv_loss is not None
            and root.criterion.is_regression
            and self.min_samples_leaf == 1
        ):
            # Means of few rows follow noise, so large leaves are kept unless they clearly do worse.
            penalty = 0 if self.category_penalty == "auto" else self.category_penalty
            coarse = replace(self, min_samples_leaf=10 * row_unit, category_penalty=penalty)
            coarse._columns = self._columns
            coarse_root, coarse_steps = coarse._grow_and_prune(rows, labels, row_unit)
            if not is_clearly_better(steps, coarse_steps):
                root, steps = coarse_root, coarse_steps
        self.pruning_path_ = Table(dict(zip(Step._fields, zip(*steps, strict=True), strict=True)))
        return root

    def _grow_and_prune(
        self, rows: list[Row], labels: list[Any], row_unit: int
    ) -> tuple[Draft, list[Step]]:
        path = self._grow(rows, row_unit)
        if self.cp is not None:
            unit, alpha = risk(path.root) or 1, self.cp
        else:
            unit, alpha = path.root.weight, self.ccp_alpha or 0
        steps = path.steps(unit, alpha)
        root = path.tree_at(alpha * unit) if alpha else path.root

        if self.prune and self.cp is None and self.ccp_alpha is None:
            trials = [
                (self._grow(training, row_unit), held_out)
                for training, held_out in folds(self.cv, self.random_state, rows, labels)
            ]
            if trials:
                scores = cross_validate([step.alpha for step in steps], trials, row_unit)
                steps = [
                    step._replace(cv_loss=score.loss, standard_error=score.standard_error)
                    for step, score in zip(steps, scores, strict=True)
                ]
                chosen = choose_step(scores, self.prune == "cv_1se", root)
                root = path.tree_at(steps[chosen].alpha * unit)
        return root, steps

    def _grow(self, rows: list[Row], row_unit: int) -> Path:
        """Grow a tree in full, and price its splits."""
        limits = self._limits(rows)
        if self.missing == "surrogate":
            rows = [row for row in rows if any(value is not None for value in row.values)] or rows
        penalty = 1.0 if self.category_penalty == "auto" else self.category_penalty
        options = CARTOptions(self.missing == "surrogate", penalty, self.cp, row_unit)
        root = CART(rows, self._columns, self._criterion(), limits).learn(options)
        if self.cp is None:
            return weakest_link_path(root, impurity)
        return rpart_path(root, self.cp * risk(root))


@dataclass(kw_only=True, eq=False)
class CARTClassifier(_CART, Classifier):
    """Two-way splits on cuts and on subsets of categories, with cost-complexity pruning."""

    criterion: Literal["gini", "entropy"] = "gini"

    def _criterion(self) -> Criterion:
        require_one_of("criterion", self.criterion, "gini", "entropy")
        return Criterion(self.criterion, len(self.classes_))


@dataclass(kw_only=True, eq=False)
class CARTRegressor(_CART):
    """CART for a numeric target: each leaf predicts its mean."""

    criterion: Literal["squared_error"] = "squared_error"

    def predict(self, X: Any) -> list[float]:
        """The predicted response of each row."""
        return [mean for (mean,) in self._answers(X)]

    def _score(self, actual: list[Any], predicted: list[Any], weights: list[float]) -> float:
        mean = fmean(actual, weights)
        variance = fmean([(y - mean) ** 2 for y in actual], weights)
        error = fmean(
            [(y - guess) ** 2 for y, guess in zip(actual, predicted, strict=True)], weights
        )
        return 1 - error / variance if variance else float(error == 0)

    def _encode_targets(self, labels: list[Any]) -> list[Any]:
        return [float(label) for label in labels]

    def _criterion(self) -> Criterion:
        require_one_of("criterion", self.criterion, "squared_error")
        return Criterion(self.criterion, 0)
