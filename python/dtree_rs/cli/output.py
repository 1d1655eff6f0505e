"""Where results and messages go."""

from __future__ import annotations

import csv
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from dtree_rs._files import replacing
from dtree_rs.table import printable

STANDARD_STREAM = "-"
_BATCH_ROWS = 8192

# Text that a spreadsheet would run. Labels such as "+" and "-1" are harmless, and stay as they are.
_FORMULA = re.compile(r"=.|[-+@].*[(|!]", re.DOTALL)


def tell(kind: Literal["note", "error"], message: str) -> None:
    print(f"dtree: {kind}: {printable(message)}", file=sys.stderr)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"


@contextmanager
def draft_of(output: str, scratch: Path, inputs: Iterable[str]) -> Iterator[Path]:
    """Yield a path to write to, which becomes `output` only if the block succeeds.

    Enter it before the work, so that a place that cannot be written to is refused at once.
    """
    path = Path(output)
    if output == STANDARD_STREAM:
        yield (draft := scratch / "output")
        with draft.open("rb") as result:
            shutil.copyfileobj(result, sys.stdout.buffer)
    elif path.is_dir():
        raise ValueError(f"{output} is a folder; --output names a file")
    elif path.is_file() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise ValueError(f"{output} is an input of this command; choose another --output")
    else:
        with replacing(path) as draft:
            yield draft


def write_csv(
    path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]], separator: str = ","
) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def python_values(array: Any) -> Iterator[Any]:
    """Yield the rows of a NumPy array as Python values, without holding them all."""
    for start in range(0, len(array), _BATCH_ROWS):
        yield from array[start : start + _BATCH_ROWS].tolist()
