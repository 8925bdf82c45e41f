//! Making a thread, and starting it.
//!
//! Proved by `join::a_thread_starts_once`.

use std::{
    panic::Location,
    sync::{self, Arc},
};

use super::{
    JoinError, JoinHandle, Running, Thread,
    current::{self, Host, HostRef},
    record::{Life, Record, ThreadRef},
    runnable::{Body, Runnable},
    task::{MayStart, Task},
};
use crate::{
    Misuse, Platform,
    event::{Event, Kind, Label, Site},
    platform::Mutex,
    scheduler::{Admission, Scheduler},
};

const FOREIGN: &str = "no runtime started this thread; use `Runtime::spawn`";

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
    pub fn unstarted(mut self) -> Thread<P> {
        let record = Record::new(self.label(), Some(self.scheduler), Life::NEW);
        Thread(Arc::new(record))
    }

    /// Makes the thread and starts it.
    #[inline]
    #[track_caller]
    pub fn spawn<T, F>(mut self, body: F) -> JoinHandle<P, T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let label = self.label();
        Thread::spawn_on(&self.scheduler, label, Location::caller(), body)
    }

    fn label(&mut self) -> Label {
        Label {
            name: self.name.take(),
            ..Label::new::<P>(self.kind, None)
        }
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
        Builder::new(scheduler.expect(FOREIGN))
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
        let site = Location::caller();
        let label = Label::new::<P>(Kind::VirtualThread, None);
        let spawned = current::with(|me: &Running<P>| {
            let scheduler = me.thread.0.scheduler.as_ref()?;
            Some(Self::spawn_on(scheduler, label, site, body))
        });
        spawned.expect(FOREIGN)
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
        F: FnOnce(MayStart) -> Result<T, JoinError> + Send + 'static,
    {
        if self.0.life.change(|life| life.max(Life::ALIVE)) != Life::NEW {
            return Err(Misuse::AlreadyStarted);
        }
        P::observe(Event::Started(self.label(), Location::caller()));
        let admission = self.scheduler().registry.add(self);
        Ok(self.clone().launch(admission, task))
    }

    #[inline]
    fn spawn_on<T, F>(
        scheduler: &Arc<Scheduler<P>>,
        label: Label,
        site: Site,
        body: F,
    ) -> JoinHandle<P, T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        P::observe(Event::Started(&label, site));
        let (thread, admission) = scheduler.registry.make(scheduler, label);
        thread.launch(admission, |may_start| may_start.map(|()| body()))
    }

    /// Activated once for each thread, by whoever made it alive.
    #[inline]
    fn launch<T, F>(self, admission: Admission, work: F) -> JoinHandle<P, T>
    where
        T: Send + 'static,
        F: FnOnce(MayStart) -> Result<T, JoinError> + Send + 'static,
    {
        // SAFETY: a thread is launched once, and each arm below runs the task as this thread.
        let (task, handle) = unsafe { Task::of(self, work) };
        let thread = handle.thread();
        match admission {
            Admission::Closed => thread.abandon(task, JoinError::Stopped),
            Admission::Listed if thread.is_virtual() => {
                // SAFETY: it is listed, and this is the first `Runnable` of rule 2.
                let mut runnable = unsafe { Runnable::new(thread) };
                runnable.with_body(|_, body| *body = Body::New(task));
                runnable.submit();
            }
            Admission::Listed => thread.start_alone(task),
        }
        handle
    }

    fn start_alone(&self, task: Task<P>) {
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

    #[cold]
    fn abandon(&self, task: Task<P>, reason: JoinError) {
        task.run(self, Err(reason));
        self.end_in_monitor();
    }

    /// The whole life of a platform thread's OS thread.
    fn run_alone(self, task: Task<P>) {
        P::observe(Event::Began(self.label()));
        let host = Host::of_platform_thread(&self);
        // SAFETY: `self` outlives the call that it is lent to.
        let borrowed = unsafe { ThreadRef::new(&self) };
        host.serve(|| {
            Running::enter(borrowed, HostRef::new(&host), None, |me| {
                task.run(&self, me.may_start());
                me.drop_attachment();
                self.end_in_monitor();
            });
        });
        self.scheduler().housekeeper.note_ends(1);
    }
}
