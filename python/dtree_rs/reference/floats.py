"""Cuts and categories that treat a number alike as a 32-bit and as a 64-bit float."""

import struct
from collections import Counter
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context
from math import copysign, inf, isfinite
from typing import Any

from dtree_rs.tree import Branch

FLOAT32_MAX = (2 - 2**-23) * 2.0**127
FLOAT32_EPSILON = 2**-23


class Float32Cut(float):
    """A cut that is compared with a value after both are rounded to 32 bits."""


def float32(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return copysign(inf, number)


def at_most(value: Any, bound: Any, in_32_bits: bool) -> bool:
    return bool(float32(value) <= float32(bound) if in_32_bits else value <= bound)


def is_low(value: Any, cut: Any) -> bool:
    return at_most(value, cut, isinstance(cut, Float32Cut))


def interval(low: Any, high: Any, nearest: Any = None) -> Branch:
    """The branch between two cuts, where `None` is no bound."""
    flags = [isinstance(cut, Float32Cut) for cut in (low, high)]
    low, high = (float(cut) if isinstance(cut, Float32Cut) else cut for cut in (low, high))
    return Branch(None, low, high, nearest, *flags)


def separating_cut(low: float, high: float, *candidates: float) -> float:
    """The first candidate that separates two floats, or else `low`; in 32 bits if they allow it."""
    allow_32_bits = float32(low) < float32(high) and not any(map(_is_wide_integer, (low, high)))
    cuts = (
        Float32Cut(cut) if allow_32_bits and abs(float32(cut)) < FLOAT32_MAX else cut
        for cut in (*candidates, low)
        if low <= cut < high
    )
    return next(cut for cut in cuts if not is_low(high, cut))


def midpoint(low: float, high: float) -> float:
    """A cut with `low <= cut < high`: halfway, and short to print, where that can be had."""
    if isinstance(low, int) and max(abs(low), abs(high)) >= 2**52:
        return (low + high) // 2
    half = low / 2 + high / 2
    short = float(f"{half:.14e}")
    if isinstance(low, int):
        return short if low <= short < high else half
    if (float32(low), float32(high)) == (low, high) and (_has_fraction(low) or _has_fraction(high)):
        # Numbers that came as 32-bit floats have only six sure digits.
        shorter = float(f"{half:.5e}")
        if abs(shorter - half) <= max(abs(low), abs(high)) * FLOAT32_EPSILON / 2:
            short = shorter
    return separating_cut(low, high, short, half)


def aliases(categories: Sequence[Any]) -> tuple[tuple[float, float], ...]:
    """Pair each float category with itself at the other width, unless that could be another."""
    floats = [value for value in categories if isinstance(value, float) and _has_fraction(value)]
    pairs = [(_at_other_width(value), value) for value in floats]
    claims = Counter([*floats, *(alias for alias, _ in pairs)])
    return tuple(sorted(pair for pair in pairs if claims[pair[0]] == 1 and _has_fraction(pair[0])))


def _at_other_width(number: float) -> float:
    """A 64-bit float rounded to 32 bits, or the shortest decimal that rounds to a 32-bit one."""
    if float32(number) != number:
        return float32(number)
    contexts = (Context(digits, ROUND_HALF_UP) for digits in range(1, 10))
    decimals = (float(context.create_decimal_from_float(number)) for context in contexts)
    return next(decimal for decimal in decimals if float32(decimal) == number)


def _has_fraction(number: float) -> bool:
    return isfinite(number) and not number.is_integer()


def _is_wide_integer(number: float) -> bool:
    return number.is_integer() and abs(number) < 2**53 and float32(number) != number
