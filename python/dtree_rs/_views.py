"""The methods that read and export a fitted model, for the estimators and the command alike.

Each method imports what it needs when it is called, so that `dtree --help` can list the formats
without loading NumPy.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from os import PathLike
from typing import TYPE_CHECKING, Any

from dtree_rs._formats import FORMATS, exports

if TYPE_CHECKING:
    from collections.abc import Sequence

    from dtree_rs._fitted import FittedModel
    from dtree_rs.inspection.explain import Explanation
    from dtree_rs.table import Table

__all__ = ["FORMATS", "Views"]


class Views(ABC):
    """Gives the views and exports to any class that holds a `FittedModel`."""

    n_jobs: int | None

    @abstractmethod
    def _fitted_model(self) -> FittedModel:
        """The model to show."""

    @abstractmethod
    def _saved_parameters(self) -> dict[str, Any]:
        """The estimator's parameters that `save` records."""

    @exports(sql=".sql")
    def to_sql(self, table: str, dialect: str = "sqlite", keep: Sequence[str] = ()) -> str:
        """One SELECT that predicts as the model does. Needs the `sql` extra."""
        from dtree_rs.export.sql import to_sql

        return to_sql(self._fitted_model().tree, table, dialect, keep)

    def to_dict(self) -> Any:
        """The textbook form, `{column: {value: subtree or label}}`."""
        from dtree_rs.render.textbook import to_dict

        return to_dict(self._fitted_model().tree)

    @exports(text=".txt")
    def to_text(self, max_depth: int | None = None) -> str:
        """An indented outline with counts and class shares."""
        from dtree_rs.render.text import to_text

        return to_text(self._fitted_model().tree, _checked_depth(max_depth))

    @exports(html=".html")
    def to_html(self, max_depth: int | None = None) -> str:
        """One self-contained page."""
        from dtree_rs.render.html import to_html

        fitted = self._fitted_model()
        depth = _checked_depth(max_depth)
        return to_html(fitted.tree, fitted.importances(), fitted.pruning_path(), depth)

    @exports(dot=".dot")
    def to_dot(self, max_depth: int | None = None) -> str:
        """Graphviz source."""
        from dtree_rs.render.dot import to_dot

        return to_dot(self._fitted_model().tree, _checked_depth(max_depth))

    @exports(svg=".svg", png=".png")
    def plot(self, path: str | PathLike[str], max_depth: int | None = None) -> None:
        """Draw the tree into an .svg or .png file. Needs the `plot` extra."""
        from dtree_rs.render.plot import plot

        plot(self._fitted_model().tree, path, _checked_depth(max_depth))

    @exports(rules=".csv")
    def rules(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Table:
        """A row for each leaf, with figures from training, or from `X` and `y` if given."""
        from dtree_rs.inspection.rules import rules

        if X is None and y is None and sample_weight is None:
            return rules(self._fitted_model().tree)
        if X is None or y is None:
            raise ValueError("to measure rules on new rows, give both X and y")
        fitted = self._fitted_model()
        return rules(fitted.tree, fitted.labelled_rows(X, y, sample_weight, self.n_jobs))

    def explain(self, row: Any) -> Explanation:
        """The tests that one row meets, and where it ends."""
        from dtree_rs.inspection.explain import explain

        return explain(self._fitted_model(), row)

    @exports(json=".json")
    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as versioned JSON. An earlier file stays whole if this fails."""
        from dtree_rs._saving import write_file

        write_file(path, self._fitted_model(), self._saved_parameters())


def _checked_depth(max_depth: int | None) -> int | None:
    from dtree_rs._parameters import NONE, check, whole

    check("max_depth", max_depth, NONE, whole(0))
    return max_depth
