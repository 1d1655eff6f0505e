//! A code for each key: a hash map, behind a direct-mapped cache.
//!
//! A column usually has few distinct values, each met very often. Reading the cache takes one
//! multiply-shift hash and one comparison, with no probing. Callers first [`recall`](KeyCodes::recall) a
//! whole chunk of rows, and then look up in the map only those that the cache missed.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

/// What the cache answers for a key that it does not hold.
pub const UNSEEN: i32 = -2;

const SLOTS_PER_KEY: usize = 16;
const MAX_SLOTS: usize = 1 << 12;

#[derive(Default)]
pub struct KeyCodes {
    all: HashMap<u128, i32>,
    /// The cache: a key and its code in each slot. Of keys that share a slot, it holds only one.
    slots: Vec<([u64; 2], i32)>,
    /// The multipliers of the hash that gives a key its slot.
    factors: [u64; 2],
    /// The look-ups in the map since the cache was built. Many misses make it worth building again.
    look_ups: usize,
}

impl KeyCodes {
    /// The code of `key`, which is `new_code()` if the key is new.
    #[inline]
    pub fn look_up(&mut self, key: u128, new_code: impl FnOnce() -> i32) -> i32 {
        self.look_ups += 1;
        *self.all.entry(key).or_insert_with(new_code)
    }

    /// A reader of the cache. It is far quicker than [`Self::look_up`], but may answer `UNSEEN` for
    /// any key.
    #[inline]
    pub fn recall(&mut self) -> impl Fn(u128) -> i32 {
        if self.look_ups > 4 * self.all.len() + 256 {
            self.rebuild_cache();
        }
        let slots = self.slots.as_slice();
        let factors = self.factors;
        move |key| match slots.get(slot_of(key, factors, slots.len())) {
            Some(&([low, high], code)) if low == key as u64 && high == (key >> 64) as u64 => code,
            _ => UNSEEN,
        }
    }

    /// Fills the cache under a new hash. If the keys are few, some hash soon keeps them all apart.
    fn rebuild_cache(&mut self) {
        let len = (SLOTS_PER_KEY * self.all.len()).next_power_of_two().min(MAX_SLOTS);
        self.factors = [0, 1].map(|half| FixedState::with_seed(half).hash_one(self.factors) | 1);
        self.slots = vec![([0; 2], UNSEEN); len];
        self.look_ups = 0;
        for (&key, &code) in &self.all {
            let slot = &mut self.slots[slot_of(key, self.factors, len)];
            // A key that came earlier is likely to be commoner.
            if slot.1 == UNSEEN || code < slot.1 {
                *slot = ([key as u64, (key >> 64) as u64], code);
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

/// The slot of `key` in a cache of `len` slots, which is a power of two.
#[inline]
fn slot_of(key: u128, [low, high]: [u64; 2], len: usize) -> usize {
    let mixed =
        (key as u64).wrapping_mul(low).wrapping_add(((key >> 64) as u64).wrapping_mul(high));
    (mixed >> (u64::BITS - MAX_SLOTS.ilog2())) as usize & len.wrapping_sub(1)
}
