//! A tree compiled for prediction: every test becomes a *gate* of one shape, passed without a branch.

use std::ops::Range;
use std::sync::Arc;

use super::deal::{BLEND, STOP};
use super::prepare::{Form, Prepared};
use super::route::{Listing, UNPLACED, side_of_cut};
use super::tile::{NO_KEY, Tile};
use super::{Missing, Model, Node, Split, Test};
use crate::input::Domain;

/// Gates pay for themselves from this many rows, and two more for each node.
const GATED_ROWS: usize = 256;
/// Their tables may take this many words a row, up to a limit, since the model keeps them.
const TABLE_WORDS_PER_ROW: usize = 4;
const MOST_TABLE_WORDS: usize = 1 << 24;
/// Copying this many cells into a tile costs about what a gate saves on one step.
const CELLS_PER_STEP: usize = 8;
/// The words in a cache line.
const LINE_WORDS: usize = 16;

/// A row moves on to the gate at `first`, plus the gate's entry for its code, plus 1 if its key
/// under `mask` passes `last_low`, and 1 more if it has no key. A gate reads a code or a key or
/// neither, and the parts that it leaves blank add nothing. To fit in half a cache line, two
/// fields serve a second purpose in a gate that reads no key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gate {
    /// All bits for a number, and the second branch's for a level; or else [`Self::shift`].
    pub mask: u64,
    /// Or else [`Self::end`].
    pub last_low: u64,
    /// Where the gate's column starts among a tile's keys, and among its codes.
    pub keys: u32,
    pub codes: u32,
    /// The word of [`Gates::tables`] that has the entry for code 0.
    pub word: u32,
    pub first: u32,
}

#[derive(Debug, Default)]
pub struct Gates {
    pub forms: Vec<Form>,
    /// The mean depth of the training rows.
    pub depth: usize,
    /// The root's is the last.
    pub gates: Vec<Gate>,
    /// All the entries for one code of a column lie together, so a row reads few cache lines.
    pub tables: Vec<u32>,
    /// A power of two.
    pub entry_bits: u32,
    pub coded: Vec<Coded>,
    /// The features that are read by key. A level's key is a single bit.
    pub keyed: Vec<usize>,
}

/// A feature that is read by code.
#[derive(Debug)]
pub struct Coded {
    pub feature: usize,
    /// Its part of the tables, in which each code has `stride` words.
    pub words: Range<usize>,
    pub stride: u32,
}

impl Gate {
    /// A gate that reads nothing, and keeps its rows.
    fn ending_at(end: u32) -> Self {
        Self { last_low: end.into(), ..Self::default() }
    }

    #[inline]
    pub fn is_end(&self) -> bool {
        self.keys | self.codes == 0
    }

    /// Where the gate's entry lies in a word of its table.
    #[inline]
    pub fn shift(&self) -> u32 {
        self.mask as u32
    }

    /// The node that answers, or `BLEND`.
    #[inline]
    pub fn end(&self) -> u32 {
        self.last_low as u32
    }
}

impl Gates {
    /// The model's gates for `rows` rows of `columns`, if they will save time.
    pub fn serving(model: &Model, columns: &[Prepared], rows: usize) -> Option<Arc<Self>> {
        if rows < GATED_ROWS + 2 * model.tree.nodes.len() {
            return None;
        }
        let forms: Vec<Form> = columns.iter().map(Prepared::form).collect();
        if let Some(kept) = model.gates.get().filter(|kept| kept.forms == forms) {
            return Some(kept.clone());
        }
        let read = forms.iter().filter(|&&form| form != Form::Unread).count();
        if read > CELLS_PER_STEP * model.tree.mean_depth() {
            return None;
        }
        let most_words = MOST_TABLE_WORDS.min(TABLE_WORDS_PER_ROW * rows);
        let gates = Arc::new(Self::new(model, &forms, most_words)?);
        model.gates.get_or_init(|| gates.clone());
        Some(gates)
    }

    /// `None` if the tables would pass `most_words`, or if a cut lies where keys cannot show it.
    fn new(model: &Model, columns: &[Form], most_words: usize) -> Option<Self> {
        let nodes = &model.tree.nodes;
        let mut builder = Builder::new(model, columns, most_words)?;
        let mut of_node = vec![Gate::default(); nodes.len()];
        for (id, node) in nodes.iter().enumerate().rev() {
            of_node[id] = builder.node(id, node, &of_node[node.children.clone()])?;
        }
        builder.place(&of_node[..1]);
        Some(builder.built)
    }
}

/// Besides its children, a split may need a way out for the rows it cannot place, and one for those
/// that it stops.
fn exits(split: &Split) -> usize {
    let places_all = matches!(split.missing, Missing::Child(_)) && split.surrogates.is_empty();
    split.branches() + if places_all && !split.test.rule.is_multiway() { 0 } else { 2 }
}

struct Builder<'a> {
    built: Gates,
    model: &'a Model,
    columns: &'a [Form],
    /// By feature: the parts of its next gate that say where to read.
    blanks: Vec<Gate>,
}

