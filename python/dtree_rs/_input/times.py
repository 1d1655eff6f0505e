"""Dates and times, which the core holds as whole nanoseconds."""

from __future__ import annotations

import datetime as dt
import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import NDArray

from dtree_rs import _core

_EPOCH = dt.datetime(1970, 1, 1)
_DAY = 86_400 * 10**9
_NANOSECONDS = {"D": _DAY, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def time_column(values: NDArray[Any], zone: str | None = None, kind: str = "") -> _core.Column:
    """A column of `datetime64` or `timedelta64` values; in UTC if there is a `zone`."""
    unit, multiple = np.datetime_data(values.dtype)
    if unit in ("ps", "fs", "as"):
        raise TypeError(f"its unit, {unit}, is finer than a nanosecond")
    unit = "D" if unit in "YMW" else unit if unit in _NANOSECONDS else "s"
    values = values.astype(f"{values.dtype.kind}8[{unit}]", copy=multiple != 1)
    kind = kind or (
        "duration" if values.dtype.kind == "m" else "date" if unit == "D" else "datetime"
    )
    missing = np.isnat(values)
    time = json.dumps({"kind": kind, "zone": zone}), _NANOSECONDS[unit]
    return _core.Column.of_numbers(values.view(np.int64), missing if missing.any() else None, time)


def time_column_of_objects(values: list[Any]) -> _core.Column:
    """A column of Python, pandas or NumPy date and time objects, with `None` for missing."""
    known = [value for value in values if value is not None]
    kinds = {_kind(value) for value in known}
    if len(kinds) > 1:
        raise TypeError(f"it mixes {' and '.join(sorted(kinds))} values")
    zone = zone_name(known[0].tzinfo) if kinds == {"zoned datetime"} else None
    array = np.array(
        [
            np.array("NaT", _to_numpy(known[0]).dtype) if value is None else _to_numpy(value)
            for value in values
        ]
    )
    return time_column(array, zone, "time" if kinds == {"time"} else "")


def is_time(value: object) -> bool:
    return isinstance(value, dt.date | dt.time | dt.timedelta | np.datetime64 | np.timedelta64)


def _kind(value: object) -> str:
    if isinstance(value, dt.datetime) and value.tzinfo is not None:
        return "zoned datetime"
    if isinstance(value, dt.date | np.datetime64):
        return "datetime"
    if isinstance(value, dt.timedelta | np.timedelta64):
        return "duration"
    return "time" if isinstance(value, dt.time) else type(value).__name__


def _to_numpy(value: Any) -> Any:
    if hasattr(value, "asm8"):  # pandas' scalars, which may hold nanoseconds
        return value.asm8
    if isinstance(value, dt.time):
        value = dt.datetime.combine(_EPOCH, value, tzinfo=None) - _EPOCH
    if isinstance(value, dt.datetime) and value.tzinfo is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    return np.datetime64(value) if _kind(value) == "datetime" else np.timedelta64(value)


def zone_name(zone: dt.tzinfo) -> str:
    """An IANA name, or an offset such as +01:00, as Arrow spells zones."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    return _EPOCH.replace(tzinfo=zone).isoformat()[19:25]


def _zone(name: str) -> dt.tzinfo:
    if re.fullmatch(r"[+-]\d\d:?\d\d", name):
        return dt.datetime.strptime(name, "%z").tzinfo or dt.UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return dt.UTC  # the same instants, in a zone that every machine has


def time_reader(time: str) -> tuple[str | None, Callable[[Any], Any]]:
    """The kind that the core's JSON names, and what turns its values into the user's."""
    about = json.loads(time)
    if about is None:
        return None, lambda value: value
    zone = about["zone"] and _zone(about["zone"])
    return about["kind"], partial(_from_nanoseconds, about["kind"], zone)


def _from_nanoseconds(kind: str, zone: dt.tzinfo | None, count: int) -> Any:
    microseconds, rest = divmod(int(count), 1000)
    numpy_type: Any = np.timedelta64 if kind in ("duration", "time") else np.datetime64
    if rest:
        return numpy_type(count, "ns")
    try:
        span = dt.timedelta(microseconds=microseconds)
        if kind == "duration":
            return span
        moment = _EPOCH + span
        if zone:
            return moment.replace(tzinfo=dt.UTC).astimezone(zone)
    except OverflowError:
        return numpy_type(microseconds // 10**6, "s")
    return moment.date() if kind == "date" else moment.time() if kind == "time" else moment
