//! Arrow types whose stored numbers or bytes are not the values that they stand for.
//!
//! Each is converted to the plain type that pandas would hold it in.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, DurationNanosecondType, Int8Type, Int64Type, IntervalDayTimeType,
    IntervalMonthDayNanoType, IntervalYearMonthType, TimestampMicrosecondType,
    TimestampNanosecondType,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, StringArray};
use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};

use crate::{Error, Result};

const MICROSECONDS_IN_DAY: i64 = 86_400_000_000;
/// DuckDB and PostgreSQL compare intervals as if every month had this many days.
const DAYS_IN_MONTH: i128 = 30;
const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

#[derive(Clone, Copy)]
pub enum Conversion {
    UuidToText,
    ByteToBoolean,
    IntervalToDuration(IntervalUnit),
    PeriodToStart(Frequency),
    NanosecondPeriodToStart,
}

/// How pandas numbers its periods. `first` is where period 0 starts, counted from 1970.
#[derive(Clone, Copy)]
pub enum Frequency {
    Months { length: i64, first: i64 },
    Days { length: i64, first: i64 },
    BusinessDays,
    Microseconds { length: i64 },
}

impl Conversion {
    /// The conversion that `field` needs, if it needs one.
    pub fn of(field: &Field) -> Result<Option<Self>> {
        let unsupported = |name: &str| {
            Error::Unsupported(format!(
                "column '{}' has type {name} {}, which a tree cannot split on",
                field.name(),
                field.extension_type_metadata().unwrap_or_default()
            ))
        };
        Ok(match (field.extension_type_name(), field.data_type()) {
            (Some("arrow.uuid"), DataType::FixedSizeBinary(16)) => Some(Self::UuidToText),
            (Some("arrow.bool8"), DataType::Int8) => Some(Self::ByteToBoolean),
            (Some(name @ "pandas.period"), DataType::Int64) => {
                Some(Self::of_periods(field).ok_or_else(|| unsupported(name))?)
            }
            (Some(name @ "arrow.opaque"), _) => return Err(unsupported(name)),
            (_, DataType::Interval(unit)) => Some(Self::IntervalToDuration(*unit)),
            _ => None,
        })
    }

    /// A frequency is spelt like `2Q-NOV`. Its multiple does not change how periods are numbered.
    fn of_periods(field: &Field) -> Option<Self> {
        let metadata: serde_json::Value =
            serde_json::from_str(field.extension_type_metadata()?).ok()?;
        let name = metadata["freq"].as_str()?.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, end) = name.split_once('-').unwrap_or((name, ""));
        let end_among = |names: &[&str]| Some(names.iter().position(|&name| name == end)? as i64);
        let frequency = match unit {
            "Y" | "A" => Frequency::Months { length: 12, first: end_among(&MONTHS)? - 11 },
            "Q" => Frequency::Months { length: 3, first: end_among(&MONTHS)? - 11 },
            "M" => Frequency::Months { length: 1, first: 0 },
            "W" => Frequency::Days { length: 7, first: end_among(&WEEKDAYS)? - 10 },
            "D" => Frequency::Days { length: 1, first: 0 },
            "B" => Frequency::BusinessDays,
            "h" | "H" => Frequency::Microseconds { length: 3_600_000_000 },
            "min" | "T" => Frequency::Microseconds { length: 60_000_000 },
            "s" | "S" => Frequency::Microseconds { length: 1_000_000 },
            "ms" | "L" => Frequency::Microseconds { length: 1_000 },
            "us" | "U" => Frequency::Microseconds { length: 1 },
            "ns" | "N" => return Some(Self::NanosecondPeriodToStart),
            _ => return None,
        };
        Some(Self::PeriodToStart(frequency))
    }

    /// The type of the converted values.
    pub fn data_type(self) -> DataType {
        match self {
            Self::UuidToText => DataType::Utf8,
            Self::ByteToBoolean => DataType::Boolean,
            Self::IntervalToDuration(_) => DataType::Duration(TimeUnit::Nanosecond),
            Self::PeriodToStart(_) => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::NanosecondPeriodToStart => DataType::Timestamp(TimeUnit::Nanosecond, None),
        }
    }

    /// Converts `array`, which is a batch of the column `name`.
    pub fn apply(self, array: &ArrayRef, name: &str) -> Result<ArrayRef> {
        let too_far = |what: &str| Error::Invalid(format!("column '{name}' holds {what}"));
        match self {
            Self::UuidToText => {
                let uuids = array.as_fixed_size_binary().iter();
                Ok(Arc::new(StringArray::from_iter(uuids.map(|uuid| uuid.map(hyphenated)))))
            }
            Self::ByteToBoolean => {
                let bytes = array.as_primitive::<Int8Type>();
                Ok(Arc::new(BooleanArray::from_unary(bytes, |byte| byte != 0)))
            }
            Self::IntervalToDuration(unit) => durations(array, unit)
                .ok_or_else(|| too_far("an interval of more than 292 years, which is the limit")),
            Self::PeriodToStart(frequency) => {
                convert::<Int64Type, TimestampMicrosecondType>(array, |n| frequency.start(n))
                    .ok_or_else(|| too_far("a period that no timestamp can reach"))
            }
            Self::NanosecondPeriodToStart => {
                let periods = array.as_primitive::<Int64Type>();
                Ok(Arc::new(periods.reinterpret_cast::<TimestampNanosecondType>()))
            }
        }
    }
}

