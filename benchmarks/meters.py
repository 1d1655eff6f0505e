"""Clocks and memory gauges. The gauges need Linux and glibc."""

from __future__ import annotations

import ctypes
import gc
import mmap
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

RUNS = 5
LEAST_SECONDS = 1.0
MOST_SECONDS = 4.0


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float

    @property
    def serial_share(self) -> float:
        """The share of a two-thread run's work that was done while the other core was idle."""
        return max(0.0, 2 * self.seconds - self.cpu_seconds) / self.cpu_seconds


def time_once(work: Callable[[], object]) -> Timing:
    cpu_start, start = time.process_time(), time.perf_counter()
    work()
    return Timing(time.perf_counter() - start, time.process_time() - cpu_start)


class Stopwatch:
    """The best time of some work, which is run once at the start."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.work = work
        self.best = time_once(work)
        self.spent = self.best.seconds

    def run_until(self, share: float) -> None:
        """Work has the time of five runs: fewer if they are long, more if they are short."""
        while self.spent < share * min(max(RUNS * self.best.seconds, LEAST_SECONDS), MOST_SECONDS):
            timing = time_once(self.work)
            self.best, self.spent = min(self.best, timing), self.spent + timing.seconds


class MemoryGauge:
    """How far this process's resident memory has risen, at its peak, since the gauge was made."""

    def __init__(self) -> None:
        # Freed memory that is still resident could be reused without showing.
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        self.start = self._peak()

    def added_bytes(self) -> int:
        return max(self._peak() - self.start, mmap.PAGESIZE)  # the gauge sees nothing finer

    @staticmethod
    def _peak() -> int:
        lines = Path("/proc/self/status").read_text().splitlines()
        status = {name: value for name, _, value in (line.partition(":") for line in lines)}
        # Library code is paged in afresh after a fork, and is no part of a fit's cost.
        peak, code = (int(status[name].removesuffix("kB")) for name in ("VmHWM", "RssFile"))
        return (peak - code) * 1024
