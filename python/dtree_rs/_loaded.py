"""A saved model, opened without scikit-learn."""

from __future__ import annotations

from os import PathLike
from typing import Any

from dtree_rs import _saving
from dtree_rs._fitted import FittedModel
from dtree_rs._views import Views


class LoadedModel(Views):
    """Has every view and export of the estimator that was saved, and predicts through `fitted`."""

    n_jobs = None

    def __init__(self, path: str | PathLike[str]) -> None:
        self.fitted, self.parameters = _saving.read_file(path)

    def _fitted_model(self) -> FittedModel:
        return self.fitted

    def _saved_parameters(self) -> dict[str, Any]:
        return self.parameters
