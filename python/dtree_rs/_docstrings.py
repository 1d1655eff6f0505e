"""Completes an estimator's numpydoc docstring, so that what estimators share is described once."""

from __future__ import annotations

import inspect
import re
import textwrap
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_PARAMETERS = re.compile(r"^Parameters\n-+\n(.*?)(?=\n\n\S|\Z)", re.MULTILINE | re.DOTALL)
_ENTRY_START = re.compile(r"\n+(?=\S)")


def inherit_docstring(estimator: Class) -> Class:
    """Fill in the Parameters section of a class's docstring, and add an Attributes section.

    Each parameter of the constructor takes its entry from the first class in the method resolution
    order that describes it. Each fitted attribute takes the docstring of its property, which has
    the form `type: description`.
    """
    if estimator.__doc__ is None:  # `python -OO` drops docstrings.
        return estimator
    entries: dict[str, str] = {}
    for base in reversed(estimator.__mro__):
        entries |= parameter_entries(base.__doc__ or "")
    names = inspect.signature(estimator).parameters
    parameters = "\n".join(entries[name] for name in names if name in entries)
    attributes = "\n".join(
        _attribute_entry(name, inspect.getdoc(member) or "")
        for name, member in inspect.getmembers(estimator, inspect.isdatadescriptor)
        if name.endswith("_") and not name.startswith("_")
    )
    sections = f"Parameters\n----------\n{parameters}\n\nAttributes\n----------\n{attributes}"
    estimator.__doc__ = _PARAMETERS.sub(lambda _: sections, inspect.cleandoc(estimator.__doc__))
    return estimator


def parameter_entries(docstring: str) -> dict[str, str]:
    """The entries of a docstring's Parameters section, each with its heading line, by name."""
    section = _PARAMETERS.search(inspect.cleandoc(docstring))
    entries = _ENTRY_START.split(section[1]) if section else []
    return {entry.partition(" : ")[0]: entry for entry in entries}


def _attribute_entry(name: str, docstring: str) -> str:
    kind, _, description = docstring.partition(": ")
    return f"{name} : {kind}\n{textwrap.indent(description, '    ')}"
