//! Cost-complexity pruning: each split has a price per leaf above which it no longer pays.

use std::collections::BinaryHeap;

use crate::model::Tree;
use crate::model::path::{Cost, PathStep};
use crate::stats::criterion::Impurity;
use crate::stats::node_stats::{NodeStats, TIE};
use crate::stats::task::Task;

pub struct CriticalAlphas<'t> {
    tree: &'t Tree,
    costs: Vec<f64>,
    /// By node: the price from which it is a leaf. Never above its parent's.
    pub of_node: Vec<f64>,
    /// Prices closer than this are one.
    pub tolerance: f64,
}

/// The cost of each node of `tree`, were it a leaf.
pub fn node_costs(tree: &Tree, cost: Cost, impurity: Impurity, task: &Task) -> Vec<f64> {
    let of = |node: &NodeStats| match cost {
        Cost::Impurity => node.impurity(impurity),
        Cost::Risk => node.risk(task),
    };
    tree.nodes.iter().map(|node| of(&node.stats)).collect()
}

impl<'t> CriticalAlphas<'t> {
    /// `floor` is the price that the tree is about to be pruned at, on which rpart's prices depend.
    pub fn new(tree: &'t Tree, cost: Cost, impurity: Impurity, task: &Task, floor: f64) -> Self {
        let costs = node_costs(tree, cost, impurity, task);
        let (mut of_node, unit) = match cost {
            Cost::Impurity => (weakest_links(tree, &costs), tree.nodes[0].stats.weight),
            Cost::Risk => (
                rpart_complexities(tree, &costs, floor * costs[0]),
                costs[0].max(f64::MIN_POSITIVE),
            ),
        };
        of_node.iter_mut().for_each(|critical| *critical = (*critical / unit).max(0.0));
        for (id, node) in tree.nodes.iter().enumerate() {
            node.children
                .clone()
                .for_each(|child| of_node[child] = of_node[child].min(of_node[id]));
        }
        Self { tree, tolerance: TIE * costs[0] / unit, costs, of_node }
    }

    pub fn prune(&self, alpha: f64) -> Tree {
        self.tree.keeping(|id| self.of_node[id] > alpha + self.tolerance)
    }

    /// The splits, dearest first.
    pub fn splits(&self) -> Vec<usize> {
        let inner = self.tree.nodes.iter().enumerate().filter(|(_, node)| node.split.is_some());
        let mut splits: Vec<_> = inner.map(|(id, _)| (!self.of_node[id].to_bits(), id)).collect();
        splits.sort_unstable();
        splits.into_iter().map(|(_, id)| id).collect()
    }

    /// From the root alone down to the tree that `floor` gives.
    pub fn path(&self, floor: f64) -> Vec<PathStep> {
        let (mut path, mut leaves, mut cost) = (Vec::<PathStep>::new(), 1, self.costs[0]);
        let weight = self.tree.nodes[0].stats.weight;
        let step = |alpha, leaves, cost: f64| PathStep {
            alpha,
            leaves,
            training_loss: if cost > TIE * self.costs[0] { cost / weight } else { 0.0 },
            cv_loss: None,
            standard_error: None,
        };
        for id in
            self.splits().into_iter().take_while(|&id| self.of_node[id] > floor + self.tolerance)
        {
            if path.last().is_none_or(|last| self.of_node[id] < last.alpha - self.tolerance) {
                path.push(step(self.of_node[id], leaves, cost));
            }
            let children = self.tree.nodes[id].children.clone();
            leaves += children.len() - 1;
            cost += self.costs[children].iter().sum::<f64>() - self.costs[id];
        }
        path.push(step(floor, leaves, cost));
        path
    }
}

/// Breiman's prices, from the leaves up. A node takes over every group of splits below it that is
/// dearer than itself, since those last as long as it does.
fn weakest_links(tree: &Tree, costs: &[f64]) -> Vec<f64> {
    let mut criticals = vec![0.0; costs.len()];
    // Each group's price, as bits that sort as it does, and its number of splits.
    let mut groups: Vec<BinaryHeap<(u64, usize)>> = vec![BinaryHeap::new(); costs.len()];
    for (id, node) in tree.nodes.iter().enumerate().rev().filter(|(_, node)| node.split.is_some()) {
        let mut below = BinaryHeap::new();
        node.children.clone().for_each(|child| below.append(&mut groups[child]));
        let mut saved = (costs[id] - costs[node.children.clone()].iter().sum::<f64>()).max(0.0);
        let mut splits = node.children.len() - 1;
        while let Some(&(critical, count)) =
            below.peek().filter(|group| f64::from_bits(group.0) >= saved / splits as f64)
        {
            saved += f64::from_bits(critical) * count as f64;
            splits += count;
            below.pop();
        }
        criticals[id] = saved / splits as f64;
        below.push((criticals[id].to_bits(), splits));
        groups[id] = below;
    }
    criticals
}

/// rpart's approximation of the same, which looks no further than a node's children.
fn rpart_complexities(tree: &Tree, risks: &[f64], floor: f64) -> Vec<f64> {
    let tolerance = TIE * risks[0];
    let mut criticals = vec![floor; risks.len()];
    // The risk and the number of splits of each subtree.
    let mut subtrees: Vec<(f64, f64)> = risks.iter().map(|&risk| (risk, 0.0)).collect();
    for (id, node) in tree.nodes.iter().enumerate().rev().filter(|(_, node)| node.split.is_some()) {
        let mut children = [node.children.start, node.children.start + 1];
        children.sort_by(|&a, &b| criticals[a].total_cmp(&criticals[b]));
        let mut parts = children.map(|child| subtrees[child]);
        let critical = |parts: &[(f64, f64); 2]| {
            (risks[id] - parts[0].0 - parts[1].0) / (parts[0].1 + parts[1].1 + 1.0)
        };
        for (index, child) in children.into_iter().enumerate() {
            if critical(&parts) <= criticals[child] + tolerance {
                break;
            }
            parts[index] = (risks[child], 0.0);
        }
        criticals[id] = critical(&parts);
        if criticals[id] > floor + tolerance {
            subtrees[id] = (parts[0].0 + parts[1].0, parts[0].1 + parts[1].1 + 1.0);
        }
    }
    criticals
}
