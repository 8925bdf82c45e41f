//! What a thread can do from one place, as transitions.
//!
//! The rules are the machine's, less carriers and the order of queues: a thread takes what it waits
//! for whenever that is available. A *transaction* is a run of steps that can always be
//! gathered into one: those that can wait, one that may not move, and those that can come sooner.

use std::ops::RangeInclusive;

use super::classes::past_starts;
use super::net::{
    Builder, Effect, INITIALISED, INITIALISING, Local, PlaceId, Transition, UNBOUNDED, VariableId,
};
use super::{Unproved, Work};
use crate::machine::{Instruction, Kind, Mode, ObjectId, Op, Operand, Pc, Phase, Term, Waiting};

/// The most steps in one transaction.
const LONGEST: usize = 256;

/// The most steps in one transaction that can go several ways, since each multiplies the transitions.
const MOST_FORKS: usize = 8;

/// What one step of a [`Run`] counts as, beside an operation on one node of a diagram.
const WORK_OF_A_STEP: usize = 8;

/// A transaction in the making. It stands for every marking within the bounds of its effects.
#[derive(Clone)]
pub(super) struct Run {
    pub me: Local,
    pub effects: Vec<Effect>,
    from: PlaceId,
    moved: Vec<(PlaceId, PlaceId)>,
    /// The tops of loops that it has passed.
    tops: Vec<Pc>,
    steps: usize,
    forks: usize,
    /// It has taken a step that cannot wait, so the rest must be able to come sooner.
    is_committed: bool,
    is_partial: bool,
    went_round: bool,
}

impl Run {
    fn goes_to(mut self, pc: Pc) -> Self {
        (self.me.pc, self.me.phase, self.me.saved) = (pc, Phase::Ready, 0);
        self
    }
}

