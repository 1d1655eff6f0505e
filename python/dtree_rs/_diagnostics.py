"""Signs that a tree is useless on its data, though nothing in the data is an error."""

from __future__ import annotations

from dtree_rs import _core
from dtree_rs._describe import FeatureView
from dtree_rs._warnings import warn_about_data

# A column is like an identifier if it has this many values, and fewer rows than this for each.
_MANY_LEVELS = 10
_FEW_ROWS_PER_LEVEL = 5


def warn_of_identifiers(model: _core.Model) -> None:
    """Warn of each tested column that has nearly as many values as there were rows."""
    features = model.features()
    tested = [FeatureView(index, features[index]).feature for index in model.used_features]
    candidates = [feature for feature in tested if len(feature.categories) >= _MANY_LEVELS]
    rows = model.nodes()[0][0] if candidates else 0
    for feature in candidates:
        levels = len(feature.categories)
        if rows < _FEW_ROWS_PER_LEVEL * levels:
            warn_about_data(
                f"column {feature.name!r} looks like an identifier: it has {levels:,} values in "
                f"{rows:,.0f} rows. ID3 splits on it, and so memorises the rows and predicts new "
                "ones badly; leave it out, or use CART"
            )
