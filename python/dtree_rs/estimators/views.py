"""The estimators' methods for reading and exporting a tree. Each imports only what it needs."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

from dtree_rs._parameters import NONE, check, whole

if TYPE_CHECKING:
    from collections.abc import Sequence

    from dtree_rs.inspection.explain import Explanation
    from dtree_rs.table import Table


def _depth(max_depth: int | None) -> int | None:
    check("max_depth", max_depth, NONE, whole(0))
    return max_depth


class Views:
    def to_dict(self: Any) -> Any:
        """The textbook form, `{column: {value: subtree or label}}`."""
        from dtree_rs.render.textbook import to_dict

        return to_dict(self.tree_)

    def to_text(self: Any, max_depth: int | None = None) -> str:
        """An indented outline with counts and class shares."""
        from dtree_rs.render.text import to_text

        return to_text(self.tree_, _depth(max_depth))

    def to_dot(self: Any, max_depth: int | None = None) -> str:
        """Graphviz source."""
        from dtree_rs.render.dot import to_dot

        return to_dot(self.tree_, _depth(max_depth))

    def to_html(self: Any, max_depth: int | None = None) -> str:
        """One self-contained page."""
        from dtree_rs.render.html import to_html

        path = getattr(self, "pruning_path_", None)
        return to_html(self.tree_, self.feature_importances_, path, _depth(max_depth))

    def plot(self: Any, path: str | PathLike[str], max_depth: int | None = None) -> None:
        """Draw the tree into an .svg or .png file. Needs the `plot` extra."""
        from dtree_rs.render.plot import plot

        plot(self.tree_, path, _depth(max_depth))

    def rules(self: Any, X: Any = None, y: Any = None, sample_weight: Any = None) -> Table:
        """A row for each leaf, with figures from training, or from `X` and `y` if given."""
        from dtree_rs.inspection.rules import NewRows, rules

        if X is None and y is None and sample_weight is None:
            return rules(self.tree_)
        if X is None or y is None:
            raise ValueError("to measure rules on new rows, give both X and y")
        return rules(self.tree_, NewRows(*self._to_score(X, y, sample_weight)))

    def explain(self: Any, row: Any) -> Explanation:
        """The tests that one row meets, and where it ends."""
        from dtree_rs.inspection.explain import explain

        return explain(self._fitted, row, type(self).__name__)

    def to_sql(self: Any, table: str, dialect: str = "sqlite", keep: Sequence[str] = ()) -> str:
        """One SELECT that predicts as the model does. Needs the `sql` extra."""
        from dtree_rs.export.sql import to_sql

        return to_sql(self.tree_, table, dialect, keep)

    @property
    def _repr_html_(self: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_  # type: ignore[misc]
        from dtree_rs.render.html import notebook_html

        path = getattr(self, "pruning_path_", None)
        return lambda: notebook_html(self.tree_, self.feature_importances_, path)

    def _repr_mimebundle_(self: Any, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        return (
            bundle | {"text/html": self._repr_html_()} if self.__sklearn_is_fitted__() else bundle
        )