impl Builder<'_> {
    pub fn add_transitions(&mut self, place: PlaceId, work: &Work<'_>) -> Result<(), Unproved> {
        if matches!(self.places[place].phase, Phase::Unstarted | Phase::Ended) {
            return Ok(());
        }
        let mut pending = vec![self.begin(place)];
        while let Some(mut run) = pending.pop() {
            let at = &self.machine.code[run.me.pc as usize];
            if run.steps > 0 && !self.goes_on(&run, at) {
                self.end(run);
                continue;
            }
            run.tops.extend(at.starts_loop.then_some(run.me.pc));
            (run.steps, run.me.is_mounted) = (run.steps + 1, true);
            run.is_committed |= !self.can_wait(run.me.pc, at);
            let (mut next, places) = (self.step(run, at), self.places.len());
            let is_fork = next.len() > 1;
            next.iter_mut()
                .for_each(|it| it.forks += usize::from(is_fork));
            let runs = self.transitions.len() + self.alarms.len() + pending.len();
            let bytes = || (runs + places) * 256 + self.effects * size_of::<Effect>();
            work.spend(WORK_OF_A_STEP * (1 + next.len()) + places / 64, bytes)?;
            pending.extend(next);
        }
        Ok(())
    }

    /// One thread, taken out of `place`.
    pub fn begin(&self, place: PlaceId) -> Run {
        Run {
            me: self.places[place].clone(),
            effects: vec![Effect {
                variable: self.variable_of(place),
                least: 1,
                most: UNBOUNDED,
                change: -1,
            }],
            from: place,
            moved: Vec::new(),
            tops: Vec::new(),
            steps: 0,
            forks: 0,
            is_committed: false,
            is_partial: false,
            went_round: false,
        }
    }

    fn end(&mut self, mut run: Run) {
        let to = self.places.insert_full(run.me.clone()).0;
        self.effect(&mut run, self.variable_of(to)).change += 1;
        self.effects += run.effects.capacity();
        self.transitions.push(Transition {
            effects: run.effects,
            from: run.from,
            to,
            moved: run.moved,
            is_partial: run.is_partial,
            went_round: run.went_round,
        });
    }

    /// Whether the step `at` can be moved after any step of another thread.
    fn can_wait(&self, pc: Pc, at: &Instruction) -> bool {
        match at.op {
            Op::Sleep | Op::Yield | Op::SocketIo | Op::BeginIo(_) | Op::EndIo(_) | Op::Maybe => {
                true
            }
            Op::Read(_) | Op::Write(_) | Op::Load(_) | Op::Test(_) | Op::Assert(_) => {
                self.commutes[pc as usize]
            }
            _ => at.op.takes_lock() || at.op.is_local(),
        }
    }

    /// Whether the step `at` never blocks, and is the one that need not move, or can be moved before
    /// any step of another thread.
    fn goes_on(&self, run: &Run, at: &Instruction) -> bool {
        let thread = self.classes.all[run.me.class].members[0];
        let fits = !run.is_committed || self.commutes[run.me.pc as usize];
        let is_mover = match at.op {
            Op::Enter | Op::Reenter { .. } | Op::Acquire(Mode::Lock | Mode::Relock, _) => {
                self.space.is_private(at.object()) || self.holds(run, at.object())
            }
            Op::Notify { all } | Op::Signal { all } => !all && !self.has_timed_wait[at.object()],
            Op::Acquire(..) | Op::Init | Op::Start(_) | Op::HasEnded | Op::JoinAll(..) => false,
            Op::SocketIo => !self.machine.needs_poller(thread, at),
            Op::Read(_) | Op::Write(_) | Op::Load(_) | Op::Add(_) | Op::CompareAndSet(..) => fits,
            Op::Test(_) | Op::Assert(_) | Op::Put | Op::Take => fits,
            Op::Exit { .. } | Op::Release(_) | Op::Wait { .. } | Op::Await { .. } => true,
            Op::Initialised | Op::End | Op::Fail(..) | Op::TooFar(_) => true,
            Op::Sleep | Op::Yield | Op::BeginIo(_) | Op::EndIo(_) | Op::Maybe | Op::Spin => true,
            Op::Set(_) | Op::Branch(_) | Op::Round | Op::Jump => true,
        };
        is_mover
            && run.me.phase == Phase::Ready
            && run.me.is_mounted
            && run.steps < LONGEST
            && run.forks < MOST_FORKS
            && !run.tops.contains(&run.me.pc)
    }

    fn step(&mut self, mut run: Run, at: &Instruction) -> Vec<Run> {
        let on = |run: Run| run.goes_to(at.next);
        let branch = |run: Run, holds| run.goes_to(if holds { at.next } else { at.otherwise });
        let may_unmount = at.unmounts() && self.classes.can_run_out_of_carriers;
        match at.op {
            Op::Wait { timed } | Op::Await { timed } if run.me.phase == Phase::Blocked => {
                let saved = run.me.saved;
                let mut run = run.goes_to(at.otherwise);
                run.me.saved = saved;
                Vec::from_iter(timed.then_some(run))
            }
            Op::Wait { .. } | Op::Await { .. } => {
                let lock = match at.op {
                    Op::Wait { .. } => at.object(),
                    _ => at.second(),
                };
                run.me.saved = self.own(&run, lock);
                (run.me.phase, run.me.is_mounted) = (Phase::Blocked, !may_unmount);
                let holds = run.me.saved;
                Vec::from_iter(self.release(run, lock, holds))
            }
            Op::Enter | Op::Reenter { .. } | Op::Acquire(..) => {
                let gives_up = matches!(at.op, Op::Acquire(_, Waiting::No | Waiting::Timed));
                let refused = gives_up.then(|| branch(run.clone(), false));
                let available = self.available(run, at).into_iter();
                let acquired = available.filter_map(|run| self.acquire(run, at));
                acquired.map(on).chain(refused).collect()
            }
            Op::Exit { last } => {
                Vec::from_iter(self.release(run, at.object(), last.into()).map(on))
            }
            Op::Release(Mode::Lock | Mode::Relock | Mode::Write) => {
                Vec::from_iter(self.release(run, at.object(), 1).map(on))
            }
            Op::Release(Mode::Read) => Vec::from_iter(self.add(run, at.second(), -1).map(on)),
            Op::Release(Mode::Permit) => Vec::from_iter(self.add(run, at.object(), 1).map(on)),
            Op::Release(Mode::Latch | Mode::Join) => {
                let open = self.when(&run, at.object(), 0..=0);
                let closed = self.when(&run, at.object(), 1..=UNBOUNDED);
                let counted = closed.and_then(|run| self.add(run, at.object(), -1));
                open.into_iter().chain(counted).map(on).collect()
            }
            Op::Notify { all } | Op::Signal { all } => self.wake(run, at, all),
            Op::Put | Op::Take => {
                let room = self.machine.objects[at.object()].most;
                let when = |range| self.when(&run, at.object(), range);
                let (amount, fits, refused) = match at.op {
                    Op::Put if room == UNBOUNDED => (1, when(0..=room), None),
                    Op::Put => (1, when(0..=room - 1), when(room..=room)),
                    _ => (-1, when(1..=room), when(0..=0)),
                };
                let moved = fits.and_then(|run| self.add(run, at.object(), amount));
                let refused = refused.map(|run| branch(run, false));
                moved.map(on).into_iter().chain(refused).collect()
            }
            Op::Start(thread) => self.start(run, self.classes.of_thread[thread]),
            Op::HasEnded => {
                let started = self.when(&run, self.started_of(at.object()), 1..=1);
                let alive = started.and_then(|run| self.when(&run, at.object(), 1..=1));
                let ended = self.ended(&run, at.object()).into_iter().map(on);
                ended.chain(alive.map(|run| branch(run, false))).collect()
            }
            Op::JoinAll(..) => self.available(run, at).into_iter().map(on).collect(),
            Op::End if self.holds_read_lock(&run.me, None) => self.alarm(run),
            Op::End => {
                let mut runs = match at.objects[0] {
                    Some(end) => self.set(run, end as ObjectId, 0),
                    None => vec![run],
                };
                (runs.iter_mut()).for_each(|it| it.me = self.at_start(it.me.class, Phase::Ended));
                runs
            }
            Op::Sleep | Op::Yield | Op::SocketIo => {
                run.me.is_mounted = !may_unmount;
                vec![on(run)]
            }
            Op::BeginIo(_) | Op::EndIo(_) | Op::Spin => vec![on(run)],
            Op::Round => {
                run.went_round = true;
                vec![on(run)]
            }
            Op::Maybe => vec![branch(run.clone(), true), branch(run, false)],
            Op::Init => self.init(run, at),
            Op::Initialised => {
                if !self.space.is_private(at.object()) {
                    run.me.own.remove(&at.object());
                }
                let runs = self.set(run, at.object(), INITIALISED);
                runs.into_iter().map(on).collect()
            }
            Op::Read(ref value) => self.each_value(run, value, |_, run, value| {
                let mut run = on(run);
                run.me.saved = value;
                vec![run]
            }),
            Op::Write(None) => {
                let value = run.me.saved;
                self.set(on(run), at.object(), value)
            }
            Op::Write(Some(ref value)) | Op::Load(ref value) | Op::Set(ref value) => self
                .each_value(run, value, |this, run, value| {
                    this.set(on(run), at.object(), value)
                }),
            Op::Add(ref amount) => self.each_value(run, amount, |this, run, amount| {
                match (this.add(on(run), at.object(), amount), at.objects[1]) {
                    (Some(run), Some(_)) => {
                        let sum = Term::Variable(Operand::Cell(at.object()));
                        this.each_value(run, &sum, |this, run, sum| this.set(run, at.second(), sum))
                    }
                    (run, _) => Vec::from_iter(run),
                }
            }),
            Op::CompareAndSet(ref expected, ref new) => {
                self.each_value(run, expected, |this, run, expected| {
                    this.each_value(run, new, |this, run, new| {
                        let values = this.values(run, at.object()).into_iter();
                        let outcomes = values.flat_map(|(run, value)| match value == expected {
                            true => this.set(on(run), at.object(), new),
                            false => vec![branch(run, false)],
                        });
                        outcomes.collect()
                    })
                })
            }
            Op::Test(ref test) | Op::Branch(ref test) => {
                self.each_value(run, test, |_, run, value| vec![branch(run, value != 0)])
            }
            Op::Assert(ref test) => self.each_value(run, test, |this, run, value| match value {
                0 => this.alarm(run),
                _ => vec![on(run)],
            }),
            Op::Fail(..) | Op::TooFar(_) | Op::Jump => self.alarm(run),
        }
    }

    /// Takes what is available.
    fn acquire(&mut self, mut run: Run, at: &Instruction) -> Option<Run> {
        let object = at.object();
        let holds = match at.op {
            Op::Acquire(Mode::Read, _) => return self.add(run, at.second(), 1),
            Op::Acquire(Mode::Permit, _) => return self.add(run, object, -1),
            Op::Acquire(Mode::Latch | Mode::Join, _) => return Some(run),
            Op::Acquire(Mode::Relock, _) => run.me.saved,
            Op::Acquire(Mode::Lock | Mode::Write, _) => self.own(&run, object) + 1,
            _ => 1,
        };
        if holds > self.machine.objects[object].most {
            return self.alarm(run).pop();
        }
        if run.me.own.insert(object, holds).is_none() && !self.space.is_private(object) {
            self.effect(&mut run, object).change += 1;
        }
        Some(run)
    }

    /// Gives up so many `holds` of a monitor or lock, which the thread must own.
    fn release(&mut self, mut run: Run, lock: ObjectId, holds: i32) -> Option<Run> {
        match run.me.own.remove(&lock) {
            None => self.alarm(run).pop(),
            Some(held) if held > holds => {
                run.me.own.insert(lock, held - holds);
                Some(run)
            }
            Some(_) if self.space.is_private(lock) => Some(run),
            Some(_) => self.add(self.when(&run, lock, 1..=1)?, lock, -1),
        }
    }

    /// A notify or a signal: of any one waiter, or of all, one after another.
    fn wake(&mut self, run: Run, at: &Instruction, all: bool) -> Vec<Run> {
        let (lock, end) = match at.op {
            Op::Signal { .. } => (at.second(), None),
            _ => (at.object(), at.objects[1]),
        };
        if !self.holds(&run, lock) {
            return self.alarm(run);
        }
        let waiting = self.places_where(|it, waits| {
            it.phase == Phase::Blocked
                && waits.acts_on(at.object())
                && !self.space.is_private(at.object())
        });
        let mut runs = Vec::new();
        for &place in &waiting {
            let moved = self.move_one(&run, place, self.woken(place));
            runs.extend(moved.map(|run| match all {
                true => self.partial(run),
                false => run.goes_to(at.next),
            }));
        }
        let done = self.when_empty(run, &waiting).map(|it| it.goes_to(at.next));
        match (done, end) {
            (Some(run), Some(end)) => runs.extend(self.set(run, end as ObjectId, 0)),
            (done, _) => runs.extend(done),
        }
        runs
    }

    /// A waiter in `place`, once it is woken. Where a loop tests again, it is like a thread that has
    /// yet to take the lock for the first time, and the two are counted together.
    fn woken(&self, place: PlaceId) -> Local {
        let (waiter, code) = (&self.places[place], &self.machine.code);
        let pc = code[waiter.pc as usize].next;
        let again = &code[pc as usize];
        let is_alike = |&first: &usize| {
            let at = &code[first];
            matches!(at.op, Op::Enter | Op::Acquire(Mode::Lock, Waiting::Untimed))
                && (at.objects, at.next, at.unmounts())
                    == (again.objects, again.next, again.unmounts())
        };
        let thread = &self.machine.threads[self.classes.all[waiter.class].members[0]];
        let first = (thread.code.start..pc as usize).rfind(is_alike);
        let (pc, saved) = match first {
            Some(first) if waiter.saved == 1 => (first as Pc, 0),
            _ => (pc, waiter.saved),
        };
        Local {
            pc,
            saved,
            phase: Phase::Ready,
            ..waiter.clone()
        }
    }

    /// Marks `class` as started, and then starts its threads one after another.
    fn start(&mut self, mut run: Run, class: usize) -> Vec<Run> {
        let members = &self.classes.all[class].members;
        let Some(past) = past_starts(self.machine, run.me.pc, members) else {
            return self.alarm(run);
        };
        if run.me.saved == 0 {
            let started = self.started(class);
            (self.when(&run, started, 1..=1)).map(|again| self.alarm(again));
            run.me.saved = 1;
            let first = self.when(&run, started, 0..=0);
            return Vec::from_iter(first.and_then(|run| self.add(run, started, 1)));
        }
        let one = self.move_one(&run, class, self.at_start(class, Phase::Ready));
        let done = self.when_empty(run, &[class]).map(|it| it.goes_to(past));
        one.map(|it| self.partial(it))
            .into_iter()
            .chain(done)
            .collect()
    }

    fn partial(&self, mut run: Run) -> Run {
        (run.is_partial, run.me) = (true, self.places[run.from].clone());
        run
    }

    fn init(&mut self, run: Run, at: &Instruction) -> Vec<Run> {
        let class = at.object();
        if self.holds(&run, class) {
            return vec![run.goes_to(at.otherwise)];
        }
        let done = self.when(&run, class, INITIALISED..=INITIALISED);
        let first = (self.when(&run, class, 0..=0)).and_then(|it| self.add(it, class, 1));
        let first = first.map(|mut run| {
            run.me.own.insert(class, INITIALISING);
            run.goes_to(at.next)
        });
        (first
            .into_iter()
            .chain(done.map(|it| it.goes_to(at.otherwise))))
        .collect()
    }

    fn move_one(&mut self, run: &Run, from: PlaceId, to: Local) -> Option<Run> {
        let mut run = self.when(run, self.variable_of(from), 1..=UNBOUNDED)?;
        let to = self.places.insert_full(to).0;
        self.effect(&mut run, self.variable_of(from)).change -= 1;
        self.effect(&mut run, self.variable_of(to)).change += 1;
        run.moved.push((from, to));
        Some(run)
    }

    /// No run goes on from here, and there is no proof if a marking gets here.
    fn alarm(&mut self, run: Run) -> Vec<Run> {
        self.effects += run.effects.capacity();
        self.alarms.push(run.effects);
        Vec::new()
    }
}

