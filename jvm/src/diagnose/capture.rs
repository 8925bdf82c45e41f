//! Takes the dumps that a diagnosis needs from a running JVM, with `jcmd`.

use std::{
    env, fmt,
    fs::{self, File},
    io,
    num::NonZeroU32,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant, SystemTime},
};

use super::{Evidence, version::Version};

/// A JVM that cannot reach a safepoint never answers.
const ANSWER_WITHIN: Duration = Duration::from_secs(120);
const JCMD: &str = if cfg!(windows) { "jcmd.exe" } else { "jcmd" };

/// What to take, and where to keep it.
#[derive(Clone, Debug)]
pub struct Options {
    /// The JVM's process id.
    pub pid: NonZeroU32,
    /// The dumps go into a new folder in this one.
    pub parent: PathBuf,
    /// The time between the first dumps and the second.
    pub interval: Duration,
    /// Whether to take full dumps even from a JDK that they can crash.
    pub risks_crash: bool,
}

/// The dumps that were taken.
#[derive(Debug, Default)]
pub struct Capture {
    /// In the order in which they were taken.
    pub files: Vec<PathBuf>,
    /// Which were left out, and why.
    pub notes: Vec<String>,
}

/// Why no dump could be taken.
#[derive(Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Takes a `Thread.print` and a full dump, waits, and takes both again. `started` is told the
/// folder once the JVM has answered.
pub fn take(options: &Options, started: impl FnOnce(&Path)) -> Result<Capture, Error> {
    let jcmd = Jcmd::find(options.pid)?;
    let folder = new_folder(options)?;
    let first = folder.join("1.print.txt");
    let jdk = jcmd
        .print(&first)
        .inspect_err(|_| drop(fs::remove_dir(&folder)))?;
    started(&folder);

    let mut capture = Capture {
        files: vec![first],
        notes: Vec::new(),
    };
    let is_risky = jdk.is_none_or(Version::may_crash_in_full_dump) && !options.risks_crash;
    if is_risky {
        let jdk = jdk.map_or("this JVM".into(), |it| format!("JDK {it}"));
        capture.notes.push(format!(
            "Thread.dump_to_file can crash {jdk} (JDK-8364343), so only Thread.print was taken, \
             which omits unmounted threads. Add --risk-crash to take it all the same."
        ));
    }
    let mut keep = |name: &str, take: &dyn Fn(&Path) -> Result<(), Error>| {
        let file = folder.join(name);
        match take(&file) {
            Ok(()) => capture.files.push(file),
            Err(error) => capture.notes.push(format!("{name} was not taken: {error}")),
        }
    };
    if !is_risky {
        keep("1.json", &|it| jcmd.dump(it));
    }
    thread::sleep(options.interval);
    keep("2.print.txt", &|it| jcmd.print(it).map(drop));
    if !is_risky {
        keep("2.json", &|it| jcmd.dump(it));
    }
    Ok(capture)
}

fn new_folder(options: &Options) -> Result<PathBuf, Error> {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let folder = options.parent.join(format!(
        "dumps-{}-{}",
        options.pid,
        now.replace([':', '-'], "")
    ));
    let made = fs::create_dir_all(&options.parent).and_then(|()| fs::create_dir(&folder));
    made.map_err(|error| Error(format!("cannot make the folder {folder:?}: {error}")))?;
    Ok(folder)
}

struct Jcmd {
    program: PathBuf,
    pid: NonZeroU32,
}

