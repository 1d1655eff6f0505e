//! Where a node's histogram comes from: its own rows, or its parent's less its siblings'.
//!
//! Counts add up, so the largest child's histogram is its parent's less those of the other children.
//! Only the smaller children's rows are then read, which is at most half of them in a binary tree.

use crate::grow::Grower;
use crate::histogram::dense::{self, Histogram};
use crate::partition::OpenNode;
use crate::stats::label::Label;

impl<L: Label> Grower<'_, L> {
    fn count(&self, open: &OpenNode<L>, bins: usize, centre: f64) -> Histogram<L::Bin> {
        Histogram::new(
            dense::count(&open.rows, self.table, &self.context.layout, bins, centre),
            centre,
            &open.stats,
        )
    }

    /// The first `bins` of a bud's histogram, which is counted unless it inherited them.
    pub(super) fn histogram(&self, open: &mut OpenNode<L>, bins: usize) -> Histogram<L::Bin> {
        let mut histogram = match open.histogram.take() {
            Some(inherited)
                if inherited.bins.len() >= bins && inherited.is_precise_for::<L>(&open.stats) =>
            {
                inherited
            }
            _ => self.count(open, bins, open.stats.values[0]),
        };
        histogram.bins.truncate(bins);
        histogram
    }

    /// The counts of every column, however many levels it has.
    pub fn count_in_full<'b>(&self, open: &'b mut OpenNode<L>) -> &'b Histogram<L::Bin> {
        let histogram = self.histogram(open, self.context.layout.all_bins());
        open.histogram.insert(histogram)
    }

    /// Counts the smaller children, and leaves what remains of `histogram` to the largest.
    pub(super) fn subtract_sibling_histograms(
        &self,
        mut histogram: Histogram<L::Bin>,
        children: &mut [OpenNode<L>],
    ) {
        let all: usize = children.iter().map(|child| child.rows.len()).sum();
        let Some(largest_child) =
            (0..children.len()).max_by_key(|&child| children[child].rows.len())
        else {
            return;
        };
        let OpenNode { rows, stats, depth, .. } = &children[largest_child];
        let pays = 3 * rows.len() >= all;
        if !(pays
            && self.splitter.may_split_at(stats, *depth)
            && histogram.is_precise_for::<L>(stats))
        {
            return;
        }
        histogram.bins.truncate(self.context.layout.bins_for(rows.len()));
        for (_, sibling) in
            children.iter_mut().enumerate().filter(|&(child, _)| child != largest_child)
        {
            let mut counted = self.count(sibling, histogram.bins.len(), histogram.centre);
            histogram.subtract(&mut counted);
            sibling.histogram = Some(counted);
        }
        children[largest_child].histogram = Some(histogram);
    }
}
