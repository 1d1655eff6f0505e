//! Numeric columns of any width, read as 64-bit keys that sort as the numbers do.

use arrow_buffer::{NullBuffer, ScalarBuffer};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Codes, CodesBuilder, Collect, Consumer, MISSING, Number};
use crate::control::ranges;

const SIGN: u64 = 1 << 63;

/// How keys stand for numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Domain {
    Float,
    Unsigned,
    /// Multiples of `tick`, which is 1 except for dates and times.
    Signed {
        tick: i64,
    },
}

trait Native: Copy {
    const DOMAIN: Domain;

    /// `None` for NaN.
    fn key(self) -> Option<u64>;
}

#[inline]
fn float_key(float: f64) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = (float + 0.0).to_bits();
    bits ^ (((bits as i64) >> 63) as u64 | SIGN)
}

macro_rules! native {
    ($domain:expr, $($type:ty),+: |$x:ident| $key:expr) => {$(
        impl Native for $type {
            const DOMAIN: Domain = $domain;

            #[inline]
            fn key(self) -> Option<u64> {
                let $x = self;
                $key
            }
        }
    )+};
}
native!(Domain::Float, f32, f64: |x| (!x.is_nan()).then_some(float_key(x.into())));
native!(Domain::Signed { tick: 1 }, i8, i16, i32, i64, u8, u16, u32: |x| {
    Some(i64::from(x) as u64 ^ SIGN)
});
native!(Domain::Unsigned, u64: |x| Some(x));

impl Domain {
    pub fn number(self, key: u64) -> Number {
        match self {
            Self::Float => {
                Number::Float(f64::from_bits(if key >= SIGN { key ^ SIGN } else { !key }))
            }
            Self::Unsigned => Number::Integer(key.into()),
            Self::Signed { tick } => {
                Number::Integer(i128::from((key ^ SIGN) as i64) * i128::from(tick))
            }
        }
    }

    /// The greatest key whose number is at most `number`, if there is one.
    pub fn floor_key(self, number: Number) -> Option<u64> {
        let offset = match self {
            Self::Float => {
                let float = number.to_f64();
                let rounded_up = matches!(number, Number::Integer(exact) if float as i128 > exact);
                return Some(float_key(if rounded_up { float.next_down() } else { float }));
            }
            Self::Unsigned => number.floor(),
            Self::Signed { tick } => {
                number.floor().div_euclid(tick.into()).saturating_add(SIGN.into())
            }
        };
        (offset >= 0).then(|| offset.min(u64::MAX.into()) as u64)
    }

    /// A cut that is at least the number of key `low` and below that of `high`.
    pub fn midpoint(self, low: u64, high: u64) -> Number {
        let (below, above) = (self.number(low).to_f64(), self.number(high).to_f64());
        let exact_as_float = below.abs().max(above.abs()) < (1u64 << 52) as f64;
        if self != Self::Float && !exact_as_float {
            return self.number(low.midpoint(high));
        }
        let middle = below / 2.0 + above / 2.0;
        // Fifteen digits drop the noise from cuts such as 0.15000000000000002.
        let tidy = format!("{middle:.14e}").parse().unwrap_or(middle);
        let mut cuts = [tidy, middle].into_iter();
        Number::Float(cuts.find(|cut| (below..above).contains(cut)).unwrap_or(below))
    }
}

