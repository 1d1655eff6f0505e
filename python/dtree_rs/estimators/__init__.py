"""The estimators. Pickles look their classes up in this module, so each must stay listed here."""

from __future__ import annotations

from os import PathLike

from dtree_rs import _saving
from dtree_rs.estimators.c45 import C45Classifier
from dtree_rs.estimators.cart import CARTClassifier, CARTRegressor
from dtree_rs.estimators.id3 import ID3Classifier

__all__ = ["C45Classifier", "CARTClassifier", "CARTRegressor", "ID3Classifier", "load"]

Estimator = ID3Classifier | C45Classifier | CARTClassifier | CARTRegressor
_BY_NAME = {
    kind.__name__: kind for kind in (ID3Classifier, C45Classifier, CARTClassifier, CARTRegressor)
}


def load(path: str | PathLike[str]) -> Estimator:
    """Open a model that `save` wrote. The file is data only: nothing in it is run."""
    fitted, name, parameters = _saving.from_json(_saving.read_file(path))
    kind = _BY_NAME.get(name)
    if kind is None or (kind is CARTRegressor) != (fitted.classes is None):
        raise ValueError(f"not a valid dtree_rs model: its tree is not that of a {name}")
    if strangers := parameters.keys() - kind().get_params():
        raise ValueError(f"not a valid dtree_rs model: {name} has no parameter {min(strangers)!r}")
    estimator: Estimator = kind(**parameters)
    estimator._state = fitted
    return estimator
