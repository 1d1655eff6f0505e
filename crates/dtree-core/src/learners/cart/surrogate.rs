//! Surrogates: for each other column, the split that best imitates the chosen one.
//!
//! Rows are relabelled by the side that the chosen split gives them, and counted as classes.

use std::cell::RefCell;

use crate::dataset::scale::Scale;
use crate::dataset::table::Table;
use crate::histogram::counts::{Counts, Scratch};
use crate::histogram::dense::{self, Histogram, HistogramLayout};
use crate::histogram::level_stats::{LevelStats, Sequence};
use crate::histogram::rows::{Block, Rows};
use crate::model::{Condition, ConditionKind, Groups, Missing, Split, Surrogate};
use crate::split::SearchContext;
use crate::stats::bin::Bin;
use crate::stats::label::{Label, WeightedClass};
use crate::stats::node_stats::{NodeStats, TIE};
use crate::stats::split_stats::{FIRST_SLOT, ROWS, SplitStats};
use crate::stats::task::Task;
use crate::util::parallel::map_each;

const MAX_SURROGATES: usize = 5;
/// The class of the rows that the chosen split cannot place.
const NO_SIDE: usize = 2;

/// Sums with a lane for each side and one for unplaced rows, which count in no row total.
type Sides = [f64; FIRST_SLOT + 3];

thread_local! {
    /// Kept from node to node, since a column of many levels makes it dear to clear.
    static SCRATCH: RefCell<Scratch<<WeightedClass as Label>::Bin>> = RefCell::default();
}

/// Gives `split` its surrogates, and sends what they cannot place to its heavier side.
/// `sides` holds, block by block, where the split alone sends each row.
pub fn add_surrogates<L: Label>(
    split: &mut Split,
    sides: &[Vec<u32>],
    rows: &Rows<L>,
    node: &NodeStats,
    table: &Table,
    context: &SearchContext,
) {
    let parallel = context.kernel.is_parallel(rows.len(), table.columns.len());
    let (blocks, side_means): (Vec<_>, Vec<_>) =
        map_each(parallel, rows.blocks.iter().zip(sides), |(block, sides)| {
            relabel(block, sides, node, context)
        })
        .into_iter()
        .unzip();
    let rows = Rows { blocks, lists: rows.lists.iter().map(|list| list.as_ref().into()).collect() };
    let task = Task { class_weights: vec![1.0; 3] };
    let mut stats = rows.node_stats(&task);
    let weights = [stats.values[0], stats.values[1]];
    // Every lane must exist, even an empty one.
    stats.values.fill(1.0);
    let shape = HistogramLayout::new(table, task.class_slots(), context.kernel);
    let bins = dense::count(&rows, table, &shape, shape.bins_for(rows.len()), 0.0);
    let histogram = Histogram::new(bins, 0.0, &stats);
    let counts = Counts::new((table, &shape, &task), &rows, &histogram, &stats);

    let mean = |side: usize| {
        side_means.iter().map(|sums: &[f64; 2]| sums[side]).sum::<f64>() / weights[side]
    };
    let scale = if L::REGRESSION { (node.squares / node.weight).sqrt() } else { 1.0 };
    let search = SurrogateSearch {
        tolerance: TIE * node.weight,
        upper_side: usize::from(mean(1) - mean(0) > 1e-9 * scale),
    };
    let (placed, majority) = (weights[0] + weights[1], weights[0].max(weights[1]));
    let run_length =
        if context.is_parallel_search(rows.len()) { 1 } else { context.columns.len().max(1) };
    let found = map_each(run_length == 1, context.columns.chunks(run_length), |columns| {
        let (mut scratch, mut levels) = (SCRATCH.take(), LevelStats::default());
        let others = columns.iter().filter(|&&column| column != split.condition.feature);
        let imitate = |&column: &usize| {
            let encoding = &table.columns[column];
            // Only a test that beats sending every row to the heavier side is of use.
            let to_beat = majority + 1e-10 * (placed - majority);
            let (agreeing, kind, flipped) = if let Some(sorted) = counts.sorted(column) {
                search.by_cut(&sorted, encoding.levels, &encoding.scale, to_beat)
            } else {
                counts.levels::<Sides>(column, &mut scratch, &mut levels);
                match &encoding.scale {
                    Scale::Nominal => search.by_subset(&mut levels, encoding.levels, to_beat),
                    scale => search.by_cut(&levels, encoding.levels, scale, to_beat),
                }
            }?;
            let (agreement, adjusted_agreement) =
                (agreeing / placed, (agreeing - majority) / (placed - majority));
            Some(Surrogate {
                condition: Condition::new(column, kind),
                flipped,
                agreement,
                adjusted_agreement,
            })
        };
        let found: Vec<_> = others.filter_map(imitate).collect();
        SCRATCH.set(scratch);
        found
    });
    let mut surrogates: Vec<Surrogate> = found.into_iter().flatten().collect();
    surrogates.sort_by_key(|surrogate| {
        (std::cmp::Reverse((surrogate.agreement as f32).to_bits()), surrogate.condition.feature)
    });
    surrogates.truncate(MAX_SURROGATES);
    split.surrogates = surrogates;
    split.missing =
        search.heavier(weights).map_or(Missing::Stop, |side| Missing::Child(side as u32));
}

