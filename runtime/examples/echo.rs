//! An echo server with a thread for each connection, and a second process that keeps 10,000
//! loopback connections to it open at once.
//!
//! `cargo run --release -p pinproof-runtime --example echo [CONNECTIONS]`

#[path = "common/argument.rs"]
mod argument;

use std::{
    env,
    error::Error,
    io::{self, Read, Write},
    net::SocketAddr,
    process::Command,
    time::Instant,
};

use pinproof_runtime::{
    Config, Latch, Runtime, Scope,
    net::{TcpListener, TcpStream},
    scope::Failure,
};

/// Tells the second process that it is the client, and where the server is.
const SERVER: &str = "ECHO_SERVER";
const MESSAGES: u32 = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let connections = argument::count_of("connections", 10_000);
    allow_open_files(connections)?;
    // SAFETY: the threads keep nothing of an OS thread, and lend nothing from their stacks.
    let runtime = unsafe { Runtime::new(Config::default()) }?;
    if let Ok(server) = env::var(SERVER) {
        let server = server.parse()?;
        return Ok(runtime.spawn(move || call(server, connections)).join()??);
    }

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let mut client = Command::new(env::current_exe()?);
    client
        .arg(connections.to_string())
        .env(SERVER, listener.local_addr()?.to_string());
    let server = runtime.spawn(move || serve(&listener, connections));
    if !client.status()?.success() {
        return Err("the client failed".into());
    }
    println!(
        "server: {connections} threads echoed {} bytes",
        server.join()??
    );
    Ok(())
}

/// Returns how many bytes it echoed.
fn serve(listener: &TcpListener, connections: u32) -> Result<u64, Failure<io::Error>> {
    Scope::run(|scope| {
        let mut handlers = Vec::new();
        for _ in 0..connections {
            let (stream, _) = listener.accept().map_err(Failure::Failed)?;
            handlers.push(scope.fork(move || io::copy(&mut &stream, &mut &stream)));
        }
        handlers.into_iter().map(|handler| handler.join()).sum()
    })
}

fn call(server: SocketAddr, connections: u32) -> Result<(), Failure<io::Error>> {
    let (start, all_served) = (Instant::now(), Latch::new(connections));
    Scope::run(|scope| {
        for caller in 0..connections {
            let mut stream = TcpStream::connect(server).map_err(Failure::Failed)?;
            let all_served = all_served.clone();
            scope.fork(move || {
                exchange(&mut stream, &format!("hello from {caller}"))?;
                all_served.count_down();
                all_served.wait().map_err(io::Error::other)?;
                (1..MESSAGES).try_for_each(|n| exchange(&mut stream, &format!("{caller}: {n}")))
            });
        }
        Ok(())
    })?;
    println!(
        "client: {connections} connections open at once, {MESSAGES} echoes each, in {:.2?}",
        start.elapsed()
    );
    Ok(())
}

fn exchange(stream: &mut TcpStream, message: &str) -> io::Result<()> {
    stream.write_all(message.as_bytes())?;
    let mut echo = vec![0; message.len()];
    stream.read_exact(&mut echo)?;
    match echo == message.as_bytes() {
        true => Ok(()),
        false => Err(io::Error::other(format!(
            "the echo of {message:?} is wrong"
        ))),
    }
}

/// Many shells allow only 1,024 open files until a program asks for more.
fn allow_open_files(connections: u32) -> Result<(), Box<dyn Error>> {
    let needed = u64::from(connections) + 32;
    match rlimit::increase_nofile_limit(needed)? {
        allowed if allowed < needed => {
            Err(format!("{needed} open files are needed, and `ulimit -n` allows {allowed}").into())
        }
        _ => Ok(()),
    }
}
