//! The cause of a failure in one sentence.

use itertools::Itertools;
use pinproof_core::analysis::{Node, Relation, WaitGraph};

use super::{
    Phase, Story, narrate,
    phrase::{crowd, list},
};
use crate::{Action, Cause, Fault, InWords, Name, Step, Stuck, Verdict, Wait, ring_in};

fn noted(step: &Step) -> Option<&str> {
    match &step.action {
        Action::Note { text } => Some(text),
        _ => None,
    }
}

impl<'a> Story<'a> {
    pub fn headline(&self) -> String {
        match (
            &self.finding.fault,
            self.finding.trace.last(),
            self.finding.cause,
        ) {
            (Some(fault), Some(step), _) => self.fault(fault, step),
            (_, _, Some(Cause::LockCycle)) => self.ring(),
            _ if self.finding.verdict == Verdict::Stall => format!(
                "{}, {}. Only a timeout of a second or more ends that.",
                self.who_has_the_carriers(),
                self.who_goes_without()
            ),
            (_, _, Some(Cause::CarriersExhausted)) => {
                format!(
                    "{}, {}.",
                    self.who_has_the_carriers(),
                    self.who_goes_without()
                )
            }
            (_, _, Some(Cause::WakeUpLost)) => format!(
                "JDK 21 can lose the wake-up of its last free carrier while the others are held: \
                 {} then stays queued beside an idle carrier.",
                crowd(self.waiting_for(&Wait::Carrier).take(1)),
            ),
            _ => self.never_signalled(),
        }
    }

