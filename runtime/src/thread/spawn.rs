//! A thread's life: start, end and join.
//!
//! Proved by `join::a_join_returns_after_the_end_and_sees_the_work`.

use std::{
    convert::Infallible,
    fmt,
    panic::Location,
    sync::{self, Arc},
};

use super::{
    Interrupted, JoinError, Patience, Running, Thread,
    current::{self, Host, HostRef},
    record::{Life, Record, Whereabouts},
    runnable::{Body, Runnable, Task},
};
use crate::{
    Misuse, Platform,
    event::{Deed, Event, Kind, Label, Op, Outcome, Site},
    platform::Mutex,
    scheduler::Scheduler,
    sync::{Claim, Finally, Release},
};

/// The thread's end orders the write before the read, so checkers need not see this lock.
type Slot<T> = Arc<sync::Mutex<Option<Result<T, JoinError>>>>;

/// The right to a thread's result. Dropping it lets the thread run on.
pub struct JoinHandle<P: Platform, T> {
    thread: Thread<P>,
    result: Slot<T>,
}

impl<P: Platform, T> fmt::Debug for JoinHandle<P, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinHandle({})", self.thread.label())
    }
}

impl<P: Platform, T: Send> JoinHandle<P, T> {
    /// The thread.
    pub fn thread(&self) -> &Thread<P> {
        &self.thread
    }

    /// Waits for the thread to end, whatever interrupts come, and returns its result.
    #[track_caller]
    pub fn join(self) -> Result<T, JoinError> {
        let _ = self.thread.await_end(Patience::ENDLESS, Location::caller());
        self.into_result()
    }

    /// The result of a thread that the caller has joined.
    pub(crate) fn into_result(self) -> Result<T, JoinError> {
        let result = self.result.with(Option::take);
        result.expect("a thread leaves a result before it ends")
    }
}

/// Describes a thread before it is made.
#[must_use]
pub struct Builder<P: Platform> {
    scheduler: Arc<Scheduler<P>>,
    kind: Kind,
    name: Option<Arc<str>>,
}

impl<P: Platform> Builder<P> {
    pub(crate) fn new(scheduler: Arc<Scheduler<P>>) -> Self {
        Self {
            scheduler,
            kind: Kind::VirtualThread,
            name: None,
        }
    }

    /// Names it in traces and dumps.
    pub fn name(mut self, name: impl Into<Arc<str>>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Gives it an OS thread of its own, in place of a carrier.
    pub fn platform(mut self) -> Self {
        self.kind = Kind::PlatformThread;
        self
    }

    /// Makes the thread, which waits for [`Thread::start`].
    pub fn unstarted(self) -> Thread<P> {
        self.build(Life::NEW)
    }

    /// Makes the thread and starts it.
    #[inline]
    #[track_caller]
    pub fn spawn<T, F>(self, body: F) -> JoinHandle<P, T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let thread = self.build(Life::ALIVE);
        P::observe(Event::Started(thread.label(), Location::caller()));
        thread.launch(|may_start| may_start.map(|()| body()))
    }

    fn build(self, life: u64) -> Thread<P> {
        let label = Label {
            name: self.name,
            ..Label::new::<P>(self.kind, None)
        };
        let record = Record::new(label, Some(self.scheduler), life, Body::None);
        Thread(Arc::new(record))
    }
}

/// Open unless the thread is alive: joining one that has not started returns at once, as in Java.
struct NotAlive;

impl Claim for NotAlive {
    const SHARED: bool = true;

    fn take(&self, life: u64, _: bool) -> Option<u64> {
        (life != Life::ALIVE).then_some(life)
    }
}

impl<P: Platform> Thread<P> {
    /// Describes a new thread of the caller's runtime.
    ///
    /// # Panics
    ///
    /// If no runtime started the caller.
    #[inline]
    #[track_caller]
    pub fn builder() -> Builder<P> {
        let scheduler = current::with(|me: &Running<P>| me.thread.0.scheduler.clone());
        Builder::new(scheduler.expect("no runtime started this thread; use `Runtime::spawn`"))
    }

