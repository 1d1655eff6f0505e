"""Run cells, making each table once and fitting each job once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from benchmarks import tables
from benchmarks.cells import Cell
from benchmarks.job import OURS, Job, Metric, Outcome
from benchmarks.learners import LEARNERS
from benchmarks.machine import describe_machine
from benchmarks.results import Record
from benchmarks.trial import run_trial

# A peer is clearly slower once it passes the fastest by this factor, plus time for a cold start.
CLEARLY_SLOWER = 1.25
COLD_START_SECONDS = 0.3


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
        self.outcomes: dict[Job, Outcome] = {}
        self.metrics: dict[Job, set[Metric]] = defaultdict(set)
        for cell in cells:
            self.metrics[cell.ours].add(cell.metric)
            for job in cell.rivals.values():
                self.metrics[job].add(cell.rival_metric)

    def records(self) -> Iterator[tuple[Cell, Record]]:
        for cell in self.cells:
            record = Record(len(self.table.y), self.settings.seed, describe_machine(), {}, {})
            peer_times: list[float] = []
            for label, job in {OURS: cell.ours, **cell.rivals}.items():
                if job.learner not in self.settings.learners:
                    continue
                outcome = record.outcomes[label] = self._outcome(job, peer_times)
                record.versions[job.learner] = LEARNERS[job.learner].version() or "absent"
                if job.learner != OURS and outcome.status == "finished":
                    peer_times.append(outcome.figures["fit"])
            yield cell, record

    def _outcome(self, job: Job, peer_times: list[float]) -> Outcome:
        if job not in self.outcomes:
            limit = self.settings.limit * LEARNERS[job.learner].patience
            # A slow fit must still finish if another cell needs its tree or its memory.
            if self.settings.cut_off and peer_times and self.metrics[job] == {"fit"}:
                limit = min(limit, min(peer_times) * CLEARLY_SLOWER + COLD_START_SECONDS)
            self.outcomes[job] = run_trial(job, self.table, self.metrics[job], limit)
            self.outcomes[job].run = self.started
        return self.outcomes[job]