    /// The rule behind a lack of carriers, where readers expect another.
    pub fn aside(&self) -> Option<&'static str> {
        let holders = self.end.carrier_holders(&self.finding.stuck);
        let has_spare = |it: &Stuck| self.end.thread(&it.thread).phase() == Phase::Spare;
        if self.finding.cause != Some(Cause::CarriersExhausted) {
            None
        } else if holders.iter().any(|(it, _)| it.wait == Wait::Nothing) {
            Some(
                "A virtual thread is never preempted, and neither a yield nor a wake-up is sure to let the others in.",
            )
        } else if holders.iter().any(|(it, _)| has_spare(it)) {
            Some(
                "No spare carrier comes: one is sure only while no thread is pinned, and only up to max_pool.",
            )
        } else {
            None
        }
    }

    fn waiting_for(&self, wait: &Wait) -> impl Iterator<Item = &'a Name> {
        let stuck = self.finding.stuck.iter().filter(move |it| it.wait == *wait);
        stuck.map(|it| &it.thread)
    }

    fn ring(&self) -> String {
        let stuck = &self.finding.stuck;
        let ring = ring_in(stuck).unwrap_or_default();
        match ring[..] {
            [only] => format!(
                "{} waits for {}, and is itself in the way.",
                stuck[only].thread,
                self.lack(&stuck[only])
            ),
            _ => format!(
                "{} wait for each other in a ring: each needs something from the next.",
                list(ring.iter().map(|&at| &stuck[at].thread))
            ),
        }
    }

    fn who_has_the_carriers(&self) -> String {
        let holders = self.end.carrier_holders(&self.finding.stuck);
        let (spinning, blocked): (Vec<&Stuck>, Vec<_>) = holders
            .iter()
            .map(|(it, _)| *it)
            .partition(|it| it.wait == Wait::Nothing);
        let allowed = self.result.max_pool.filter(|&it| it < self.result.carriers);
        let subject = match (self.result.carriers, self.carriers.len()) {
            _ if allowed.is_some() => "Every carrier that max_pool allows is",
            (1, 1) => "The only carrier is",
            (2, 2) => "Both carriers are",
            _ => "Every carrier is",
        };
        let names = |group: &[&'a Stuck]| crowd(group.iter().map(|it| &it.thread));
        let mut ways = Vec::new();
        if !blocked.is_empty() {
            let pinned = blocked
                .iter()
                .all(|it| self.end.thread(&it.thread).phase() == Phase::Pinned);
            let verb = if pinned { "pinned" } else { "held" };
            let lack = blocked.iter().map(|it| self.lack(it)).all_equal_value();
            let waiting = lack
                .map(|it| format!(" waiting for {it}"))
                .unwrap_or_default();
            ways.push(format!("{verb} by {}{waiting}", names(&blocked)));
        }
        if !spinning.is_empty() {
            ways.push(format!("kept busy for ever by {}", names(&spinning)));
        }
        match ways.is_empty() {
            true => "No carrier is to be had".into(),
            false => format!("{subject} {}", ways.join(" or ")),
        }
    }

    fn who_goes_without(&self) -> String {
        let WaitGraph { graph, cycle } = self.wait_graph();
        // The cycle ends: what the carriers' threads wait for, who has that, a carrier, one of them.
        let Some(edge) = cycle.iter().rev().nth(2) else {
            let starved = crowd(self.waiting_for(&Wait::Carrier));
            return match starved.is_empty() {
                true => "so the socket poller cannot run".into(),
                false => format!("so there is none for {starved}"),
            };
        };
        let (object, thread) = (
            graph.nodes()[edge.from].in_words(),
            graph.nodes()[edge.to].in_words(),
        );
        match (graph.nodes()[edge.to], edge.label) {
            (Node::Poller, _) => {
                "and the poller, itself a virtual thread, has no carrier to run on".into()
            }
            (_, Relation::HeldBy) => {
                format!("and {thread}, which holds {object}, has no carrier to run on")
            }
            (_, Relation::FreeFor) => format!(
                "and though {object} is free, the thread woken to take it, {thread}, has no carrier"
            ),
            (_, Relation::Joins) => {
                format!("and {thread}, which has to end first, has no carrier to run on")
            }
            _ => format!("and {thread}, which has to go first, has no carrier to run on"),
        }
    }

    fn never_signalled(&self) -> String {
        let stuck = &self.finding.stuck;
        let is_stuck = |name: &Name| stuck.iter().any(|it| it.thread == *name);
        let is_daemon = |name: &Name| {
            self.finding
                .threads
                .iter()
                .any(|it| it.daemon && it.name == name)
        };
        let goes_round = |it: &Stuck| it.wait == Wait::Nothing && !it.spins;
        let roots = stuck.iter().filter(|it| !it.blockers.iter().any(is_stuck));
        let Some(root) = roots.min_by_key(|it| (goes_round(it), is_daemon(&it.thread), !it.spins))
        else {
            return "The threads cannot go on.".into();
        };
        // A daemon that never ends is no hang by itself: begin with the thread that it holds up.
        let victim = stuck.iter().find(|it| !is_daemon(&it.thread));
        let Some(victim) = victim.filter(|_| is_daemon(&root.thread)) else {
            return self.dead_end(root);
        };
        let blocker = |it: &&Stuck| {
            stuck
                .iter()
                .find(|other| it.blockers.contains(&other.thread))
        };
        let chain = std::iter::successors(Some(victim), blocker);
        let chain = chain.take(stuck.len()).collect_vec();
        let root = chain[chain.len() - 1];
        let further = (chain.len() > 2).then(|| format!(", and so for {}", root.thread));
        format!(
            "{} waits for {}{}{}. The daemon {}",
            victim.thread,
            self.lack(victim),
            self.whereabouts(victim),
            further.unwrap_or_default(),
            self.dead_end(root)
        )
    }

    /// Why a thread that waits for no other stuck thread never ends.
    fn dead_end(&self, root: &'a Stuck) -> String {
        let (thread, lack) = (&root.thread, self.lack(root));
        match (&root.wait, self.end.obstacles(root).first()) {
            (Wait::Nothing, _) => {
                format!("{thread} runs for ever: nothing will happen that stops it.")
            }
            (_, Some((Relation::HeldBy, holder))) if self.end.thread(holder).ended => {
                format!("{thread} waits for {lack}, which {holder} still held when it ended.")
            }
            (Wait::Monitor { .. } | Wait::Lock { .. }, None) => {
                format!("{thread} waits for {lack}, which is free, but nobody will wake it.")
            }
            _ => format!("{thread} waits for {lack}, and no thread is left that will provide it."),
        }
    }

    fn fault(&self, fault: &Fault, step: &Step) -> String {
        let thread = &step.thread;
        let entered_on = |object: &Name, holder: &Name| {
            let mut holds = self.end.holds_on(object).iter();
            holds.find(|hold| hold.thread == holder)?.carrier
        };
        let carrier = self.end.thread(thread).carrier;
        match fault {
            Fault::TwoInside { object, other } => match (&step.action, entered_on(object, other)) {
                (Action::Enter { .. } | Action::Retry | Action::Timeout, Some(owner))
                    if carrier == Some(owner) =>
                {
                    format!(
                        "{other} unmounted inside {object}, whose owner is carrier {owner}, so \
                         {thread}, next on that carrier, is let in as if it were re-entering."
                    )
                }
                _ => format!("{thread} and {other} are inside {object} at the same time."),
            },
            Fault::WrongCarrier { object } => {
                let name = |it: Option<usize>| {
                    it.map_or("another carrier".into(), |it| format!("carrier {it}"))
                };
                format!(
                    "{thread} entered {object} on {}, which is the owner, so on {} it is refused \
                     as a stranger: IllegalMonitorStateException.",
                    name(entered_on(object, thread)),
                    name(carrier),
                )
            }
            Fault::NotOwner { object } => format!(
                "{thread} {} without holding {}: IllegalMonitorStateException.",
                narrate::attempt(step),
                narrate::needed(step, object)
            ),
            Fault::SecondStart { object } => {
                format!(
                    "{thread} starts {object}, which has been started: IllegalThreadStateException."
                )
            }
            Fault::BadTime { millis } => format!("{thread} waits {millis} ms, which is too short."),
            Fault::DivisionByZero => format!("{thread} divides by zero: ArithmeticException."),
            Fault::IndexOutOfBounds {
                object,
                index,
                length,
            } => format!(
                "{thread} uses {object}[{index}], but the length of {object} is {length}: \
                 ArrayIndexOutOfBoundsException."
            ),
            Fault::AssertionFailed => match &step.action {
                Action::Assert { reads } if !reads.is_empty() => {
                    format!(
                        "{thread} finds its assertion false, with {}.",
                        narrate::readings(reads)
                    )
                }
                // The kit notes which promise was broken, and then fails.
                _ => match self.finding.trace.iter().rev().take(2).find_map(noted) {
                    Some(broken) => format!("{thread} {broken}."),
                    None => format!("{thread} finds its assertion false."),
                },
            },
            Fault::Panic { message } => format!("{thread} panics: {message}"),
            Fault::FrozenStack { other } => format!(
                "{thread} uses something on the stack of {other}, which has unmounted. \
                 A frozen stack is not at its address: keep what others use on the heap."
            ),
            Fault::UseAfterFree { object, freed } => {
                format!(
                    "{thread} uses {object} after {}.",
                    narrate::access(freed, "free")
                )
            }
            Fault::DataRace { object, accesses } if accesses.len() == 2 => {
                let [earlier, later] = [0, 1].map(|it| narrate::access(&accesses[it], "write"));
                format!("A data race on {object}: nothing orders {later} after {earlier}.")
            }
            Fault::DataRace { object, .. } => format!(
                "Nothing orders {thread}'s use of {object} after another thread's, and one of \
                 the two is a write."
            ),
        }
    }
}
