"""Give the columns of a text file their types: from their values, or as a model was trained.

A sample only suggests a type. Every row is checked before a column is given it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from dtree_rs.cli.output import counted, tell
from dtree_rs.cli.reading import notations
from dtree_rs.cli.reading.delimited import TextOptions
from dtree_rs.cli.reading.notations import GAPS, Kind, Notation
from dtree_rs.cli.reading.source import POSITION, Cell, Column, Source, folded, literal, literals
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
class _Fit:
    """The notations of one kind that read every value of a column, or else a cell in their way."""

    column: Column
    kind: Kind
    notations: list[Notation]
    misfit: Cell | None


class ColumnReader:
    def __init__(self, source: Source, options: TextOptions) -> None:
        self._source = source
        self._options = options

    def inferred(
        self,
        columns: Sequence[Column],
        categorical: Collection[Column],
        numeric: Collection[Column],
    ) -> list[Column]:
        """Type each column by its values. A `categorical` one is whole numbers or text."""
        if self._source.separator is None:
            return self._settled(
                [self._as_numbers(column) if column in numeric else column for column in columns]
            )
        step = self._source.count() // _SAMPLE_ROWS + 1
        sample = list(self._source.where(f"{POSITION} % {step} = 0").rows(columns))
        readings: list[Column | _Fit] = []
        for index, column in enumerate(columns):
            if column in numeric:
                readings.append(self._required(column, notations.NUMBERS))
            elif column in categorical:
                readings.append(self._codes(column))
            else:
                readings.append(self._guessed(column, [row[index] for row in sample]))
        return self._settled(readings)

    def as_trained(self, features: Sequence[Feature]) -> list[Column]:
        """Find each feature's column, and give it the feature's name and type."""
        readings = [self._trained(feature) for feature in features]
        return [
            replace(column, name=feature.name)
            for column, feature in zip(self._settled(readings), features, strict=True)
        ]

    def note_spellings(self, column: Column) -> None:
        """Point out categories that may be one, typed in two ways."""
        if self._source.separator is None or column.type != "VARCHAR":
            return
        values = self._source.distinct(column, limit=_SPELLINGS_COMPARED)
        alike = [group for group in _by_folding(values).values() if len(group) > 1]
        if alike and len(values) < _SPELLINGS_COMPARED:
            one, other, *_ = alike[0]
            tell("note", f"{one!r} and {other!r} count as different values of {column.name!r}")

    def _trained(self, feature: Feature) -> Column | _Fit:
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
            return Column(column.name, f"encode({column.sql})", "BLOB")
        raise ValueError(
            f"column {feature.name!r} held {feature.type} values in training, which dtree "
            "cannot read from text; use this model from Python"
        )

    def _as_numbers(self, column: Column) -> Column | _Fit:
        """A column of a Parquet file, whose text is read as that of a CSV file is."""
        if column.type != "VARCHAR":
            return column.cast("DOUBLE")
        blanks = literals(["", *self._options.na])
        cell = f"CASE WHEN trim({column.sql}) NOT IN ({blanks}) THEN trim({column.sql}) END"
        return self._required(replace(column, sql=cell), notations.NUMBERS)

    def _respelled(self, column: Column, categories: Sequence[str]) -> Column:
        """Read "YES" as the "yes" of training, unless training had another spelling too."""
        known, spellings = set(categories), _by_folding(categories)
        new = [value for value in self._source.distinct(column) if value not in known]
        meant = {value: spellings.get(folded(value), []) for value in new}
        if unseen := [value for value in new if len(meant[value]) != 1]:
            amount = f"{counted(len(unseen), 'value')} not seen in training"
            tell("note", f"column {column.name!r} has {amount}, such as {unseen[0]!r:.60}")
        cases = " ".join(
            f"WHEN {literal(value)} THEN {literal(options[0])}"
            for value, options in meant.items()
            if len(options) == 1
        )
        if not cases:
            return column
        return replace(column, sql=f"CASE {column.sql} {cases} ELSE {column.sql} END")

    def _codes(self, column: Column) -> Column:
        plain = notations.matches(column.sql, r"-?(0|[1-9]\d{0,17})(\.0+)?")
        if self._first_value(column, f"NOT {plain}") or not self._first_value(column):
            return column
        return Column(column.name, f"try_cast({column.sql} AS BIGINT)", "BIGINT")

    def _guessed(self, column: Column, sample: list[str | None]) -> Column | _Fit:
        values = [value for value in sample if value and value.lower() not in GAPS]
        if not values and (cell := self._first_value(column)):
            values = [cell.value]
        if not values:
            return column
        if self._options.date_format and (dates := self._fit(column, notations.DATES)).notations:
            return dates
        counts = Counter(values)
        for kind in _INFERRED_KINDS:
            alike = [count for value, count in counts.items() if kind.resembles.fullmatch(value)]
            share = sum(alike) / len(values)
            if share <= 0.5:
                continue
            fit = self._fit(column, kind)
            code = self._first_code(column) if kind is notations.NUMBERS else None
            if fit.notations and not code:
                return fit
            if not code and share >= _NEARLY_ALL and len(alike) > _FEW_VALUES:
                raise _refusal(fit, "is mostly", f"--categorical {column.name!r} if it is text")
            tell("note", f"column {column.name!r} is read as text: {code or fit.misfit}")
            break
        return column

    def _first_code(self, column: Column) -> Cell | None:
        """Digits that a number would not keep: 007, or more than 64 bits hold."""
        cell = column.sql
        too_long = f"length({cell}) > 18 AND try_cast({cell} AS BIGINT) IS NULL"
        padded = f"starts_with({cell}, '0') AND length({cell}) > 1"
        digits = notations.matches(cell, r"\d+")
        return self._source.first(column, f"({padded} OR {too_long}) AND {digits}")

    def _required(self, column: Column, kind: Kind) -> _Fit:
        fit = self._fit(column, kind)
        if not fit.notations:
            raise _refusal(fit, "must be")
        return fit

    def _fit(self, column: Column, kind: Kind) -> _Fit:
        candidates = kind.notations
        if kind is notations.NUMBERS and self._options.decimal:
            candidates = (notations.DECIMAL_MARKS[self._options.decimal],)
        if kind is notations.DATES and self._options.date_format:
            candidates = (notations.date_format(self._options.date_format), *notations.ISO_DATES)
        misfits = [
            self._first_value(column, f"NOT ({each.fits(column.sql)})") for each in candidates
        ]
        fitting = [each for each, cell in zip(candidates, misfits, strict=True) if cell is None]
        return _Fit(column, kind, fitting, None if fitting else max(filter(None, misfits)))

    def _settled(self, readings: list[Column | _Fit]) -> list[Column]:
        """A column that reads in two ways, as 1.234 and 01/02/2024 do, follows the others."""
        fits = [reading for reading in readings if isinstance(reading, _Fit)]
        in_use = {fit.notations[0] for fit in fits if len(fit.notations) == 1}
        return [
            self._typed(each.column, self._chosen(each, in_use)) if isinstance(each, _Fit) else each
            for each in readings
        ]

    def _chosen(self, fit: _Fit, in_use: set[Notation]) -> Notation:
        one, *others = [each for each in fit.notations if each in in_use] or fit.notations
        if not others:
            return one
        cell = fit.column.sql
        differ = f"{one.read(cell, one.type)} <> {others[0].read(cell, one.type)}"
        if fit.kind is notations.NUMBERS and self._source.separator != ";":
            # Semicolons are the sign of a country where 1.234 may be over a thousand.
            differ = f"contains({cell}, ',')"
        if doubt := self._first_value(fit.column, differ):
            raise ValueError(
                f"the {fit.kind.name} in column {fit.column.name!r} can be read in two ways: "
                f"{doubt}; pass {fit.kind.option}"
            )
        return one

    def _typed(self, column: Column, notation: Notation) -> Column:
        """In the narrower type, whole numbers or days, where that loses nothing."""
        type = notation.type
        if narrow := {"DOUBLE": "BIGINT", "TIMESTAMP": "DATE"}.get(type):
            lost = f"{notation.read(column.sql, type)} IS DISTINCT FROM "
            if not self._first_value(column, lost + notation.read(column.sql, narrow)):
                type = narrow
        return Column(column.name, notation.read(column.sql, type), type)

    def _first_value(self, column: Column, condition: str = "true") -> Cell | None:
        is_value = f"lower({column.sql}) NOT IN ({literals(GAPS)})"
        return self._source.first(column, f"({condition}) AND {is_value}")


def _refusal(fit: _Fit, verb: str, *options: str) -> ValueError:
    assert fit.misfit
    if not fit.kind.resembles.fullmatch(fit.misfit.value):
        options = (f"--na {fit.misfit.value!r:.60} if that means missing", *options)
    elif fit.kind is notations.DATES:
        options = (fit.kind.option, *options)
    remedies = [f"write {fit.kind.name} plainly and in one way", *(f"pass {o}" for o in options)]
    return ValueError(
        f"column {fit.column.name!r} {verb} {fit.kind.name}, but {fit.misfit}; "
        + ", or ".join(remedies)
    )


def _by_folding(values: Sequence[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[folded(value)].append(value)
    return groups
