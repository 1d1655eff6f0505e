"""Times to the nanosecond, which trees hold as NumPy's values where Python's are too coarse."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np

from dtree_rs._nanoseconds import EPOCH


def needs_nanoseconds(value: Any) -> bool:
    return isinstance(value, np.datetime64 | np.timedelta64)


def is_zoned(values: Sequence[Any]) -> bool | None:
    """Whether a column's cuts or categories have a time zone; `None` if none of them can say."""
    for value in values:
        if not needs_nanoseconds(value):
            return getattr(value, "tzinfo", None) is not None
    return None


def clock_text(count: int, *, with_date: bool) -> str:
    """ISO text for a count of nanoseconds, with no trailing zeros: it sorts as time does."""
    seconds, fraction = divmod(count, 10**9)
    moment = EPOCH + dt.timedelta(seconds=seconds)
    return str(moment if with_date else moment.time()) + f".{fraction:09}".rstrip(".0")