impl<'a> Builder<'a> {
    fn new(model: &'a Model, columns: &'a [Form], most_words: usize) -> Option<Self> {
        let (mut tests, mut most_exits) = (vec![0; columns.len()], 2);
        for split in model.tree.splits() {
            split.tests().for_each(|test| tests[test.feature] += 1);
            most_exits = most_exits.max(exits(split));
        }
        let entry_bits = most_exits.next_power_of_two().ilog2().next_power_of_two();
        let codes = |feature: usize| model.features[feature].levels() + 1;
        let is_number = |feature: usize| matches!(columns[feature], Form::Numbers(_));
        let read = || (0..columns.len()).filter(|&feature| columns[feature] != Form::Unread);
        // Beside numbers, levels that fit in a key are read as one too, which spares the tables.
        let all_keyed = most_exits == 2
            && read().any(is_number)
            && read().all(|feature| codes(feature) <= u64::BITS as usize);

        let mut built = Gates {
            entry_bits,
            forms: columns.to_vec(),
            depth: model.tree.mean_depth(),
            ..Gates::default()
        };
        // The first word stays 0, for the gates that have no table.
        let (mut blanks, mut end) = (vec![Gate::default(); columns.len()], 1usize);
        for feature in read() {
            if all_keyed || is_number(feature) {
                blanks[feature].keys = Tile::start(built.keyed.len());
                built.keyed.push(feature);
            } else {
                let words = (tests[feature] * entry_bits as usize).div_ceil(32);
                let stride = if words < LINE_WORDS { words.next_power_of_two() } else { words };
                let start = end.next_multiple_of(LINE_WORDS);
                end = start + stride * codes(feature);
                (blanks[feature].codes, blanks[feature].word) =
                    (Tile::start(built.coded.len()), start as u32);
                built.coded.push(Coded { feature, words: start..end, stride: stride as u32 });
            }
        }
        (end <= most_words).then(|| {
            built.tables = vec![0; end];
            Self { built, model, columns, blanks }
        })
    }

    /// Surrogates become a chain of gates, each of which leaves to the next what it cannot place.
    fn node(&mut self, id: usize, node: &Node, children: &[Gate]) -> Option<Gate> {
        let stop = Gate::ending_at(id as u32);
        let Some(split) = &node.split else { return Some(stop) };
        let (mut unplaced, mut missing) = match split.missing {
            Missing::Child(child) => (children[child as usize], child),
            Missing::Blend => (Gate::ending_at(BLEND), UNPLACED),
            Missing::Stop => (stop, UNPLACED),
        };
        for surrogate in split.surrogates.iter().rev() {
            let sides = [0, 1].map(|side| children[side ^ usize::from(surrogate.flipped)]);
            unplaced = self.test(&surrogate.test, &sides, [unplaced, stop], UNPLACED)?;
            missing = UNPLACED;
        }
        self.test(&split.test, children, [unplaced, stop], missing)
    }

    /// `others` are the gates of the rows that `test` leaves unplaced, and of those that it stops.
    fn test(
        &mut self,
        test: &Test,
        children: &[Gate],
        others: [Gate; 2],
        missing: u32,
    ) -> Option<Gate> {
        match self.columns[test.feature] {
            Form::Unread => Some(others[0]),
            Form::Numbers(domain) => self.cut(test, domain, [children[0], children[1], others[0]]),
            Form::Levels => Some(self.look_up(test, children, others, missing)),
        }
    }

    fn cut(&mut self, test: &Test, domain: Domain, mut exits: [Gate; 3]) -> Option<Gate> {
        let last_low = domain.last_key_up_to(test.rule.cut().map(|cut| cut.value));
        match last_low {
            Some(shared) if shared == NO_KEY - 1 => return None,
            Some(_) => {}
            None => exits[0] = exits[1],
        }
        let last_low = last_low.unwrap_or(0).min(NO_KEY - 1);
        Some(Gate {
            mask: u64::MAX,
            last_low,
            first: self.place(&exits),
            ..self.blanks[test.feature]
        })
    }

    fn look_up(&mut self, test: &Test, children: &[Gate], others: [Gate; 2], missing: u32) -> Gate {
        let levels = self.model.features[test.feature].levels() as u32;
        let listing = Listing::of(&test.rule, missing);
        let exit = |outcome| match outcome {
            UNPLACED => children.len() as u32,
            STOP => children.len() as u32 + 1,
            child => child,
        };
        // The exit of unlisted levels trades places with the first, so that their entries stay 0.
        let usual = listing.as_ref().map_or(0, |listing| exit(listing.unlisted));
        let mut exits = smallvec::SmallVec::<[Gate; 4]>::from_slice(children);
        if missing == UNPLACED || test.rule.is_multiway() {
            exits.extend(others);
        }
        exits.swap(0, usual as usize);
        let mut gate = Gate { first: self.place(&exits), ..self.blanks[test.feature] };

        let Gates { tables, coded, entry_bits, .. } = &mut self.built;
        let column = coded.binary_search_by_key(&test.feature, |coded| coded.feature);
        let stride = column.ok().map(|column| coded[column].stride);
        let (tables, word, shift) = (tables.as_mut_slice(), gate.word, gate.shift());
        let enter = |(code, outcome): (u32, u32)| {
            let entry = match exit(outcome) {
                0 => usual,
                exit if exit == usual => 0,
                exit => exit,
            };
            match stride {
                Some(stride) => tables[(word + code * stride) as usize] |= entry << shift,
                None => gate.mask |= u64::from(entry) << code,
            }
        };
        if let Some(listing) = listing {
            listing.exceptions().chain([(levels, missing)]).for_each(enter);
        } else {
            let side = side_of_cut(levels, test.rule.cut(), missing);
            (0..=levels).map(|code| (code, side(code))).for_each(enter);
        }
        if stride.is_some() {
            let (next, bit) = (&mut self.blanks[test.feature], shift + *entry_bits);
            (next.word, next.mask) = (gate.word + bit / 32, (bit % 32).into());
        }
        gate
    }

    /// Adds `gates` side by side, and returns where they start. An end leads to itself.
    fn place(&mut self, gates: &[Gate]) -> u32 {
        let first = self.built.gates.len() as u32;
        let placed = |(&gate, own): (&Gate, u32)| Gate {
            first: if gate.is_end() { own } else { gate.first },
            ..gate
        };
        self.built.gates.extend(gates.iter().zip(first..).map(placed));
        first
    }
}
