"""Measure one job in a child process that can be cut off."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Iterator, Set
from multiprocessing.connection import Connection

from benchmarks.forms import FORMS
from benchmarks.job import Job, Metric, Outcome
from benchmarks.learners import LEARNERS
from benchmarks.meters import MemoryGauge, best_time, time_once
from benchmarks.tables import Table, score

SECONDS_AFTER_FIT = 120

Figures = Iterator[tuple[str, float]]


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
    figures, exit_code = _collect_in_child(_measure(job, table, metrics, limit))
    if exit_code == 0:
        return Outcome("finished", figures)
    if exit_code == -signal.SIGALRM and not figures:
        return Outcome("cut off", {"fit": limit})
    return Outcome("failed")


def _measure(job: Job, table: Table, metrics: Set[Metric], limit: float) -> Figures:
    table = FORMS[job.form](table)
    learner = LEARNERS[job.learner](job, table.classes)
    memory = MemoryGauge()
    learner.load(table.X, table.y)

    # An unhandled alarm ends the process, even inside native code.
    signal.setitimer(signal.ITIMER_REAL, limit)
    first = time_once(learner.fit)
    signal.setitimer(signal.ITIMER_REAL, SECONDS_AFTER_FIT)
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


def _collect_in_child(figures: Figures) -> tuple[dict[str, float], int | None]:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_send_all, args=(figures, sender))
    child.start()
    sender.close()
    received = []
    try:
        with receiver, contextlib.suppress(EOFError):
            while True:
                received.append(receiver.recv())
        child.join()
    finally:
        assert child.pid is not None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    return dict(received), child.exitcode


def _send_all(figures: Figures, sender: Connection) -> None:
    os.setpgrp()  # so that a JVM that it starts can be ended with it
    for figure in figures:
        sender.send(figure)
