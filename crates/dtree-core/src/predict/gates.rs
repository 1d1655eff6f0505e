//! A tree compiled for prediction: every test becomes a [`Gate`].

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::input::Domain;
use crate::model::align::{AlignedColumn, ColumnType};
use crate::model::route::{UNPLACED, side_of_cut};
use crate::model::row_partition::{FRACTIONAL, STOP};
use crate::model::{Condition, Missing, Model, Node, Split};
use crate::predict::gate::{Gate, Latch, MAX_GATES, PROXY_COLUMNS, PROXY_LEVELS, Passage};
use crate::predict::tile::BatchLayout;
use crate::util::simd::LINE_BYTES;

/// Gates pay for themselves from this many rows, and two more for each node.
const GATED_ROWS: usize = 256;
/// Their tables may take this many words a row, up to a limit, since the model keeps them.
const TABLE_WORDS_PER_ROW: usize = 4;
const MAX_TABLE_WORDS: usize = 1 << 24;
/// Copying this many cells into a tile costs about what a gate saves on one step.
const CELLS_PER_STEP: usize = 8;
/// The words in a cache line.
const LINE_WORDS: usize = LINE_BYTES / size_of::<u32>();

#[derive(Debug)]
pub struct Gates {
    pub forms: Vec<ColumnType>,
    /// The mean depth of the training rows.
    pub depth: usize,
    /// The root's is the last.
    pub gates: Vec<Gate>,
    /// Each gate's, if none reads a proxy.
    pub latches: Vec<Latch>,
    pub tile: BatchLayout,
    /// All the entries for one code of a column lie together, so a row reads few cache lines.
    pub tables: Vec<u32>,
    /// A power of two.
    pub entry_bits: u32,
    pub coded: Vec<Coded>,
    /// The features that are read by proxy.
    pub proxied: Vec<usize>,
}

/// A feature that is read by code.
#[derive(Debug)]
pub struct Coded {
    pub feature: usize,
    /// Its part of the tables, in which each code has `stride` words.
    pub words: Range<usize>,
    pub stride: u16,
}

impl Gates {
    /// The model's gates for `rows` rows of `columns`, if they will save time.
    pub fn serving(
        model: &Model,
        cache: Option<&OnceLock<Arc<Self>>>,
        columns: &[AlignedColumn],
        rows: usize,
    ) -> Option<Arc<Self>> {
        if rows < GATED_ROWS + 2 * model.tree.nodes.len() {
            return None;
        }
        let forms: Vec<ColumnType> = columns.iter().map(AlignedColumn::form).collect();
        if let Some(kept) = cache.and_then(OnceLock::get).filter(|kept| kept.forms == forms) {
            return Some(kept.clone());
        }
        let read = forms.iter().filter(|&&form| form != ColumnType::Unread).count();
        if read > CELLS_PER_STEP * model.tree.mean_depth() {
            return None;
        }
        let most_words = MAX_TABLE_WORDS.min(TABLE_WORDS_PER_ROW * rows);
        let gates = Arc::new(Self::new(model, &forms, most_words)?);
        if let Some(cache) = cache {
            cache.get_or_init(|| gates.clone());
        }
        Some(gates)
    }

    /// `None` if the tables would pass `most_words`, or if gates cannot show the tree.
    fn new(model: &Model, columns: &[ColumnType], most_words: usize) -> Option<Self> {
        let nodes = &model.tree.nodes;
        let mut builder = Builder::new(model, columns, most_words)?;
        let mut of_node = vec![Gate::default(); nodes.len()];
        for (id, node) in nodes.iter().enumerate().rev() {
            of_node[id] = builder.node(id, node, &of_node[node.children.clone()])?;
        }
        builder.place(&of_node[..1]);
        let mut built = builder.built;
        if built.proxied.is_empty() {
            built.latches = built.gates.iter().map(|gate| gate.latch).collect();
        }
        (built.gates.len() <= MAX_GATES).then_some(built)
    }
}

