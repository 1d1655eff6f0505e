"""Tools for differential tests: compare two trees, and draw awkward tables to grow them on."""

from dtree_rs.testing.compare import assert_same_tree
from dtree_rs.testing.strategies import COLUMN_KINDS, WEIGHT_KINDS, Case, tables

__all__ = ["COLUMN_KINDS", "WEIGHT_KINDS", "Case", "assert_same_tree", "tables"]
