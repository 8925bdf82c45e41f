//! One thread's recent moves, and what to do about the next.

use std::ptr;

use pinproof_runtime::event::Site;

use super::loops::{Length, Loops};

/// A thing that users' code does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// An atomic access that leaves the value as it is, or a fence.
    Look,
    /// `spin_loop`.
    Hint,
    /// A yield, a sleep or a timed park.
    Pause { unmounts: bool },
    /// A section of a mutex. Whether it changes anything cannot be seen.
    Section,
    /// Something that changes nothing, and that cannot be skipped.
    Attempt,
    /// An addition to an atomic, which may only be a count of the turns.
    Count,
    /// Something else that changes what others can see.
    Write,
}

/// How a move is to be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    First,
    /// It has been made before, and nobody else has changed anything since.
    Again,
    /// The same, and so often that a load must now see the newest value.
    Insist,
    /// The checker is not to see it.
    Skip,
}

pub enum Advice {
    Go(Pace),
    /// Ask again after leaving it, and telling the others.
    LeftLoop,
    /// Ask again after sleeping.
    Sleep,
    Learnt,
    /// It spins where it cannot sleep.
    GiveUp,
}

/// How many times a move is explored in a loop that nothing is known of.
const EXPLORED_TURNS: u32 = 8;
/// The same in one that counts. Others could act on the count, so more of it is shown.
const COUNTED_TURNS: u32 = 32;

/// What moves cost, roughly in proportion to their time.
const HINT: u32 = 1;
const SKIPPED: u32 = 16;
/// A node is kept until its execution ends, so a loop that makes one in each turn must end sooner.
const NODE: u32 = 64 * SKIPPED;
const SEEN: u32 = 1024 * SKIPPED;

/// What a loop may spend before it is endless; before it sleeps, once that is known; and in its
/// last round before a livelock. The second lets a short spin share a line with an endless one.
const TO_LEARN: u32 = (1 << 20) * SKIPPED;
const TO_SLEEP: u32 = 256 * SKIPPED;
const TO_CONFIRM: u32 = (1 << 15) * SKIPPED;
/// So many hints in a row are a loop of their own, and not a back-off.
const LONGEST_BACK_OFF: u32 = 1 << 17;

struct Visit {
    site: Site,
    object: u64,
    kind: Move,
    length: Length,
    /// How many times, since another thread changed something.
    count: u32,
    /// When it was last made, on the spinner's clock.
    last: u64,
    stale: bool,
    /// It is part of the loop that the thread has slept in.
    endless: bool,
}

#[derive(Default)]
pub struct Spinner {
    visits: Vec<Visit>,
    latest: usize,
    clock: u64,
    /// When it last made a new move, and what it has spent since.
    since: u64,
    spent: u32,
    hints_in_a_row: u32,
    /// It has slept in its loop, and has heard of no change.
    waits: bool,
    /// It goes round because nobody else can move, and has yet to give up its carrier.
    last_round: bool,
    /// What it may spend on that.
    patience: u32,
    /// How often it has given up its carrier for that reason.
    laps: u32,
    exhausted: bool,
    /// The atomics in which its latest turn only counted.
    counters: Vec<u64>,
    /// While its moves are being skipped: the loads that the runtime has made for it meanwhile.
    polls: Option<Vec<(Site, usize)>>,
}