macro_rules! buffer {
    ($($variant:ident($type:ty)),+) => {
        #[derive(Clone, Debug)]
        pub enum Buffer {
            $($variant(ScalarBuffer<$type>)),+
        }

        $(impl From<ScalarBuffer<$type>> for Buffer {
            fn from(values: ScalarBuffer<$type>) -> Self {
                Self::$variant(values)
            }
        })+

        impl Numbers {
            fn native_domain(&self) -> Domain {
                match self.buffer {
                    $(Buffer::$variant(_) => <$type>::DOMAIN),+
                }
            }

            /// Hands `consumer` the reader of `map` of a row's key, which is `None` if it is missing.
            #[inline]
            pub(crate) fn by_key<T, C: Consumer<T>>(&self, map: impl Fn(Option<u64>) -> T, consumer: C) -> C::Output {
                let stride = self.stride;
                match (&self.buffer, &self.nulls) {
                    $((Buffer::$variant(values), None) => {
                        let values: &[$type] = values;
                        consumer.run(move |row| map(values[row * stride].key()))
                    })+
                    $((Buffer::$variant(values), Some(nulls)) => consumer.run(move |row| {
                        map(values[row * stride].key().filter(|_| nulls.is_valid(row)))
                    }),)+
                }
            }

            pub(crate) fn take(&self, rows: &[u32]) -> Self {
                let each = || rows.iter().map(|&row| row as usize);
                let buffer = match &self.buffer {
                    $(Buffer::$variant(values) => {
                        Buffer::$variant(each().map(|row| values[row * self.stride]).collect())
                    })+
                };
                let take_nulls = |nulls: &NullBuffer| each().map(|row| nulls.is_valid(row)).collect();
                let nulls = self.nulls.as_ref().map(take_nulls);
                Self { buffer, len: rows.len(), stride: 1, nulls, tick: self.tick }
            }
        }
    };
}
buffer!(
    F32(f32),
    F64(f64),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64)
);

/// Row `i` is `buffer[i * stride]`, unless it is NaN or `nulls` marks it.
#[derive(Clone, Debug)]
pub struct Numbers {
    pub buffer: Buffer,
    pub len: usize,
    pub stride: usize,
    pub nulls: Option<NullBuffer>,
    /// Nanoseconds in one unit of a date or time; otherwise 1.
    pub tick: i64,
}

impl Numbers {
    pub fn new<T: arrow_buffer::ArrowNativeType>(values: impl Into<ScalarBuffer<T>>) -> Self
    where
        Buffer: From<ScalarBuffer<T>>,
    {
        let values = values.into();
        Self { len: values.len(), buffer: values.into(), stride: 1, nulls: None, tick: 1 }
    }

    /// Keeps integers exact if one type holds them all.
    pub fn from_numbers(numbers: &[Option<Number>]) -> Self {
        fn integers<T: TryFrom<i128> + Default>(numbers: &[Option<Number>]) -> Option<Vec<T>> {
            let convert = |number: &Option<Number>| match number {
                None => Some(T::default()),
                Some(Number::Integer(integer)) => T::try_from(*integer).ok(),
                Some(Number::Float(_)) => None,
            };
            numbers.iter().map(convert).collect()
        }
        let exact = integers::<i64>(numbers).map(Self::new::<i64>);
        let Some(exact) = exact.or_else(|| integers::<u64>(numbers).map(Self::new::<u64>)) else {
            let floats = numbers.iter().map(|number| number.map_or(f64::NAN, Number::to_f64));
            return Self::new::<f64>(floats.collect::<Vec<_>>());
        };
        let nulls = numbers.contains(&None).then(|| numbers.iter().map(Option::is_some).collect());
        Self { nulls, ..exact }
    }

    pub(crate) fn domain(&self) -> Domain {
        match self.native_domain() {
            Domain::Signed { .. } => Domain::Signed { tick: self.tick },
            other => other,
        }
    }

    pub(crate) fn keys(&self, rows: std::ops::Range<usize>) -> Vec<Option<u64>> {
        self.by_key(|key| key, Collect(rows))
    }

    /// Reads a value from each cache line of `rows`. In order, that is far faster than the
    /// scattered first reads that a tree would make.
    pub(crate) fn prefetch(&self, rows: std::ops::Range<usize>) {
        std::hint::black_box(self.by_key(|key| key.is_some(), Collect(rows.step_by(8))));
    }