/// Besides its children, a split may need a way out for the rows it cannot place, and one for those
/// that it stops.
fn exits(split: &Split) -> usize {
    let places_all = matches!(split.missing, Missing::Child(_)) && split.surrogates.is_empty();
    split.branches() + if places_all && split.unlisted != Some(Missing::Stop) { 0 } else { 2 }
}

struct Builder<'a> {
    built: Gates,
    model: &'a Model,
    columns: &'a [ColumnType],
    /// By feature: the bits of each code's words that gates have taken.
    taken_bits: Vec<u32>,
}

impl<'a> Builder<'a> {
    fn new(model: &'a Model, columns: &'a [ColumnType], most_words: usize) -> Option<Self> {
        let (mut conditions, mut most_exits) = (vec![0; columns.len()], 2);
        for split in model.tree.splits() {
            split.conditions().for_each(|condition| conditions[condition.feature] += 1);
            most_exits = most_exits.max(exits(split));
        }
        let entry_bits = most_exits.next_power_of_two().ilog2().next_power_of_two();
        let codes = |feature: usize| model.features[feature].levels() + 1;
        let is_number = |feature: usize| matches!(columns[feature], ColumnType::Numbers(_));
        let read = || (0..columns.len()).filter(|&feature| columns[feature] != ColumnType::Unread);
        // Beside numbers, levels that fit in a proxy are read as one too, which spares the tables.
        let all_proxied = most_exits == 2
            && read().any(is_number)
            && read().all(|feature| codes(feature) <= PROXY_LEVELS);

        let (proxied, by_code): (Vec<_>, Vec<_>) =
            read().partition(|&feature| all_proxied || is_number(feature));

        if proxied.len() > PROXY_COLUMNS {
            return None;
        }

        // The first word stays 0, for the gates that have no table.
        let (mut coded, mut end) = (Vec::new(), 1usize);
        for feature in by_code {
            let words = (conditions[feature] * entry_bits as usize).div_ceil(32);
            let stride = if words < LINE_WORDS { words.next_power_of_two() } else { words };
            let start = end.next_multiple_of(LINE_WORDS);
            end = start + stride * codes(feature);
            coded.push(Coded { feature, words: start..end, stride: stride.try_into().ok()? });
        }
        let built = Gates {
            forms: columns.to_vec(),
            depth: model.tree.mean_depth(),
            gates: Vec::new(),
            latches: Vec::new(),
            tile: BatchLayout::new(coded.len())?,
            tables: (end <= most_words).then(|| vec![0; end])?,
            entry_bits,
            coded,
            proxied,
        };
        Some(Self { built, model, columns, taken_bits: vec![0; columns.len()] })
    }

    /// Which column of proxies `feature` has, if it is read so.
    fn proxy_column(&self, feature: usize) -> Option<u8> {
        self.built.proxied.binary_search(&feature).ok().map(|column| column as u8)
    }

    /// A gate that reads the level of `feature` and, if that is by code, which of the coded it is.
    fn reading_level(&mut self, feature: usize) -> (Gate, Option<usize>) {
        if let Some(column) = self.proxy_column(feature) {
            return (Gate::by_level(column), None);
        }
        let Gates { coded, tile, entry_bits, .. } = &self.built;
        let column = coded.partition_point(|coded| coded.feature < feature);
        let latch = Latch::new(tile.start(column) as u16, self.taken_bits[feature]);
        self.taken_bits[feature] += entry_bits;
        (Gate::by_code(latch), Some(column))
    }

