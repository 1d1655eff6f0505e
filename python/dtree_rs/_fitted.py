"""Everything that a fit learns, in one object, so that a fit either replaces it all or nothing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtree_rs import _core
from dtree_rs._describe import describe
from dtree_rs._input.tables import Source, open_table
from dtree_rs._input.training import position_of
from dtree_rs.tree import Tree


@dataclass(frozen=True, eq=False)
class Fitted:
    model: _core.Model
    classes: NDArray[Any] | None
    target_name: str | None
    naming: str
    """Where the column names came from: `"text"` labels, other `"labels"`, or `"position"`."""

    @cached_property
    def names(self) -> list[str]:
        return self.model.names()

    @cached_property
    def used_features(self) -> list[int]:
        return self.model.used_features

    @cached_property
    def tree(self) -> Tree:
        if self.classes is None:
            return describe(self.model, ())
        # tolist would turn nanosecond timestamps into integers.
        keeps_numpy = self.classes.dtype in ("M8[ns]", "m8[ns]")
        return describe(self.model, tuple(self.classes if keeps_numpy else self.classes.tolist()))

    def predictor(self, X: Any, n_jobs: int | None, estimator_name: str) -> _core.Predictor:
        source = open_table(X)
        source.n_jobs = n_jobs
        columns, rows = source.read(self._positions(source, estimator_name))
        return _core.Predictor(self.model, columns, rows, n_jobs)

    def labels(self, predictor: _core.Predictor) -> NDArray[Any]:
        """Each row's predicted class."""
        assert self.classes is not None
        if self.classes.dtype.kind in "iuf" and self.classes.itemsize == 8:
            return predictor.classes(self.classes.view(np.int64)).view(self.classes.dtype)
        return self.classes.take(predictor.classes(np.arange(len(self.classes), dtype=np.int64)))

    def _positions(self, source: Source, estimator_name: str) -> list[int]:
        """Where the columns that the tree tests lie in `source`."""
        if source.labels is None or self.naming == "position":
            if source.width != len(self.names):
                raise ValueError(
                    f"X has {source.width} features, but {estimator_name} is expecting "
                    f"{len(self.names)} features as input"
                )
            return self.used_features
        if source.labels == self.names:
            return self.used_features
        names = source.names()
        positions = {name: position for position, name in enumerate(names)}
        for name in self.names:
            if name not in positions:
                strangers = sorted(set(names) - set(self.names))
                position_of(
                    name,
                    strangers,
                    f"X lacks the column {name!r}, which the model was trained with",
                )
        return [positions[self.names[feature]] for feature in self.used_features]
