//! Reads Arrow batches into columns. Text is coded as it arrives, so it is never held whole.

mod conversion;
mod order;

use arrow_array::cast::AsArray;
use arrow_array::types::{self, DecimalType};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::{MutableBuffer, NullBufferBuilder, ScalarBuffer};
use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};

use self::conversion::Conversion;
use self::order::{DeclaredOrder, is_ordered};
use super::arrow_codes::code_rows;
use super::{
    Buffer, Categories, CodesBuilder, Column, Data, Dictionary, DurationUnit, MISSING, Numbers,
    Time, TimeKind, Value,
};
use crate::util::parallel::{map_each, ranges};
use crate::{Control, Error, Result};

/// Reads a table that arrives as Arrow record batches.
pub struct ArrowReader {
    columns: Vec<(usize, ColumnReader)>,
    fields: Fields,
}

impl ArrowReader {
    /// Reads the columns of `schema` at the `wanted` positions.
    pub fn new(schema: &Schema, wanted: impl IntoIterator<Item = usize>) -> Result<Self> {
        let fields = schema.fields().clone();
        let open = |index: usize| {
            let absent = || Error::Invalid(format!("the Arrow schema has no column {index}"));
            Ok((index, ColumnReader::new(fields.get(index).ok_or_else(absent)?)?))
        };
        Ok(Self { columns: wanted.into_iter().map(open).collect::<Result<_>>()?, fields })
    }

    /// Appends the rows of `batch`, which has the schema that the reader was made for.
    pub fn push(&mut self, batch: &RecordBatch, parallel: bool, control: &Control) -> Result<()> {
        let push = |(index, reader): &mut (usize, ColumnReader)| {
            let field = &self.fields[*index];
            match batch.columns().get(*index) {
                Some(array) if array.data_type() == field.data_type() => {
                    reader.push(array, control)
                }
                _ => Err(Error::Invalid(format!(
                    "a batch lacks column '{}' in the type that the schema gives it",
                    field.name()
                ))),
            }
        };
        map_each(parallel, &mut self.columns, push).into_iter().collect()
    }

    /// The wanted columns, in the order that they were asked for.
    pub fn finish(self) -> Result<Vec<Column>> {
        self.columns.into_iter().map(|(_, reader)| reader.finish()).collect()
    }
}

struct ColumnReader {
    /// The column as it is after `conversion`.
    field: Field,
    conversion: Option<Conversion>,
    time: Option<(Time, i64)>,
    store: Store,
    /// The last batch's own dictionary and its codes, which the next batch often shares.
    levels: Option<(ArrayRef, Vec<i32>)>,
    order: DeclaredOrder,
}

enum Store {
    Categories(Dictionary, CodesBuilder),
    /// A lone batch is borrowed. More are copied, since each would keep its whole table alive.
    Numbers {
        first: Option<ArrayRef>,
        values: MutableBuffer,
        nulls: NullBufferBuilder,
    },
}

impl ColumnReader {
    fn new(field: &Field) -> Result<Self> {
        use DataType::*;
        let conversion = Conversion::of(field)?;
        let field = match conversion {
            Some(conversion) => Field::new(field.name(), conversion.data_type(), true),
            None => field.clone(),
        };
        let value_type = match field.data_type() {
            Dictionary(_, values) => values,
            plain => plain,
        };
        let time = time_of(value_type);
        let is_number = value_type.is_numeric() || time.is_some();
        let is_bytes = matches!(value_type, Binary | LargeBinary | BinaryView | FixedSizeBinary(_));
        if !(is_number
            || is_bytes
            || value_type.is_string()
            || matches!(value_type, Null | Boolean))
        {
            return Err(Error::Unsupported(format!(
                "column '{}' has type {value_type}, which a tree cannot split on",
                field.name()
            )));
        }
        let store = if is_number && value_type == field.data_type() {
            let (values, nulls) = (MutableBuffer::new(0), NullBufferBuilder::new(0));
            Store::Numbers { first: None, values, nulls }
        } else {
            Store::Categories(super::Dictionary::default(), CodesBuilder::with_capacity(0))
        };
        Ok(Self { field, conversion, time, store, levels: None, order: DeclaredOrder::default() })
    }

