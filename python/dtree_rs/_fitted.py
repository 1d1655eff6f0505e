"""Everything that a fit learns, in one object, so that a fit either replaces it all or nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from dtree_rs import _core
from dtree_rs._describe import describe
from dtree_rs._diagnostics import checked_predictor
from dtree_rs._input.columns import distinct_values, read_column
from dtree_rs._input.tables import Columns, Source, open_table
from dtree_rs._input.target import Floats, as_vector
from dtree_rs._input.training import (
    is_stored_index,
    position_of,
    read_target,
    refuse_repeats,
    target_position,
)
from dtree_rs.tree import Tree


@dataclass(eq=False)
class Fitted:
    model: _core.Model
    classes: NDArray[Any] | None
    target_name: str | None
    naming: str
    """Where the column names came from: `"text"` labels, other `"labels"`, or `"position"`."""
    max_bins: int | None
    """The limit on bins that the fit used."""
    _last_match: tuple[Any, list[int]] = field(init=False, default=(None, []))
    """The labels of the last frame, and the tested columns' positions among them."""

    @cached_property
    def names(self) -> list[str]:
        return self.model.names()

    @cached_property
    def used_features(self) -> list[int]:
        return self.model.used_features

    @cached_property
    def plain_classes(self) -> tuple[Any, ...]:
        """The classes as the plain values that trees, views and files hold."""
        return () if self.classes is None else tuple(distinct_values(read_column(self.classes))[0])

    @cached_property
    def tree(self) -> Tree:
        return describe(self.model, self.plain_classes)

    def tested_columns(self, X: Any, n_jobs: int | None, estimator_name: str) -> Columns:
        """The columns of `X` that are among `used_features`, in that order, and its length."""
        source = open_table(X)
        source.n_jobs = n_jobs
        return source.read(self._positions(source, estimator_name))

    def predictor(self, X: Any, n_jobs: int | None, estimator_name: str) -> _core.Predictor:
        return checked_predictor(
            self.model, *self.tested_columns(X, n_jobs, estimator_name), n_jobs
        )

    def predictor_and_target(
        self, X: Any, y: Any, n_jobs: int | None, estimator_name: str
    ) -> tuple[_core.Predictor, _core.Column]:
        """`y` may name a column of `X`. Both are read in one pass, which is all a stream allows."""
        if not isinstance(y, str):
            predictor = self.predictor(X, n_jobs, estimator_name)
            return predictor, read_target(as_vector(y), predictor.rows)
        source = open_table(X)
        source.n_jobs = n_jobs
        wanted = [*self._positions(source, estimator_name), target_position(y, source)]
        (*columns, target), rows = source.read(wanted)
        return checked_predictor(self.model, columns, rows, n_jobs), target

    def class_ids(self, predictor: _core.Predictor) -> NDArray[np.int64]:
        """The position of each row's predicted class."""
        return predictor.classes(np.arange(self.model.classes, dtype=np.int64))

    def labels(self, predictor: _core.Predictor) -> NDArray[Any]:
        """Each row's predicted class."""
        assert self.classes is not None
        if self.classes.dtype.kind in "iuf" and self.classes.itemsize == 8:  # saves a pass
            return predictor.classes(self.classes.view(np.int64)).view(self.classes.dtype)
        return self.classes.take(self.class_ids(predictor))

    def probabilities(self, predictor: _core.Predictor) -> Floats:
        return predictor.probabilities().reshape(-1, self.model.classes)

    def visits(self, predictor: _core.Predictor, *, only_ends: bool) -> csr_matrix:
        """Rows by nodes: the share of each row that passes, or that ends at, each node."""
        shares, nodes, starts = predictor.visits(only_ends)
        shape = predictor.rows, self.model.node_count
        matrix = csr_matrix((shares, nodes.view(np.int32), starts.view(np.intp)), shape)
        matrix.sort_indices()
        return matrix

    def _positions(self, source: Source, estimator_name: str) -> list[int]:
        """Where the columns that the tree tests lie in `source`."""
        if source.labels is None or self.naming == "position":
            if source.width == len(self.names):
                return self.used_features
            features = [at for at, name in enumerate(source.names()) if not is_stored_index(name)]
            if len(features) != len(self.names):
                raise ValueError(
                    f"X has {len(features)} features, but {estimator_name} is expecting "
                    f"{len(self.names)} features as input"
                )
            return [features[feature] for feature in self.used_features]
        labels, positions = self._last_match
        if source.labels != labels:
            positions = self._match(source.names())
            self._last_match = source.labels, positions
        return positions

    def _match(self, names: list[str]) -> list[int]:
        trained = set(self.names)
        refuse_repeats([name for name in names if name in trained])
        positions = {name: position for position, name in enumerate(names)}
        for name in self.names:
            if name not in positions:
                problem = f"X lacks the column {name!r}, which the model was trained with"
                position_of(name, sorted(set(names) - trained), problem)
        return [positions[self.names[feature]] for feature in self.used_features]
