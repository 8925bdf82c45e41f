use std::{
    io,
    process::{Command, Stdio},
    time::Instant,
};

use wait4::Wait4;

/// The seconds, CPU seconds and megabytes of a command, which must end with one of `statuses`.
pub fn measure(command: &mut Command, statuses: &[i32]) -> io::Result<(f64, f64, f64)> {
    let start = Instant::now();
    let ended = command.stdout(Stdio::null()).spawn()?.wait4()?;
    let is_expected = ended.status.code().is_some_and(|it| statuses.contains(&it));
    assert!(is_expected, "{command:?}: {}", ended.status);
    let cpu = ended.rusage.utime + ended.rusage.stime;
    Ok((
        start.elapsed().as_secs_f64(),
        cpu.as_secs_f64(),
        ended.rusage.maxrss as f64 / 1e6,
    ))
}