/// The block labelled by side, and each side's weighted sum of responses or of class numbers.
fn relabel<'b, L: Label>(
    block: &'b Block<L>,
    sides: &[u32],
    node: &NodeStats,
    context: &SearchContext,
) -> (Block<'b, WeightedClass>, [f64; 2]) {
    let mut side_means = [0.0; 3];
    let labels = block.labels.iter().zip(sides).map(|(&label, &side)| {
        let (side, weight) = ((side as usize).min(NO_SIDE), context.task.weight(label));
        side_means[side] += weight
            * if L::REGRESSION { label.response() - node.values[0] } else { label.class() as f64 };
        let rows = if side == NO_SIDE { 0.0 } else { label.bin(0.0).rows() };
        WeightedClass::new(side, rows, weight)
    });
    (block.relabel(labels.collect()), [side_means[0], side_means[1]])
}

struct SurrogateSearch {
    tolerance: f64,
    /// The side of the larger mean: rpart's right, which takes its ties.
    upper_side: usize,
}

impl SurrogateSearch {
    fn heavier(&self, [first, second]: [f64; 2]) -> Option<usize> {
        ((first - second).abs() > self.tolerance).then_some(usize::from(second > first))
    }

    fn by_cut(
        &self,
        items: &impl Sequence,
        missing: u32,
        scale: &Scale,
        to_beat: f64,
    ) -> Option<(f64, ConditionKind, bool)> {
        let (len, _) = items.split_off_missing::<Sides>(missing, 0);
        let (mut whole, mut below) = (Sides::zeros(0), Sides::zeros(0));
        (0..len).for_each(|index| items.add_to(index, &mut whole));
        let (mut best_gain, mut best) = (to_beat, None);
        for index in 1..len {
            items.add_to(index - 1, &mut below);
            if items.code(index - 1) == items.code(index)
                || below.rows() < 2.0
                || whole.rows() - below.rows() < 2.0
            {
                continue;
            }
            for low_side in [0, 1] {
                let agreeing = below[FIRST_SLOT + low_side] + whole[FIRST_SLOT + 1 - low_side]
                    - below[FIRST_SLOT + 1 - low_side];
                if agreeing > best_gain + self.tolerance {
                    (best_gain, best) = (agreeing, Some((index, low_side == 1)));
                }
            }
        }
        let (index, flipped) = best?;
        Some((
            best_gain,
            ConditionKind::Threshold(scale.midpoint(items.code(index - 1), items.code(index))),
            flipped,
        ))
    }

    fn by_subset(
        &self,
        levels: &mut LevelStats,
        missing: u32,
        to_beat: f64,
    ) -> Option<(f64, ConditionKind, bool)> {
        levels.take_missing::<Sides>(missing);
        let (mut whole, mut agreeing) = (Sides::zeros(0), 0.0);
        for level in levels.iter::<Sides>() {
            whole.add(level);
            agreeing += level[FIRST_SLOT].max(level[FIRST_SLOT + 1]);
        }
        if agreeing <= to_beat + self.tolerance {
            return None;
        }
        let usual =
            self.heavier([whole[FIRST_SLOT], whole[FIRST_SLOT + 1]]).unwrap_or(self.upper_side);
        let seen = levels
            .codes()
            .iter()
            .zip(levels.iter::<Sides>())
            .filter(|(_, level)| level[ROWS] > 0.0);
        let members = seen.map(|(&code, level)| {
            let side = self.heavier([level[FIRST_SLOT], level[FIRST_SLOT + 1]]).unwrap_or(usual);
            (code, side as u32)
        });
        Some((agreeing, ConditionKind::Groups(Groups::new(2, members)), false))
    }
}
