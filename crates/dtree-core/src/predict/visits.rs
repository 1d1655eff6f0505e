//! The nodes that new rows visit: as a sparse matrix, or added up node by node.
//!
//! C4.5 sends a row without a value to every branch, so the visits can far outnumber the rows.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Result;
use crate::model::route::Event;
use crate::model::row_set::RowSet;
use crate::predict::Predictor;
use crate::predict::predictor::ensure_len;
use crate::util::memory::ensure_memory;
use crate::util::parallel::{map_each, ranges};

/// A matrix of rows by nodes, in compressed sparse row form. A row's nodes are in no set order.
pub struct Visits {
    /// Row `i` has the entries `starts[i]..starts[i + 1]`.
    pub starts: Vec<usize>,
    /// Each entry's node.
    pub nodes: Vec<u32>,
    /// Each entry's share of its row.
    pub shares: Vec<f64>,
}

/// Sums over the rows that end at one node, each taken times its share there.
#[derive(Clone, Copy, Default)]
pub struct NodeVisit {
    /// The number of the rows that have weight.
    pub rows: f64,
    /// Their weight.
    pub weight: f64,
    /// The weight of the rows whose target is the node's prediction.
    pub correct: f64,
    /// The weighted sum of the target less the prediction.
    pub error: f64,
    /// The weighted sum of the square of that difference.
    pub squared_error: f64,
}

impl Predictor<'_> {
    /// Every node that each row reaches or, with `only_ends`, ends at.
    ///
    /// # Errors
    /// If the matrix would not fit in memory. The visits are counted first, to find that out.
    pub fn visits(&self, only_ends: bool) -> Result<Visits> {
        let blocks: Vec<_> = ranges(self.rows, self.walking_rows()).collect();
        let total = AtomicUsize::new(0);
        let check_memory = || {
            let bytes = total.load(Relaxed) * (size_of::<u32>() + size_of::<f64>());
            ensure_memory(bytes, "the matrix of the nodes that each row visits")
        };
        let counts = map_each(self.parallel, blocks.clone(), |block| {
            check_memory()?;
            let mut counts = vec![0; block.len()];
            self.each_visit(block, only_ends, |row, _, _| counts[row] += 1);
            total.fetch_add(counts.iter().sum(), Relaxed);
            Ok(counts)
        });
        let mut starts = vec![0];
        for count in counts.into_iter().collect::<Result<Vec<Vec<usize>>>>()?.into_iter().flatten()
        {
            starts.push(starts[starts.len() - 1] + count);
        }
        check_memory()?;

        let mut nodes = vec![0; starts[self.rows]];
        let mut shares = vec![0.0; starts[self.rows]];
        let mut unassigned = (nodes.as_mut_slice(), shares.as_mut_slice());
        let with_entries = |block: Range<usize>| {
            let entries = ..starts[block.end] - starts[block.start];
            let entries =
                unassigned.0.split_off_mut(entries).zip(unassigned.1.split_off_mut(entries));
            (block, entries.expect("every block's entries were counted"))
        };
        map_each(
            self.parallel,
            blocks.into_iter().map(with_entries),
            |(block, (nodes, shares))| {
                let starts = &starts[block.start..=block.end];
                let mut next: Vec<usize> = starts.iter().map(|start| start - starts[0]).collect();
                self.each_visit(block, only_ends, |row, node, share| {
                    // Another thread may have changed the caller's columns since they were counted.
                    if starts[0] + next[row] < starts[row + 1] {
                        nodes[next[row]] = node as u32;
                        shares[next[row]] = share;
                        next[row] += 1;
                    }
                });
            },
        );
        Ok(Visits { starts, nodes, shares })
    }

    /// The totals of each node, given each row's target and weight and each node's prediction. A
    /// class is given by its number. Blocks are added in turn, so no sum depends on the threads.
    ///
    /// # Errors
    /// If a slice does not have an entry for each row, or for each node.
    pub fn endings(
        &self,
        targets: &[f64],
        weights: &[f64],
        predictions: &[f64],
    ) -> Result<Vec<NodeVisit>> {
        ensure_len("targets", targets.len(), self.rows)?;
        ensure_len("weights", weights.len(), self.rows)?;
        ensure_len("predictions", predictions.len(), self.model.tree.nodes.len())?;
        let mut totals = vec![NodeVisit::default(); predictions.len()];
        for block in ranges(self.rows, self.walking_rows()) {
            self.each_ending(RowSet::whole(block), |node, rows| {
                let totals = &mut totals[node];
                for (row, share) in rows.iter() {
                    let weight = share * weights[row];
                    let error = targets[row] - predictions[node];
                    totals.rows += if weight > 0.0 { share } else { 0.0 };
                    totals.weight += weight;
                    totals.correct += if error == 0.0 { weight } else { 0.0 };
                    totals.error += weight * error;
                    totals.squared_error += weight * (error * error);
                }
            });
        }
        Ok(totals)
    }

    /// Calls `visit` with a row's position in `block`, a node, and the row's share there.
    fn each_visit(
        &self,
        block: Range<usize>,
        only_ends: bool,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        let first = block.start;
        self.model.tree.walk(self, RowSet::whole(block), |node, event, rows| {
            if (event == Event::End) == only_ends {
                rows.iter().for_each(|(row, share)| visit(row - first, node, share));
            }
        });
    }
}
