//! A code for each key, with a quick way to recall most of them.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

/// What is recalled of a key that must be looked up.
pub const UNSEEN: i32 = -2;

const PLACES_PER_KEY: usize = 16;
const MAX_PLACES: usize = 1 << 12;

#[derive(Default)]
pub struct KeyCodes {
    all: HashMap<u128, i32>,
    /// One place for each key, which it may lose to another.
    places: Vec<([u64; 2], i32)>,
    factors: [u64; 2],
    /// Since the places were last dealt.
    look_ups: usize,
}

impl KeyCodes {
    #[inline]
    pub fn look_up(&mut self, key: u128, new_code: impl FnOnce() -> i32) -> i32 {
        self.look_ups += 1;
        *self.all.entry(key).or_insert_with(new_code)
    }

    /// Far quicker than [`Self::look_up`], but it may answer `UNSEEN` for any key.
    #[inline]
    pub fn recall(&mut self) -> impl Fn(u128) -> i32 {
        if self.look_ups > 4 * self.all.len() + 256 {
            self.deal_places();
        }
        let (places, factors) = (self.places.as_slice(), self.factors);
        move |key| match places.get(place_of(key, factors, places.len())) {
            Some(&([low, high], code)) if low == key as u64 && high == (key >> 64) as u64 => code,
            _ => UNSEEN,
        }
    }

    /// Each deal differs from the last, so few keys soon find one that keeps them all apart.
    fn deal_places(&mut self) {
        let len = (PLACES_PER_KEY * self.all.len()).next_power_of_two().min(MAX_PLACES);
        self.factors = [0, 1].map(|half| FixedState::with_seed(half).hash_one(self.factors) | 1);
        (self.places, self.look_ups) = (vec![([0; 2], UNSEEN); len], 0);
        for (&key, &code) in &self.all {
            let place = &mut self.places[place_of(key, self.factors, len)];
            // A key that came earlier is likely to be commoner.
            if place.1 == UNSEEN || code < place.1 {
                *place = ([key as u64, (key >> 64) as u64], code);
            }
        }
    }
}

/// The rows of `codes` that are `UNSEEN`.
#[inline]
pub fn unseen(codes: &mut [i32]) -> impl Iterator<Item = (usize, &mut i32)> {
    // Usually there are none, which this finds many rows at a time.
    let any = codes.iter().fold(false, |any, &code| any | (code == UNSEEN));
    let codes = if any { codes } else { &mut [] };
    codes.iter_mut().enumerate().filter(|(_, code)| **code == UNSEEN)
}

/// `len` is a power of two.
#[inline]
fn place_of(key: u128, [low, high]: [u64; 2], len: usize) -> usize {
    let mixed =
        (key as u64).wrapping_mul(low).wrapping_add(((key >> 64) as u64).wrapping_mul(high));
    (mixed >> (u64::BITS - MAX_PLACES.ilog2())) as usize & len.wrapping_sub(1)
}
