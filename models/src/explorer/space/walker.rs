//! The edges out of a state.
//!
//! A fused edge is a run of one thread: its mount, its unseen steps, one step that others can see,
//! and its unseen steps after that. Every edge is a real schedule of the machine.

use super::Space;
use crate::machine::{Halt, Load, Move, MoveKind, Op, Pc, Phase, State, Sureness, ThreadId};
use crate::report::Outcome;

/// The most steps to fuse. It keeps the work for one state small.
const LONGEST_RUN: usize = 256;

/// Whether edges are fused, where the space allows it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::explorer) enum Stride {
    Fused,
    Single,
}

pub(in crate::explorer) struct Edge<'a> {
    /// Where it leads or, if it halts, the state in which it does.
    pub state: &'a State,
    pub moves: &'a [Move],
    pub sureness: Sureness,
    pub halt: Option<&'a Halt>,
    /// Whether its thread finishes a lap of a service loop.
    pub went_round: bool,
    /// The instruction of its last step that others can see, and how that went.
    pub seen: Option<(Pc, Outcome)>,
}

pub(in crate::explorer) struct Walker<'a> {
    space: &'a Space,
    fuses: bool,
    /// Whether a thread with a twin before it is passed over, also as a choice.
    skips_twins: bool,
    moves: Vec<Move>,
    carriers: Vec<u16>,
    unused: Vec<State>,
}

/// An edge in the making.
#[derive(Clone, Copy)]
struct Run {
    thread: ThreadId,
    sureness: Sureness,
    was_seen: bool,
    has_looped: bool,
    went_round: bool,
    seen: Option<(Pc, Outcome)>,
}

impl<'a> Walker<'a> {
    pub fn new(space: &'a Space, stride: Stride) -> Self {
        Self {
            space,
            fuses: stride == Stride::Fused && !space.unseen.is_empty(),
            skips_twins: false,
            moves: Vec::new(),
            carriers: Vec::new(),
            unused: Vec::new(),
        }
    }

