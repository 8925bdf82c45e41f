//! Decides how a run in real time ends.

use std::{
    io,
    sync::{atomic::Ordering::Relaxed, mpsc::Receiver},
    time::Duration,
};

use pinproof_runtime::{
    dump::{Dump, ThreadDump},
    event::Op,
};

use super::{Shared, Track};
use crate::scenario::{
    outcome::Ending,
    watchdog::{QUIET, Seen},
};

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// How long daemons and service loops run, once no other thread is left, before they are judged.
const WARM_UP: Duration = Duration::from_secs(1);
/// Carriers that have been held this long are stalled: a little less than a long timeout.
const STALL: Duration = Duration::from_millis(850);

/// Waits for a failure, which comes through `endings`, or for the run to be over.
pub(super) fn await_ending(
    shared: &Shared,
    endings: &Receiver<(Ending, Duration)>,
    dump: impl Fn() -> Dump,
    limit: Option<Duration>,
) -> io::Result<(Ending, Duration)> {
    let laps = || Vec::from_iter(shared.tracks.iter().map(|it| it.laps.load(Relaxed)));
    let (mut seen, mut stalled_since) = (Seen::default(), None);
    // When the last thread ended that must end, and the trial of the others.
    let (mut finished, mut trial) = (None, None::<Trial>);
    loop {
        match endings.recv_timeout(BETWEEN_LOOKS) {
            Ok((Ending::Finished, at)) => {
                (finished, trial) = (Some(at), None);
                shared.is_in_doubt.store(false, Relaxed);
            }
            Ok(failure) => return Ok(failure),
            Err(_) => {}
        }
        let now = shared.start.elapsed();
        let end = |ending: fn(_) -> Ending| Ok((ending(shared.waiting(&dump())?), now));
        if let Some(at) = finished.filter(|_| shared.unfinished.load(Relaxed) == 0) {
            if trial.is_none() && now >= at + WARM_UP {
                trial = Some(Trial {
                    laps: laps(),
                    went_round: 0,
                    last_news: now,
                });
            }
            if !shared.tracks.iter().any(Track::is_alive)
                || shared.are_well(&dump(), now, trial.as_ref())
            {
                let serves = shared
                    .tracks
                    .iter()
                    .any(|it| it.serves.load(Relaxed) && !it.daemon);
                return Ok((Ending::Finished, if serves { now } else { at }));
            }
            if trial.as_mut().is_some_and(|it| it.has_failed(shared, now)) {
                return end(Ending::Hang);
            }
        }
        stalled_since = shared
            .is_stalled(&dump)
            .then(|| stalled_since.unwrap_or(now));
        if stalled_since.is_some_and(|since| now >= since + STALL) {
            return end(Ending::Stall);
        } else if shared.watchdog.hangs(&mut seen) && shared.unfinished.load(Relaxed) > 0 {
            return end(Ending::Hang);
        } else if limit.is_some_and(|it| now >= it) {
            return end(Ending::TimedOut);
        }
    }
}

/// Each daemon and service loop must go round once more.
struct Trial {
    /// The laps of each thread at its start.
    laps: Vec<u64>,
    went_round: usize,
    last_news: Duration,
}

impl Trial {
    fn has_gone_round(&self, shared: &Shared, thread: usize) -> bool {
        shared.tracks[thread].laps.load(Relaxed) > self.laps[thread]
    }

    /// Whether it has been quiet for long enough: no more threads go round, and none of the rest
    /// has a sleep or a timeout to end.
    fn has_failed(&mut self, shared: &Shared, now: Duration) -> bool {
        let (round, rest): (Vec<_>, Vec<_>) =
            (0..self.laps.len()).partition(|&it| self.has_gone_round(shared, it));
        if round.len() > self.went_round || rest.iter().any(|&it| shared.is_expected(it, now)) {
            (self.went_round, self.last_news) = (round.len(), now);
        }
        (shared.is_in_doubt).store(now >= self.last_news + QUIET / 5, Relaxed);
        now >= self.last_news + QUIET
    }
}

impl Shared {
    /// Whether a sleep or a timeout of `thread` is still to end, other than in a loop that changes nothing.
    fn is_expected(&self, thread: usize, now: Duration) -> bool {
        u128::from(self.tracks[thread].due.load(Relaxed)) > now.as_micros()
            && !self.watchdog.is_circling(thread)
    }

    /// Whether each thread that is left is an idle daemon or, in the `trial`, has gone round or is
    /// in a sleep that is too long to wait for.
    fn are_well(&self, dump: &Dump, now: Duration, trial: Option<&Trial>) -> bool {
        let is_well = |thread: &&ThreadDump| {
            let Some(number) = self
                .number(thread.label.id)
                .filter(|&it| self.tracks[it].is_alive())
            else {
                return false;
            };
            let (track, due) = (&self.tracks[number], self.tracks[number].due.load(Relaxed));
            let is_for_work = matches!(
                thread.op,
                Some(
                    Op::Wait { .. }
                        | Op::Await { .. }
                        | Op::Acquire
                        | Op::AwaitLatch { .. }
                        | Op::Join
                )
            );
            let rests = u128::from(due) > (now + QUIET).as_micros()
                && (track.daemon || !track.waits_long.load(Relaxed));
            (track.daemon && thread.asleep && is_for_work && due == 0)
                || trial.is_some_and(|it| rests || it.has_gone_round(self, number))
        };
        dump.cycles().is_empty()
            && dump.threads.iter().filter(is_well).count()
                == self.tracks.iter().filter(|it| it.is_alive()).count()
    }

    /// Whether some thread has a long timeout to wait for, every carrier is pinned by a thread that
    /// waits for another, and a thread that could run has none.
    fn is_stalled(&self, dump: impl Fn() -> Dump) -> bool {
        if !self.tracks.iter().any(|it| it.waits_long.load(Relaxed)) {
            return false;
        }
        let dump = dump();
        let mounted = || dump.threads.iter().filter(|it| it.carrier.is_some());
        let is_virtual = |id| {
            self.number(id)
                .is_none_or(|it| self.program.threads.locate(it).0.spec.is_virtual)
        };
        let mut unmounted = dump
            .threads
            .iter()
            .filter(|it| it.carrier.is_none() && is_virtual(it.label.id));
        mounted().count() >= self.program.pool().parallelism()
            && mounted().all(|it| it.pinned.is_some() && it.waits_for.is_some())
            && unmounted.any(|it| !it.asleep)
    }
}
