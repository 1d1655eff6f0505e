//! Sends new rows through a model, a block at a time, reading only the columns that it tests.

mod visits;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

pub use visits::NodeVisit;

use crate::input::{Column, Consumer, Data, code_small_integers};
use crate::model::align::{AlignedColumn, align};
use crate::model::route::{Event, Source, side_of_cut};
use crate::model::row_partition::FRACTIONAL;
use crate::model::row_set::RowSet;
use crate::model::{Cut, Model};
use crate::predict::gates::Gates;
use crate::predict::tile::Tile;
use crate::stats::node_stats::{TIE, first_greatest};
use crate::util::parallel::map_each;
use crate::{Error, Kind, Result};

/// Blocks are sized so that a node gets enough rows to pay for its visit and its table of levels.
const BLOCK_ROWS: std::ops::RangeInclusive<usize> = 1 << 13..=1 << 18;
const ROWS_PER_NODE: usize = 16;
const GATED_BLOCK_ROWS: usize = 1 << 15;

pub struct Predictor<'m> {
    pub(super) cache: Option<&'m OnceLock<Arc<Gates>>>,
    model: &'m Model,
    columns: Vec<AlignedColumn>,
    rows: usize,
    parallel: bool,
}

impl<'m> Predictor<'m> {
    /// `columns` holds the [`Model::used_features`], each with its position.
    pub fn new(
        model: &'m Model,
        columns: Vec<(usize, &Column)>,
        rows: usize,
        parallel: bool,
    ) -> Result<Self> {
        if let Some((index, column)) = columns.iter().find(|(_, column)| column.rows() != rows) {
            let (name, has) = (&model.features[*index].name, column.rows());
            return Err(Error::Invalid(format!("column '{name}' has {has} rows, not {rows}")));
        }
        let mut columns = Vec::from_iter(
            columns.into_iter().map(|(index, column)| (index, Cow::Borrowed(column))),
        );
        let is_coded = |index: usize, column: &Column| {
            matches!(
                (&model.features[index].kind, &column.data),
                (Kind::Categories { .. }, Data::Numbers(_))
            )
        };
        let coded = columns.iter_mut().filter(|(index, column)| is_coded(*index, column));
        code_small_integers(coded.map(|(_, column)| column.to_mut()), parallel);
        let align = |(index, column): (usize, Cow<Column>)| -> Result<_> {
            Ok((index, align(&model.features[index], &column)?))
        };
        let mut prepared: Vec<_> = model.features.iter().map(|_| AlignedColumn::Unread).collect();
        for column in map_each(parallel, columns, align) {
            let (index, column) = column?;
            prepared[index] = column;
        }
        Ok(Self { cache: None, model, columns: prepared, rows, parallel })
    }

    /// Whether the column of `feature` holds any value that training knew: a number, or a level.
    pub fn has_known_value(&self, feature: usize) -> bool {
        match &self.columns[feature] {
            AlignedColumn::Numbers(numbers) => numbers.has_known(),
            AlignedColumn::LevelStats(levels) => levels.has_known(),
            AlignedColumn::Unread => false,
        }
    }

    /// How many rows should walk the tree together.
    fn walking_rows(&self) -> usize {
        let tree = &self.model.tree;
        let mut rows = *BLOCK_ROWS.start();
        if self.rows > rows {
            let listed = tree
                .splits()
                .filter_map(|split| split.condition.kind.groups())
                .map(|groups| groups.members().len())
                .sum();
            rows = (tree.nodes.len() * ROWS_PER_NODE).max(listed).clamp(rows, *BLOCK_ROWS.end());
        }
        if self.blends() && self.rows > 64 {
            // A blended row visits every branch, and has a sum for every class.
            let widest = tree.nodes.iter().map(|node| node.children.len()).max().unwrap_or(1);
            rows = rows.min(((1 << 24) / widest.max(self.model.classes())).max(1));
            // It also waits at every node on the path that is being walked.
            rows = rows.min(((1 << 22) / tree.depth().max(1)).max(1));
        }
        rows
    }

    /// Calls `work` with each block of at most `rows` rows of `out`, which has `width` entries a
    /// row, and with the block's first row.
    fn each_block<T: Send, U: Send>(
        &self,
        out: &mut [T],
        width: usize,
        mut rows: usize,
        work: impl Fn(usize, &mut [T]) -> U + Sync,
    ) -> Vec<U> {
        if self.parallel {
            rows = rows.min(self.rows.div_ceil(2 * rayon::current_num_threads())).max(1);
        }
        map_each(self.parallel, out.chunks_mut(rows * width).enumerate(), |(block, out)| {
            work(block * rows, out)
        })
    }

    fn blends(&self) -> bool {
        self.model.tree.is_fractional()
    }

