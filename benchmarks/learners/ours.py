"""dtree_rs as a contender."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.job import LEAF_ROWS, THREADS
from benchmarks.learners.base import Learner

PLAIN_CART = {"prune": None, "category_penalty": 0, "min_samples_leaf": LEAF_ROWS}


class Ours(Learner):
    distribution = module = "dtree_rs"

    @classmethod
    def version(cls) -> str:
        return super().version() or "source tree"

    @classmethod
    def import_library(cls) -> Any:
        # The estimators load on first use, which must not be on the clock.
        from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

        return {
            "id3": ID3Classifier,
            "c45": C45Classifier,
            "cart": CARTClassifier,
            "default-cart": CARTClassifier,
            "regression": CARTRegressor,
        }

    def load(self, X: Any, y: np.ndarray) -> None:
        super().load(X, y)
        random = np.random.default_rng(0)
        self.weights: np.ndarray | None = None
        if self.job.weights == "fractional":
            self.weights = random.uniform(0.5, 1.5, len(y))
        elif self.job.weights == "whole":
            self.weights = random.integers(1, 4, len(y))

    def fit(self) -> None:
        job = self.job
        parameters: dict[str, Any] = {"max_depth": job.depth, "n_jobs": THREADS, "verbose": False}
        if job.algorithm == "cart":
            parameters |= PLAIN_CART
        estimator = self.library[job.algorithm if self.classes else "regression"]
        self.model = estimator(**parameters | dict(job.parameters))
        self.model.fit(self.X, self.y, sample_weight=self.weights)
