"""The progress bar of a long fit."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from typing import Any, Literal, Self

PATIENCE_SECONDS = 2.0
# Training advances in bursts, so the time left comes from its mean speed.
_STAGES: dict[str, dict[str, Any]] = {
    "reading": {"unit": " rows", "unit_scale": True},
    "training": {"total": 1.0, "bar_format": "{l_bar}{bar}| {remaining} left", "smoothing": 0},
}


class Progress:
    """Shows nothing, and imports nothing, until there is a reason to."""

    def __init__(self, verbose: bool | Literal["auto"]) -> None:
        self._verbose = verbose
        self._start = time.monotonic()
        self._stage = ""
        self._bar: Any = None

    def reading(self, rows: int) -> None:
        self._show("reading", rows)

    def training(self, share: float) -> None:
        self._show("training", share)

    def _show(self, stage: str, done: float) -> None:
        if stage != self._stage:
            if not self._is_wanted():
                return
            from tqdm.auto import tqdm

            self.__exit__()
            self._stage = stage
            self._bar = tqdm(desc=stage, initial=done, leave=False, **_STAGES[stage])
        self._bar.update(done - self._bar.n)

    def _is_wanted(self) -> bool:
        if self._verbose != "auto":
            return bool(self._verbose)
        if time.monotonic() - self._start < PATIENCE_SECONDS:
            return False
        # A program may have closed its standard error, or put any writer in its place.
        with suppress(AttributeError, ValueError):
            return "ipykernel" in sys.modules or sys.stderr.isatty()
        return False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
