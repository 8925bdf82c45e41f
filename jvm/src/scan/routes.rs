//! The shortest way from the application's own code to each method that virtual threads run.

use std::{cmp::Reverse, collections::BinaryHeap, iter};

use index_vec::{IndexVec, index_vec};

use super::{
    Analysis,
    archive::Role,
    flow::{How, InstanceId, Point},
};

/// The cost of starting in a library, as the JVM does with a class loader.
const FAR: u32 = 60;
/// By way of more doubtful calls than this, nearly anything leads to anything.
const MAX_DOUBTS: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    cost: u32,
    doubts: u8,
    last_call: Option<Point>,
}

pub struct Routes(IndexVec<InstanceId, Option<Route>>);

impl Routes {
    pub fn new(analysis: &Analysis<'_>) -> Self {
        let Analysis {
            flows,
            graph,
            threads,
            ..
        } = analysis;
        let is_own = |it: InstanceId| {
            flows.code.class_of(flows.instances[it].method).role == Role::Application
        };
        let start = |cost| Route {
            cost,
            doubts: 0,
            last_call: None,
        };
        let mut best: IndexVec<InstanceId, Option<Route>> = index_vec![None; flows.instances.len()];
        let mut own = Vec::from_iter(
            flows
                .instances
                .indices()
                .filter(|&it| is_own(it) && threads.of(it).is_some_and(|it| it.is_virtual())),
        );
        own.iter().for_each(|&it| best[it] = Some(start(0)));
        let mut queue = BinaryHeap::from_iter(
            flows
                .entries
                .keys()
                .filter(|&&it| !is_own(it))
                .map(|&it| Reverse((start(FAR), it))),
        );
        loop {
            let (route, caller) = match own.pop().ok_or_else(|| queue.pop()) {
                Ok(caller) => (start(0), caller),
                Err(Some(Reverse((route, callee)))) if best[callee].is_none() => {
                    (*best[callee].insert(route), callee)
                }
                Err(Some(_)) => continue,
                Err(None) => return Self(best),
            };
            for link in graph
                .out_of(caller)
                .iter()
                .filter(|it| best[it.to].is_none())
            {
                let is_rare = flows.step(link.from).at.failing
                    || link.how == How::Initialise
                    || analysis.is_lifecycle(link.to);
                let cost =
                    route.cost + 1 + 2 * u32::from(link.is_doubtful) + 8 * u32::from(is_rare);
                let doubts = route.doubts + u8::from(link.is_doubtful);
                if doubts <= MAX_DOUBTS && threads.across(link).is_some_and(|it| it.is_virtual()) {
                    queue.push(Reverse((
                        Route {
                            cost,
                            doubts,
                            last_call: Some(link.from),
                        },
                        link.to,
                    )));
                }
            }
        }
    }

    /// How long, doubtful and rarely taken the way to a method is, if there is one to believe.
    pub fn cost(&self, instance: InstanceId) -> Option<u32> {
        self.0[instance].map(|it| it.cost)
    }

    /// The calls that lead to a method, the application's first.
    pub fn to(&self, instance: InstanceId) -> Vec<Point> {
        let caller = |instance: InstanceId| self.0[instance]?.last_call;
        let mut calls =
            Vec::from_iter(iter::successors(caller(instance), |it| caller(it.instance)));
        calls.reverse();
        calls
    }
}
