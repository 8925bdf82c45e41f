//! Sockets, on the loopback interface, and files.

use std::{
    io::{self, ErrorKind, Read, Seek, Write},
    net::Shutdown,
    sync::Arc,
    time::Duration,
};

use pinproof_runtime::{
    Config, Policy, Thread,
    event::PinReason,
    fs::{self, File},
    net::{self, TcpListener, TcpStream},
};

use crate::{BRIEFLY, blocked, join_all, one_carrier, runtime, until, with};

fn listener() -> TcpListener {
    crate::watchdog::watch();
    TcpListener::bind("127.0.0.1:0").unwrap()
}

/// Both ends.
pub fn connection() -> [TcpStream; 2] {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let caller = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    [caller, listener.accept().unwrap().0].map(|end| TcpStream::from_std(end).unwrap())
}

fn read_byte(mut stream: &TcpStream) -> io::Result<u8> {
    let mut byte = [0];
    stream.read_exact(&mut byte).map(|()| byte[0])
}

#[test]
fn one_carrier_echoes_more_than_the_buffers_hold() {
    let (runtime, listener) = (one_carrier(), listener());
    let address = listener.local_addr().unwrap();
    let server = blocked(&runtime, move || {
        let (stream, _) = listener.accept()?;
        io::copy(&mut &stream, &mut &stream)
    });
    let sent: Arc<[u8]> = (0..32 << 20).map(|n: u32| (n % 251) as u8).collect();
    let stream = Arc::new(
        runtime
            .spawn(move || TcpStream::connect(address))
            .join()
            .unwrap()
            .unwrap(),
    );
    // It fills every buffer before the reader starts, and then the two wait on one socket.
    let writer = blocked(
        &runtime,
        with!(stream, sent => {
            (&*stream).write_all(&sent)?;
            stream.shutdown(Shutdown::Write)
        }),
    );
    let reader = runtime.spawn(move || {
        let mut heard = Vec::new();
        (&*stream).read_to_end(&mut heard).map(|_| heard)
    });
    writer.join().unwrap().unwrap();
    assert!(reader.join().unwrap().unwrap() == *sent);
    assert_eq!(server.join().unwrap().unwrap(), sent.len() as u64);
}

#[test]
fn several_threads_can_accept_on_one_listener() {
    let (runtime, listener) = (one_carrier(), Arc::new(listener()));
    let acceptors =
        [(); 3].map(|()| blocked(&runtime, with!(listener => listener.accept().unwrap().1)));
    let callers = [(); 3].map(|()| TcpStream::connect(listener.local_addr().unwrap()).unwrap());
    let peers = join_all(acceptors);
    assert!(
        callers
            .iter()
            .all(|it| peers.contains(&it.as_std().local_addr().unwrap()))
    );
}

#[test]
fn a_timeout_or_an_interrupt_ends_a_read_and_loses_nothing() {
    let (runtime, [near, mut far]) = (one_carrier(), connection());
    near.set_read_timeout(Some(BRIEFLY));
    assert_eq!(read_byte(&near).unwrap_err().kind(), ErrorKind::TimedOut);
    near.set_read_timeout(None);

    let reader = blocked(&runtime, move || (read_byte(&near), near));
    reader.thread().interrupt();
    let (interrupted, near) = reader.join().unwrap();
    assert!(net::is_interrupt(&interrupted.unwrap_err()));

    far.write_all(&[7]).unwrap();
    assert_eq!(read_byte(&near).unwrap(), 7);
}

#[test]
fn an_accept_and_a_write_can_time_out() {
    assert_eq!(
        listener().accept_timeout(BRIEFLY).unwrap_err().kind(),
        ErrorKind::TimedOut
    );
    let [mut near, _far] = connection();
    near.set_write_timeout(Some(BRIEFLY));
    let endless = io::copy(&mut io::repeat(0), &mut near);
    assert_eq!(endless.unwrap_err().kind(), ErrorKind::TimedOut);
}

