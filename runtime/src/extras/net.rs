//! TCP. A thread that has to wait for a socket parks, so it frees its carrier unless it is pinned.
//!
//! An interrupt ends a wait with an error that [`is_interrupt`] knows, and a timeout with
//! [`io::ErrorKind::TimedOut`]. After either the socket can still be used.
//!
//! ```
//! use std::io::{Read, Write};
//!
//! use pinproof_runtime::{Config, Runtime, net::{TcpListener, TcpStream}};
//!
//! // SAFETY: the thread keeps nothing of an OS thread, and lends nothing from its stack.
//! let runtime = unsafe { Runtime::new(Config::default()) }?;
//! let listener = TcpListener::bind("127.0.0.1:0")?;
//! let address = listener.local_addr()?;
//! runtime.spawn(move || listener.accept()?.0.write_all(b"hello"));
//! let mut greeting = String::new();
//! TcpStream::connect(address)?.read_to_string(&mut greeting)?;
//! assert_eq!(greeting, "hello");
//! # Ok::<(), std::io::Error>(())
//! ```

use std::{
    fmt,
    io::{self, Read, Write},
    net::{self, Shutdown, SocketAddr, ToSocketAddrs},
    time::{Duration, Instant},
};

use crossbeam_utils::atomic::AtomicCell;
use socket2::{Domain, SockRef, Socket, Type};

use crate::{
    Interrupted, Thread,
    os::poller::{Direction, Polled},
};

/// Whether `error` says that the thread was interrupted, and its interrupt flag is now clear.
pub fn is_interrupt(error: &io::Error) -> bool {
    error
        .get_ref()
        .is_some_and(|cause| cause.is::<Interrupted>())
}

fn deadline(timeout: Option<Duration>) -> Option<Instant> {
    timeout.and_then(|timeout| Instant::now().checked_add(timeout))
}

/// Looking up a name blocks the OS thread.
#[track_caller]
fn resolve(address: impl ToSocketAddrs) -> io::Result<Vec<SocketAddr>> {
    Thread::file_io(|| Ok(address.to_socket_addrs()?.collect()))
}

/// A socket that accepts connections.
pub struct TcpListener(Polled<net::TcpListener>);

impl TcpListener {
    /// Listens at `address`, with the longest backlog that the system allows.
    #[track_caller]
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let listener = net::TcpListener::bind(&*resolve(address)?)?;
        SockRef::from(&listener).listen(i32::MAX)?;
        Self::from_std(listener)
    }

    /// Takes over `listener`, and puts it in non-blocking mode.
    pub fn from_std(listener: net::TcpListener) -> io::Result<Self> {
        Polled::new(listener).map(Self)
    }

    /// Waits for a connection, and returns it with its peer's address.
    #[track_caller]
    pub fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        self.accept_timeout(Duration::MAX)
    }

    /// The same, for at most `timeout`.
    #[track_caller]
    pub fn accept_timeout(&self, timeout: Duration) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = self.0.perform(
            Direction::Read,
            deadline(Some(timeout)),
            net::TcpListener::accept,
        )?;
        Ok((TcpStream::from_std(stream)?, peer))
    }

    /// Where it listens.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.socket().local_addr()
    }
}

impl fmt::Debug for TcpListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.socket().fmt(f)
    }
}

/// A connection. A shared reference can read and write, so one thread can do each.
pub struct TcpStream {
    polled: Polled<net::TcpStream>,
    read_timeout: AtomicCell<Option<Duration>>,
    write_timeout: AtomicCell<Option<Duration>>,
}

impl TcpStream {
    /// Connects to the first of `address`'s addresses that answers.
    #[track_caller]
    pub fn connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        let mut failure = io::Error::new(io::ErrorKind::InvalidInput, "no address to connect to");
        for address in resolve(address)? {
            match Self::connect_timeout(&address, Duration::MAX) {
                Err(error) if !is_interrupt(&error) => failure = error,
                settled => return settled,
            }
        }
        Err(failure)
    }

    /// Connects to `address`, unless `timeout` runs out first.
    #[track_caller]
    pub fn connect_timeout(address: &SocketAddr, timeout: Duration) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(*address), Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        match socket.connect(&(*address).into()) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => return Err(error),
            _ => {}
        }
        let stream = Self::from_std(socket.into())?;
        stream
            .polled
            .perform(Direction::Write, deadline(Some(timeout)), |socket| {
                let connected = socket.peer_addr().is_ok();
                match socket.take_error()? {
                    Some(error) => Err(error),
                    None if connected => Ok(()),
                    None => Err(io::ErrorKind::WouldBlock.into()),
                }
            })?;
        Ok(stream)
    }

    /// Takes over `stream`, and puts it in non-blocking mode.
    pub fn from_std(stream: net::TcpStream) -> io::Result<Self> {
        Ok(Self {
            polled: Polled::new(stream)?,
            read_timeout: AtomicCell::new(None),
            write_timeout: AtomicCell::new(None),
        })
    }

    /// The socket underneath, for its addresses and options. It must stay non-blocking.
    pub fn as_std(&self) -> &net::TcpStream {
        self.polled.socket()
    }

    /// How long each read may wait: for ever unless set.
    pub fn set_read_timeout(&self, timeout: Option<Duration>) {
        self.read_timeout.store(timeout);
    }

    /// How long each write may wait: for ever unless set.
    pub fn set_write_timeout(&self, timeout: Option<Duration>) {
        self.write_timeout.store(timeout);
    }

    /// Closes one half of the connection, or both, which ends the waits for it.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.as_std().shutdown(how)
    }
}

impl fmt::Debug for TcpStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_std().fmt(f)
    }
}

macro_rules! read_and_write {
    ($($stream:ty),*) => {$(
        impl Read for $stream {
            #[track_caller]
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                let deadline = deadline(self.read_timeout.load());
                (self.polled).perform(Direction::Read, deadline, |mut socket| socket.read(buffer))
            }
        }

        impl Write for $stream {
            #[track_caller]
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                let deadline = deadline(self.write_timeout.load());
                (self.polled).perform(Direction::Write, deadline, |mut socket| socket.write(bytes))
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
    )*};
}

read_and_write!(TcpStream, &TcpStream);
