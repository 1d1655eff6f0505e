"""Time dtree_rs beside its peers. With no arguments, every cell runs."""

from __future__ import annotations

import argparse
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks import display, results, tables
from benchmarks.cells import CELLS, Cell
from benchmarks.job import OURS
from benchmarks.learners import PEERS
from benchmarks.machine import describe_machine
from benchmarks.results import Record
from benchmarks.runner import Settings, run_cells
from benchmarks.verdict import judge


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    for pattern in options.cells:
        if not any(_matches(cell, pattern) for cell in CELLS):
            parser.error(f"no cell matches {pattern!r}; --list shows their names")
    cells = [cell for cell in CELLS if any(_matches(cell, pattern) for pattern in options.cells)]
    if options.list:
        for cell in cells:
            print(f"{cell.name:34}{display.target(cell)}")
        return

    learners = [] if options.only_peers else [OURS]
    learners += [] if options.only_ours else options.peers
    settings = Settings(learners, options.rows, options.seed, options.limit, not options.patient)
    print(describe_machine())
    by_result = defaultdict(list)
    for cell in cells.copy():
        if not tables.is_available(cell.ours.table):
            by_result["skipped without DTREE_SHARED"].append(cell.name)
            cells.remove(cell)
    for cell, measured in run_cells(cells, settings):
        record = results.merge(options.output, cell.name, measured)
        _print_cell(cell, record, fresh=list(measured.outcomes))
        by_result[judge(cell, record).result].append(cell.name)
    print()
    for result, names in by_result.items():
        print(f"{len(names)} {result}" + ("" if result == "met" else ": " + ", ".join(names)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("cells", nargs="*", default=["*"], help="names, prefixes or globs: fit/cat '*/numeric/*'")
    add("--list", action="store_true", help="name the cells and their targets, and stop")
    add("--rows", type=int, help="training rows of every generated table")
    add("--seed", type=int, default=0)
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="run only these peers")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--only-ours", action="store_true", help="compare with the peers' stored figures")
    only("--only-peers", action="store_true", help="refresh the peers' stored figures")
    add("--limit", type=float, default=20, help="seconds allowed for one fit (default 20)")
    add("--patient", action="store_true", help="let peers that are clearly slower finish")
    add("--output", type=Path, default=results.DEFAULT_PATH, help="the JSON file to merge into")
    return parser


def _matches(cell: Cell, pattern: str) -> bool:
    return fnmatchcase(cell.name, pattern) or fnmatchcase(cell.name, f"{pattern}/*")


def _print_cell(cell: Cell, record: Record, fresh: list[str]) -> None:
    verdict = judge(cell, record)
    ratio = f"{display.ratio(cell, verdict)} against {verdict.rival}, " if verdict.rival else ""
    print(f"\n{cell.name}: {ratio}target {display.target(cell)}: {verdict.result.upper()}")
    for name, outcome in record.outcomes.items():
        metric = cell.metric if name == OURS else cell.rival_metric
        line = f"  {name:14}{display.figure(outcome, metric):>11}"
        if outcome.status == "finished":
            for detail in ("leaves", "score", "memory"):
                line += f"   {detail} {display.figure(outcome, detail):>8}"
        print(line + ("" if name in fresh else "   (stored)"), flush=True)


if __name__ == "__main__":
    main()
