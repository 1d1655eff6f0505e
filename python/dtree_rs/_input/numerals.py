"""Numbers that arrive as text, where each would become a category of its own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from dtree_rs import _core

Samples = dict[str, list[Any]]
"""Some of the distinct values of each column that is categorical only because it holds text."""


def sample_text(inputs: Sequence[tuple[str, _core.Column, bool]]) -> Samples:
    return {}


def refuse_numbers_as_text(parts: Iterable[Samples]) -> None:
    """`parts` are the samples of a table's partitions."""
