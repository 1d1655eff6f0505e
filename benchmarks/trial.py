"""Measure one job in a child process that can be cut off."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Iterator, Set
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from benchmarks.forms import FORMS
from benchmarks.job import Job, Metric, Outcome
from benchmarks.learners import LEARNERS
from benchmarks.meters import MemoryGauge, best_time, time_once
from benchmarks.tables import Table, score

# Before and after the first fit, only a hang is cut off.
HANG_SECONDS = 120
FIT_BEGINS, FIT_ENDS = "fit begins", "fit ends"

Reports = Iterator[tuple[str, float] | str]


def run_trial(job: Job, table: Table, metrics: Set[Metric], limit: float) -> Outcome:
    """`limit` is the most seconds that the first fit may take."""
    learner = LEARNERS[job.learner]
    if learner.version() is None:
        return Outcome("absent")
    if table.classes > 2 and not learner.multiclass:
        return Outcome("n/a")
    # A forked child inherits the table and the library. No learner ever runs in this process,
    # so none has threads for the fork to lose.
    learner.import_library()
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_send_all, args=(_measure(job, table, metrics), sender))
    child.start()
    sender.close()
    try:
        return _listen(receiver, child, limit)
    finally:
        assert child.pid is not None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.join()
        receiver.close()


def _listen(receiver: Connection, child: BaseProcess, limit: float) -> Outcome:
    """The parent keeps the time limit, because a library may swallow an alarm in the child."""
    figures: dict[str, float] = {}
    report = None
    while receiver.poll(limit if report == FIT_BEGINS else HANG_SECONDS):
        try:
            report = receiver.recv()
        except EOFError:
            child.join()
            return Outcome("finished", figures) if child.exitcode == 0 else Outcome("failed")
        if isinstance(report, tuple):
            name, value = report
            figures[name] = value
    return Outcome("cut off", {"fit": limit}) if report == FIT_BEGINS else Outcome("failed")


def _measure(job: Job, table: Table, metrics: Set[Metric]) -> Reports:
    table = FORMS[job.form](table)
    learner = LEARNERS[job.learner](job, table.classes)
    memory = MemoryGauge()
    learner.load(table.X, table.y)

    yield FIT_BEGINS
    first = time_once(learner.fit)
    yield FIT_ENDS
    if learner.in_process:
        yield "memory", memory.added_bytes()
    fit = best_time(learner.fit, first)
    yield "fit", fit.seconds
    yield "leaves", learner.leaves()
    yield "score", score(learner.answers(table.X_test), table.y_test, table.classes)

    if "serial_share" in metrics:
        yield "serial_share", fit.serial_share
    if "predict" in metrics:
        yield "predict", best_time(lambda: learner.predict(learner.X)).seconds
    if "predict_proba" in metrics:
        yield "predict_proba", best_time(lambda: learner.model.predict_proba(learner.X)).seconds
    if "one_row" in metrics:
        row = learner.X[:1]
        yield "one_row", best_time(lambda: learner.predict(row)).seconds


def _send_all(reports: Reports, sender: Connection) -> None:
    os.setpgrp()  # so that a JVM that it starts can be ended with it
    for report in reports:
        sender.send(report)
