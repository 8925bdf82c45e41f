//! The unreduced machine, one step at a time.

use std::fmt;
use std::sync::Arc;

use pinproof_core::policy::Policy;

use super::judge::judge;
use super::options::Budget;
use super::space::{Packer, Space};
use super::{Reductions, witness};
use crate::Program;
use crate::machine::{Halt, Judgement, Load, Machine, Move, MoveKind, State, ThreadId};
use crate::report::{Action, CarrierEffect, Finding, InWords, Limit, Step, text};

/// More than a loop over every value of a stored local takes.
const MOST_LOCAL_STEPS: usize = 1_000;

/// One schedule of a program in the making. To branch, clone it.
///
/// ```
/// use pinproof_models::explorer::Simulation;
/// use pinproof_models::report::{Cause, Profile};
/// use pinproof_models::{Overrides, Scenario};
///
/// let scenario = Scenario::parse("alone.pin", "latch go = 1  virtual t { go.await() }")?;
/// let program = scenario.program(&Overrides::default())?;
/// let mut simulation = Simulation::new(&program, Profile::Jdk25.policy(), false)?;
/// while let Some(step) = simulation.enabled().first() {
///     simulation.apply(step)?;
/// }
/// assert_eq!(simulation.finding()?.unwrap().cause, Some(Cause::NeverSignalled));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulation {
    /// Its reductions serve only to judge and to compare states.
    pub(super) space: Arc<Space>,
    pub(super) state: State,
    pub(super) schedule: Vec<Move>,
    trace: Vec<Step>,
    halt: Option<Halt>,
}

/// Why a trace, or one step, does not fit a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The position of the step, counted from 0, unless it is the trace as a whole.
    pub step: Option<usize>,
    /// What is wrong.
    pub reason: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            Some(step) => write!(f, "step {} does not fit: {}", step + 1, self.reason),
            None => f.write_str(&self.reason),
        }
    }
}

impl std::error::Error for Mismatch {}

impl Mismatch {
    /// One that is about the trace as a whole.
    pub fn whole(reason: impl Into<String>) -> Self {
        Self {
            step: None,
            reason: reason.into(),
        }
    }
}

impl From<Limit> for Mismatch {
    fn from(limit: Limit) -> Self {
        Self::whole(format!(
            "the model cannot follow it that far: {}",
            limit.in_words()
        ))
    }
}

impl Simulation {
    /// The start of `program`. With `no_timeouts`, every timed wait is its untimed form.
    pub fn new(program: &Program, policy: Policy, no_timeouts: bool) -> Result<Self, Mismatch> {
        let machine = Machine::new(program, policy, no_timeouts)?;
        Ok(Self {
            state: machine.initial(),
            space: Arc::new(Space::new(machine, Reductions::ALL)),
            schedule: Vec::new(),
            trace: Vec::new(),
            halt: None,
        })
    }

    /// The steps taken so far, as the model tells them.
    pub fn trace(&self) -> &[Step] {
        &self.trace
    }

    /// Whether the schedule has ended at a value that the model cannot store.
    pub fn has_reached_limit(&self) -> bool {
        matches!(self.halt, Some(Halt::Limit(_)))
    }

    /// Every step that can come next, sure or optional, once for each way that it can go.
    pub fn enabled(&self) -> Vec<Step> {
        let carriers: Vec<_> = self.space.machine.free_carriers(&self.state).collect();
        let threads = 0..self.state.threads.len();
        threads
            .flat_map(|id| self.steps_of(id, &carriers))
            .map(|(_, told)| told)
            .collect()
    }

    /// Takes `step`. What it leaves out (its place, outcome, value or effect) is filled in, and
    /// whom it woke or notified must fit only where there is a choice.
    ///
    /// Another engine may take steps that are none here: a `Read` of no int, a `Spin`, or the
    /// `Resume` of a pause that kept its carrier. Such a step changes nothing.
    pub fn apply(&mut self, step: &Step) -> Result<(), Mismatch> {
        let position = Some(self.trace.len());
        let mismatch = |reason| Mismatch {
            step: position,
            reason,
        };
        let mut threads = self.space.machine.threads.iter();
        let Some(id) = threads.position(|it| it.name == step.thread) else {
            let name = step.thread.escape_debug();
            return Err(mismatch(format!("the scenario has no thread `{name}`")));
        };
        if !matches!(step.action, Action::Spin | Action::Resume) {
            self.finish_local_work(id, step);
        }
        let (machine, name) = (&self.space.machine, step.thread.escape_debug());
        let mut options = self.steps_of(id, &self.carriers_for(step));
        let could = options.first().map(|(_, told)| told.clone());
        options.retain(|(_, told)| agrees(step, told));
        if options.len() > 1 {
            options
                .retain(|(_, told)| (&told.woke, &told.notified) == (&step.woke, &step.notified));
        }
        let Some(&(chosen, _)) = options.first() else {
            let wanted = json(step);
            return match (&step.action, could.as_ref().map(json)) {
                _ if self.halt.is_some() => Err(mismatch("the schedule has ended".into())),
                (Action::Read { reads }, _) if reads.is_empty() => Ok(()),
                (Action::Spin | Action::Resume, _) => Ok(()),
                (_, Some(could)) => Err(mismatch(format!(
                    "it is {wanted}, and the model has {could}"
                ))),
                (_, None) => Err(mismatch(format!(
                    "it is {wanted}, and `{name}` can take no step"
                ))),
            };
        };
        let (told, taken) = machine.narrate(&mut self.state, chosen);
        self.schedule.push(chosen);
        self.trace.push(told);
        self.halt = taken.err().map(|halt| *halt);
        Ok(())
    }

