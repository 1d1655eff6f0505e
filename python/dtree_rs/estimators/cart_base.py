"""What the CART classifier and regressor share: cost-complexity pruning."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from dtree_rs._input.columns import distinct_values
from dtree_rs._input.training import TrainingTable
from dtree_rs._parameters import LIST, NONE, NOT_NEGATIVE, Allowed, check, one_of, whole
from dtree_rs.estimators.base import TreeEstimator
from dtree_rs.table import Table

CART_RULES: dict[str, tuple[Allowed, ...]] = {
    "prune": (*one_of("cv", "cv_1se"), NONE),
    "cv": (
        whole(2),
        Allowed(
            "a splitter",
            lambda value: hasattr(value, "split") and not isinstance(value, str | bytes),
        ),
        LIST._replace(words="a list of (train, test) index pairs"),
    ),
    "random_state": (
        whole(0),
        NONE,
        Allowed("a RandomState", lambda value: isinstance(value, np.random.RandomState)),
    ),
    "ccp_alpha": (NONE, NOT_NEGATIVE),
    "cp": (NONE, NOT_NEGATIVE),
    "missing": one_of("learned", "surrogate"),
    "category_penalty": (*one_of("auto"), NOT_NEGATIVE),
}


class CARTEstimator(TreeEstimator):
    _candidate_settings: ClassVar[tuple[tuple[int, Any], ...]]
    """What cross-validation tries after the parameters as given. Each pair is the observations
    that a leaf must have room for, and the category penalty that "auto" then stands for."""

    criterion: str
    prune: str | None
    cv: Any
    random_state: Any
    ccp_alpha: float | None
    cp: float | None
    missing: str
    category_penalty: float | str

    def _algorithm(self) -> dict[str, Any]:
        return {
            "name": "cart",
            "impurity": self.criterion,
            "surrogates": self.missing == "surrogate",
            "category_penalty": 1.0 if self.category_penalty == "auto" else self.category_penalty,
            "pruning": self._pruning(),
        }

    def _cross_validates(self) -> bool:
        return self.prune is not None and self.ccp_alpha is None and self.cp is None

    def _candidates(self) -> list[dict[str, Any]]:
        settings = self._candidate_settings
        if self.category_penalty != "auto":
            settings = tuple((size, self.category_penalty) for size, _ in settings if size > 0)
        return [{"leaf_observations": size, "category_penalty": p} for size, p in settings]

    def _pruning(self) -> Any:
        if self.ccp_alpha is not None and self.cp is not None:
            raise ValueError("ccp_alpha and cp are two ways to prune; set only one of them")
        if self._cross_validates():
            seed = self.random_state
            if not isinstance(seed, Integral):
                seed = check_random_state(seed).randint(2**31 - 1)
            folds = self.cv if isinstance(self.cv, Integral) else 0
            return {
                "cross_validation": {
                    "folds": folds,
                    "seed": seed,
                    "one_standard_error": self.prune == "cv_1se",
                }
            }
        if self.cp is not None:
            return {"cp": self.cp}
        return "none" if self.ccp_alpha is None else {"alpha": self.ccp_alpha}

    def _folds(self, table: TrainingTable, target: Any) -> list[Any] | None:
        if isinstance(self.cv, Integral) or not self._cross_validates():
            return None
        pairs = self.cv
        if hasattr(pairs, "split"):
            arguments = [
                np.empty((table.rows, 0)),
                target[0] if isinstance(target, tuple) else target,
            ]
            if table.groups is not None:
                arguments.append(distinct_values(table.groups)[1])
            pairs = pairs.split(*arguments)
        try:
            folds = [[_mask(train, table.rows), _mask(test, table.rows)] for train, test in pairs]
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"cv must give (train, test) pairs of row positions: {error}"
            ) from None
        if not folds:
            raise ValueError("cv gave no (train, test) pairs; a generator can be used only once")
        return folds

    @property
    def pruning_path_(self) -> Table:
        """The nested trees that pruning chose among, from one leaf up, with their losses."""
        path = self._fitted_model().pruning_path()
        assert path is not None
        return path

    def pruned(self, alpha: float | None = None, *, leaves: int | None = None) -> Self:
        """A copy cut back, without refitting, to the complexity `alpha` or to at most `leaves`."""
        model = self._fitted_model().model
        if alpha is not None and leaves is None:
            check("alpha", alpha, NOT_NEGATIVE)
            model = model.pruned_to_alpha(alpha)
        elif leaves is not None and alpha is None:
            check("leaves", leaves, whole(1))
            model = model.pruned_to_leaves(leaves)
        else:
            raise ValueError("give either alpha or leaves")
        # `copy.copy` would write and parse the whole model, as pickling does.
        smaller = object.__new__(type(self))
        smaller.__dict__ = self.__dict__ | {"_state": replace(self._fitted_model(), model=model)}
        return smaller


def _mask(positions: Any, rows: int) -> NDArray[np.bool_]:
    mask = np.zeros(rows, dtype=bool)
    if len(positions):
        mask[np.asarray(positions)] = True
    return mask
