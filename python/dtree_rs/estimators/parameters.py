"""The parameters that every estimator has: what they mean, and how they are stored."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from dtree_rs._parameters import RULES, Allowed


class SharedParameters:
    """The parameters that every estimator has.

    Parameters
    ----------
    max_depth : int, default=None
        The most splits on a path from the root to a leaf. None is no limit.
    max_leaf_nodes : int, default=None
        The most leaves. The splits of greatest gain are made first, and pruning comes afterwards.
        None is no limit.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split. A float is a share of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a branch. A float is a share of all rows. A multiway split needs two such
        branches.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a branch, up to 0.5.
    min_impurity_decrease : float, default=0.0
        The least gain of a split: its fall in impurity, times its node's share of the total weight.
    categorical_features : {"from_dtype", "all"} or array-like, default="from_dtype"
        The numeric columns to take as categories, such as postcodes: all of them, or those given by
        names, positions or a mask. Text, booleans and category types are always categories.
    weight_kind : {"auto", "frequency", "sampling"}, default="auto"
        What a sample weight means, which decides how much evidence a row is. With "frequency", a
        row stands for that many identical rows, and weights must be whole. With "sampling", a row
        is one observation, and the scale of the weights means nothing. "auto" takes whole weights
        as frequencies if the smallest are near 1 or the table looks like one of counts.
    max_bins : int, default=None
        The most quantile bins in a numeric column. Bins, such as 255, make a large fit faster and
        smaller. None keeps cuts exact.
    n_jobs : int, default=None
        The threads that fit and predict. None is every core that the process may use, or
        `OMP_NUM_THREADS` if that is fewer. -1 is every core, and -2 all but one. Any number gives
        the same tree.
    verbose : bool or "auto", default="auto"
        Whether `fit` shows a progress bar. "auto" shows one on a terminal or in a notebook, once a
        fit passes two seconds.
    """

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

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` unchanged, as scikit-learn requires."""
        for name in self._parameter_rules():
            if name in arguments:
                setattr(self, name, arguments[name])

    def _parameter_rules(self) -> dict[str, tuple[Allowed, ...]]:
        return RULES | self._own_rules

    def _default_parameters(self) -> dict[str, Any]:
        """What a pickle gets for the parameters that were added after it was written."""
        constructors = (vars(kind).get("__init__") for kind in reversed(type(self).__mro__))
        return {
            name: default
            for constructor in constructors
            for name, default in (getattr(constructor, "__kwdefaults__", None) or {}).items()
            if name in self._parameter_rules()
        }
