"""The estimator's part of a saved model: its name, parameters and labels, as plain JSON."""

from __future__ import annotations

import datetime as dt
import json
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dtree_rs import _core
from dtree_rs._fitted import Fitted

MAX_FILE_BYTES = 2**31

# Values that JSON lacks are saved as {tag: text}. Subclasses come before their bases.
_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "integer": (int, lambda value: str(int(value)), int),
    "float": (float, repr, float),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": (
        dt.timedelta,
        lambda span: str(span // dt.timedelta.resolution),
        lambda text: dt.timedelta(microseconds=int(text)),
    ),
}


def _to_plain(value: Any) -> Any:
    """Objects that only code could rebuild, such as splitters, become `None`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {"pairs": [[_to_plain(key), _to_plain(item)] for key, item in value.items()]}
    if (
        isinstance(value, str | bool)
        or (isinstance(value, int) and abs(value) < 2**53)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    for tag, (kind, write, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: write(value)}
    return [_to_plain(item) for item in value] if hasattr(value, "__len__") else None


def _from_plain(plain: Any) -> Any:
    if isinstance(plain, list):
        return [_from_plain(item) for item in plain]
    if not isinstance(plain, dict):
        return plain
    [(tag, content)] = plain.items()
    return dict(_from_plain(content)) if tag == "pairs" else _TAGS[tag][2](content)


def to_json(fitted: Fitted, name: str, parameters: dict[str, Any]) -> str:
    classes = fitted.classes
    plain = {key: _to_plain(value) for key, value in parameters.items()}
    record = {
        "name": name,
        "parameters": {
            key: value
            for key, value in plain.items()
            if value is not None or parameters[key] is None
        },
        "classes": _to_plain(classes),
        "classes_dtype": None
        if classes is None
        else "T"
        if classes.dtype.kind == "T"
        else classes.dtype.str,
        "target_name": fitted.target_name,
        "naming": fitted.naming,
    }
    return fitted.model.to_json(json.dumps(record))


def from_json(text: bytes) -> tuple[Fitted, str, dict[str, Any]]:
    """The fitted state, the estimator's name, and its parameters."""
    model, record_text = _core.Model.from_json(text)
    try:
        record = json.loads(record_text)
        classes = None
        if model.classes:
            classes = np.array(
                _from_plain(record["classes"]), dtype=record["classes_dtype"]
            ).reshape(model.classes)
        parameters = {key: _from_plain(value) for key, value in record["parameters"].items()}
        return (
            Fitted(model, classes, record["target_name"], record["naming"]),
            str(record["name"]),
            parameters,
        )
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"not a valid dtree_rs model: its estimator record is damaged ({error!r})"
        ) from None


def read_file(path: str | PathLike[str]) -> bytes:
    if (size := Path(path).stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(f"{path} has {size} bytes, and the limit for a model is {MAX_FILE_BYTES}")
    return Path(path).read_bytes()