impl Spinner {
    pub fn advise(
        &mut self,
        site: Site,
        object: u64,
        kind: Move,
        may_sleep: bool,
        loops: &Loops,
    ) -> Advice {
        let place = self.find(site, object, kind, loops);
        let visit = &self.visits[place];
        if !visit.endless && self.is_in_endless_loop() {
            return Advice::LeftLoop;
        }
        let (count, previous) = (visit.count, visit.last);
        self.find_counters(previous);
        if count == 0 {
            self.note(place, kind, 0);
            return Advice::Go(Pace::First);
        }
        let turn = || self.visits.iter().filter(|it| it.last >= previous);
        let length = turn().map(|it| it.length).min().unwrap_or_default();
        let has = |kind| turn().any(|it| it.kind == kind);
        let stale = turn().any(|it| it.stale);
        let in_vain = !(stale || has(Move::Attempt) || turn().any(|it| self.writes(it)));
        let counts = !self.counters.is_empty();
        let only_looks = in_vain && has(Move::Look) && !has(Move::Section) && !counts;

        let budget = match length {
            Length::Endless if !self.last_round => TO_SLEEP,
            Length::Endless if !self.unmounts() => self.patience,
            _ => TO_LEARN,
        };
        let is_over = match kind {
            Move::Hint => self.hints_in_a_row >= budget.max(LONGEST_BACK_OFF),
            _ => self.spent >= budget && !stale,
        };
        if is_over && length < Length::Endless {
            let sites = self.in_loop().chain(turn()).map(|it| it.site);
            loops.learn(sites, Length::Endless);
            return Advice::Learnt;
        } else if is_over && may_sleep {
            self.fall_asleep(previous);
            return Advice::Sleep;
        } else if self.spent >= 2 * TO_LEARN {
            return Advice::GiveUp;
        } else if only_looks
            && length == Length::Short
            && count >= EXPLORED_TURNS
            && kind != Move::Hint
        {
            loops.learn(turn().map(|it| it.site), Length::Long);
            return Advice::Learnt;
        }

        let explored = match length {
            Length::Endless => 1,
            Length::Long if only_looks => 2,
            _ if counts => COUNTED_TURNS,
            _ => EXPLORED_TURNS,
        };
        let may_be_stale = match length {
            Length::Short => EXPLORED_TURNS,
            _ => explored.min(2),
        };
        let skips = match kind {
            Move::Hint => true,
            Move::Pause { unmounts: true } if self.last_round => {
                (self.last_round, self.laps, self.spent) = (false, self.laps + 1, 0);
                self.note(place, kind, 0);
                return Advice::Go(Pace::Again);
            }
            Move::Pause { .. } => count >= explored,
            Move::Look | Move::Section => in_vain && count >= explored,
            Move::Count => in_vain && count >= explored && self.counters.contains(&object),
            Move::Attempt | Move::Write => false,
        };
        let (pace, cost) = match skips {
            true if kind == Move::Hint => (Pace::Skip, HINT),
            true => (Pace::Skip, SKIPPED),
            false if count >= may_be_stale => (Pace::Insist, SEEN),
            false => (Pace::Again, SEEN),
        };
        // Catching up with a stale value is no sign that the loop goes nowhere.
        let polls = self.polls.take();
        self.note(place, kind, if stale { 0 } else { cost });
        self.polls = skips.then(|| polls.unwrap_or_default());
        Advice::Go(pace)
    }

    /// Finds the atomics that the turn since `start` adds to in one place, and writes in no other,
    /// while it waits for something else.
    fn find_counters(&mut self, start: u64) {
        self.counters.clear();
        let turn = || {
            self.visits
                .iter()
                .filter(|it| start > 0 && it.last >= start)
        };
        for count in turn().filter(|it| it.kind == Move::Count) {
            let writes = |it: &&Visit| {
                it.object == count.object && matches!(it.kind, Move::Count | Move::Write)
            };
            if turn().filter(writes).count() == 1 {
                self.counters.push(count.object);
            }
        }
        let waits = |it: &Visit| {
            matches!(it.kind, Move::Look | Move::Section | Move::Attempt)
                && !self.counters.contains(&it.object)
        };
        if !self.counters.is_empty() && !turn().any(waits) {
            self.counters.clear();
        }
    }

    fn writes(&self, visit: &Visit) -> bool {
        visit.kind == Move::Write
            || visit.kind == Move::Count && !self.counters.contains(&visit.object)
    }

    /// The runtime has changed something for it.
    pub fn acted(&mut self, site: Site, object: u64, loops: &Loops) {
        let place = self.find(site, object, Move::Write, loops);
        self.note(place, Move::Write, 0);
        self.spent = 0;
    }

    /// The runtime loads an atomic of its own, as for `is_interrupted`. Returns whether it did the
    /// same in an earlier turn that was skipped.
    pub fn polls_again(&mut self, site: Site, atomic: usize) -> bool {
        self.polls.as_mut().is_some_and(|polls| {
            let is_known = polls.iter().any(|it| ptr::eq(it.0, site) && it.1 == atomic);
            polls.extend((!is_known).then_some((site, atomic)));
            is_known
        })
    }

    pub fn made_node(&mut self) {
        self.spent = (self.spent + NODE).min(TO_LEARN).max(self.spent);
    }

