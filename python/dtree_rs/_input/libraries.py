"""Recognises the objects of libraries that the package does not depend on."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def is_from(value: object, library: str, *types: str) -> bool:
    """Whether `value` is of a type in `library`, which is never imported to find out."""
    if module := sys.modules.get(library):
        for name in types:
            if isinstance(value, getattr(module, name, ())):
                return True
    return False


def cached_per_index(read: Callable[[Any], T]) -> Callable[[Any], T]:
    """Remember what `read` made of a pandas index, which cannot change, for as long as it lives."""
    known: dict[int, T] = {}

    def cached(index: Any) -> T:
        if (key := id(index)) not in known:
            known[key] = read(index)
            weakref.finalize(index, known.pop, key, None)
        return known[key]

    return cached


def readable_polars(frame: Any) -> Any:
    """A polars frame, eager or lazy, without the types that it exports in a way of its own."""
    polars = sys.modules["polars"]
    if not hasattr(polars.DataFrame, "__arrow_c_stream__"):
        raise TypeError(f"polars {polars.__version__} is too old; dtree_rs needs 1.3 or later")
    for name, dtype in frame.collect_schema().items():
        if type(dtype).__name__ in ("Object", "Int128", "UInt128", "List", "Array", "Struct"):
            raise TypeError(f"column {name!r} has type {dtype}, which a tree cannot split on")
        if isinstance(dtype, polars.Null):
            return readable_polars(frame.cast({polars.Null: polars.String}))
    return frame


def collect_polars(lazy: Any) -> Any:
    """A lazy frame's rows as an Arrow stream: batch by batch, if this polars can give them so."""
    can_stream = tuple(map(int, sys.modules["polars"].__version__.split(".")[:2])) >= (1, 41)
    return lazy.collect_batches() if can_stream else lazy.collect()
