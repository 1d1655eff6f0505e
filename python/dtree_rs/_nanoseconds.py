"""Dates, times and durations as counts of nanoseconds, for input and for exports."""

from __future__ import annotations

import datetime as dt
from typing import Any

import numpy as np

EPOCH = dt.datetime(1970, 1, 1)
DAY = 86_400 * 10**9
NANOSECONDS_IN = {"D": DAY, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def numpy_counts(values: Any) -> tuple[Any, int]:
    """NumPy's times as integers, and the nanoseconds in their unit."""
    unit, _ = np.datetime_data(values.dtype)
    if unit in ("ps", "fs", "as"):
        raise TypeError(f"its unit, {unit}, is finer than a nanosecond")
    unit = "D" if unit in "YMW" else unit if unit in NANOSECONDS_IN else "s"
    converted = np.asarray(values, dtype=f"{values.dtype.kind}8[{unit}]")
    return converted.view(np.int64), NANOSECONDS_IN[unit]


def nanoseconds(value: Any) -> int:
    """A duration's length, a time's distance from midnight, or a moment's from 1970 in UTC."""
    value = getattr(value, "asm8", value)  # pandas' scalars may hold nanoseconds
    if isinstance(value, np.generic):
        count, tick = numpy_counts(value)
        return int(count) * tick
    if isinstance(value, dt.datetime):
        value -= EPOCH if value.tzinfo is None else EPOCH.replace(tzinfo=dt.UTC)
    elif isinstance(value, dt.date):
        value -= EPOCH.date()
    elif isinstance(value, dt.time):
        if value.tzinfo is not None:
            raise TypeError(f"a time of day with a zone, such as {value}, has no place in an order")
        value = dt.datetime.combine(EPOCH, value) - EPOCH
    return int(value // dt.timedelta.resolution) * 1000
