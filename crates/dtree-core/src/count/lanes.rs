//! How a node's cells become sums: only the classes present get a lane, and responses are centred.

use smallvec::SmallVec;

use super::label::Label;
use super::summary::{Outputs, Summary};
use crate::criterion::{LANES, SMALL_COUNTS};

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ClassLane {
    pub lane: usize,
    pub weight: f64,
    /// Its weight in each of the first two lanes.
    pub first_two: [f64; 2],
}

pub struct Lanes {
    /// The class of each lane, and its weight.
    pub present: SmallVec<[(usize, f64); 8]>,
    /// By class; filled only where sorted lists need it.
    pub places: Vec<ClassLane>,
    /// The cells that a level has.
    pub cells: usize,
    pub centre: f64,
    /// The node's mean less `centre`.
    pub mean: f64,
    /// Whether every sum is a count of rows, below [`SMALL_COUNTS`].
    pub are_small_counts: bool,
}

impl Lanes {
    pub fn new<L: Label>(outputs: &Outputs, node: &Summary, centre: f64, has_lists: bool) -> Self {
        let classes = outputs.class_weights.iter().copied().enumerate();
        let present: SmallVec<_> = classes.filter(|&(class, _)| node.values[class] > 0.0).collect();
        let mut places = Vec::new();
        if has_lists {
            places.resize(outputs.class_weights.len(), ClassLane::default());
            for (lane, &(class, weight)) in present.iter().enumerate() {
                let first_two = [0, 1].map(|index| if index == lane { weight } else { 0.0 });
                places[class] = ClassLane { lane, weight, first_two };
            }
        }
        let are_small_counts = L::EXACT
            && node.rows < SMALL_COUNTS as f64
            && present.iter().all(|&(_, weight)| weight == 1.0);
        let mean = (node.values[0] - centre) + node.remainder;
        Self { present, places, cells: outputs.lanes(), centre, mean, are_small_counts }
    }

    #[inline]
    pub fn width(&self) -> usize {
        LANES + self.present.len().max(1)
    }
}
