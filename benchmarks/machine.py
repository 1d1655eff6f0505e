"""The hardware that a figure was measured on."""

from __future__ import annotations

import platform
from pathlib import Path

import psutil


def describe_machine() -> str:
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    processor = model.strip("\t :") or platform.machine()
    cores = len(psutil.Process().cpu_affinity())
    memory = psutil.virtual_memory().total / 2**30
    software = f"{platform.system()}, Python {platform.python_version()}"
    return f"{processor}, {cores} cores, {memory:.0f} GiB, {software}"
