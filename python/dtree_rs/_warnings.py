"""Warnings about the user's data."""

import sys
import warnings
from types import FrameType


class DataWarning(UserWarning):
    """The data can be used, but the result is probably not what was meant."""

    __module__ = "dtree_rs"


def warn_about_data(message: str) -> None:
    """Issue a `DataWarning` that points at the user's call into the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "dtree_rs":
        frame = frame.f_back
        level += 1
    warnings.warn(message, DataWarning, stacklevel=level)