    /// A short run of consecutive keys, and each row's place in it, if the column holds only such
    /// integers and the least comes early. Labels usually do, and this needs no look-up.
    pub(crate) fn as_small_integers(&self) -> Option<(Vec<u64>, Codes)> {
        const SPAN: u64 = 1 << 7;
        let early = self.keys(0..self.len.min(1024)).into_iter().flatten();
        let least = early.min().filter(|_| self.domain() != Domain::Float)?;
        let (mut codes, mut most) = (Vec::with_capacity(self.len), 0);
        for rows in ranges(self.len, 1 << 12) {
            let place =
                |key: u64| key.checked_sub(least).map_or(SPAN, |place| place.min(SPAN)) as i16;
            let places = self.by_key(|key| key.map_or(MISSING as i16, place), Collect(rows));
            most = places.iter().fold(most, |most, &place| place.max(most));
            if most == SPAN as i16 {
                return None;
            }
            codes.extend(places.into_iter().map(|place| place as i8));
        }
        Some(((least..=least + most as u64).collect(), Codes::I8(codes.into())))
    }

    pub(crate) fn has_missing(&self) -> bool {
        ranges(self.len, 1024).any(|rows| self.keys(rows).contains(&None))
    }

    /// Every row as a float, with NaN where it is missing.
    pub fn to_floats(&self) -> Vec<f64> {
        if let (Buffer::F64(floats), None, 1) = (&self.buffer, &self.nulls, self.stride) {
            return floats.to_vec();
        }
        let domain = self.domain();
        let float = |key: Option<u64>| key.map_or(f64::NAN, |key| domain.number(key).to_f64());
        self.by_key(float, Collect(0..self.len))
    }

    /// The distinct keys as they first occur, and each row's place among them, unless there are
    /// more than `limit`.
    pub(crate) fn factorize(&self, limit: usize) -> Option<(Vec<u64>, Codes)> {
        let (mut keys, mut places) = (Vec::new(), HashMap::default());
        let mut codes = CodesBuilder::with_capacity(self.len);
        let mut chunk = Vec::new();
        // Small integers, the usual categories, are found here without hashing.
        let mut recent = [(0, MISSING); 256];
        for rows in ranges(self.len, 1024) {
            chunk.clear();
            chunk.extend(self.keys(rows).into_iter().map(|key| {
                let Some(key) = key else { return MISSING };
                let slot = &mut recent[(key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize];
                if slot.0 != key || slot.1 == MISSING {
                    *slot = (key, place_of(key, &mut places, &mut keys));
                }
                slot.1
            }));
            if keys.len() > limit {
                return None;
            }
            codes.extend(&chunk, keys.len());
        }
        Some((keys, codes.finish()))
    }

    /// Each row's bin: the number of `edges` below it.
    pub(crate) fn bin(&self, edges: &[Number]) -> Codes {
        let domain = self.domain();
        let keys: Vec<u64> = edges.iter().filter_map(|&edge| domain.floor_key(edge)).collect();
        let below_every_key = edges.len() - keys.len();
        let mut codes = CodesBuilder::with_capacity(self.len);
        let bin = |key| (below_every_key + keys.partition_point(|&edge| edge < key)) as i32;
        for rows in ranges(self.len, 1024) {
            let bins = self.by_key(|key| key.map_or(MISSING, bin), Collect(rows));
            codes.extend(&bins, edges.len() + 1);
        }
        codes.finish()
    }
}

#[inline(never)]
fn place_of(key: u64, places: &mut HashMap<u64, i32>, keys: &mut Vec<u64>) -> i32 {
    *places.entry(key).or_insert_with(|| {
        keys.push(key);
        keys.len() as i32 - 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_midpoint_separates_its_neighbours() {
        let pairs = [(0.1, 0.2), (1.0, 1.0f64.next_up()), (f64::NEG_INFINITY, f64::INFINITY)];
        for (low, high) in pairs {
            let cut = Domain::Float.midpoint(float_key(low), float_key(high)).to_f64();
            assert!(low <= cut && cut < high);
        }
        assert_eq!(Domain::Float.midpoint(float_key(0.1), float_key(0.2)), Number::Float(0.15));
        assert_eq!(Domain::Unsigned.midpoint(1 << 53, (1 << 53) + 1), Number::Integer(1 << 53));
    }

    #[test]
    fn cuts_outside_a_domain_take_all_or_none_of_it() {
        assert_eq!(Domain::Unsigned.floor_key(Number::Float(-0.5)), None);
        assert_eq!(Domain::Signed { tick: 1 }.floor_key(Number::Float(1e300)), Some(u64::MAX));
    }
}