impl Jcmd {
    /// `jcmd` signals the process to make it listen, and that signal ends any other program. So this
    /// first makes sure that it is a JVM.
    fn find(pid: NonZeroU32) -> Result<Self, Error> {
        let process = PathBuf::from(format!("/proc/{pid}"));
        if cfg!(target_os = "linux") {
            let maps = fs::read(process.join("maps")).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Error(format!("there is no process {pid}")),
                _ => Error(format!(
                    "cannot look at process {pid}: {error}; run this as the JVM's user"
                )),
            })?;
            if memchr::memmem::find(&maps, b"/libjvm.so").is_none() {
                return Err(not_a_jvm(pid));
            }
            if !survives_attach(&process) {
                return Err(Error(format!(
                    "process {pid} does not handle SIGQUIT, as under -Xrs, so `jcmd` would end it; \
                     `jhsdb jstack --pid {pid}` sends no signal"
                )));
            }
        }
        let in_home = env::var_os("JAVA_HOME").map(|it| Path::new(&it).join("bin").join(JCMD));
        let mut places = [beside_own_process(&process), in_home]
            .into_iter()
            .flatten();
        let jcmd = Self {
            program: places
                .find(|it| it.is_file())
                .unwrap_or_else(|| JCMD.into()),
            pid,
        };
        if !cfg!(target_os = "linux") {
            let listed = Command::new(&jcmd.program)
                .arg("-l")
                .output()
                .map_err(|it| jcmd.cannot_run(&it))?;
            let start = format!("{pid} ");
            if !String::from_utf8_lossy(&listed.stdout)
                .lines()
                .any(|it| it.starts_with(&start))
            {
                return Err(not_a_jvm(pid));
            }
        }
        Ok(jcmd)
    }

    /// Writes `Thread.print` to `file`, and gives the version of the JDK.
    fn print(&self, file: &Path) -> Result<Option<Version>, Error> {
        let mut evidence = Evidence::default();
        let is_dump = || File::open(file).is_ok_and(|it| evidence.read("", it).is_ok());
        self.run(&["Thread.print", "-l"], file, is_dump)?;
        Ok(evidence.dumps.first().and_then(|it| it.jdk))
    }

    /// Has the JVM write a full dump to `file`.
    fn dump(&self, file: &Path) -> Result<(), Error> {
        // The JVM has its own working folder, and splits the command at spaces outside quotes.
        let whole = path::absolute(file).ok();
        let name = whole
            .as_deref()
            .and_then(Path::to_str)
            .filter(|it| !it.contains(['"', '\n', '%']));
        let name = name.ok_or_else(|| Error(format!("`jcmd` cannot pass on the name {file:?}")))?;
        let answer = file.with_extension("answer");
        self.run(
            &[
                "Thread.dump_to_file",
                "-format=json",
                &format!("\"{name}\""),
            ],
            &answer,
            || file.is_file(),
        )?;
        drop(fs::remove_file(answer));
        Ok(())
    }

    /// Runs a command with its answer in `output`, which is removed unless it `has_worked`.
    fn run(
        &self,
        command: &[&str],
        output: &Path,
        has_worked: impl FnOnce() -> bool,
    ) -> Result<(), Error> {
        let failure = match self.wait_for(command, output) {
            Ok(true) if has_worked() => return Ok(()),
            Ok(true) => {
                let answer = fs::read(output).unwrap_or_default();
                let answer = String::from_utf8_lossy(&answer);
                let said = answer
                    .lines()
                    .find(|it| !it.is_empty() && !it.ends_with(':'));
                Error(format!(
                    "`jcmd {} {}` gave no dump, and said {:?}. Run this as the JVM's user, in its container",
                    self.pid,
                    command[0],
                    said.unwrap_or_default()
                ))
            }
            Ok(false) => Error(format!(
                "process {0} has not answered in {1} s; `jhsdb jstack --pid {0}` needs no answer",
                self.pid,
                ANSWER_WITHIN.as_secs()
            )),
            Err(error) => self.cannot_run(&error),
        };
        drop(fs::remove_file(output));
        Err(failure)
    }

    /// False if it ran out of time.
    fn wait_for(&self, command: &[&str], output: &Path) -> io::Result<bool> {
        let output = File::create_new(output)?;
        let mut child = Command::new(&self.program)
            .arg(self.pid.to_string())
            .args(command)
            // These are meant for the service. With them `jcmd` would load its agents too.
            .env_remove("JAVA_TOOL_OPTIONS")
            .stdin(Stdio::null())
            .stderr(output.try_clone()?)
            .stdout(output)
            .spawn()?;
        let start = Instant::now();
        while child.try_wait()?.is_none() {
            if start.elapsed() > ANSWER_WITHIN {
                child.kill()?;
                child.wait()?;
                return Ok(false);
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(true)
    }

    fn cannot_run(&self, error: &io::Error) -> Error {
        Error(format!(
            "cannot run {:?}: {error}; it comes with a JDK, so set JAVA_HOME to one",
            self.program
        ))
    }
}

/// Whether the JVM listens already, or else catches the signal that asks it to.
fn survives_attach(process: &Path) -> bool {
    const SIGQUIT: u64 = 1 << 2;
    let status = fs::read(process.join("status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let last_of = |field| {
        let line = status.lines().find(|it| it.starts_with(field))?;
        line.split_whitespace().next_back()
    };
    let socket = last_of("NSpid:").map(|it| process.join(format!("root/tmp/.java_pid{it}")));
    let caught = last_of("SigCgt:").and_then(|it| u64::from_str_radix(it, 16).ok());
    socket.is_some_and(|it| it.exists()) || caught.is_some_and(|it| it & SIGQUIT != 0)
}

fn not_a_jvm(pid: NonZeroU32) -> Error {
    Error(format!(
        "process {pid} is not a JVM; `jcmd -l` lists those that run"
    ))
}

/// The `jcmd` of the JVM's own JDK. Another user's process does not get to choose what we run.
#[cfg(unix)]
fn beside_own_process(process: &Path) -> Option<PathBuf> {
    use std::os::unix::fs::MetadataExt;
    let owner = |path: &Path| Some(fs::metadata(path).ok()?.uid());
    let java = fs::read_link(process.join("exe")).ok()?;
    (owner(process)? == owner(Path::new("/proc/self"))?).then(|| java.with_file_name(JCMD))
}

#[cfg(not(unix))]
fn beside_own_process(_: &Path) -> Option<PathBuf> {
    None
}