/// Variables, as a run sees them part of the way.
impl Builder<'_> {
    fn is_own(&self, variable: VariableId) -> bool {
        variable < self.machine.objects.len() && self.space.is_private(variable)
    }

    /// A private object's value, or the thread's holds of a shared one.
    pub fn own(&self, run: &Run, object: ObjectId) -> i32 {
        let value = run.me.own.get(&object).copied();
        value.unwrap_or(self.machine.objects[object].initial)
    }

    /// Whether the thread holds this monitor or lock, or has begun this class's initialiser.
    pub fn holds(&self, run: &Run, object: ObjectId) -> bool {
        run.me.own.contains_key(&object)
    }

    fn effect<'r>(&self, run: &'r mut Run, variable: VariableId) -> &'r mut Effect {
        let known = run.effects.iter().position(|it| it.variable == variable);
        let position = known.unwrap_or_else(|| {
            let range = self.ranges.get(variable).unwrap_or(&(0..=UNBOUNDED));
            run.effects.push(Effect {
                variable,
                least: *range.start(),
                most: *range.end(),
                change: 0,
            });
            run.effects.len() - 1
        });
        &mut run.effects[position]
    }

    /// The part of `run` in which `variable` is now within `range`.
    pub fn when(&self, run: &Run, variable: VariableId, range: RangeInclusive<i32>) -> Option<Run> {
        if self.is_own(variable) {
            return (range.contains(&self.own(run, variable))).then(|| run.clone());
        }
        let mut run = run.clone();
        let effect = self.effect(&mut run, variable);
        effect.least = (effect.least).max(range.start().saturating_sub(effect.change));
        if *range.end() != UNBOUNDED {
            effect.most = (effect.most).min(range.end().saturating_sub(effect.change));
        }
        (effect.least <= effect.most).then_some(run)
    }

    /// The part of `run` in which no other thread is in any of `places`.
    pub fn when_empty(&self, run: Run, places: &[PlaceId]) -> Option<Run> {
        (places.iter()).try_fold(run, |run, &it| self.when(&run, self.variable_of(it), 0..=0))
    }

    pub fn places_where(&self, test: impl Fn(&Local, &Instruction) -> bool) -> Vec<PlaceId> {
        let holds = |it: &Local| test(it, &self.machine.code[it.pc as usize]);
        (0..self.places.len())
            .filter(|&place| holds(&self.places[place]))
            .collect()
    }

    /// The part of `run` in which the sum stays in range. The rest is an alarm.
    fn add(&mut self, mut run: Run, variable: VariableId, amount: i32) -> Option<Run> {
        if self.is_own(variable) {
            let spec = &self.machine.objects[variable];
            let most = match spec.kind {
                Kind::Class => INITIALISED,
                _ => spec.most,
            };
            match self.own(&run, variable).saturating_add(amount) {
                sum if sum < spec.least || sum > most => return self.alarm(run).pop(),
                sum if sum == spec.initial => run.me.own.remove(&variable),
                sum => run.me.own.insert(variable, sum),
            };
            return Some(run);
        }
        // No range is this wide, so a larger amount is as sure to leave it.
        let amount = amount.clamp(-1000, 1000);
        let (least, most) = self.ranges[variable].clone().into_inner();
        self.effect(&mut run, variable).change += amount;
        let below = least.checked_sub(1).map(|it| i32::MIN..=it);
        let above = most.checked_add(1).map(|it| it..=UNBOUNDED);
        for strays in below.into_iter().chain(above) {
            self.when(&run, variable, strays).map(|it| self.alarm(it));
        }
        self.when(&run, variable, least..=most)
    }

    /// The parts of `run` in which `object` has each value.
    fn values(&self, mut run: Run, object: ObjectId) -> Vec<(Run, i32)> {
        if self.is_own(object) {
            let value = self.own(&run, object);
            return vec![(run, value)];
        }
        let it = *self.effect(&mut run, object);
        (it.least + it.change..=it.most + it.change)
            .filter_map(|value| Some((self.when(&run, object, value..=value)?, value)))
            .collect()
    }

    fn set(&mut self, run: Run, object: ObjectId, value: i32) -> Vec<Run> {
        let olds = self.values(run, object).into_iter();
        olds.filter_map(|(run, old)| self.add(run, object, value.saturating_sub(old)))
            .collect()
    }

    /// What `then` makes of each part of `run` in which `term` has one value.
    fn each_value(
        &mut self,
        run: Run,
        term: &Term,
        mut then: impl FnMut(&mut Self, Run, i32) -> Vec<Run>,
    ) -> Vec<Run> {
        let mut parts = vec![(run, Vec::new())];
        for operand in term.variables() {
            let &Operand::Cell(object) = operand else {
                continue;
            };
            let split = parts.into_iter().flat_map(|(run, known)| {
                let values = self.values(run, object).into_iter();
                values.map(move |(run, value)| (run, [&known[..], &[(object, value)]].concat()))
            });
            parts = split.collect();
        }
        let mut runs = Vec::new();
        for (run, known) in parts {
            let look_up = |object| known.iter().find(|it| it.0 == object).map_or(0, |it| it.1);
            runs.extend(match term.with_cells(look_up) {
                Ok(value) => then(self, run, value),
                Err(_) => self.alarm(run),
            });
        }
        runs
    }
}
