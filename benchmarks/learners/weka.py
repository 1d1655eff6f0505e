"""J48 and Id3 from Debian's weka, in a JVM that holds the data before the clock starts."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from benchmarks.forms import as_numbers
from benchmarks.learners.base import Learner

JAVA = ("java", "-XX:+UseParallelGC", "-XX:MaxRAMPercentage=50")
JAR = Path("/usr/share/java/weka.jar")
DRIVER = Path(__file__).with_name("WekaDriver.java")
WIRE = np.dtype(">f8")
FIT, PREDICT, LEAVES = range(3)


class Weka(Learner):
    """Everything sent to the driver or read from it is a big-endian double."""

    classifier: ClassVar[str]
    in_process = False
    patience = 3  # the targets are up to 100x, so a bound of a few seconds would settle nothing

    @classmethod
    def version(cls) -> str | None:
        if JAR.exists() and shutil.which("javac"):
            return JAR.resolve().stem.removeprefix("weka-")
        return None

    @classmethod
    def import_library(cls) -> None:
        return None

    def encode(self, X: pd.DataFrame) -> np.ndarray:
        matrix = as_numbers(X, np.float64)
        matrix[X.isna().to_numpy()] = np.nan
        return matrix

    def load(self, X: pd.DataFrame, y: np.ndarray) -> None:
        self.java = subprocess.Popen(
            [*JAVA, "-cp", JAR, DRIVER, self.classifier],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        levels = [len(dtype.categories) if dtype == "category" else 0 for dtype in X.dtypes]
        rows = np.column_stack([self.encode(X), y])
        self._ask([rows.shape[1], *levels, self.classes, len(rows)], rows)

    def fit(self) -> None:
        self._ask([FIT])

    def predict(self, encoded: np.ndarray) -> np.ndarray:
        rows = np.column_stack([encoded, np.full(len(encoded), np.nan)])
        return self._ask([PREDICT, len(rows)], rows, replies=len(rows))

    def leaves(self) -> int:
        return int(self._ask([LEAVES])[0])

    def _ask(self, *parts: list[int] | np.ndarray, replies: int = 1) -> np.ndarray:
        requests, answers = self.java.stdin, self.java.stdout
        assert requests is not None
        assert answers is not None
        for part in parts:
            requests.write(np.asarray(part, WIRE).tobytes())
        requests.flush()
        return np.frombuffer(answers.read(replies * WIRE.itemsize), WIRE, count=replies)


class J48(Weka):
    classifier = "weka.classifiers.trees.J48"


class Id3(Weka):
    classifier = "weka.classifiers.trees.Id3"
