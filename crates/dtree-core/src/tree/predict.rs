//! Sends new rows through a model, a block at a time, reading only the columns that it tests.

use super::portion::Portion;
use super::prepare::{Prepared, prepare};
use super::route::{Event, Source, side_of_cut};
use super::{Cut, Missing, Model};
use crate::count::summary::{TIE, first_greatest};
use crate::input::{Codes, Column, Consumer, with_codes};
use crate::parallel::map_each;
use crate::{Error, Result};

/// Blocks are sized so that a node gets enough rows to pay for its visit and its table of levels.
const BLOCK_ROWS: std::ops::RangeInclusive<usize> = 1 << 13..=1 << 18;
const ROWS_PER_NODE: usize = 16;

pub struct Predictor<'m> {
    model: &'m Model,
    columns: Vec<Prepared>,
    rows: usize,
    parallel: bool,
}

/// A share of a row, and the node where it ends or which it passes.
pub struct Ending {
    pub row: usize,
    pub node: usize,
    pub share: f64,
}

impl<'m> Predictor<'m> {
    /// `columns` holds the [`Model::used_features`], each with its position.
    pub fn new(
        model: &'m Model,
        columns: Vec<(usize, &Column)>,
        rows: usize,
        parallel: bool,
    ) -> Result<Self> {
        let prepare = |(index, column): (usize, &Column)| {
            let feature = &model.features[index];
            if column.rows() != rows {
                return Err(Error::Invalid(format!(
                    "column '{}' has {} rows, not {rows}",
                    feature.name,
                    column.rows()
                )));
            }
            Ok((index, prepare(feature, column)?))
        };
        let mut prepared: Vec<_> = model.features.iter().map(|_| Prepared::Unread).collect();
        for column in map_each(parallel, columns, prepare) {
            let (index, column) = column?;
            prepared[index] = column;
        }
        Ok(Self { model, columns: prepared, rows, parallel })
    }

    /// Calls `work` with each block of `out`, which has `width` entries a row, and its first row.
    fn each_block<T: Send, U: Send>(
        &self,
        out: &mut [T],
        width: usize,
        work: impl Fn(usize, &mut [T]) -> U + Sync,
    ) -> Vec<U> {
        let nodes = &self.model.tree.nodes;
        let mut rows = *BLOCK_ROWS.start();
        if self.rows > rows {
            let listed: usize = nodes
                .iter()
                .flat_map(|node| &node.split)
                .map(|split| split.test.rule.listed_levels())
                .sum();
            rows = (nodes.len() * ROWS_PER_NODE).max(listed).clamp(rows, *BLOCK_ROWS.end());
        }
        if self.parallel {
            rows = rows.min(self.rows.div_ceil(2 * rayon::current_num_threads())).max(1);
        }
        if self.blends() && self.rows > 64 {
            // Every blended row is copied into every branch, and has a sum for every class.
            let widest = nodes.iter().map(|node| node.children.len()).max().unwrap_or(1);
            rows = rows.min(((1 << 24) / widest.max(self.model.classes)).max(1));
        }
        map_each(self.parallel, out.chunks_mut(rows * width).enumerate(), |(block, out)| {
            work(block * rows, out)
        })
    }

    fn blends(&self) -> bool {
        self.model.tree.nodes[0].split.as_ref().is_some_and(|split| split.missing == Missing::Blend)
    }

    /// Calls `end` with each of `len` rows from `first`, counted from there, and where it ends.
    #[inline]
    fn each_ending(&self, first: usize, len: usize, mut end: impl FnMut(usize, &Portion)) {
        for column in &self.columns {
            if let Prepared::Numbers(numbers) = column
                && len >= 1024
            {
                numbers.prefetch(first..first + len);
            }
        }
        self.model.tree.walk(self, Portion::whole(first..first + len), |node, event, rows| {
            if event == Event::End {
                end(node, rows);
            }
        });
    }

    /// Writes `answer(node)` for the node where each row ends, or where most of it does.
    pub fn write_answers<T: Copy + Send>(&self, out: &mut [T], answer: impl Fn(usize) -> T + Sync) {
        self.each_block(out, 1, |first, out| {
            let mut most = vec![(0.0, 0); if self.blends() { out.len() } else { 0 }];
            self.each_ending(first, out.len(), |node, ended| {
                let answer = answer(node);
                if ended.shares.is_empty() {
                    return ended.indices().for_each(|row| out[row - first] = answer);
                }
                for (row, share) in ended.iter() {
                    let (greatest, holder) = most[row - first];
                    if share > greatest + TIE
                        || (share >= greatest - TIE && node < holder)
                        || greatest == 0.0
                    {
                        (most[row - first], out[row - first]) = ((share, node), answer);
                    }
                }
            });
        });
    }

