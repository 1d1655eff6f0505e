//! A table with one place for each key: far quicker than a hash map, but it may forget.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

/// The answer for a key that was forgotten, or never known.
pub const UNSEEN: i32 = -2;

const PLACES_PER_KEY: usize = 16;
const MOST_PLACES: usize = 1 << 12;
/// With few keys, one of this many ways to place them almost surely keeps them all apart.
const MOST_SEEDS: u64 = 32;

#[derive(Default)]
pub struct Recall {
    places: Vec<([u64; 2], i32)>,
    seed: u64,
    factors: [u64; 2],
}

impl Recall {
    #[inline]
    pub fn reader(&self) -> impl Fn(u128) -> i32 {
        let (places, factors) = (self.places.as_slice(), self.factors);
        move |key| match places.get(place_of(key, factors, places.len())) {
            Some(&([low, high], code)) if low == key as u64 && high == (key >> 64) as u64 => code,
            _ => UNSEEN,
        }
    }

    /// Takes in `key`, which is one of `all`.
    #[inline]
    pub fn learn(&mut self, key: u128, code: i32, all: &HashMap<u128, i32>) {
        let wanted = (PLACES_PER_KEY * all.len()).next_power_of_two().min(MOST_PLACES);
        if wanted <= self.places.len() && (self.put(key, code) || self.seed >= MOST_SEEDS) {
            return;
        }
        loop {
            self.seed += 1;
            self.factors = [0, 1].map(|half| FixedState::with_seed(self.seed).hash_one(half) | 1);
            self.places = vec![([0; 2], UNSEEN); wanted];
            if all.iter().all(|(&key, &code)| self.put(key, code)) || self.seed >= MOST_SEEDS {
                return;
            }
        }
    }

    /// Whether the key's place held no other.
    #[inline]
    fn put(&mut self, key: u128, code: i32) -> bool {
        let (place, halves) =
            (place_of(key, self.factors, self.places.len()), [key as u64, (key >> 64) as u64]);
        let (before, known) = std::mem::replace(&mut self.places[place], (halves, code));
        known == UNSEEN || before == halves
    }
}

/// `len` is a power of two.
#[inline]
fn place_of(key: u128, [low, high]: [u64; 2], len: usize) -> usize {
    let mixed =
        (key as u64).wrapping_mul(low).wrapping_add(((key >> 64) as u64).wrapping_mul(high));
    (mixed >> (u64::BITS - MOST_PLACES.ilog2())) as usize & len.wrapping_sub(1)
}