impl Frequency {
    /// The microseconds from 1970 to the start of the period numbered `ordinal`.
    fn start(self, ordinal: i64) -> Option<i64> {
        let days = match self {
            Self::Microseconds { length } => return ordinal.checked_mul(length),
            Self::Months { length, first } => {
                let months = ordinal.checked_mul(length)?.checked_add(first)?;
                Date32Type::add_year_months_opt(0, months.try_into().ok()?)?.into()
            }
            Self::Days { length, first } => ordinal.checked_mul(length)?.checked_add(first)?,
            Self::BusinessDays => {
                // 1970 began on a Thursday, three days after a Monday.
                let since_monday = ordinal.checked_add(3)?;
                let weeks = since_monday.div_euclid(5);
                weeks.checked_mul(7)?.checked_add(since_monday.rem_euclid(5) - 3)?
            }
        };
        days.checked_mul(MICROSECONDS_IN_DAY)
    }
}

fn durations(array: &ArrayRef, unit: IntervalUnit) -> Option<ArrayRef> {
    let total = |months: i32, days: i32, nanoseconds: i64| {
        let days = i128::from(months) * DAYS_IN_MONTH + i128::from(days);
        i64::try_from(days * i128::from(MICROSECONDS_IN_DAY) * 1_000 + i128::from(nanoseconds)).ok()
    };
    match unit {
        IntervalUnit::YearMonth => {
            convert::<IntervalYearMonthType, DurationNanosecondType>(array, |n| total(n, 0, 0))
        }
        IntervalUnit::DayTime => {
            convert::<IntervalDayTimeType, DurationNanosecondType>(array, |span| {
                total(0, span.days, i64::from(span.milliseconds) * 1_000_000)
            })
        }
        IntervalUnit::MonthDayNano => {
            convert::<IntervalMonthDayNanoType, DurationNanosecondType>(array, |span| {
                total(span.months, span.days, span.nanoseconds)
            })
        }
    }
}

/// Applies `map` to every value that is not null. The result is `None` if `map` ever gives `None`.
fn convert<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(
    array: &ArrayRef,
    map: impl Fn(From::Native) -> Option<To::Native>,
) -> Option<ArrayRef> {
    let converted = array.as_primitive::<From>().try_unary::<_, To, _>(|x| map(x).ok_or(()));
    Some(Arc::new(converted.ok()?))
}

/// The 16 bytes of a UUID as Python prints them.
fn hyphenated(uuid: &[u8]) -> String {
    let number = uuid.iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
    let hex = format!("{number:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
