//! C4.5's pruning over partitions. A node's rows are named by the splits that lead to it.

use std::collections::VecDeque;
use std::mem::take;

use super::Reply;
use super::driver::Driver;
use super::shard::{History, Job, Request};
use crate::Result;
use crate::count::label::Label;
use crate::data::sorted_union;
use crate::params::ErrorPruning;
use crate::prune::flow::{Flow, Waiting};
use crate::split::{Choice, blend_shares};
use crate::tree::Rule;
use crate::tree::branch::{Branch, Fork};

pub(super) struct RemoteFlow<'a, L> {
    pub driver: &'a Driver<'a, L>,
    pub settings: ErrorPruning,
}

#[derive(Default)]
pub(super) struct Route {
    history: History,
    node: usize,
}

impl<L: Label> Flow for RemoteFlow<'_, L> {
    type Rows = Route;

    fn divide(&self, branch: &Branch, route: &Route) -> Vec<Route> {
        let Some(split) = &branch.fork.split else { return Vec::new() };
        let blend = blend_shares(branch.children.iter().map(|child| child.fork.summary.weight));
        let mut history = route.history.clone();
        let first =
            history.steps.last().map_or(1, |step| step.first_child + step.choice.split.branches());
        history.steps.push(self.driver.step(
            route.node,
            first,
            Choice { split: (**split).clone(), blend },
        ));
        (first..first + branch.children.len())
            .map(|node| Route { history: history.clone(), node })
            .collect()
    }

    /// Blending needs the shares of all partitions. Each round makes them right one level deeper.
    fn refit(&self, subtree: &Branch, route: &Route) -> Result<Branch> {
        let known = |branch: &Branch| branch.forks().map(|fork| fork.known).collect::<Vec<_>>();
        let guess = subtree.forks().map(|fork| Fork { known: fork.summary.weight, ..fork.clone() });
        let mut subtree = Branch::nest(guess.collect::<Vec<_>>().into_iter(), |_| ());
        loop {
            let before = known(&subtree);
            subtree =
                self.driver.ask(&Request::Refit(route.history.clone(), route.node, subtree))?;
            let blends = subtree
                .forks()
                .any(|fork| fork.split.as_ref().is_some_and(|split| split.saw_missing));
            if !blends || known(&subtree) == before {
                return Ok(subtree);
            }
        }
    }

    fn delegate(
        &self,
        mut children: Waiting<Route>,
        _: &(dyn Fn(Branch, Route) -> Result<Branch> + Sync),
    ) -> Result<Waiting<Route>> {
        let history = children.first().map(|(_, route)| route.history.clone()).unwrap_or_default();
        // Without grandchildren there is nothing to raise, and no need for rows.
        let is_small = |child: &Branch| {
            child.has_grandchildren() && child.fork.summary.rows <= self.driver.worker_rows()
        };
        let mut small: Vec<_> = children.iter_mut().filter(|(child, _)| is_small(child)).collect();
        let nodes = small
            .iter_mut()
            .map(|(child, route)| (route.node, child.fork.summary.rows, take(child)));
        let pruned = self
            .driver
            .finish(&history, nodes.collect(), |branches| Job::Prune(self.settings, branches))?;
        small.into_iter().zip(pruned).for_each(|((child, _), pruned)| *child = pruned);
        Ok(children)
    }
}

/// One subtree refitted in two partitions, each of which may have added leaves of its own.
impl Reply for Branch {
    fn merge(self, other: Self) -> Result<Self> {
        let (mut forks, mut waiting) = (Vec::new(), VecDeque::from([vec![&self, &other]]));
        while let Some(twins) = waiting.pop_front() {
            let mut fork = twins[0].fork.clone();
            for twin in &twins[1..] {
                fork.summary.merge(&twin.fork.summary, false);
                fork.known += twin.fork.known;
                if let (Some(split), Some(theirs)) = (&mut fork.split, &twin.fork.split) {
                    split.saw_missing |= theirs.saw_missing;
                    if let (Rule::Each(levels), Rule::Each(more)) =
                        (&mut split.test.rule, &theirs.test.rule)
                    {
                        *levels = sorted_union(take(levels), more.iter().copied());
                    }
                }
            }
            if let Some(split) = &fork.split {
                let children = |branch: usize| {
                    let place = |twin: &Self| match (
                        &split.test.rule,
                        &twin.fork.split.as_ref()?.test.rule,
                    ) {
                        (Rule::Each(all), Rule::Each(own)) => own.binary_search(&all[branch]).ok(),
                        _ => Some(branch),
                    };
                    twins.iter().filter_map(|&twin| Some(&twin.children[place(twin)?])).collect()
                };
                waiting.extend((0..split.branches()).map(children));
            }
            forks.push(fork);
        }
        Ok(Self::nest(forks.into_iter(), |_| ()))
    }
}
