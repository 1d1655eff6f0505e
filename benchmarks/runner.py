"""Run cells, making each table once and starting each job once."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from benchmarks import tables
from benchmarks.cells import Cell
from benchmarks.job import OURS, Job, Metric
from benchmarks.learners import LEARNERS
from benchmarks.machine import describe_machine
from benchmarks.results import Record
from benchmarks.trial import Trial

# A peer is clearly slower once it passes the fastest by this factor, plus time for a cold start.
CLEARLY_SLOWER = 1.25
COLD_START_SECONDS = 0.3
# A table's jobs take turns, so that all meet the machine's slow and fast spells alike.
ROUNDS = 5
LONGEST_REPEATED_SECONDS = 10


@dataclass(frozen=True)
class Settings:
    learners: Collection[str]
    rows: int | None
    seed: int
    limit: float
    cut_off: bool


def run_cells(cells: list[Cell], settings: Settings) -> Iterator[tuple[Cell, Record]]:
    started = datetime.now(UTC).isoformat(timespec="seconds")
    by_table = defaultdict(list)
    for cell in cells:
        by_table[cell.ours.table].append(cell)
    for name, group in by_table.items():
        yield from _TableRun(name, group, settings, started).records()


class _TableRun:
    def __init__(self, name: str, cells: list[Cell], settings: Settings, started: str) -> None:
        self.table = tables.load(name, settings.seed, settings.rows)
        self.cells = cells
        self.settings = settings
        self.started = started
        self.trials: dict[Job, Trial] = {}
        self.metrics: dict[Job, set[Metric]] = defaultdict(set)
        for cell in cells:
            self.metrics[cell.ours].add(cell.metric)
            for job in cell.rivals.values():
                self.metrics[job].add(cell.rival_metric)

    def records(self) -> list[tuple[Cell, Record]]:
        try:
            for cell in self.cells:
                self._start(cell)
            repeated = {job for cell in self.cells for job in self._worth_repeating(cell)}
            for _ in range(ROUNDS):
                for job, trial in self.trials.items():
                    trial.take_turn(refits=job in repeated)
        finally:
            for trial in self.trials.values():
                trial.close()
        return [(cell, self._record(cell)) for cell in self.cells]

    def _contenders(self, cell: Cell) -> dict[str, Job]:
        jobs = {OURS: cell.ours, **cell.rivals}
        return {label: job for label, job in jobs.items() if job.learner in self.settings.learners}

    def _fit_times(self, cell: Cell) -> dict[Job, float]:
        started = [job for job in self._contenders(cell).values() if job in self.trials]
        outcomes = {job: self.trials[job].outcome for job in started}
        return {job: it.figures["fit"] for job, it in outcomes.items() if it.status == "finished"}

    def _clearly_slow(self, cell: Cell) -> float:
        """The seconds beyond which a peer cannot be the cell's fastest."""
        times = [seconds for job, seconds in self._fit_times(cell).items() if job.learner != OURS]
        return min(times, default=math.inf) * CLEARLY_SLOWER + COLD_START_SECONDS

    def _start(self, cell: Cell) -> None:
        for job in self._contenders(cell).values():
            if job not in self.trials:
                limit = self.settings.limit * LEARNERS[job.learner].patience
                # A slow fit must still finish if another cell needs its tree or its memory.
                if self.settings.cut_off and job.learner != OURS and self.metrics[job] == {"fit"}:
                    limit = min(limit, self._clearly_slow(cell))
                self.trials[job] = Trial(limit)
                self.trials[job].start(job, self.table, self.metrics[job])

    def _worth_repeating(self, cell: Cell) -> list[Job]:
        most = min(self._clearly_slow(cell), LONGEST_REPEATED_SECONDS)
        times = self._fit_times(cell).items()
        return [job for job, seconds in times if job.learner == OURS or seconds <= most]

    def _record(self, cell: Cell) -> Record:
        record = Record(len(self.table.y), self.settings.seed, describe_machine(), {}, {})
        for label, job in self._contenders(cell).items():
            record.outcomes[label] = replace(self.trials[job].outcome, run=self.started)
            record.versions[job.learner] = LEARNERS[job.learner].version() or "absent"
        return record