    /// Visits the edges of every thread that has no twin before it.
    #[inline]
    pub fn distinct_edges(&mut self, state: &State, visit: impl FnMut(Edge<'_>)) {
        self.skips_twins = true;
        self.edges(state, visit);
    }

    /// Visits the edges of every thread.
    pub fn all_edges(&mut self, state: &State, visit: impl FnMut(Edge<'_>)) {
        self.skips_twins = false;
        self.edges(state, visit);
    }

    #[inline]
    fn edges(&mut self, state: &State, mut visit: impl FnMut(Edge<'_>)) {
        let load = Load::of(state);
        for thread in 0..state.threads.len() {
            let kinds = self.space.machine.moves(state, load, thread);
            if kinds != [None, None] && !self.skips(state, thread) {
                self.start(state, thread, kinds, &mut visit);
            }
        }
    }

    #[inline]
    fn skips(&self, state: &State, thread: ThreadId) -> bool {
        self.skips_twins && self.space.twin(state, thread).is_some()
    }

    fn start(
        &mut self,
        state: &State,
        thread: ThreadId,
        kinds: [Option<(MoveKind, Sureness)>; 2],
        visit: &mut impl FnMut(Edge<'_>),
    ) {
        for (kind, sureness) in kinds.into_iter().flatten() {
            let run = Run {
                thread,
                sureness,
                was_seen: false,
                has_looped: false,
                went_round: false,
                seen: None,
            };
            if kind == MoveKind::Run && self.is_unseen_next(state, run) {
                self.on_copy(state, |this, copy| this.run_on(copy, run, visit));
            } else {
                self.take(state, kind, run, visit);
            }
        }
    }

    /// Calls `work` with a copy of `state`, and then forgets the moves that it made.
    #[inline]
    fn on_copy<T>(&mut self, state: &State, work: impl FnOnce(&mut Self, &mut State) -> T) -> T {
        let (mut copy, made) = (self.unused.pop().unwrap_or_default(), self.moves.len());
        copy.clone_from(state);
        let result = work(self, &mut copy);
        self.moves.truncate(made);
        self.unused.push(copy);
        result
    }

    /// Takes one step in each way that it can go.
    fn take(
        &mut self,
        state: &State,
        kind: MoveKind,
        mut run: Run,
        visit: &mut impl FnMut(Edge<'_>),
    ) {
        let (thread, machine) = (run.thread, &self.space.machine);
        if self.space.defers_long_timeouts
            && machine.expires(state, thread, kind)
            && machine.is_busy(state)
        {
            return;
        }
        if kind == MoveKind::Mount {
            let mut carriers = std::mem::take(&mut self.carriers);
            self.space.carrier_choices(state, &mut carriers);
            for choice in carriers.drain(..) {
                self.take_choice(
                    state,
                    Move {
                        thread,
                        kind,
                        choice,
                    },
                    run,
                    visit,
                );
            }
            self.carriers = carriers;
            return;
        }
        run.was_seen = true;
        let mut next = Some(0);
        let picks_thread = !matches!(
            self.space.machine.at(&state.threads[thread]).op,
            Op::Maybe | Op::Yield | Op::Init
        );
        while let Some(choice) = next {
            next = self.take_choice(
                state,
                Move {
                    thread,
                    kind,
                    choice,
                },
                run,
                visit,
            );
            if picks_thread && let Some(first) = next {
                next =
                    (first..state.threads.len() as u16).find(|&id| !self.skips(state, id.into()));
            }
        }
    }

    /// Gives the next choice that the step had.
    fn take_choice(
        &mut self,
        state: &State,
        step: Move,
        mut run: Run,
        visit: &mut impl FnMut(Edge<'_>),
    ) -> Option<u16> {
        self.on_copy(state, |this, state| {
            let pc = state.threads[step.thread].pc;
            let taken = this.space.machine.step(state, step);
            let choice = taken.as_ref().map_or(step.choice, |taken| taken.choice);
            this.moves.push(Move { choice, ..step });
            let Ok(taken) = taken else {
                this.finish(state, run, taken.err().as_deref(), visit);
                return None;
            };
            run.went_round |= taken.went_round;
            run.seen = taken.outcome.map(|outcome| (pc, outcome));
            if taken.optional {
                run.sureness = Sureness::OPTIONAL;
            }
            if this.fuses && (!run.was_seen || this.is_unseen_next(state, run)) {
                this.lose_favours_from(0, state, run, visit);
            } else {
                this.finish(state, run, None, visit);
            }
            taken.next_choice
        })
    }

    /// A thread can lose its favour only while another is mounted, which may be only inside a run.
    fn lose_favours_from(
        &mut self,
        first: ThreadId,
        state: &mut State,
        run: Run,
        visit: &mut impl FnMut(Edge<'_>),
    ) {
        let (kind, machine) = (MoveKind::LoseFavour, &self.space.machine);
        let end = if self.space.keeps_favour {
            state.threads.len()
        } else {
            0
        };
        for thread in first..end {
            if state.threads[thread].favoured
                && machine
                    .moves(state, Load::of(state), thread)
                    .contains(&Some((kind, Sureness::OPTIONAL)))
            {
                self.on_copy(state, |this, copy| {
                    let step = Move {
                        thread,
                        kind,
                        choice: 0,
                    };
                    machine
                        .step(copy, step)
                        .expect("to lose favour cannot fail");
                    this.moves.push(step);
                    let sureness = Sureness::OPTIONAL;
                    this.lose_favours_from(thread + 1, copy, Run { sureness, ..run }, visit);
                });
            }
        }
        self.run_on(state, run, visit);
    }

    /// Takes the unseen steps that come next, and then the seen one if the run has had none.
    fn run_on(&mut self, state: &mut State, mut run: Run, visit: &mut impl FnMut(Edge<'_>)) {
        let (machine, thread) = (&self.space.machine, run.thread);
        while self.is_unseen_next(state, run) {
            run.has_looped |= machine.at(&state.threads[thread]).starts_loop;
            let step = Move {
                thread,
                kind: MoveKind::Run,
                choice: 0,
            };
            // A step that halts changes nothing. It counts as seen, so that others may go first.
            let Ok(taken) = machine.step(state, step) else {
                break;
            };
            run.went_round |= taken.went_round;
            self.moves.push(step);
            run.was_seen |= state.threads[thread].phase != Phase::Ready;
        }
        let kinds = match run.was_seen {
            true => [None, None],
            false => machine.moves(state, Load::of(state), thread),
        };
        if kinds == [None, None] {
            return self.finish(state, run, None, visit);
        }
        for (kind, sureness) in kinds.into_iter().flatten() {
            let sureness = run.sureness & sureness;
            self.take(state, kind, Run { sureness, ..run }, visit);
        }
    }

    #[inline]
    fn is_unseen_next(&self, state: &State, run: Run) -> bool {
        let (machine, thread) = (&self.space.machine, &state.threads[run.thread]);
        self.fuses
            && thread.phase == Phase::Ready
            && self.space.unseen[thread.pc as usize]
            && !(run.has_looped && machine.at(thread).starts_loop)
            && self.moves.len() < LONGEST_RUN
    }

    #[inline]
    fn finish(
        &self,
        state: &State,
        run: Run,
        halt: Option<&Halt>,
        visit: &mut impl FnMut(Edge<'_>),
    ) {
        visit(Edge {
            state,
            moves: &self.moves,
            sureness: run.sureness,
            halt,
            went_round: run.went_round,
            seen: run.seen,
        });
    }
}
