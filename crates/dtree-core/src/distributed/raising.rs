//! C4.5's pruning over partitions. A node's rows are named by the splits that lead to it.

use std::collections::VecDeque;
use std::mem::take;

use crate::Result;
use crate::distributed::Reply;
use crate::distributed::driver::Driver;
use crate::distributed::training_partition::{History, Job, Request};
use crate::grow::subtree::{NodeData, Subtree};
use crate::learners::c45::ErrorPruning;
use crate::learners::c45::comparison::fractional_shares;
use crate::learners::c45::raising::{RaisingRows, Waiting};
use crate::model::{ConditionKind, Groups};
use crate::split::SplitCandidate;
use crate::stats::label::{Label, WeightedClass};
use crate::util::sorted::sorted_union;

pub(super) struct DistributedRaisingRows<'a, L> {
    pub driver: &'a Driver<'a, L>,
    pub settings: ErrorPruning,
}

#[derive(Default)]
pub(super) struct Route {
    history: History,
    node: usize,
}

impl<L: Label> RaisingRows for DistributedRaisingRows<'_, L> {
    type Rows = Route;

    fn divide(&self, branch: &Subtree, route: &Route) -> Vec<Route> {
        let Some(split) = &branch.data.split else { return Vec::new() };
        let blend = fractional_shares(branch.children.iter().map(|child| child.data.stats.weight));
        let mut history = route.history.clone();
        let first = history
            .steps
            .last()
            .map_or(1, |step| step.first_child + step.candidate.split.branches());
        history.steps.push(self.driver.step(
            route.node,
            first,
            SplitCandidate { split: (**split).clone(), shares: blend },
        ));
        (first..first + branch.children.len())
            .map(|node| Route { history: history.clone(), node })
            .collect()
    }

    /// Blending needs the shares of all partitions. Each round makes them right one level deeper.
    fn refit(&self, subtree: &Subtree, route: &Route) -> Result<Subtree> {
        let known = |branch: &Subtree| branch.nodes().map(|data| data.known).collect::<Vec<_>>();
        let guess =
            subtree.nodes().map(|data| NodeData { known: data.stats.weight, ..data.clone() });
        let mut subtree = Subtree::nest(guess.collect::<Vec<_>>().into_iter(), |_| ());
        loop {
            let before = known(&subtree);
            subtree =
                self.driver.ask(&Request::Refit(route.history.clone(), route.node, subtree))?;
            let blends = subtree
                .nodes()
                .any(|data| data.split.as_ref().is_some_and(|split| split.saw_missing));
            if !blends || known(&subtree) == before {
                return Ok(subtree);
            }
        }
    }

    fn delegate(
        &self,
        mut children: Waiting<Route>,
        _: &(dyn Fn(Subtree, Route) -> Result<Subtree> + Sync),
    ) -> Result<Waiting<Route>> {
        let history = children.first().map(|(_, route)| route.history.clone()).unwrap_or_default();
        // Without grandchildren there is nothing to raise, and no need for rows.
        let is_small = |child: &Subtree| {
            child.has_grandchildren() && child.data.stats.rows <= self.driver.worker_rows()
        };
        let mut small: Vec<_> = children.iter_mut().filter(|(child, _)| is_small(child)).collect();
        let nodes =
            small.iter_mut().map(|(child, route)| (route.node, child.data.stats.rows, take(child)));
        let pruned = self
            .driver
            .finish(&history, nodes.collect(), |branches| Job::Prune(self.settings, branches))?;
        small.into_iter().zip(pruned).for_each(|((child, _), pruned)| *child = pruned);
        Ok(children)
    }
}

/// One subtree refitted in two partitions, each of which may have added leaves of its own.
impl Reply for Subtree {
    fn merge(self, other: Self) -> Result<Self> {
        let (mut nodes, mut waiting) = (Vec::new(), VecDeque::from([vec![&self, &other]]));
        while let Some(twins) = waiting.pop_front() {
            let mut data = twins[0].data.clone();
            for twin in &twins[1..] {
                data.stats.merge::<WeightedClass>(&twin.data.stats);
                data.known += twin.data.known;
                if let (Some(split), Some(theirs)) = (&mut data.split, &twin.data.split) {
                    split.saw_missing |= theirs.saw_missing;
                    if let (ConditionKind::Groups(groups), ConditionKind::Groups(more)) =
                        (&mut split.condition.kind, &theirs.condition.kind)
                    {
                        let levels = sorted_union(groups.levels().collect(), more.levels());
                        *groups = Groups::one_per_level(&levels);
                    }
                }
            }
            if let Some(split) = &data.split {
                let children = |branch: usize| {
                    let place = |twin: &Self| match (
                        &split.condition.kind,
                        &twin.data.split.as_ref()?.condition.kind,
                    ) {
                        (ConditionKind::Groups(all), ConditionKind::Groups(own)) => {
                            Some(own.group_of(all.members()[branch].0)? as usize)
                        }
                        _ => Some(branch),
                    };
                    twins.iter().filter_map(|&twin| Some(&twin.children[place(twin)?])).collect()
                };
                waiting.extend((0..split.branches()).map(children));
            }
            nodes.push(data);
        }
        Ok(Self::nest(nodes.into_iter(), |_| ()))
    }
}
