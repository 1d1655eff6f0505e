//! Codes the rows of an Arrow array of text, bytes, booleans or dictionary keys.

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{Array, ArrayRef, GenericByteArray, GenericByteViewArray};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;

use super::dictionary::INLINE;
use super::{Dictionary, MISSING, Value};

/// Fills `out`, which is empty. `levels` has the code of each entry of a dictionary array.
pub fn code_rows(
    array: &ArrayRef,
    levels: &[i32],
    dictionary: &mut Dictionary,
    out: &mut Vec<i32>,
) {
    let text = |text: &str| Value::Text(text.into());
    let bytes = |bytes: &[u8]| Value::Bytes(bytes.into());
    match array.data_type() {
        DataType::Utf8 => code_slices(array.as_string::<i32>(), text, dictionary, out),
        DataType::LargeUtf8 => code_slices(array.as_string::<i64>(), text, dictionary, out),
        DataType::Utf8View => code_views(array.as_string_view(), text, dictionary, out),
        DataType::Binary => code_slices(array.as_binary::<i32>(), bytes, dictionary, out),
        DataType::LargeBinary => code_slices(array.as_binary::<i64>(), bytes, dictionary, out),
        DataType::BinaryView => code_views(array.as_binary_view(), bytes, dictionary, out),
        DataType::FixedSizeBinary(_) => {
            let values = array.as_fixed_size_binary();
            code_valid(array, out, |row| dictionary.code(bytes(values.value(row))));
        }
        DataType::Boolean => {
            let codes = [false, true].map(|flag| dictionary.code(Value::Boolean(flag)));
            let flags = array.as_boolean();
            code_valid(array, out, |row| codes[usize::from(flags.value(row))]);
        }
        DataType::Dictionary(..) if !levels.is_empty() => {
            let keys = array.as_any_dictionary().normalized_keys();
            code_valid(array, out, |row| levels[keys[row]]);
        }
        _ => out.resize(array.len(), MISSING),
    }
}

#[inline]
fn code_valid(array: &dyn Array, out: &mut Vec<i32>, mut code: impl FnMut(usize) -> i32) {
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => out.extend((0..array.len()).map(code)),
        Some(nulls) => {
            out.resize(array.len(), MISSING);
            nulls.valid_indices().for_each(|row| out[row] = code(row));
        }
    }
}

fn code_views<T: ByteViewType>(
    array: &GenericByteViewArray<T>,
    to_value: impl Fn(&T::Native) -> Value,
    dictionary: &mut Dictionary,
    out: &mut Vec<i32>,
) {
    let views: &[u128] = array.views();
    code_valid(array, out, |row| {
        let value = || to_value(array.value(row));
        if views[row] as u32 as usize <= INLINE {
            dictionary.code_of_view(views[row], value)
        } else {
            dictionary.code_of_bytes(array.value(row).as_ref(), value)
        }
    });
}

fn code_slices<T: ByteArrayType>(
    array: &GenericByteArray<T>,
    to_value: impl Fn(&T::Native) -> Value,
    dictionary: &mut Dictionary,
    out: &mut Vec<i32>,
) {
    let (offsets, data) = (array.value_offsets(), array.value_data());
    let masks: [u128; INLINE + 1] = std::array::from_fn(|len| (1 << (8 * len)) - 1);
    code_valid(array, out, |row| {
        let (start, end) = (offsets[row].as_usize(), offsets[row + 1].as_usize());
        let value = || to_value(array.value(row));
        let Some(mask) = masks.get(end - start) else {
            return dictionary.code_of_bytes(&data[start..end], value);
        };
        let window = data[start..].first_chunk().copied().unwrap_or_else(|| {
            std::array::from_fn(|index| data.get(start + index).copied().unwrap_or(0))
        });
        let view = (u128::from_le_bytes(window) & mask) << 32 | (end - start) as u128;
        dictionary.code_of_view(view, value)
    });
}
