//! How a node's bins become sums: only the classes present get a lane, and responses are centred.

use smallvec::SmallVec;

use crate::stats::criterion::{FIRST_SLOT, SMALL_COUNTS};
use crate::stats::label::Label;
use crate::stats::node_stats::NodeStats;
use crate::stats::task::Task;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ClassSlot {
    pub class_slot: usize,
    pub weight: f64,
    /// Its weight in each of the first two lanes.
    pub first_two: [f64; 2],
}

pub struct ClassSlots {
    /// The class of each lane, and its weight.
    pub present: SmallVec<[(usize, f64); 8]>,
    /// By class; filled only where sorted lists need it.
    pub places: Vec<ClassSlot>,
    /// The bins that a level has.
    pub bins: usize,
    pub centre: f64,
    /// The node's mean less `centre`.
    pub mean: f64,
    /// Whether every sum is a count of rows, below [`SMALL_COUNTS`].
    pub are_small_counts: bool,
}

impl ClassSlots {
    pub fn new<L: Label>(task: &Task, node: &NodeStats, centre: f64, has_lists: bool) -> Self {
        let classes = task.class_weights.iter().copied().enumerate();
        let present: SmallVec<_> = classes.filter(|&(class, _)| node.values[class] > 0.0).collect();
        let mut places = Vec::new();
        if has_lists {
            places.resize(task.class_weights.len(), ClassSlot::default());
            for (class_slot, &(class, weight)) in present.iter().enumerate() {
                let first_two = [0, 1].map(|index| if index == class_slot { weight } else { 0.0 });
                places[class] = ClassSlot { class_slot, weight, first_two };
            }
        }
        let are_small_counts = L::EXACT
            && node.rows < SMALL_COUNTS as f64
            && present.iter().all(|&(_, weight)| weight == 1.0);
        let mean = (node.values[0] - centre) + node.remainder;
        Self { present, places, bins: task.class_slots(), centre, mean, are_small_counts }
    }

    #[inline]
    pub fn width(&self) -> usize {
        FIRST_SLOT + self.present.len().max(1)
    }
}
