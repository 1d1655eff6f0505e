"""Times to the nanosecond, which trees hold as NumPy's values where Python's are too coarse."""

from __future__ import annotations

import datetime as dt
from typing import Any

import numpy as np

_EPOCH = dt.datetime(1970, 1, 1)


def needs_nanoseconds(value: Any) -> bool:
    return isinstance(value, np.datetime64 | np.timedelta64)


def nanoseconds(value: Any) -> int:
    """A duration's length, a time's distance from midnight, or a moment's from 1970 in UTC."""
    match value:
        case np.datetime64():
            return int(value.astype("datetime64[ns]").astype(np.int64))
        case np.timedelta64():
            return int(value.astype("timedelta64[ns]").astype(np.int64))
        case dt.time():
            value = dt.datetime.combine(_EPOCH, value)
    if isinstance(value, dt.datetime):
        value = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or dt.timedelta())
    return int(value // dt.timedelta(microseconds=1)) * 1000


def clock_text(count: int, *, with_date: bool) -> str:
    """ISO text for a count of nanoseconds, with no trailing zeros: it sorts as time does."""
    seconds, fraction = divmod(count, 10**9)
    moment = _EPOCH + dt.timedelta(seconds=seconds)
    return str(moment if with_date else moment.time()) + f".{fraction:09}".rstrip(".0")