    /// Surrogates become a chain of gates, each of which leaves to the next what it cannot place.
    fn node(&mut self, id: usize, node: &Node, children: &[Gate]) -> Option<Gate> {
        let stop = Gate::ending_at(id as u32);
        let Some(split) = &node.split else { return Some(stop) };
        let (mut unplaced, mut missing) = match split.missing {
            Missing::Child(child) => (children[child as usize], child),
            Missing::Fractional => (Gate::ending_at(FRACTIONAL), UNPLACED),
            Missing::Stop => (stop, UNPLACED),
        };
        for surrogate in split.surrogates.iter().rev() {
            let sides = [0, 1].map(|side| children[side ^ usize::from(surrogate.flipped)]);
            unplaced =
                self.condition(&surrogate.condition, &sides, [unplaced, stop], UNPLACED, UNPLACED)?;
            missing = UNPLACED;
        }
        let unlisted = match split.unlisted_outcome(missing) {
            FRACTIONAL => UNPLACED,
            outcome => outcome,
        };
        self.condition(&split.condition, children, [unplaced, stop], missing, unlisted)
    }

    /// `others` are the gates of the rows that `condition` leaves unplaced, and of those that it stops.
    fn condition(
        &mut self,
        condition: &Condition,
        children: &[Gate],
        others: [Gate; 2],
        missing: u32,
        unlisted: u32,
    ) -> Option<Gate> {
        match self.columns[condition.feature] {
            ColumnType::Unread => Some(others[0]),
            ColumnType::Numbers(domain) => {
                self.cut(condition, domain, [children[0], children[1], others[0]])
            }
            ColumnType::LevelStats => {
                Some(self.look_up(condition, children, others, missing, unlisted))
            }
        }
    }

    fn cut(&mut self, condition: &Condition, domain: Domain, mut exits: [Gate; 3]) -> Option<Gate> {
        let last_key = domain.last_key_up_to(condition.kind.cut().map(|cut| cut.value));
        if last_key.is_none() {
            exits[0] = exits[1];
        }
        let last_low = domain.last_proxy_up_to(last_key.unwrap_or(u64::MAX))?;
        Some(
            Gate::by_cut(self.proxy_column(condition.feature)?, last_low)
                .leading_to(self.place(&exits)),
        )
    }

    fn look_up(
        &mut self,
        condition: &Condition,
        children: &[Gate],
        others: [Gate; 2],
        missing: u32,
        unlisted: u32,
    ) -> Gate {
        let levels = self.model.features[condition.feature].levels() as u32;
        let listing = condition.kind.groups();
        let exit = |outcome| match outcome {
            UNPLACED => children.len() as u32,
            STOP => children.len() as u32 + 1,
            child => child,
        };
        // The exit of unlisted levels trades places with the first, so that their entries stay 0.
        let usual = listing.map_or(0, |_| exit(unlisted));
        let mut exits = smallvec::SmallVec::<[Gate; 4]>::from_slice(children);
        if missing == UNPLACED || unlisted == STOP {
            exits.extend(others);
        }
        exits.swap(0, usual as usize);
        let (gate, column) = self.reading_level(condition.feature);
        let mut gate = gate.leading_to(self.place(&exits));

        let Gates { tables, coded, .. } = &mut self.built;
        let (word, shift) = (usize::from(gate.latch.word), gate.latch.shift());
        let mut entries = column.map(|column| {
            let Coded { words, stride, .. } = &coded[column];
            (&mut tables[words.start + word..], usize::from(*stride))
        });
        let enter = |(code, outcome): (u32, u32)| {
            let entry = match exit(outcome) {
                0 => usual,
                exit if exit == usual => 0,
                exit => exit,
            };
            match &mut entries {
                Some((words, stride)) => words[code as usize * *stride] |= entry << shift,
                None => gate.divert(code, entry),
            }
        };
        if let Some(listing) = listing {
            listing.members().iter().copied().chain([(levels, missing)]).for_each(enter);
        } else {
            let side = side_of_cut(levels, condition.kind.cut(), missing);
            (0..=levels).map(|code| (code, side(code))).for_each(enter);
        }
        gate
    }

    /// Adds `gates` side by side, and returns where they start. An end leads to itself.
    fn place(&mut self, gates: &[Gate]) -> u32 {
        let first = self.built.gates.len() as u32;
        let placed =
            |(&gate, own): (&Gate, u32)| if gate.is_end() { gate.leading_to(own) } else { gate };
        self.built.gates.extend(gates.iter().zip(first..).map(placed));
        first
    }
}