    pub fn read_stale(&mut self) {
        self.visits[self.latest].stale = true;
    }

    /// Hears that another thread has changed this atomic, or something else. Returns whether that
    /// ends its wait.
    pub fn hear(&mut self, atomic: Option<u64>) -> bool {
        // Two loops that count in one atomic would otherwise wake each other for ever.
        if atomic.is_some_and(|it| self.counters.contains(&it)) {
            self.overhear(atomic);
            return false;
        }
        let reads = |it: &Visit| Some(it.object) == atomic;
        let is_blind = || {
            let mut moves = self.in_loop().map(|it| it.kind);
            moves.any(|it| matches!(it, Move::Section | Move::Attempt))
                || self.in_loop().all(|it| it.kind != Move::Look)
        };
        if atomic.is_some() && !self.visits.iter().any(reads) && !(self.waits && is_blind()) {
            return false;
        }
        self.visits.iter_mut().for_each(|it| it.count = 0);
        self.start_afresh()
    }

    /// Hears of a change that is not to wake it. Its next look there cannot be skipped.
    pub fn overhear(&mut self, atomic: Option<u64>) {
        for visit in &mut self.visits {
            visit.stale |= visit.kind == Move::Look && Some(visit.object) == atomic;
        }
    }

    /// While it is, what it does wakes nobody, or two such loops would wake each other for ever.
    pub fn is_in_endless_loop(&self) -> bool {
        self.visits.iter().any(|it| it.endless)
    }

    pub fn waits_and_writes(&self) -> bool {
        self.waits && self.in_loop().any(|it| self.writes(it))
    }

    /// The least of these goes round again when nobody can move. After as many laps as there are
    /// `threads`, each of those has had a carrier.
    pub fn claim_to_go_on(&self, threads: u32) -> Option<(bool, u32)> {
        (!self.exhausted && self.laps < threads).then(|| (!self.unmounts(), self.laps))
    }

    /// Where hangs are allowed nearly every execution may end in one, and none has to be confirmed.
    pub fn go_round_again(&mut self, allow_hangs: bool) {
        self.last_round = true;
        self.patience = if allow_hangs { TO_SLEEP } else { TO_CONFIRM };
    }

    fn unmounts(&self) -> bool {
        (self.in_loop()).any(|it| it.kind == Move::Pause { unmounts: true })
    }

    /// Its last new move, and those that it has repeated since.
    fn in_loop(&self) -> impl Iterator<Item = &Visit> {
        self.visits.iter().filter(|it| it.last >= self.since)
    }

    fn fall_asleep(&mut self, start_of_turn: u64) {
        self.since = self.since.min(start_of_turn);
        for visit in &mut self.visits {
            visit.endless |= visit.last >= self.since;
        }
        (self.waits, self.exhausted) = (true, self.last_round);
        (self.spent, self.hints_in_a_row) = (0, 0);
    }

    pub fn leave_loop(&mut self) {
        self.polls = None;
        self.visits.iter_mut().for_each(|it| it.endless = false);
        self.start_afresh();
    }

    fn start_afresh(&mut self) -> bool {
        (self.last_round, self.exhausted, self.laps, self.spent) = (false, false, 0, 0);
        std::mem::take(&mut self.waits)
    }

    fn find(&mut self, site: Site, object: u64, kind: Move, loops: &Loops) -> usize {
        let same = |it: &Visit| ptr::eq(it.site, site) && it.object == object;
        self.visits.iter().rposition(same).unwrap_or_else(|| {
            self.visits.push(Visit {
                site,
                object,
                kind,
                length: loops.length(site),
                count: 0,
                last: 0,
                stale: false,
                endless: false,
            });
            self.visits.len() - 1
        })
    }

    fn note(&mut self, place: usize, kind: Move, cost: u32) {
        (self.clock, self.polls) = (self.clock + 1, None);
        let visit = &mut self.visits[place];
        if visit.count == 0 {
            (self.since, self.spent) = (self.clock, 0);
        }
        (visit.kind, visit.last, visit.stale) = (kind, self.clock, false);
        visit.count += 1;
        (self.latest, self.spent) = (place, self.spent + cost);
        self.hints_in_a_row = match kind {
            Move::Hint => self.hints_in_a_row + 1,
            _ => 0,
        };
    }
}