    /// Fills `out`, which has `width` entries a row. A row that ends whole at a node may be given
    /// that node's `answer`. `walk` is handed the other rows of a block, zeroed, and its first row.
    #[inline]
    fn write<T: Copy + Default + Send + Sync, A: IntoIterator<Item = T>>(
        &self,
        out: &mut [T],
        width: usize,
        answer: impl Fn(usize) -> A,
        walk: impl Fn(RowSet, usize, &mut [T]) + Sync,
    ) {
        let Some(gates) = Gates::serving(self.model, self.cache, &self.columns, self.rows) else {
            self.each_block(out, width, self.walking_rows(), |first, out| {
                out.fill(T::default());
                walk(RowSet::whole(first..first + out.len() / width), first, out)
            });
            return;
        };
        let answers: Vec<T> = (0..self.model.tree.nodes.len()).flat_map(answer).collect();
        let node_at: Vec<u32> = gates.gates.iter().map(|gate| gate.end).collect();
        let lone_answer = |&end: &u32| answers.get(end as usize).copied().unwrap_or_default();
        let lone_answers: Vec<T> = node_at.iter().filter(|_| width == 1).map(lone_answer).collect();
        let rows = if self.blends() { self.walking_rows() } else { GATED_BLOCK_ROWS };
        self.each_block(out, width, rows, |first, out| {
            let mut blended = RowSet::default();
            let rows = first..first + out.len() / width;
            Tile::new(&gates, &self.columns).run(rows, |start, reached| {
                let out = &mut out[start * width..];
                let ends = reached.iter().map(|&gate| node_at[gate as usize]);
                if width == 1 {
                    let answers = lone_answers.as_slice();
                    out.iter_mut()
                        .zip(reached)
                        .for_each(|(out, &gate)| *out = answers[gate as usize]);
                } else {
                    let rows = out.chunks_exact_mut(width).zip(ends.clone());
                    for (out, end) in rows {
                        match end {
                            FRACTIONAL => out.fill(T::default()),
                            _ => out.copy_from_slice(&answers[end as usize * width..][..width]),
                        }
                    }
                }
                if self.blends() {
                    let rows = ends.zip((first + start) as u32..);
                    blended
                        .rows
                        .extend(rows.filter_map(|(end, row)| (end == FRACTIONAL).then_some(row)));
                }
            });
            if !blended.rows.is_empty() {
                walk(blended, first, out);
            }
        });
    }

    /// Calls `end` with each node where some of `rows` end, and with those.
    #[inline]
    fn each_ending(&self, rows: RowSet, mut end: impl FnMut(usize, &RowSet)) {
        self.model.tree.walk(self, rows, |node, event, rows| {
            if event == Event::End {
                end(node, rows);
            }
        });
    }

    /// Writes `answer(node)` for the node where each row ends, or where most of it does.
    pub fn write_answers<T: Copy + Default + Send + Sync>(
        &self,
        out: &mut [T],
        answer: impl Fn(usize) -> T + Sync,
    ) {
        self.write(
            out,
            1,
            |node| [answer(node)],
            |rows, first, out| {
                let mut most = vec![(0.0, 0); if self.blends() { out.len() } else { 0 }];
                self.each_ending(rows, |node, ended| {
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
            },
        );
    }

    /// Writes each row's predicted number.
    pub fn write_values(&self, out: &mut [f64]) {
        self.write_answers(out, |node| self.model.tree.nodes[node].value());
    }

    fn shares(&self, node: usize) -> impl Iterator<Item = f64> {
        let stats = &self.model.tree.nodes[node].stats;
        stats.values.iter().map(|value| value / stats.weight)
    }

    fn add_probabilities(&self, rows: RowSet, first: usize, out: &mut [f64]) {
        let classes = self.model.classes();
        self.each_ending(rows, |node, ended| {
            let shares: smallvec::SmallVec<[f64; 16]> = self.shares(node).collect();
            for (row, share) in ended.iter() {
                let sums = &mut out[(row - first) * classes..][..classes];
                sums.iter_mut()
                    .zip(shares.as_slice())
                    .for_each(|(sum, class)| *sum += share * class);
            }
        });
    }

    /// Writes each row's class probabilities, row after row.
    pub fn write_probabilities(&self, out: &mut [f64]) {
        let walk = |rows, first, out: &mut [f64]| self.add_probabilities(rows, first, out);
        self.write(out, self.model.classes(), |node| self.shares(node), walk);
    }

    /// Writes the entry of `labels` for each row's first most probable class.
    pub fn write_classes<T: Copy + Default + Send + Sync>(&self, out: &mut [T], labels: &[T]) {
        let label = |node: usize| labels[self.model.tree.nodes[node].class()];
        if !self.blends() {
            return self.write_answers(out, label);
        }
        let classes = self.model.classes();
        let walk = |rows: RowSet, first, out: &mut [T]| {
            let mut probabilities = vec![0.0; out.len() * classes];
            self.add_probabilities(rows.clone(), first, &mut probabilities);
            for row in rows.indices().map(|row| row - first) {
                out[row] = labels[first_greatest(&probabilities[row * classes..][..classes], TIE)];
            }
        };
        self.write(out, 1, |node| [label(node)], walk);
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
        match &self.columns[feature] {
            AlignedColumn::LevelStats(codes) => codes.by_code(map, consumer),
            _ => consumer.run(|_| map(self.levels(feature))),
        }
    }

    fn by_cut<C: Consumer<u32>>(
        &self,
        feature: usize,
        cut: Option<Cut>,
        missing: u32,
        consumer: C,
    ) -> C::Output {
        let AlignedColumn::Numbers(numbers) = &self.columns[feature] else {
            return self.by_code(
                feature,
                side_of_cut(self.levels(feature), cut, missing),
                consumer,
            );
        };
        let last_low = numbers.domain().last_key_up_to(cut.map(|cut| cut.value));
        let (all_high, last_low) = (last_low.is_none(), last_low.unwrap_or(0));
        numbers.by_key(
            move |key| key.map_or(missing, |key| u32::from((key > last_low) | all_high)),
            consumer,
        )
    }
}
