"""What the harness asks of a contender."""

from __future__ import annotations

from abc import ABC, abstractmethod
from importlib import import_module, metadata
from typing import Any, ClassVar

import numpy as np

from benchmarks.job import Job


class Learner(ABC):
    """Only `fit` and `predict` are on the clock."""

    distribution: ClassVar[str]
    module: ClassVar[str]
    multiclass: ClassVar[bool] = True
    """Whether one tree can hold more than two classes."""
    in_process: ClassVar[bool] = True
    """Whether the harness can see its memory."""
    patience: ClassVar[int] = 1
    """A multiple of the time limit."""

    def __init__(self, job: Job, classes: int) -> None:
        self.job = job
        self.classes = classes
        self.library = self.import_library()
        self.model: Any = None

    @classmethod
    def version(cls) -> str | None:
        """`None` if it is not installed."""
        try:
            return metadata.version(cls.distribution)
        except metadata.PackageNotFoundError:
            return None

    @classmethod
    def import_library(cls) -> Any:
        return import_module(cls.module)

    def encode(self, X: Any) -> Any:
        """Turn features into what the library takes."""
        return X

    def load(self, X: Any, y: np.ndarray) -> None:
        self.X, self.y = self.encode(X), y

    @abstractmethod
    def fit(self) -> None: ...

    def predict(self, encoded: Any) -> Any:
        return self.model.predict(encoded)

    def answers(self, X: Any) -> Any:
        """The label or number for each row, to be scored."""
        return self.predict(self.encode(X))

    def leaves(self) -> int:
        return int(self.model.get_n_leaves())
