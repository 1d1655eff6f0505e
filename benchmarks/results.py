"""The file of results, in which a rerun replaces only what it measured."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.job import Outcome

DEFAULT_PATH = Path(__file__).with_name("results.json")


@dataclass
class Record:
    """What was measured for one cell."""

    rows: int
    seed: int
    machine: str
    outcomes: dict[str, Outcome]
    versions: dict[str, str]


def read(path: Path) -> dict[str, Record]:
    records = {}
    for cell, stored in json.loads(path.read_text()).items():
        outcomes = {name: Outcome(**fields) for name, fields in stored.pop("outcomes").items()}
        records[cell] = Record(outcomes=outcomes, **stored)
    return records


def merge(path: Path, cell: str, new: Record) -> Record:
    """Store `new`, keeping the contenders that it lacks if they met the same table and machine."""
    records = read(path) if path.exists() else {}
    old = records.get(cell)
    if old and (old.rows, old.seed, old.machine) == (new.rows, new.seed, new.machine):
        outcomes, versions = old.outcomes | new.outcomes, old.versions | new.versions
        new = replace(new, outcomes=outcomes, versions=versions)
    records[cell] = new
    lines = [f"{json.dumps(name)}: {json.dumps(asdict(records[name]))}" for name in sorted(records)]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")  # a line a cell, for readable diffs
    return new