    fn push(&mut self, array: &ArrayRef, control: &Control) -> Result<()> {
        let converted = self.conversion.map(|it| it.apply(array, self.field.name())).transpose()?;
        let array = converted.as_ref().unwrap_or(array);
        match &mut self.store {
            Store::Numbers { first, nulls, .. } if first.is_none() && nulls.is_empty() => {
                *first = Some(array.clone());
            }
            Store::Numbers { first, values, nulls } => {
                for array in first.take().iter().chain([array]) {
                    values.extend_from_slice(&bytes_of(array));
                    match array.nulls() {
                        Some(mask) => nulls.append_buffer(mask),
                        None => nulls.append_n_non_nulls(array.len()),
                    }
                }
            }
            Store::Categories(dictionary, codes) => {
                if let Some(values) = array.as_any_dictionary_opt().map(|array| array.values())
                    && !self
                        .levels
                        .as_ref()
                        .is_some_and(|(last, _)| last.to_data().ptr_eq(&values.to_data()))
                {
                    let levels = code_levels(&self.field, values, dictionary)?;
                    if is_ordered(&self.field) {
                        self.order.add(&levels);
                    }
                    self.levels = Some((values.clone(), levels));
                }
                let levels = self.levels.as_ref().map_or(&[][..], |(_, levels)| levels);
                let mut chunk = Vec::new();
                codes.reserve(array.len());
                for rows in ranges(array.len(), 1 << 11) {
                    control.check()?;
                    let part = array.slice(rows.start, rows.len());
                    chunk.clear();
                    code_rows(&part, levels, dictionary, &mut chunk);
                    codes.extend(&chunk, dictionary.levels());
                }
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Column> {
        self.order.check(&self.field)?;
        let (time, tick) = self.time.unzip();
        let data = match self.store {
            Store::Categories(dictionary, codes) => {
                let ordered = is_ordered(&self.field);
                let declared = matches!(self.field.data_type(), DataType::Dictionary(..));
                Data::Categories(Categories {
                    declared,
                    ..dictionary.finish(codes.finish(), ordered)
                })
            }
            Store::Numbers { first, values, mut nulls } => {
                let (bytes, len, nulls) = match first {
                    Some(array) => (bytes_of(&array), array.len(), array.nulls().cloned()),
                    None => (values.into(), nulls.len(), nulls.finish()),
                };
                let buffer = typed(bytes, self.field.data_type());
                let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
                Data::Numbers(Numbers { buffer, len, stride: 1, nulls, tick: tick.unwrap_or(1) })
            }
        };
        Ok(Column { data, time })
    }
}

/// The kind of date or time, and the nanoseconds in its unit.
fn time_of(data_type: &DataType) -> Option<(Time, i64)> {
    let nanoseconds = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    let (kind, zone, tick) = match data_type {
        DataType::Date32 => (TimeKind::Date, None, 86_400 * nanoseconds(&TimeUnit::Second)),
        DataType::Date64 => (TimeKind::Date, None, nanoseconds(&TimeUnit::Millisecond)),
        DataType::Timestamp(unit, zone) => (TimeKind::Datetime, zone.as_deref(), nanoseconds(unit)),
        DataType::Time32(unit) | DataType::Time64(unit) => {
            (TimeKind::Time, None, nanoseconds(unit))
        }
        DataType::Duration(unit) => (TimeKind::Duration, None, nanoseconds(unit)),
        _ => return None,
    };
    let duration_unit = match data_type {
        DataType::Duration(TimeUnit::Second) => Some(DurationUnit::S),
        DataType::Duration(TimeUnit::Millisecond) => Some(DurationUnit::Ms),
        DataType::Duration(TimeUnit::Microsecond) => Some(DurationUnit::Us),
        DataType::Duration(TimeUnit::Nanosecond) => Some(DurationUnit::Ns),
        _ => None,
    };
    Some((Time { kind, zone: zone.map(str::to_owned), duration_unit }, tick))
}

/// The values of a numeric array, as [`typed`] reads them. Halves and decimals become doubles.
fn bytes_of(array: &ArrayRef) -> arrow_buffer::Buffer {
    fn decimals<T: DecimalType>(array: &ArrayRef, to_f64: fn(T::Native) -> f64) -> Vec<f64> {
        let array = array.as_primitive::<T>();
        // Division rounds once, and so is right, only where both of its sides are exact.
        let divisor = 10f64.powi(array.scale().into());
        let convert = |(row, &digits)| match to_f64(digits) {
            exact if exact.abs() < 9e15 && (0..=22).contains(&array.scale()) => exact / divisor,
            _ => array.value_as_string(row).parse().unwrap_or(f64::NAN),
        };
        array.values().iter().enumerate().map(convert).collect()
    }
    let doubles = match array.data_type() {
        DataType::Float16 => {
            array.as_primitive::<types::Float16Type>().values().iter().map(|x| x.to_f64()).collect()
        }
        DataType::Decimal32(..) => decimals::<types::Decimal32Type>(array, f64::from),
        DataType::Decimal64(..) => decimals::<types::Decimal64Type>(array, |x| x as f64),
        DataType::Decimal128(..) => decimals::<types::Decimal128Type>(array, |x| x as f64),
        DataType::Decimal256(..) => decimals::<types::Decimal256Type>(array, |_| f64::INFINITY),
        other => {
            let (data, width) = (array.to_data(), other.primitive_width().unwrap_or(0));
            return data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width);
        }
    };
    arrow_buffer::Buffer::from_vec(doubles)
}

fn typed(bytes: arrow_buffer::Buffer, data_type: &DataType) -> Buffer {
    use DataType::*;
    match data_type {
        Int8 => Buffer::I8(bytes.into()),
        Int16 => Buffer::I16(bytes.into()),
        Int32 | Date32 | Time32(_) => Buffer::I32(bytes.into()),
        Int64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) => Buffer::I64(bytes.into()),
        UInt8 => Buffer::U8(bytes.into()),
        UInt16 => Buffer::U16(bytes.into()),
        UInt32 => Buffer::U32(bytes.into()),
        UInt64 => Buffer::U64(bytes.into()),
        Float32 => Buffer::F32(bytes.into()),
        _ => Buffer::F64(ScalarBuffer::from(bytes)),
    }
}

/// The code of each value in a dictionary array's own dictionary.
fn code_levels(field: &Field, values: &ArrayRef, dictionary: &mut Dictionary) -> Result<Vec<i32>> {
    let mut reader =
        ColumnReader::new(&Field::new(field.name(), values.data_type().clone(), true))?;
    reader.push(values, &Control::default())?;
    let code = |value: Option<Value>| value.map_or(MISSING, |value| dictionary.code(value));
    Ok(reader.finish()?.to_values().into_iter().map(code).collect())
}
