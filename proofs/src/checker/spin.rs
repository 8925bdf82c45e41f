//! Lets a checker through loops that wait, with no help from whoever wrote them.
//!
//! A checker sees a thread's moves and not its local variables, so it cannot tell a spin of a
//! hundred turns from one that never ends. It finds out by running the loop, as its `Spinner` says:
//!
//! - Turns that can only repeat the last one are *skipped*: they run, but the checker sees none. So
//!   a bounded spin runs out at once, and what follows it races with the other threads.
//! - A loop that outlasts a million moves is *endless*. Its thread sleeps until another changes
//!   something, and the search starts again, so that from then on it sleeps at once.
//! - When nobody else can move, each sleeper goes round again, and yields if its loop does. Only
//!   when all have done that in vain is it a livelock.

use pinproof_core::Action;
use pinproof_runtime::event::{Event, Op, Outcome, Site};

use super::{
    execution::{self, Ending, Execution, Phase, with},
    memory::AtomicId,
    state::{Advice, Delay, Move, Pace, Spinner, Spins},
    tasks,
};

impl Execution {
    fn spinning(&mut self) -> Option<(&mut Spins, u64)> {
        let thread = self.log.thread_on(self.current)?;
        let spins = self.spins.as_mut()?;
        (self.phase == Phase::Exploring).then_some((spins, thread))
    }
}

/// Comes before each move of users' code on `object`, and may sleep. `None` if nobody is watching.
pub fn before(site: Site, object: u64, kind: Move) -> Option<Pace> {
    let is_delayed = with(|it| {
        let (task, may_sleep) = (it.current, it.task().mutexes == 0);
        let (spins, thread) = it.spinning()?;
        Some(may_sleep && spins.delay.begins(thread, task))
    });
    if is_delayed? {
        tasks::sleep();
    }
    loop {
        let advice = with(|it| {
            let may_sleep = it.task().mutexes == 0;
            let (spins, thread) = it.spinning()?;
            let (spinner, loops) = spins.of(thread);
            Some(spinner.advise(site, object, kind, may_sleep, loops))
        })?;
        match advice {
            Advice::Go(pace) => return Some(pace),
            Advice::LeftLoop => left_loop(),
            Advice::Learnt => execution::halt(Ending::Learnt),
            Advice::GiveUp => with(Execution::cut_off),
            Advice::Sleep => sleep(site),
        }
    }
}

fn left_loop() {
    with(|it| {
        if let Some((spins, me)) = it.spinning() {
            spins.of(me).0.leave_loop();
            it.log.known(me).spins = false;
        }
    });
    changed(None);
}

/// Comes before each load of one of the runtime's atomics, which may be part of a turn that is skipped.
pub fn before_poll(site: Site, atomic: AtomicId) -> Option<Pace> {
    with(|it| {
        let (spins, me) = it.spinning()?;
        let is_in_vain = spins.of(me).0.polls_again(site, atomic.0)
            && it.memory.has_seen_newest(it.current.0, atomic);
        is_in_vain.then_some(Pace::Skip)
    })
}

/// The caller has got somewhere, so what it does next repeats nothing that it has done.
pub fn progress() {
    let was_looping = with(|it| {
        it.spinning()
            .map(|(spins, me)| spins.of(me).0.is_in_endless_loop())
    });
    if was_looping == Some(true) {
        left_loop();
    }
    with(|it| {
        it.spinning()
            .map(|(spins, me)| *spins.of(me).0 = Spinner::default())
    });
}

fn sleep(site: Site) {
    with(|it| {
        let task = it.current;
        if !it.log.set_spinning(task, true) {
            let text = "goes round and round this loop".to_owned();
            it.log.tell(task, Some(site), Action::Note { text }.into());
        }
        if let Some((spins, thread)) = it.spinning() {
            spins.asleep.push((thread, task));
        }
    });
    tasks::sleep();
}

pub fn made_node() {
    with(|it| it.spinning().map(|(spins, me)| spins.of(me).0.made_node()));
}

/// The caller's latest move missed a write, or failed for no reason.
pub fn read_stale() {
    with(|it| it.spinning().map(|(spins, me)| spins.of(me).0.read_stale()));
}

/// The caller has changed this atomic, or something else that any loop might be waiting for.
pub fn changed(atomic: Option<u64>) {
    let woken = with(|it| {
        let (spins, me) = it.spinning()?;
        let is_quiet = spins.of(me).0.is_in_endless_loop();
        let others = (0..).zip(&mut spins.spinners).filter(|(id, _)| *id != me);
        if is_quiet {
            others.for_each(|(_, spinner)| spinner.overhear(atomic));
            return None;
        }
        let stirred: Vec<u64> = others
            .filter_map(|(id, spinner)| spinner.hear(atomic).then_some(id))
            .collect();
        let woken = (spins.asleep).extract_if(.., |(thread, _)| stirred.contains(thread));
        let woken: Vec<_> = woken.map(|(_, task)| task).collect();
        for thread in stirred {
            it.log.known(thread).spins = false;
        }
        Some(woken)
    });
    woken.into_iter().flatten().for_each(tasks::wake);
}

/// Counts what the runtime has just done for a thread as one of its moves.
pub fn observe(event: Event<'_>) {
    let (done, changes) = match event {
        Event::Did(done) => match (done.op, done.outcome) {
            // These were pauses.
            (Op::Yield | Op::Sleep | Op::Resume, _)
            | (Op::Timeout, _)
            | (Op::Park { timed: true }, Some(Outcome::Queued)) => return,
            // With its interrupt flag set, a thread goes straight through every park.
            (Op::Park { .. }, Some(Outcome::Succeeded)) => (done, false),
            (_, outcome) => (done, outcome != Some(Outcome::Refused)),
        },
        Event::Started(..) | Event::Ended(_) => return left_loop(),
        _ => return,
    };
    let object = done.object.map_or(0, |label| label.id);
    // It may be half way through an operation, so it can sleep only if that has failed.
    if !changes {
        before(done.site, object, Move::Attempt);
        return;
    }
    left_loop();
    with(|it| {
        if let Some((spins, me)) = it.spinning() {
            let (spinner, loops) = spins.of(me);
            spinner.acted(done.site, object, loops);
        }
    });
}

/// Sleeps, keeping the carrier, until every other thread has blocked, ended or begun to spin.
pub fn settle() {
    let watched = with(|it| {
        let task = it.current;
        it.spinning().map(|(spins, _)| spins.settling.push(task))
    });
    if watched.is_some() {
        tasks::sleep();
        with(Execution::see_everything);
    }
}

/// The caller will stop after so many more `moves`, until [`end_delay`] or until nobody else can move.
pub fn delay_after(moves: usize) {
    end_delay();
    with(|it| (it.spinning()).map(|(spins, thread)| spins.delay = Delay::Due { thread, moves }));
}

pub fn end_delay() {
    let held = with(|it| it.spinning()?.0.delay.end());
    held.into_iter().for_each(tasks::wake);
}
