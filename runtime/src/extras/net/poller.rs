//! One OS thread for the whole process that tells waiting threads when their sockets are ready.
//!
//! # No readiness is lost
//!
//! The race: data comes after a read has failed and before its thread is listed. But interest is
//! armed after the listing, and the system reports a socket that is ready already. Each report
//! disarms the socket, so the poller arms it again, under the same lock, for whoever still waits.

use std::{
    collections::HashMap,
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd},
    sync::{self, Arc},
    thread,
    time::Instant,
};

use polling::{Event, Events};

use crate::{
    Os, Thread,
    finally::Finally,
    platform::Mutex,
    thread::{Readiness, ThreadId},
};

/// What a thread waits to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

struct Waiter {
    thread: ThreadId,
    direction: Direction,
    readiness: Readiness<Os>,
}

/// Who waits for one socket. Each has borrowed it, so it is open while anyone is listed.
type Waiters = Arc<sync::Mutex<Vec<Waiter>>>;

struct Poller {
    system: polling::Poller,
    /// A late report may reach the next socket with its number, whose threads then only try again.
    sockets: sync::Mutex<HashMap<RawFd, Waiters>>,
}

impl Poller {
    fn get() -> io::Result<Arc<Self>> {
        static SHARED: sync::Mutex<Option<Arc<Poller>>> = sync::Mutex::new(None);
        SHARED.with(|shared| match shared {
            Some(poller) => Ok(poller.clone()),
            None => Ok(shared.insert(Self::start()?).clone()),
        })
    }

    fn start() -> io::Result<Arc<Self>> {
        let poller = Arc::new(Self {
            system: polling::Poller::new()?,
            sockets: sync::Mutex::default(),
        });
        let its_own = poller.clone();
        let builder = thread::Builder::new().name("pinproof-poller".into());
        builder.spawn(move || its_own.run())?;
        Ok(poller)
    }

    fn run(&self) {
        let (mut events, mut ready) = (Events::new(), Vec::new());
        loop {
            events.clear();
            let waited = self.system.wait(&mut events, None);
            waited.expect("a wait on our own poller fails only if its descriptor was closed");
            for event in events.iter() {
                self.take_ready(event, &mut ready);
                ready
                    .drain(..)
                    .for_each(|waiter| waiter.readiness.deliver());
            }
        }
    }

    fn take_ready(&self, event: Event, ready: &mut Vec<Waiter>) {
        let socket = event.key as RawFd;
        let Some(waiters) = self.sockets.with(|sockets| sockets.get(&socket).cloned()) else {
            return;
        };
        waiters.with(|waiters| {
            ready.extend(waiters.extract_if(.., |waiter| match waiter.direction {
                Direction::Read => event.readable,
                Direction::Write => event.writable,
            }));
            if !waiters.is_empty() {
                // SAFETY: someone is listed, and cannot leave while we hold the lock.
                let socket = unsafe { BorrowedFd::borrow_raw(socket) };
                // Those that it cannot be armed for will try themselves, and get the error.
                if self.arm(socket, waiters).is_err() {
                    ready.append(waiters);
                }
            }
        });
    }

    fn arm(&self, socket: BorrowedFd<'_>, waiters: &[Waiter]) -> io::Result<()> {
        let wanted = |direction| waiters.iter().any(|waiter| waiter.direction == direction);
        let key = socket.as_raw_fd() as usize;
        let interest = Event::new(key, wanted(Direction::Read), wanted(Direction::Write));
        self.system.modify(socket, interest)
    }
}

/// A socket in non-blocking mode that threads can wait for.
pub struct Polled<S: AsFd> {
    socket: S,
    waiters: Waiters,
    poller: Arc<Poller>,
}

impl<S: AsFd> Polled<S> {
    pub fn new(socket: S) -> io::Result<Self> {
        socket2::SockRef::from(&socket).set_nonblocking(true)?;
        let (poller, number) = (Poller::get()?, socket.as_fd().as_raw_fd());
        // SAFETY: `drop` deletes it before it is closed.
        unsafe { poller.system.add(number, Event::none(number as usize)) }?;
        let waiters = Waiters::default();
        poller
            .sockets
            .with(|sockets| sockets.insert(number, waiters.clone()));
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
        fn attempt<R>(operation: impl FnOnce() -> R) -> R {
            operation()
        }
        loop {
            match attempt(|| operation(&self.socket)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.wait(direction, deadline)?
                }
                done => return done,
            }
        }
    }

    #[track_caller]
    fn wait(&self, direction: Direction, deadline: Option<Instant>) -> io::Result<()> {
        let (poller, socket, thread) = (&self.poller, self.socket.as_fd(), Thread::current_id());
        let unlist = Finally::new(|| {
            self.waiters
                .with(|waiters| waiters.retain(|it| it.thread != thread))
        });
        let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let mut armed = Ok(());
        let waited = Thread::await_socket(timeout, |readiness| {
            let unwatched = self.waiters.with(|waiters| {
                waiters.push(Waiter {
                    thread,
                    direction,
                    readiness,
                });
                armed = poller.arm(socket, waiters);
                waiters.pop_if(|_| armed.is_err())
            });
            unwatched
                .into_iter()
                .for_each(|waiter| waiter.readiness.deliver());
        });
        drop(unlist);
        // Not `ErrorKind::Interrupted`, which `read_exact` and `write_all` take as "try again".
        match waited.map_err(io::Error::other)? {
            true => armed,
            false => Err(io::ErrorKind::TimedOut.into()),
        }
    }
}

impl<S: AsFd> Drop for Polled<S> {
    fn drop(&mut self) {
        let socket = self.socket.as_fd();
        (self.poller.sockets).with(|sockets| sockets.remove(&socket.as_raw_fd()));
        let _ = self.poller.system.delete(socket);
    }
}