    /// A step ends before a second lap of work on locals. Another engine may run through that
    /// work unseen on its way to `next`, so it is taken here.
    fn finish_local_work(&mut self, id: usize, next: &Step) {
        for _ in 0..MOST_LOCAL_STEPS {
            let machine = &self.space.machine;
            if !machine.at(&self.state.threads[id]).op.is_local() {
                return;
            }
            let options = self.steps_of(id, &self.carriers_for(next));
            let Some(&(local, _)) = options.iter().find(|it| it.1.action == Action::Spin) else {
                return;
            };
            let mut after = self.state.clone();
            let (told, Ok(_)) = machine.narrate(&mut after, local) else {
                return;
            };
            self.state = after;
            self.schedule.push(local);
            self.trace.push(told);
        }
    }

    /// The violation, if the last step failed or the state is in a stuck set or a stall.
    pub fn finding(&self) -> Result<Option<Finding>, Mismatch> {
        match self.finding_under(Judgement::Plain)? {
            None if self.space.machine.can_stall() => self.finding_under(Judgement::LongWaits),
            finding => Ok(finding),
        }
    }

    pub(super) fn finding_under(&self, judgement: Judgement) -> Result<Option<Finding>, Mismatch> {
        let (machine, trace) = (&self.space.machine, self.trace.clone());
        match self.halt.clone() {
            Some(Halt::Limit(limit)) => Err(limit.into()),
            Some(Halt::Fault(fault)) => Ok(Some(witness::failure(
                machine,
                &self.schedule,
                &self.state,
                fault,
                trace,
            ))),
            None => {
                let moving = judge(&self.space, &self.state, judgement, Budget::default())?;
                Ok(moving.map(|it| {
                    witness::hang(machine, &self.schedule, &self.state, &it, judgement, trace)
                }))
            }
        }
    }

    /// The state, in a form that is equal for states that differ only in the names of carriers.
    pub(super) fn fingerprint(&self) -> Vec<u8> {
        Packer::new(&self.space).pack_unsorted(&self.state)
    }

    /// The carrier that `step` names if it is free, and else the first that is.
    fn carriers_for(&self, step: &Step) -> Vec<u16> {
        let machine = &self.space.machine;
        // Spares may be numbered in any order.
        let has_spares = usize::from(self.state.carriers) > machine.pool.parallelism();
        let end = if has_spares {
            machine.pool.max_pool() as u16
        } else {
            self.state.carriers
        };
        let is_free =
            |&it: &u16| it < end && self.state.threads.iter().all(|t| t.carrier != Some(it));
        let named = match step.action {
            Action::Mount { carrier } => u16::try_from(carrier).ok().filter(is_free),
            _ => None,
        };
        named
            .or(machine.free_carriers(&self.state).next())
            .into_iter()
            .collect()
    }

    fn steps_of(&self, thread: ThreadId, carriers: &[u16]) -> Vec<(Move, Step)> {
        let (machine, mut steps) = (&self.space.machine, Vec::new());
        let kinds = machine.moves(&self.state, Load::of(&self.state), thread);
        for (kind, _) in kinds.into_iter().flatten().filter(|_| self.halt.is_none()) {
            let mut choices = if kind == MoveKind::Mount {
                carriers.to_vec()
            } else {
                vec![0]
            };
            choices.reverse();
            while let Some(choice) = choices.pop() {
                let step = Move {
                    thread,
                    kind,
                    choice,
                };
                let (told, taken) = machine.narrate(&mut self.state.clone(), step);
                let taken = taken.unwrap_or_default();
                choices.extend(taken.next_choice);
                steps.push((
                    Move {
                        choice: taken.choice,
                        ..step
                    },
                    told,
                ));
            }
        }
        steps
    }
}

/// Whether the model's step says all that `given` does.
fn agrees(given: &Step, told: &Step) -> bool {
    fn fits<T: PartialEq>(given: &Option<T>, told: &Option<T>) -> bool {
        given.is_none() || told.is_none() || given == told
    }
    let unmounts = |step: &Step| step.effect == Some(CarrierEffect::Unmounted);
    let says_effect = given.effect.is_some() || given.action == Action::Yield;
    given.action == told.action
        && (given.place.as_ref())
            .is_none_or(|it| told.place.as_ref().is_some_and(|told| it.fits(told)))
        && fits(&given.outcome, &told.outcome)
        && fits(&given.value, &told.value)
        && (!says_effect || unmounts(given) == unmounts(told))
}

fn json(value: &impl serde::Serialize) -> String {
    text::printable(&serde_json::to_string(value).expect("reports are plain data"))
}
