"""The ways in which numbers, dates, times and booleans are written, each as SQL that reads it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from dtree_rs.cli.reading.file_table import literal, literals

# Among numbers, dates or booleans these cells mean missing. Among text they are categories.
MISSING_MARKERS = (
    *("?", "-", "--", ".", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)

_MINUS = "\N{MINUS SIGN}"
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCY = "[$€£¥₹]"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_ISO_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"
_CLOCK_FORMATS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")


@dataclass(frozen=True)
class Notation:
    """One way to write a value. Its functions take the SQL of a text cell, and give SQL."""

    type: str
    fits: Callable[[str], str]
    """True where the cell is written this way."""
    read: Callable[[str, str], str]
    """The value, in a given type, of a cell that fits; null for a missing value."""


@dataclass(frozen=True)
class Kind:
    """What a column may hold, other than text."""

    name: str
    resembles: re.Pattern[str]
    """Wider than the notations, so that a column they cannot read is not taken for text."""
    notations: tuple[Notation, ...]
    option: str = ""
    """How the user chooses a notation."""


def matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)}, 'i')"


def _cast(type: str, pattern: str) -> Notation:
    return Notation(
        type,
        fits=lambda cell: f"{matches(cell, pattern)} AND try_cast({cell} AS {type}) IS NOT NULL",
        read=lambda cell, type: f"try_cast({cell} AS {type})",
    )


def _formats(type: str, formats: list[str], pattern: str = ".*") -> Notation:
    def read(cell: str, type: str) -> str:
        return f"try_strptime({cell}, [{literals(formats)}])::{type}"

    return Notation(
        type, lambda cell: f"{matches(cell, pattern)} AND {read(cell, type)} IS NOT NULL", read
    )


def _with_clocks(*days: str) -> list[str]:
    return [*days, *(f"{day} {clock}" for day in days for clock in _CLOCK_FORMATS)]


def _days(*formats: str) -> Notation:
    # The pattern requires four digits, since %Y would read 24 as the year 24.
    return _formats("TIMESTAMP", _with_clocks(*formats), pattern=r"[^:]*\d{4}.*")


def date_format(format: str) -> Notation:
    has_clock = "%H" in format or "%I" in format
    type = "TIMESTAMPTZ" if "%z" in format else "TIMESTAMP"
    return _formats(type, [format] if has_clock else _with_clocks(format))


def _decimal(mark: str, grouping: str) -> Notation:
    spacer = f"[{grouping}{_SPACERS}]"
    whole = rf"(\d+|[1-9]\d?\d?({spacer}\d\d\d)+)"
    pattern = rf"[-+{_MINUS}]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)"

    def read(cell: str, type: str) -> str:
        bare = f"regexp_replace({cell}, {literal(spacer)}, '', 'g')"
        value = f"try_cast(replace(replace({bare}, '{mark}', '.'), '{_MINUS}', '-') AS {type})"
        # A plain cast reads most numbers, and is quicker than the replacements.
        return f"coalesce(try_cast({cell} AS {type}), {value})" if mark == "." else value

    return Notation("DOUBLE", lambda cell: matches(cell, pattern), read)


def _resembling(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


DECIMAL_MARKS = {".": _decimal(".", grouping=","), ",": _decimal(",", grouping=".")}

NUMBERS = Kind(
    "numbers",
    _resembling(
        rf"[-+({_MINUS}]?({_CURRENCY} ?-?)?[.,]?\d[\d.,{_SPACERS}]*(e[-+]?\d+)?"
        rf"([-)%]|{_CURRENCY}|(?<=\s)[^\d\s]{{1,4}})?|[-+]?inf(inity)?"
    ),
    tuple(DECIMAL_MARKS.values()),
    option="--decimal . or --decimal ,",
)

ISO_DATES = (
    _cast("TIMESTAMP", rf"{_ISO_DAY}([ T]{_CLOCK})?"),
    _cast("TIMESTAMPTZ", rf"{_ISO_DAY}[ T]{_CLOCK}(Z| UTC|[-+]\d\d(:?\d\d)?)"),
)

DATES = Kind(
    "dates",
    _resembling(
        r"(\d{1,4}([-/])\d\d?\2\d{1,4}|\d\d?\.\d\d?\.(\d\d|\d{4})|\d{4}\.\d\d\.\d\d"
        r"|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})"
        rf"([ T]{_CLOCK}.*)?"
    ),
    (
        *ISO_DATES,
        _days("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y"),
        _days("%m/%d/%Y", "%m-%d-%Y"),
        _days("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%Y.%m.%d"),
    ),
    option="--date-format, as in --date-format %d/%m/%Y",
)

TIMES = Kind("times", _resembling(rf"{_CLOCK}( [ap]m)?"), (_formats("TIME", list(_CLOCK_FORMATS)),))

# Durations as pandas and databases write them. A month or a year has no fixed length.
_SPAN = r"-?\d+ days?( \d\d:\d\d:\d\d(\.\d{1,6})?)?|-?\d+:\d\d:\d\d(\.\d{1,6})?"
DURATIONS = Kind("durations", _resembling(_SPAN), (_cast("INTERVAL", _SPAN),))

BOOLEANS = Kind("booleans", _resembling("true|false"), (_cast("BOOLEAN", "true|false"),))

# For a column that is known to be boolean: 1, t and yes will do.
FLAGS = Kind("booleans", BOOLEANS.resembles, (_cast("BOOLEAN", ".*"),))