    fn add_probabilities(&self, first: usize, out: &mut [f64]) {
        let classes = self.model.classes;
        self.each_ending(first, out.len() / classes, |node, ended| {
            let summary = &self.model.tree.nodes[node].summary;
            let shares: smallvec::SmallVec<[f64; 16]> =
                summary.values.iter().map(|value| value / summary.weight).collect();
            for (row, share) in ended.iter() {
                let sums = &mut out[(row - first) * classes..][..classes];
                sums.iter_mut()
                    .zip(shares.as_slice())
                    .for_each(|(sum, class)| *sum += share * class);
            }
        });
    }

    /// Adds each row's class probabilities to `out`, which starts at zero.
    pub fn write_probabilities(&self, out: &mut [f64]) {
        self.each_block(out, self.model.classes, |first, out| self.add_probabilities(first, out));
    }

    /// Writes the entry of `labels` for each row's first most probable class.
    pub fn write_classes<T: Copy + Send + Sync>(&self, out: &mut [T], labels: &[T]) {
        if !self.blends() {
            return self
                .write_answers(out, |node| labels[self.model.tree.nodes[node].summary.majority()]);
        }
        self.each_block(out, 1, |first, out| {
            let mut probabilities = vec![0.0; out.len() * self.model.classes];
            self.add_probabilities(first, &mut probabilities);
            for (label, row) in out.iter_mut().zip(probabilities.chunks(self.model.classes)) {
                *label = labels[first_greatest(row, TIE)];
            }
        });
    }

    /// Every node that each row reaches or, with `only_ends`, ends at.
    pub fn endings(&self, only_ends: bool) -> Vec<Ending> {
        let blocks = self.each_block(&mut vec![(); self.rows], 1, |first, block| {
            let mut endings = Vec::new();
            self.model.tree.walk(
                self,
                Portion::whole(first..first + block.len()),
                |node, event, rows| {
                    if (event == Event::End) == only_ends {
                        endings.extend(rows.iter().map(|(row, share)| Ending { row, node, share }));
                    }
                },
            );
            endings
        });
        blocks.into_iter().flatten().collect()
    }
}

impl Source for Predictor<'_> {
    fn levels(&self, feature: usize) -> u32 {
        self.model.features[feature].levels() as u32
    }

    #[inline]
    fn by_code<C: Consumer<u32>>(
        &self,
        feature: usize,
        map: impl Fn(u32) -> u32,
        consumer: C,
    ) -> C::Output {
        let (codes, places) = match &self.columns[feature] {
            Prepared::Levels(Codes::I8(codes), places) if places.len() <= 256 => {
                // With few levels, one unchecked look-up can stand for two.
                let mut outcomes = [map(self.levels(feature)); 256];
                outcomes.iter_mut().zip(places).for_each(|(outcome, &place)| *outcome = map(place));
                let (codes, outcomes) = (&codes[..], &outcomes);
                return consumer.run(move |row| outcomes[usize::from(codes[row] as u8)]);
            }
            Prepared::Levels(codes, places) => (codes, places.as_slice()),
            _ => return consumer.run(|_| map(self.levels(feature))),
        };
        with_codes!(codes, codes => {
            let (codes, last) = (&codes[..], places.len() - 1);
            consumer.run(move |row| map(places[(codes[row] as usize).min(last)]))
        })
    }

    fn by_cut<C: Consumer<u32>>(
        &self,
        feature: usize,
        cut: Option<Cut>,
        missing: u32,
        consumer: C,
    ) -> C::Output {
        let Prepared::Numbers(numbers) = &self.columns[feature] else {
            return self.by_code(
                feature,
                side_of_cut(self.levels(feature), cut, missing),
                consumer,
            );
        };
        let last_low = cut.map_or(Some(u64::MAX), |cut| numbers.domain().floor_key(cut.value));
        let (all_high, last_low) = (last_low.is_none(), last_low.unwrap_or(0));
        numbers.by_key(
            move |key| key.map_or(missing, |key| u32::from((key > last_low) | all_high)),
            consumer,
        )
    }
}
