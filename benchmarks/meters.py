"""Clocks and memory gauges. The gauges need Linux and glibc."""

from __future__ import annotations

import ctypes
import gc
import mmap
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

TURN_SECONDS = 0.2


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


def time_turn(work: Callable[[], object]) -> Timing:
    """Short work is repeated. The median counts, since the least would favour the most runs."""
    timings, end = [], time.perf_counter() + TURN_SECONDS
    while not timings or time.perf_counter() < end:
        timings.append(time_once(work))
    return statistics.median_low(timings)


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
