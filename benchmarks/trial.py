"""Measure one job in a child process, which can be cut off, and is frozen between its turns."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Set
from multiprocessing.connection import Connection

from benchmarks.forms import FORMS
from benchmarks.job import Job, Metric, Outcome
from benchmarks.learners import LEARNERS
from benchmarks.meters import MemoryGauge, Timing, time_once, time_turn
from benchmarks.tables import Table, score

# Before and after the first fit, only a hang is cut off.
HANG_SECONDS = 120
FIT_BEGINS, FIT_ENDS = "fit begins", "fit ends"


class Trial:
    """One job's child process, and its figures so far."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.child: multiprocessing.process.BaseProcess | None = None

    def start(self, job: Job, table: Table, metrics: Set[Metric]) -> None:
        """Run the first fit, which may take `limit` seconds at most."""
        learner = LEARNERS[job.learner]
        if learner.version() is None:
            self.outcome = Outcome("absent")
            return
        if table.classes > 2 and not learner.multiclass:
            self.outcome = Outcome("n/a")
            return
        # A forked child inherits the table and the library. No learner ever runs in this process,
        # so none has threads for the fork to lose.
        learner.import_library()
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self.child = context.Process(target=_serve, args=(job, table, metrics, theirs))
        self.child.start()
        theirs.close()
        self._await_figures()

    def take_turn(self, refits: bool) -> None:
        """Time each use of the model once more, and the fit too if it `refits`."""
        if self.child:
            self._signal(signal.SIGCONT)
            with contextlib.suppress(ConnectionError):  # listening finds that it has died
                self.connection.send(refits)
            self._await_figures()

    def close(self) -> None:
        if self.child:
            self._signal(signal.SIGKILL)
            self.child.join()
            self.connection.close()
            self.child = None

    def _await_figures(self) -> None:
        self.outcome = self._listen()
        if self.outcome.status == "finished":
            self._signal(signal.SIGSTOP)  # or its idle threads may spin during another's turn
        else:
            self.close()

    def _listen(self) -> Outcome:
        """The parent keeps the time limit, because a library may swallow an alarm in the child."""
        report = None
        with contextlib.suppress(EOFError, ConnectionError):
            while self.connection.poll(self.limit if report == FIT_BEGINS else HANG_SECONDS):
                report = self.connection.recv()
                if isinstance(report, dict):
                    return Outcome("finished", report)
            if report == FIT_BEGINS:
                return Outcome("cut off", {"fit": self.limit})
        return Outcome("failed")

    def _signal(self, number: signal.Signals) -> None:
        assert self.child
        assert self.child.pid
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)


def _serve(job: Job, table: Table, metrics: Set[Metric], parent: Connection) -> None:
    os.setpgrp()  # so that signals reach a JVM that it starts
    table = FORMS[job.form](table)
    learner = LEARNERS[job.learner](job, table.classes)
    memory = MemoryGauge()
    learner.load(table.X, table.y)

    parent.send(FIT_BEGINS)
    best: dict[Metric, Timing] = {"fit": time_once(learner.fit)}
    parent.send(FIT_ENDS)
    figures: dict[str, float] = {"memory": memory.added_bytes()} if learner.in_process else {}
    figures["leaves"] = learner.leaves()
    figures["score"] = score(learner.answers(table.X_test), table.y_test, table.classes)

    row = learner.X[:1] if "one_row" in metrics else None
    works: dict[Metric, Callable[[], object]] = {
        "fit": learner.fit,
        "predict": lambda: learner.predict(learner.X),
        "predict_proba": lambda: learner.model.predict_proba(learner.X),
        "one_row": lambda: learner.predict(row),
    }
    while True:
        figures |= {name: timing.seconds for name, timing in best.items()}
        if "serial_share" in metrics:
            figures["serial_share"] = best["fit"].serial_share
        parent.send(figures)
        refits = parent.recv()
        for name, work in works.items():
            if refits if name == "fit" else name in metrics:
                timing = time_turn(work)
                best[name] = min(timing, best.get(name, timing))