    /// Starts a virtual thread on the caller's runtime.
    ///
    /// # Panics
    ///
    /// If no runtime started the caller.
    #[inline]
    #[track_caller]
    pub fn spawn<T, F>(body: F) -> JoinHandle<P, T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        Self::builder().spawn(body)
    }

    /// Runs `body` on a thread that was made [unstarted](Builder::unstarted).
    #[track_caller]
    pub fn start<T, F>(&self, body: F) -> Result<JoinHandle<P, T>, Misuse>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.start_with(|may_start| may_start.map(|()| body()))
    }

    /// The same for a `task` that is called even if the thread cannot run, and told why.
    #[track_caller]
    pub(crate) fn start_with<T, F>(&self, task: F) -> Result<JoinHandle<P, T>, Misuse>
    where
        T: Send + 'static,
        F: FnOnce(Result<(), JoinError>) -> Result<T, JoinError> + Send + 'static,
    {
        if self.0.life.change(|life| life.max(Life::ALIVE)) != Life::NEW {
            return Err(Misuse::AlreadyStarted);
        }
        P::observe(Event::Started(self.label(), Location::caller()));
        Ok(self.clone().launch(task))
    }

    /// Called once for each thread, by whoever made it alive.
    fn launch<T, F>(self, task: F) -> JoinHandle<P, T>
    where
        T: Send + 'static,
        F: FnOnce(Result<(), JoinError>) -> Result<T, JoinError> + Send + 'static,
    {
        let result = Slot::default();
        let slot = result.clone();
        self.schedule(Box::new(move |may_start| {
            // Caught as a whole, because dropping an unwanted result can panic too.
            JoinError::contain::<P>(move || {
                let outcome = JoinError::catch::<P, _>(|| task(may_start));
                slot.with(|slot| *slot = Some(outcome));
            });
        }));
        JoinHandle {
            thread: self,
            result,
        }
    }

    fn schedule(&self, task: Task) {
        let scheduler = self.0.scheduler.as_ref().expect("it came from a builder");
        if !scheduler.registry.add(self) {
            return self.abandon(task, JoinError::Stopped);
        }
        if self.is_virtual() {
            // SAFETY: this is the first `Runnable` of rule 2, since a thread is launched once.
            let mut runnable = unsafe { Runnable::new(self.clone()) };
            runnable.with_body(|_, body| *body = Body::New(task));
            return current::submit(runnable);
        }
        // Shared, so that it is not lost with the closure if the system refuses a thread.
        let task = Arc::new(sync::Mutex::new(Some(task)));
        let (thread, its_task) = (self.clone(), task.clone());
        let run =
            move || thread.run_alone(its_task.with(Option::take).expect("nobody else runs it"));
        let name = self.label().to_string().replace('\0', " ");
        if let Err(cause) = P::spawn(name, Box::new(run)) {
            let task = task.with(Option::take).expect("it never ran");
            self.abandon(task, JoinError::NotStarted(cause));
        }
    }

    fn abandon(&self, task: Task, reason: JoinError) {
        task(Err(reason));
        self.end_in_monitor();
    }

    /// The whole life of a platform thread's OS thread.
    fn run_alone(self, task: Task) {
        P::observe(Event::Began(self.label()));
        let host = Host::of_platform_thread(&self);
        host.serve(|| {
            Running::enter(self, HostRef::new(&host), None, |me| {
                task(me.may_start());
                me.drop_attachment();
                me.thread.end_in_monitor();
            });
        });
    }

    fn end_in_monitor(&self) {
        let Some(monitor) = &self.0.monitor else {
            return self.end();
        };
        let site = Location::caller();
        monitor.enter_at(site);
        self.release_joiners(|| ());
        let left = (monitor.notify_at(true, site)).and_then(|()| monitor.exit_at(site));
        left.expect("it has not unmounted since it entered");
        P::observe(Event::Ended(self.id()));
    }

    pub(super) fn end(&self) {
        self.release_joiners(|| P::observe(Event::Ended(self.id())));
    }

    fn release_joiners(&self, done: impl FnOnce()) {
        let ended = |_| {
            Ok::<_, Infallible>(Release {
                state: Life::ENDED,
                wakes: true,
            })
        };
        let Ok(()) = self.0.life.release(ended, |_| done());
        // Last, because shutdown does not wait for a thread that is gone.
        self.0.moved(Whereabouts::Gone);
    }

    /// Whether the thread has started and not ended.
    pub fn is_alive(&self) -> bool {
        self.0.life.change(|life| life) == Life::ALIVE
    }

    /// Waits for this thread to end. If it has not started, returns at once, as in Java.
    #[track_caller]
    pub fn join(&self) -> Result<(), Interrupted> {
        self.await_end(Patience::until::<P>(None), Location::caller())
    }

    pub(crate) fn await_end(&self, patience: Patience, site: Site) -> Result<(), Interrupted> {
        let Some(monitor) = &self.0.monitor else {
            return self.await_life(patience, site);
        };
        monitor.enter_at(site);
        let _exit = Finally::new(|| monitor.exit_at(site).unwrap_or_default());
        let deed = Deed::on(self.label(), Op::Join, site);
        while self.is_alive() {
            deed.went(Outcome::Refused).report::<P>();
            monitor
                .wait_at(patience, site)
                .expect("it has just entered")?;
        }
        deed.went(Outcome::Succeeded).report::<P>();
        Ok(())
    }

    pub(crate) fn await_life(&self, patience: Patience, site: Site) -> Result<(), Interrupted> {
        let deed = Deed::on(self.label(), Op::Join, site);
        current::with(|me| (self.0.life).acquire(me, &NotAlive, patience, deed, || self.0.clone()))
            .map(drop)
    }
}
