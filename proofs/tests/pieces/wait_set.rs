//! The programs that a monitor and a condition share.

use std::time::Duration;

use pinproof_proofs::{Condition, Monitor, Plain, Policy, ReentrantLock, Thread};
use pinproof_runtime::Interrupted;

use crate::{cast::*, proof::Proof};

/// A lock, and threads that wait under it.
pub trait WaitSet: Send + Sync + 'static {
    fn new() -> Self;
    fn enter(&self);
    fn exit(&self);
    fn wait(&self, timeout: Duration) -> Result<bool, Interrupted>;
    fn wake_one(&self);
    fn wake_all(&self);
}

impl WaitSet for Monitor {
    fn new() -> Self {
        Self::new()
    }

    fn enter(&self) {
        self.enter();
    }

    fn exit(&self) {
        self.exit().unwrap();
    }

    fn wait(&self, timeout: Duration) -> Result<bool, Interrupted> {
        self.wait_for(timeout).unwrap()
    }

    fn wake_one(&self) {
        self.notify().unwrap();
    }

    fn wake_all(&self) {
        self.notify_all().unwrap();
    }
}

pub struct LockAndCondition(ReentrantLock, Condition);

impl WaitSet for LockAndCondition {
    fn new() -> Self {
        let lock = ReentrantLock::new();
        let condition = lock.condition(None);
        Self(lock, condition)
    }

    fn enter(&self) {
        self.0.lock();
    }

    fn exit(&self) {
        self.0.unlock().unwrap();
    }

    fn wait(&self, timeout: Duration) -> Result<bool, Interrupted> {
        self.1.wait_for(timeout).unwrap()
    }

    fn wake_one(&self) {
        self.1.signal().unwrap();
    }

    fn wake_all(&self) {
        self.1.signal_all().unwrap();
    }
}

pub const WAITED: &str = "waited";
pub const ALL_WAITED: &str = "all waited";

/// Waiters that are in twice over wait for a flag. Each gets both holds back, and sees the flag.
pub fn a_gate<W: WaitSet>(policy: Policy, waiters: usize) -> Proof {
    Proof::on(policy, move |runtime| {
        let cast = Cast::sharing((W::new(), Plain::new("open", false)));
        cast.add_crowd(waiters, runtime, "waiter", move |(set, open), cast| {
            set.enter();
            set.enter();
            if !open.get() {
                cast.mark(WAITED);
                cast.mark_if(cast.count(WAITED) == waiters, ALL_WAITED);
                assert_eq!(set.wait(NEVER), Ok(true));
            }
            set.exit();
            assert!(open.get(), "it woke without cause");
            open.set(true);
            set.exit();
        });
        cast.add(runtime, "opener", move |(set, open), _| {
            set.enter();
            open.set(true);
            match waiters {
                1 => set.wake_one(),
                _ => set.wake_all(),
            }
            set.exit();
        });
    })
}

pub const GAVE_UP: &str = "gave up";
pub const TOOK_IT: &str = "took the wake-up";

/// One wake-up comes for two waiters, just as the older gives up. If that one says that it was
/// woken, it passes the wake-up on; if not, the other must have had it.
pub fn a_hasty_and_a_patient_waiter<W: WaitSet>(
    policy: Policy,
    cancellation: Cancellation,
) -> Proof {
    let proof = Proof::on(policy, move |runtime| {
        cancellation.prepare();
        let cast = Cast::sharing(W::new());
        cast.add(runtime, "hasty", move |set, cast| {
            let hasty = Thread::current();
            set.enter();
            cast.spawn("patient", move |set, cast| {
                set.enter();
                cast.spawn("waker", move |set, _| {
                    cancellation.strike(&hasty);
                    set.enter();
                    set.wake_one();
                    set.exit();
                });
                assert_eq!(set.wait(NEVER), Ok(true));
                set.exit();
            });
            let woken = set.wait(cancellation.timeout()) == Ok(true);
            cast.mark(if woken { TOOK_IT } else { GAVE_UP });
            if woken {
                set.wake_one();
            }
            set.exit();
        });
    });
    proof.carriers(cancellation.carriers())
}

/// A waiter that is woken just as it gives up has no wake-up left over.
pub fn a_wake_up_at_the_deadline<W: WaitSet>(policy: Policy) -> Proof {
    Proof::on(policy, move |runtime| {
        Cast::sharing(W::new()).add(runtime, "hasty", move |set, cast| {
            set.enter();
            cast.spawn("waker", |set, _| {
                set.enter();
                set.wake_one();
                set.exit();
            });
            let woken = set.wait(SOON).unwrap();
            cast.mark(if woken { TOOK_IT } else { GAVE_UP });
            set.exit();
            assert_no_wake_up_is_left();
        });
    })
}
