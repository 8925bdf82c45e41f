//! How I/O blocks a thread. Sockets and files themselves are layers above this.
//!
//! Proved by `socket::readiness_that_races_a_timeout_ends_no_later_wait`.

use std::{panic::Location, sync::Arc, time::Duration};

use super::{Builder, Interrupted, Running, Signals, Thread, WaitLimit, current};
use crate::{
    Platform,
    event::{Effect, Event, Op, OpEvent, PinReason},
    finally::Finally,
    platform::Mutex,
    policy::{Operation, SocketPoller},
};

/// Tells one waiting thread that its socket is ready.
pub struct Readiness<P: Platform> {
    /// Emptied by whichever comes first, the news or the waiter giving up.
    waiter: Arc<P::Mutex<Option<Thread<P>>>>,
    /// Where the policy's pollers are virtual threads, a pinned waiter needs one of those to run.
    /// An unmounted waiter needs a carrier itself, so a poller's would change nothing.
    poller: Option<Builder<P>>,
}

impl<P: Platform> Readiness<P> {
    /// The name of the virtual threads that deliver readiness, where the policy has them.
    pub const POLLER: &'static str = "socket poller";

    /// Wakes the thread, unless it has given up.
    pub fn deliver(mut self) {
        if let Some(poller) = self.poller.take() {
            // The news comes even if the poller cannot start, or nothing would end the wait.
            let news = Finally::new(|| self.deliver());
            poller.name(Self::POLLER).spawn(|| drop(news));
        } else {
            let _wake_up = (self.waiter).with(|waiter| Some(waiter.take()?.raise(Signals::READY)));
        }
    }
}

impl<P: Platform> Thread<P> {
    /// Waits until the [`Readiness`] that `watch` is given is delivered. Returns false if `timeout`
    /// ran out first. `watch` runs as part of the wait, so it must not block.
    #[track_caller]
    pub fn await_socket(
        timeout: Option<Duration>,
        watch: impl FnOnce(Readiness<P>),
    ) -> Result<bool, Interrupted> {
        let event = OpEvent::new(Op::SocketIo, Location::caller());
        current::with(|me: &Running<P>| {
            me.check_interrupt()?;
            event.report::<P>();
            let blocked = me.block(Operation::Park, event);
            let pinned = matches!(blocked.effect(), Effect::Pins(_));
            let waiter = Arc::new(P::Mutex::new(Some(me.thread.clone())));
            watch(Readiness {
                waiter: waiter.clone(),
                poller: (pinned && me.policy.socket_poller == SocketPoller::Virtual)
                    .then(Self::builder),
            });
            let woken = blocked.sleep(Signals::READY, WaitLimit::until::<P>(timeout));
            if !woken.signalled && waiter.with(Option::take).is_none() {
                me.clear_ready();
            }
            if blocked.effect() != Effect::Unmounts {
                event.then(Op::Resume).report::<P>();
            }
            drop(blocked);
            Ok(me.conclude(woken.gave_up)? || woken.signalled)
        })
    }

    /// Runs `operation`, which blocks its OS thread, and must not call into the runtime. The thread
    /// keeps its carrier, and gets a spare where the policy gives one.
    #[track_caller]
    pub fn file_io<R>(operation: impl FnOnce() -> R) -> R {
        let event = OpEvent::new(Op::FileIo, Location::caller());
        Self::block_os_thread(Operation::FileIo, event, operation)
    }

    /// The same for a call that gets a spare on every JDK, such as looking up a host's name.
    #[track_caller]
    pub fn system_io<R>(operation: impl FnOnce() -> R) -> R {
        let event = OpEvent::new(Op::SystemIo, Location::caller());
        Self::block_os_thread(Operation::SystemIo, event, operation)
    }

    fn block_os_thread<R>(kind: Operation, event: OpEvent<'_>, operation: impl FnOnce() -> R) -> R {
        current::with(|me: &Running<P>| {
            event.report::<P>();
            let blocked = me.block(kind, event);
            P::observe(Event::Blocks(blocked.effect()));
            let result = me.above(PinReason::FileIo, operation);
            P::observe(Event::Unblocked);
            drop(blocked);
            event.then(Op::Resume).report::<P>();
            result
        })
    }
}
