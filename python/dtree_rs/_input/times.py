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
from dtree_rs._nanoseconds import DAY, EPOCH, NANOSECONDS_IN, nanoseconds, numpy_counts

_TIME_TYPES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)
_DURATION_UNITS = {tick: unit for unit, tick in NANOSECONDS_IN.items() if unit != "D"}


def time_column(values: NDArray[Any], zone: str | None = None) -> _core.Column:
    """A column of `datetime64` or `timedelta64` values; in UTC if there is a `zone`."""
    counts, tick = numpy_counts(values)
    kind = "duration" if values.dtype.kind == "m" else "date" if tick == DAY else "datetime"
    # pandas holds durations of a coarser unit in seconds.
    unit = _DURATION_UNITS.get(tick, "s") if kind == "duration" else None
    return _column(counts, np.isnat(values), tick, kind, zone, unit)


def time_column_of_objects(values: list[Any]) -> _core.Column:
    """A column of Python, pandas or NumPy date and time objects, with `None` for missing."""
    known = [value for value in values if value is not None]
    kinds = set(map(_kind, known))
    if "datetime" in kinds:
        kinds.discard("date")
    if len(kinds) > 1:
        raise TypeError(f"it mixes {' and '.join(sorted(kinds))} values")
    kind = kinds.pop()
    zone = zone_name(known[0].tzinfo) if kind == "zoned datetime" else None
    counts = [0 if value is None else nanoseconds(value) for value in values]
    # Cuts fall on whole ticks, and Python's own is the microsecond.
    tick = DAY if kind == "date" else 1 if any(count % 1000 for count in counts) else 1000
    if max(map(abs, counts)) // tick >= 2**63:
        raise ValueError("its times are too far apart for 64 bits to hold at their precision")
    return _column(
        np.array([count // tick for count in counts], dtype=np.int64),
        np.array([value is None for value in values]),
        tick,
        kind.removeprefix("zoned "),
        zone,
    )


def is_time(value: object) -> bool:
    return isinstance(value, _TIME_TYPES)


def _column(
    counts: NDArray[np.int64],
    missing: NDArray[np.bool_],
    tick: int,
    kind: str,
    zone: str | None,
    duration_unit: str | None = None,
) -> _core.Column:
    time = json.dumps({"kind": kind, "zone": zone, "duration_unit": duration_unit}), tick
    return _core.Column.of_numbers(counts, missing if missing.any() else None, time)


def _kind(value: object) -> str:
    if isinstance(value, dt.datetime):
        return "datetime" if value.tzinfo is None else "zoned datetime"
    if isinstance(value, dt.date):
        return "date"
    if isinstance(value, np.datetime64):
        return "date" if numpy_counts(value)[1] == DAY else "datetime"
    if isinstance(value, dt.timedelta | np.timedelta64):
        return "duration"
    return "time" if isinstance(value, dt.time) else type(value).__name__


def zone_name(zone: dt.tzinfo) -> str:
    """An IANA name, or an offset such as +01:00, as Arrow spells zones."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    return EPOCH.replace(tzinfo=zone).isoformat()[19:25]


def _zone(name: str) -> dt.tzinfo:
    if re.fullmatch(r"[+-]\d\d:?\d\d", name):
        return dt.datetime.strptime(name, "%z").tzinfo or dt.UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return dt.UTC  # the same instants, in a zone that every machine has


def time_reader(time: str) -> tuple[str | None, Callable[[Any], Any]]:
    """The kind that the core's JSON names, and what turns its values into the user's."""
    description = json.loads(time)
    if description is None:
        return None, lambda value: value
    zone = description["zone"] and _zone(description["zone"])
    return description["kind"], partial(_from_nanoseconds, description["kind"], zone)


def _from_nanoseconds(kind: str, zone: dt.tzinfo | None, count: int) -> Any:
    microseconds, rest = divmod(int(count), 1000)
    numpy_type: Any = np.timedelta64 if kind in ("duration", "time") else np.datetime64
    if rest:
        return numpy_type(count, "ns")
    try:
        span = dt.timedelta(microseconds=microseconds)
        if kind == "duration":
            return span
        moment = EPOCH + span
        if zone:
            return moment.replace(tzinfo=dt.UTC).astimezone(zone)
    except OverflowError:
        return numpy_type(microseconds // 10**6, "s")
    return moment.date() if kind == "date" else moment.time() if kind == "time" else moment
