"""Give the columns of a text file their types: from their values, or as a model was trained.

A sample only suggests a type. Every row is checked before a column is given it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from dtree_rs.cli.output import counted, log
from dtree_rs.cli.reading import notations
from dtree_rs.cli.reading.file_table import (
    POSITION,
    Cell,
    FileColumn,
    FileTable,
    folded,
    literal,
    literals,
)
from dtree_rs.cli.reading.header import TextOptions
from dtree_rs.cli.reading.notations import MISSING_MARKERS, Kind, Notation
from dtree_rs.tree import Feature

_SAMPLE_ROWS = 1000
# With more values than this that look like numbers, and few that do not, a column is numbers
# with a fault in it. Others are categories such as 2, 3, 4 and "more".
_FEW_VALUES = 12
_NEARLY_ALL = 0.9
_SPELLINGS_COMPARED = 10_000

_INFERRED_KINDS = (notations.BOOLEANS, notations.DATES, notations.TIMES, notations.NUMBERS)
_TRAINED_KINDS = {
    "boolean": notations.FLAGS,
    "integer": notations.NUMBERS,
    "float": notations.NUMBERS,
    "date": notations.DATES,
    "datetime": notations.DATES,
    "time": notations.TIMES,
    "duration": notations.DURATIONS,
}


@dataclass(frozen=True)
class _Match:
    """The notations of one kind that read every value of a column, or a cell that none reads."""

    column: FileColumn
    kind: Kind
    notations: list[Notation]
    mismatch: Cell | None


class ColumnReader:
    def __init__(self, source: FileTable, options: TextOptions) -> None:
        self._source = source
        self._options = options

    def inferred(
        self,
        columns: Sequence[FileColumn],
        categorical: Collection[FileColumn],
        numeric: Collection[FileColumn],
    ) -> list[FileColumn]:
        """Type each column by its values. A `categorical` one is whole numbers or text."""
        if self._source.separator is None:
            return self._resolve_notations(
                [self._as_numbers(column) if column in numeric else column for column in columns]
            )
        step = self._source.count() // _SAMPLE_ROWS + 1
        sample = list(self._source.where(f"{POSITION} % {step} = 0").rows(columns))
        readings: list[FileColumn | _Match] = []
        for index, column in enumerate(columns):
            if column in numeric:
                readings.append(self._required(column, notations.NUMBERS))
            elif column in categorical:
                readings.append(self._codes(column))
            else:
                readings.append(self._guessed(column, [row[index] for row in sample]))
        return self._resolve_notations(readings)

    def as_trained(self, features: Sequence[Feature]) -> list[FileColumn]:
        """Find each feature's column, and give it the feature's name and type."""
        readings = [self._trained(feature) for feature in features]
        return [
            replace(column, name=feature.name)
            for column, feature in zip(self._resolve_notations(readings), features, strict=True)
        ]

    def note_spellings(self, column: FileColumn) -> None:
        """Point out categories that may be one, typed in two ways."""
        if self._source.separator is None or column.type != "VARCHAR":
            return
        values = self._source.distinct(column, limit=_SPELLINGS_COMPARED)
        alike = [group for group in _by_folding(values).values() if len(group) > 1]
        if alike and len(values) < _SPELLINGS_COMPARED:
            one, other, *_ = alike[0]
            log("note", f"{one!r} and {other!r} count as different values of {column.name!r}")

    def _trained(self, feature: Feature) -> FileColumn | _Match:
        column = self._source.column(feature.name)
        if self._source.separator is None:
            if column.type == "VARCHAR" and feature.type in ("integer", "float"):
                return self._as_numbers(column)
            return column.cast("VARCHAR") if feature.type == "text" else column
        if feature.type in _TRAINED_KINDS:
            return self._required(column, _TRAINED_KINDS[feature.type])
        if feature.type == "text":
            return self._respelled(column, feature.categories) if feature.categories else column
        if feature.type == "bytes":
            return FileColumn(column.name, f"encode({column.sql})", "BLOB")
        raise ValueError(
            f"column {feature.name!r} held {feature.type} values in training, which dtree "
            "cannot read from text; use this model from Python"
        )

    def _as_numbers(self, column: FileColumn) -> FileColumn | _Match:
        """A column of a Parquet file, whose text is read as that of a CSV file is."""
        if column.type != "VARCHAR":
            return column.cast("DOUBLE")
        blanks = literals(["", *self._options.na])
        cell = f"CASE WHEN trim({column.sql}) NOT IN ({blanks}) THEN trim({column.sql}) END"
        return self._required(replace(column, sql=cell), notations.NUMBERS)

    def _respelled(self, column: FileColumn, categories: Sequence[str]) -> FileColumn:
        """Read "YES" as the "yes" of training, unless training had another spelling too."""
        known, spellings = set(categories), _by_folding(categories)
        new = [value for value in self._source.distinct(column) if value not in known]
        meant = {value: spellings.get(folded(value), []) for value in new}
        if unseen := [value for value in new if len(meant[value]) != 1]:
            amount = f"{counted(len(unseen), 'value')} not seen in training"
            log("note", f"column {column.name!r} has {amount}, such as {unseen[0]!r:.60}")
        cases = " ".join(
            f"WHEN {literal(value)} THEN {literal(options[0])}"
            for value, options in meant.items()
            if len(options) == 1
        )
        if not cases:
            return column
        return replace(column, sql=f"CASE {column.sql} {cases} ELSE {column.sql} END")

    def _codes(self, column: FileColumn) -> FileColumn:
        plain = notations.matches(column.sql, r"-?(0|[1-9]\d{0,17})(\.0+)?")
        if self._first_value(column, f"NOT {plain}") or not self._first_value(column):
            return column
        return FileColumn(column.name, f"try_cast({column.sql} AS BIGINT)", "BIGINT")

    def _guessed(self, column: FileColumn, sample: list[str | None]) -> FileColumn | _Match:
        values = [value for value in sample if value and value.lower() not in MISSING_MARKERS]
        if not values and (cell := self._first_value(column)):
            values = [cell.value]
        if not values:
            return column
        if self._options.date_format and (dates := self._match(column, notations.DATES)).notations:
            return dates
        counts = Counter(values)
        for kind in _INFERRED_KINDS:
            alike = [count for value, count in counts.items() if kind.resembles.fullmatch(value)]
            share = sum(alike) / len(values)
            if share <= 0.5:
                continue
            match = self._match(column, kind)
            code = self._first_code(column) if kind is notations.NUMBERS else None
            if match.notations and not code:
                return match
            if not code and share >= _NEARLY_ALL and len(alike) > _FEW_VALUES:
                raise _type_error(
                    match, "is mostly", f"--categorical {column.name!r} if it is text"
                )
            log("note", f"column {column.name!r} is read as text: {code or match.mismatch}")
            break
        return column

    def _first_code(self, column: FileColumn) -> Cell | None:
        """The first cell whose digits a number would not keep: 007, or more than 64 bits hold."""
        cell = column.sql
        too_long = f"length({cell}) > 18 AND try_cast({cell} AS BIGINT) IS NULL"
        padded = f"starts_with({cell}, '0') AND length({cell}) > 1"
        digits = notations.matches(cell, r"\d+")
        return self._source.first(column, f"({padded} OR {too_long}) AND {digits}")

    def _required(self, column: FileColumn, kind: Kind) -> _Match:
        match = self._match(column, kind)
        if not match.notations:
            raise _type_error(match, "must be")
        return match

    def _match(self, column: FileColumn, kind: Kind) -> _Match:
        candidates = kind.notations
        if kind is notations.NUMBERS and self._options.decimal:
            candidates = (notations.DECIMAL_MARKS[self._options.decimal],)
        if kind is notations.DATES and self._options.date_format:
            candidates = (notations.date_format(self._options.date_format), *notations.ISO_DATES)
        mismatches = [
            self._first_value(column, f"NOT ({each.fits(column.sql)})") for each in candidates
        ]
        matching = [each for each, cell in zip(candidates, mismatches, strict=True) if cell is None]
        return _Match(column, kind, matching, None if matching else max(filter(None, mismatches)))

    def _resolve_notations(self, readings: list[FileColumn | _Match]) -> list[FileColumn]:
        """Type the columns. An ambiguous one (1.234, 01/02/2024) takes the others' notation."""
        matches = [reading for reading in readings if isinstance(reading, _Match)]
        in_use = {match.notations[0] for match in matches if len(match.notations) == 1}
        return [
            self._typed(each.column, self._chosen(each, in_use))
            if isinstance(each, _Match)
            else each
            for each in readings
        ]

    def _chosen(self, match: _Match, in_use: set[Notation]) -> Notation:
        one, *others = [each for each in match.notations if each in in_use] or match.notations
        if not others:
            return one
        cell = match.column.sql
        differ = f"{one.read(cell, one.type)} <> {others[0].read(cell, one.type)}"
        if match.kind is notations.NUMBERS and self._source.separator != ";":
            # Semicolons are the sign of a country where 1.234 may be over a thousand.
            differ = f"contains({cell}, ',')"
        if ambiguous := self._first_value(match.column, differ):
            raise ValueError(
                f"the {match.kind.name} in column {match.column.name!r} can be read in two ways: "
                f"{ambiguous}; pass {match.kind.option}"
            )
        return one

    def _typed(self, column: FileColumn, notation: Notation) -> FileColumn:
        """The column read in `notation`, as whole numbers or days where that loses nothing."""
        type = notation.type
        if narrow := {"DOUBLE": "BIGINT", "TIMESTAMP": "DATE"}.get(type):
            lost = f"{notation.read(column.sql, type)} IS DISTINCT FROM "
            if not self._first_value(column, lost + notation.read(column.sql, narrow)):
                type = narrow
        return FileColumn(column.name, notation.read(column.sql, type), type)

    def _first_value(self, column: FileColumn, condition: str = "true") -> Cell | None:
        is_value = f"lower({column.sql}) NOT IN ({literals(MISSING_MARKERS)})"
        return self._source.first(column, f"({condition}) AND {is_value}")


def _type_error(match: _Match, verb: str, *options: str) -> ValueError:
    assert match.mismatch
    if not match.kind.resembles.fullmatch(match.mismatch.value):
        options = (f"--na {match.mismatch.value!r:.60} if that means missing", *options)
    elif match.kind is notations.DATES:
        options = (match.kind.option, *options)
    remedies = [f"write {match.kind.name} plainly and in one way", *(f"pass {o}" for o in options)]
    return ValueError(
        f"column {match.column.name!r} {verb} {match.kind.name}, but {match.mismatch}; "
        + ", or ".join(remedies)
    )


def _by_folding(values: Sequence[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[folded(value)].append(value)
    return groups
