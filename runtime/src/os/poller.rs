//! Asks the system which sockets are ready, and wakes their threads.
//!
//! Carriers ask between two threads, so a woken thread runs where it was found. One OS thread for
//! the whole process answers for every socket all the same. It waits in the system unless a
//! carrier has asked since its last look, and then looks again within [`GRACE`].

use std::{
    collections::HashMap,
    io,
    os::fd::{AsFd, AsRawFd, RawFd},
    sync::{
        self, Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use mio::{Events, Interest, Poll, Registry, Token, unix::SourceFd};

use super::{GRACE, Os, edges::Edges, timer};
use crate::{platform::Mutex, thread::Readiness};

/// The most sockets that one look finds.
const BATCH: usize = 128;
/// Carriers that have other work ask once in so many nanoseconds.
const BUSY_INTERVAL: timer::Time = 200_000;

/// What a thread waits to do.
#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

/// By [`Direction`].
type Waiters = Arc<[Edges<Os>; 2]>;

struct Poller {
    registry: Registry,
    /// Held by whoever is asking.
    system: sync::Mutex<(Poll, Events)>,
    /// A late report may reach the next socket with its number, whose threads then only try again.
    sockets: sync::Mutex<HashMap<RawFd, Waiters>>,
    /// How many there are. This and the next two decide only who asks, and when.
    open: AtomicUsize,
    /// A carrier has asked since the poller thread's last look, and when.
    polled: AtomicBool,
    polled_at: AtomicU64,
    thread: thread::Thread,
}

static POLLER: OnceLock<Poller> = OnceLock::new();

impl Poller {
    fn get() -> io::Result<&'static Self> {
        static STARTING: sync::Mutex<()> = sync::Mutex::new(());
        STARTING.with(|()| match POLLER.get() {
            Some(poller) => Ok(poller),
            None => Self::start().map(|poller| POLLER.get_or_init(|| poller)),
        })
    }

    fn start() -> io::Result<Self> {
        let poll = Poll::new()?;
        let builder = thread::Builder::new().name("pinproof-poller".into());
        Ok(Self {
            registry: poll.registry().try_clone()?,
            system: sync::Mutex::new((poll, Events::with_capacity(BATCH))),
            sockets: sync::Mutex::default(),
            open: AtomicUsize::new(0),
            polled: AtomicBool::new(false),
            polled_at: AtomicU64::new(0),
            thread: builder.spawn(|| POLLER.wait().run())?.thread().clone(),
        })
    }

    fn run(&self) {
        loop {
            while self.polled.swap(false, Relaxed) {
                thread::park_timeout(GRACE);
            }
            let ready = self.system.with(|system| self.ask(system, None));
            ready.into_iter().for_each(Readiness::deliver);
        }
    }

    fn ask(
        &self,
        (poll, events): &mut (Poll, Events),
        timeout: Option<Duration>,
    ) -> Vec<Readiness<Os>> {
        if let Err(cause) = poll.poll(events, timeout) {
            assert_eq!(
                cause.kind(),
                io::ErrorKind::Interrupted,
                "our own descriptor was closed"
            );
            return Vec::new();
        }
        let mut ready = Vec::new();
        self.sockets.with(|sockets| {
            for event in events.iter() {
                let Some([readers, writers]) =
                    sockets.get(&(event.token().0 as RawFd)).map(|it| &**it)
                else {
                    continue;
                };
                if event.is_readable() || event.is_read_closed() || event.is_error() {
                    readers.report(&mut ready);
                }
                if event.is_writable() || event.is_write_closed() || event.is_error() {
                    writers.report(&mut ready);
                }
            }
        });
        ready
    }

    fn poll(&self, is_idle: bool) {
        let now = timer::time_of(Instant::now());
        if !is_idle && now < self.polled_at.load(Relaxed) + BUSY_INTERVAL {
            return;
        }
        self.polled_at.store(now, Relaxed);
        self.polled.store(true, Relaxed);
        // Whoever has the lock is asking already.
        if let Ok(mut system) = self.system.try_lock() {
            let ready = self.ask(&mut system, Some(Duration::ZERO));
            drop(system);
            ready.into_iter().for_each(Readiness::deliver);
        }
    }
}

/// Wakes the threads whose sockets are ready, from a carrier.
#[inline]
pub fn poll(is_idle: bool) {
    if let Some(poller) = POLLER.get().filter(|it| it.open.load(Relaxed) > 0) {
        poller.poll(is_idle);
    }
}

/// This OS thread is about to sleep, so the poller thread must not count on it.
pub fn hand_over() {
    if let Some(poller) = POLLER.get() {
        poller.polled.store(false, Relaxed);
        poller.thread.unpark();
    }
}

/// A socket in non-blocking mode that threads can wait for.
pub struct Polled<S: AsFd> {
    socket: S,
    waiters: Waiters,
    poller: &'static Poller,
}

impl<S: AsFd> Polled<S> {
    pub fn new(socket: S) -> io::Result<Self> {
        socket2::SockRef::from(&socket).set_nonblocking(true)?;
        let (poller, number) = (Poller::get()?, socket.as_fd().as_raw_fd());
        let both = Interest::READABLE | Interest::WRITABLE;
        (poller.registry).register(&mut SourceFd(&number), Token(number as usize), both)?;
        let waiters = Waiters::default();
        (poller.sockets).with(|sockets| sockets.insert(number, waiters.clone()));
        poller.open.fetch_add(1, Relaxed);
        Ok(Self {
            socket,
            waiters,
            poller,
        })
    }

    pub fn socket(&self) -> &S {
        &self.socket
    }

    /// Tries `operation` until it does not say that it would block, and waits in between.
    #[track_caller]
    pub fn perform<T>(
        &self,
        direction: Direction,
        deadline: Option<Instant>,
        mut operation: impl FnMut(&S) -> io::Result<T>,
    ) -> io::Result<T> {
        /// Inlined, the address of `errno` could be kept across a move to another carrier.
        #[inline(never)]
        fn attempt<T>(operation: impl FnOnce() -> io::Result<T>) -> Option<io::Result<T>> {
            match operation() {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
                done => Some(done),
            }
        }
        let edges = &self.waiters[direction as usize];
        let done = edges.retry(deadline, || attempt(|| operation(&self.socket)));
        // Not `ErrorKind::Interrupted`, which `read_exact` and `write_all` take as "try again".
        done.map_err(io::Error::other)?
            .ok_or(io::ErrorKind::TimedOut)?
    }
}

impl<S: AsFd> Drop for Polled<S> {
    fn drop(&mut self) {
        let number = self.socket.as_fd().as_raw_fd();
        let _ = self.poller.registry.deregister(&mut SourceFd(&number));
        self.poller.sockets.with(|sockets| sockets.remove(&number));
        self.poller.open.fetch_sub(1, Relaxed);
    }
}
