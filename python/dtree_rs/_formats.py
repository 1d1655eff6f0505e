"""The registry of the formats that a fitted model can be written in."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


class Format(NamedTuple):
    """A format of `dtree export`, and the method of `Views` that produces it.

    The method returns text, bytes or a `Table`, or else writes to its parameter `path`.
    """

    suffix: str
    method: Callable[..., Any]

    def takes(self, parameter: str) -> bool:
        return parameter in signature(self.method).parameters


FORMATS: dict[str, Format] = {}


def exports(**suffixes: str) -> Callable[[Method], Method]:
    """Register a method of `Views` for each format, given as its name and its files' suffix."""

    def register(method: Method) -> Method:
        FORMATS.update({name: Format(suffix, method) for name, suffix in suffixes.items()})
        return method

    return register
