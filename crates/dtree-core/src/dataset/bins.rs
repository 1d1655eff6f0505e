//! Quantile bins. They depend on the rows and their order alone, not on how rows are partitioned.

use std::ops::Range;

use crate::dataset::scale::Scale;
use crate::input::{Domain, Threshold};
use crate::util::hash::mix;

const SAMPLE_ROWS: usize = 1 << 15;

/// The positions in `range` that belong to the sample of a table of `rows`: one from each stretch.
pub fn sampled(range: Range<usize>, rows: usize) -> impl Iterator<Item = usize> {
    let stretch = rows.div_ceil(SAMPLE_ROWS).max(1);
    let pick = move |index: usize| index * stretch + (mix(index as u64) % stretch as u64) as usize;
    let stretches = range.start / stretch..range.end.div_ceil(stretch);
    stretches.map(pick).filter(move |position| range.contains(position))
}

/// The edges of at most `bins` bins, from a sample of keys and their weights.
pub fn edges(
    mut sample: Vec<(u64, f64)>,
    domain: Domain,
    is_time: bool,
    bins: usize,
) -> Vec<Threshold> {
    sample.sort_unstable_by_key(|&(key, weight)| (key, weight.to_bits()));
    let distinct = sample.chunk_by(|a, b| a.0 == b.0);
    let (keys, weights): (Vec<u64>, Vec<f64>) =
        distinct.map(|run| (run[0].0, run.iter().map(|&(_, weight)| weight).sum::<f64>())).unzip();
    let scale = Scale::Exact { keys, domain, is_time };
    let edge = |code| scale.midpoint(code, code + 1).value;
    quantile_ends(&weights, bins).into_iter().map(edge).collect()
}

/// The levels after which a bin ends, so that `bins` bins hold about equal `weights`.
pub fn quantile_ends(weights: &[f64], bins: usize) -> Vec<u32> {
    let total: f64 = weights.iter().sum();
    let (mut ends, mut passed, mut filled) = (Vec::new(), 0.0, 0);
    for (level, weight) in weights.iter().enumerate().take(weights.len().saturating_sub(1)) {
        passed += weight;
        let full = ((passed * bins as f64 / total + 1e-9) as usize).min(bins - 1);
        if full > filled {
            ends.push(level as u32);
            filled = full;
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_ignores_partitions() {
        let rows = 200_003;
        let parts = [0..7, 7..7, 7..100_001, 100_001..rows];
        let pieced: Vec<usize> = parts.into_iter().flat_map(|part| sampled(part, rows)).collect();
        assert_eq!(pieced, sampled(0..rows, rows).collect::<Vec<_>>());
    }

    #[test]
    fn a_heavy_level_fills_several_bins() {
        assert_eq!(quantile_ends(&[1.0, 5.0, 1.0, 1.0], 4), [1]);
        assert_eq!(quantile_ends(&[1.0; 8], 4), [1, 3, 5]);
    }
}