#[test]
fn a_close_at_either_end_ends_a_read() {
    let runtime = one_carrier();
    let closes: [fn(&TcpStream, &mut Option<TcpStream>); 2] = [
        |_, far| *far = None,
        |near, _| near.shutdown(Shutdown::Both).unwrap(),
    ];
    for close in closes {
        let [near, far] = connection();
        let (near, mut far) = (Arc::new(near), Some(far));
        let reader = blocked(&runtime, with!(near => read_byte(&near)));
        close(&near, &mut far);
        assert_eq!(
            reader.join().unwrap().unwrap_err().kind(),
            ErrorKind::UnexpectedEof
        );
    }
}

#[test]
fn a_connection_that_nobody_listens_for_is_refused() {
    // The port is ours, since it is one end of our own connection, and it has no listener.
    let [near, _far] = connection();
    let refused = TcpStream::connect(near.as_std().local_addr().unwrap());
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::ConnectionRefused);
}

#[test]
fn a_pinned_read_needs_another_carrier_only_where_pollers_are_virtual() {
    for (policy, carriers, ends) in [
        (Policy::JDK21, 1, true),
        (Policy::JDK25, 2, true),
        (Policy::JDK25, 1, false),
    ] {
        let (runtime, [near, mut far]) = (
            runtime(Config::new(policy).carriers(carriers)),
            connection(),
        );
        let reader = blocked(&runtime, move || Thread::native(|| read_byte(&near)));
        far.write_all(&[7]).unwrap();
        if ends {
            assert_eq!(reader.join().unwrap().unwrap(), 7);
        } else {
            until(|| {
                runtime
                    .dump()
                    .to_string()
                    .contains("socket poller: needs a carrier")
            });
            assert!(reader.thread().is_alive());
        }
    }
}

#[test]
fn file_operations_work_and_each_keeps_its_carrier() {
    let runtime = runtime(Config::default().carriers(1).pin_threshold(Duration::ZERO));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes");
    let worker = runtime.spawn(move || {
        assert_eq!(fs::read(&path).unwrap_err().kind(), ErrorKind::NotFound);
        fs::write(&path, "old")?;
        assert_eq!(fs::read_to_string(&path)?, "old");
        let mut file = File::create(&path)?;
        assert_eq!(file.write(b"new")?, 3);
        file.sync_all()?;
        let (mut file, mut rest) = (File::open(&path)?, [0; 2]);
        file.seek(io::SeekFrom::Start(1))?;
        io::Result::Ok((file.read(&mut rest)?, rest))
    });
    assert_eq!(worker.join().unwrap().unwrap(), (2, *b"ew"));
    let events = runtime.pinned_events().into_iter();
    let events: Vec<_> = events
        .map(|event| (event.reason, event.site.file()))
        .collect();
    assert_eq!(events, [(PinReason::FileIo, file!()); 8]);
}

#[test]
fn sockets_and_alarms_are_served_when_the_carrier_that_was_polling_gets_stuck() {
    let (runtime, [near, mut far]) = (runtime(Config::default().carriers(1)), connection());
    let (stuck, is_stuck) = std::sync::mpsc::channel();
    let (free, is_freed) = std::sync::mpsc::channel::<()>();
    let sleeper = runtime.spawn::<(), _>(|| {
        loop {
            Thread::sleep(BRIEFLY).unwrap();
        }
    });
    runtime.spawn(move || {
        // The carrier polls meanwhile. It is then held, and the runtime does not know.
        (0..100_000).for_each(|_| Thread::yield_now());
        stuck.send(()).unwrap();
        let _ = is_freed.recv();
    });
    is_stuck.recv().unwrap();
    let reader = runtime.builder().platform().spawn(move || read_byte(&near));
    let reader = crate::asleep(&runtime, reader);
    far.write_all(&[7]).unwrap();
    assert_eq!(reader.join().unwrap().unwrap(), 7);
    until(|| !crate::state_of(&runtime, sleeper.thread()).asleep);
    drop(free);
}

#[test]
fn data_that_a_read_leaves_behind_needs_no_new_edge() {
    let (runtime, [near, mut far]) = (one_carrier(), connection());
    let reader = blocked(&runtime, move || [(); 4].map(|()| read_byte(&near).ok()));
    far.write_all(&[1, 2, 3]).unwrap();
    drop(far);
    assert_eq!(reader.join().unwrap(), [Some(1), Some(2), Some(3), None]);
}
