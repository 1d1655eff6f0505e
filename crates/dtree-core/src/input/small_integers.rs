//! A fast way to make categories of numbers. Labels and ready-made codes are usually whole numbers
//! below 127, which can be their own codes, without hashing.

use super::{Categories, Codes, Column, Data, Domain, MISSING, Number, Numbers, is_mostly_read};
use crate::util::parallel::map_each;
use crate::util::rounding::round_to_fixed;
use crate::util::simd::with_avx2;

/// The code of any number that is negative, fractional, or not below this.
const OTHER: u8 = i8::MAX as u8;
/// The rows that are read in one step: few enough for a row-major matrix to stay in the cache while
/// each of its columns is read.
const STEP_ROWS: usize = 1 << 7;
const TASK_ROWS: usize = 1 << 14;

/// Makes categories of those `columns` that hold only small whole numbers. All have the same rows,
/// and are read together, since reading one column of a matrix may read the others too.
pub fn code_small_integers<'c>(columns: impl IntoIterator<Item = &'c mut Column>, parallel: bool) {
    let candidate = |column: &'c mut Column| {
        let Data::Numbers(numbers) = &column.data else { return None };
        let mut first_codes = vec![0; numbers.len.min(STEP_ROWS)];
        write(numbers, 0, &mut first_codes);
        let seems_small = numbers.tick == 1 && !first_codes.contains(&(OTHER as i8));
        let numbers = seems_small.then(|| numbers.clone())?;
        Some((vec![0; numbers.len], numbers, column))
    };
    let mut candidates: Vec<(Vec<i8>, Numbers, _)> =
        columns.into_iter().filter_map(candidate).collect();

    let rows = candidates.first().map_or(0, |(codes, ..)| codes.len());
    let is_matrix = candidates.iter().any(|(_, numbers, _)| numbers.stride > 1);
    let step = if is_matrix { STEP_ROWS } else { TASK_ROWS };
    let mut tasks = Vec::from_iter((0..rows).step_by(TASK_ROWS).map(|first| (first, Vec::new())));
    for (codes, numbers, _) in &mut candidates {
        for ((_, parts), part) in tasks.iter_mut().zip(codes.chunks_mut(TASK_ROWS)) {
            parts.push((&*numbers, part));
        }
    }
    map_each(parallel, tasks, |(first, mut parts)| {
        for start in (0..TASK_ROWS.min(rows - first)).step_by(step) {
            // Each column fetches its share of a matrix's next rows.
            let columns = parts.len();
            let share = step.div_ceil(parts.len());
            for (index, (numbers, part)) in parts.iter_mut().enumerate() {
                if is_mostly_read(numbers.stride, columns) {
                    let next = first + start + step + index * share;
                    numbers.fetch(next..next + share);
                }
                let end = part.len().min(start + step);
                write(numbers, first + start, &mut part[start..end]);
            }
        }
    });

    for (codes, numbers, column) in candidates {
        let max = with_avx2(
            #[inline(always)]
            || codes.iter().fold(0, |max, &code| code.max(max)),
        );
        if max < OTHER as i8 {
            let keys = (0..=max)
                .filter_map(|code| numbers.domain().floor_key(Number::Integer(code.into())))
                .collect();
            column.data = Data::Categories(Categories::of_keys(
                (keys, Codes::I8(codes.into())),
                numbers.domain(),
            ));
        }
    }
}

/// Fills `codes` with the number in each row from `first` on, or else `OTHER` or `MISSING`.
fn write(numbers: &Numbers, first: usize, codes: &mut [i8]) {
    let code =
        |whole: Option<u64>| whole.map_or(MISSING as i8, |whole| whole.min(OTHER.into()) as i8);
    let zero = numbers.domain().zero_key();
    if numbers.domain() != Domain::Float {
        return numbers
            .write_keys(first, codes, move |key| code(key.map(|key| key.wrapping_sub(zero))));
    }
    let whole = move |key: u64| {
        // The keys of floats from 0 up count as their bits do.
        let float = f64::from_bits(key.wrapping_sub(zero));
        let (rounded, whole) = round_to_fixed::<0>(float);
        let is_whole = (key >= zero) & (rounded == float);
        if is_whole { whole as u64 } else { u64::MAX }
    };
    numbers.write_keys(first, codes, move |key| code(key.map(whole)));
}
