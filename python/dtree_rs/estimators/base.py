"""The base of every estimator: parameters, fitting, fitted attributes and pickling.

A learner subclasses it, declares `_own_rules`, and gives the core its settings in `_algorithm`.
The functions at the end are all that Dask and the command use beyond the public methods.
"""

from __future__ import annotations

import json
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from dtree_rs import _core, _saving
from dtree_rs._fitted import FittedModel
from dtree_rs._input.tables import open_table
from dtree_rs._input.target import (
    Floats,
    read_weights,
)
from dtree_rs._input.training import TrainingTable, read_training
from dtree_rs._kernels import kernel
from dtree_rs._learners import LEARNERS, Learner
from dtree_rs._parameters import RULES, Allowed, check
from dtree_rs._progress import Progress
from dtree_rs._views import Views
from dtree_rs.tree import Tree

_SHARED_SETTINGS = (
    "max_depth",
    "max_leaf_nodes",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "min_impurity_decrease",
    "max_bins",
    "weight_kind",
)


class TreeEstimator(Views, BaseEstimator):  # type: ignore[misc]
    _own_rules: ClassVar[dict[str, tuple[Allowed, ...]]]

    max_depth: int | None
    max_leaf_nodes: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    categorical_features: Any
    weight_kind: str
    max_bins: int | None
    n_jobs: int | None
    verbose: bool | Literal["auto"]
    _state: FittedModel

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` unchanged, as scikit-learn requires."""
        for name in self._parameter_rules():
            if name in arguments:
                setattr(self, name, arguments[name])

    def _parameter_rules(self) -> dict[str, tuple[Allowed, ...]]:
        return RULES | self._own_rules

    def _algorithm(self) -> dict[str, Any]:
        """The core's settings that are particular to this estimator."""
        raise NotImplementedError

    def _candidates(self) -> list[dict[str, Any]]:
        """The other settings that cross-validation tries."""
        return []

    def _target(
        self, table: TrainingTable, weights: Floats | None
    ) -> tuple[Any, NDArray[Any] | None]:
        """The target as the core takes it, and the class labels if there are any."""
        raise NotImplementedError

    def _folds(self, table: TrainingTable, target: Any) -> list[Any] | None:
        return None

    def _settings(self) -> str:
        """Check the parameters, and return them as the core reads them."""
        for name, allowed in self._parameter_rules().items():
            if name in self.__dict__:
                check(name, self.__dict__[name], *allowed)
        settings = {name: getattr(self, name) for name in _SHARED_SETTINGS}
        settings |= {
            "algorithm": self._algorithm(),
            "candidates": self._candidates(),
            "kernel": kernel.get(),
        }
        return json.dumps(
            settings,
            default=lambda number: int(number) if isinstance(number, Integral) else float(number),
        )

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        feature_names: Any = None,
    ) -> Self:
        """Learn a tree from the table `X`.

        `y`, `sample_weight` and `groups` each have a value for every row, or name a column of `X`,
        which is then not a feature. `weight_kind` says what a weight means, and a row of weight 0
        is left out. Cross-validation keeps the rows of a group in one fold. `feature_names` names
        the columns of a list or an array.
        """
        settings = self._settings()
        with Progress(self.verbose) as progress:
            source = open_table(X)
            source.n_jobs, source.report = self.n_jobs, progress.reading
            table = read_training(
                source,
                y,
                feature_names,
                self.categorical_features,
                sample_weight=sample_weight,
                groups=groups,
            )
            weights = read_weights(table.sample_weight, table.rows, self.n_jobs)
            target, classes = self._target(table, weights)
            folds = self._folds(table, target)
            training = _core.Training(
                table.inputs, target, weights, table.groups, folds, self.n_jobs
            )
            target_name, naming = table.target_name, table.naming
            del table, target, folds  # so that the core can free each column once it is packed
            progress.training(0.0)
            model = training.fit(settings, self.n_jobs, progress.training)
        max_bins = json.loads(settings)["max_bins"]
        fitted = FittedModel(model, learner_of(self), classes, target_name, naming, max_bins)
        finish_fit(self, fitted)
        return self

    def _warn_about_fit(self, fitted: FittedModel) -> None:
        """Warn of a newly fitted tree that is unlikely to be of use."""

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _fitted_model(self) -> FittedModel:
        try:
            return self._state
        except AttributeError:
            message = f"this {type(self).__name__} is not fitted yet; call fit first"
            raise NotFittedError(message) from None

    def _predictor(self, X: Any) -> _core.Predictor:
        return self._fitted_model().predictor(X, self.n_jobs)

    @property
    def tree_(self) -> Tree:
        """The fitted tree, as typed nodes."""
        return self._fitted_model().tree

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted_model().names)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if self._fitted_model().naming != "text":
            raise AttributeError("the training columns had no names")
        return np.array(self._fitted_model().names, dtype=object)

    @property
    def target_name_(self) -> str | None:
        return self._fitted_model().target_name

    @property
    def max_bins_(self) -> int | None:
        """The most bins that the fit allowed a numeric column; `None` if its cuts were exact."""
        return self._fitted_model().max_bins

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in impurity."""
        return self._fitted_model().importances()

    def get_n_leaves(self) -> int:
        return self._fitted_model().model.leaves

    def get_depth(self) -> int:
        return self._fitted_model().model.depth

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The id of the node where each row ends, or where most of it does."""
        return self._predictor(X).nodes()

    def decision_path(self, X: Any) -> csr_matrix:
        """A sparse matrix of rows by nodes, with 1 wherever a row passes."""
        visits = self._fitted_model().visits(self._predictor(X), only_ends=False)
        return visits.astype(bool).astype(np.intp)

    def node_shares(self, X: Any) -> csr_matrix:
        """A sparse matrix of rows by nodes, with the share of each row that ends at each node."""
        return self._fitted_model().visits(self._predictor(X), only_ends=True)

    @property
    def _repr_html_(self) -> Any:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_
        from dtree_rs.render.html import notebook_html

        fitted = self._fitted_model()
        return lambda: notebook_html(fitted.tree, fitted.importances(), fitted.pruning_path())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if self.__sklearn_is_fitted__():
            bundle["text/html"] = self._repr_html_()
        return bundle

    def _saved_parameters(self) -> dict[str, Any]:
        names = learner_of(self).estimator_class()._get_param_names()
        # How a model was run is no part of it, so that any number of threads saves the same bytes.
        return {name: getattr(self, name) for name in sorted(set(names) - {"n_jobs", "verbose"})}

    def _default_parameters(self) -> dict[str, Any]:
        """What a pickle gets for the parameters that were added after it was written."""
        constructors = (vars(kind).get("__init__") for kind in reversed(type(self).__mro__))
        return {
            name: default
            for constructor in constructors
            for name, default in (getattr(constructor, "__kwdefaults__", None) or {}).items()
            if name in self._parameter_rules()
        }

    def __getstate__(self) -> dict[str, Any]:
        state = dict(self.__dict__)
        if self.__sklearn_is_fitted__():
            # Unlike a file, a pickle can hold labels of any type.
            text = _saving.to_json(self._state, self._saved_parameters())
            state["_state"] = text, self._state.classes
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(self._default_parameters() | state)
        if "_state" in state:
            text, classes = state["_state"]
            self._state = replace(_saving.from_json(text.encode())[0], classes=classes)


def learner_of(estimator: TreeEstimator) -> Learner:
    """The registered learner whose class `estimator` is an instance of."""
    return next(
        LEARNERS[kind.__name__]
        for kind in type(estimator).__mro__
        if kind.__module__.startswith("dtree_rs.") and kind.__name__ in LEARNERS
    )


def core_settings(estimator: TreeEstimator) -> dict[str, Any]:
    """Check the parameters of `estimator`, and return them as the core reads them."""
    settings: dict[str, Any] = json.loads(estimator._settings())
    return settings


def fitted_model(estimator: TreeEstimator) -> FittedModel:
    """The model that `estimator` has learned. Raises `NotFittedError` if there is none."""
    return estimator._fitted_model()


def set_fitted_model(estimator: TreeEstimator, fitted: FittedModel) -> None:
    estimator._state = fitted


def finish_fit(estimator: TreeEstimator, fitted: FittedModel) -> None:
    """Give `estimator` a newly fitted model, with the warnings that its learner has about it."""
    estimator._warn_about_fit(fitted)
    set_fitted_model(estimator, fitted)
