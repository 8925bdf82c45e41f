//! The plain form and `Thread.print`, a line at a time. Lines that belong to neither are skipped.

use rustc_hash::FxHashMap;

use super::lines::{self, Detail, Head, Header};
use crate::diagnose::dump::{Draft, Dump, Form, Mount, Object, State};

/// Neither form escapes a name, so a header may span lines. This many are joined.
const HEADER_LINES: usize = 32;

#[derive(Default)]
pub struct Reader {
    pub dumps: Vec<Dump>,
    open: Option<Open>,
    /// The last three lines that were not part of a thread, the latest last.
    heads: [Head; 3],
    /// The start of a header whose name goes on, and how many lines that is.
    unclosed: (Vec<u8>, usize),
    /// Between the end of `Thread.print`'s threads and the next dump.
    epilogue: Option<Epilogue>,
}

/// A dump that is being read.
struct Open {
    dump: Dump,
    draft: Draft,
    in_thread: bool,
    after_blank: bool,
    /// The CPU time and the age of the thread in `draft`.
    times: Option<(f64, f64)>,
    last_line: u64,
    /// Whether it would be truncated if it ended here.
    is_ragged: bool,
}

/// The JVM's own report of deadlocks, which names the owners of locks even without `-l`.
#[derive(Default)]
struct Epilogue {
    lock: Option<Object>,
    holders: FxHashMap<Vec<u8>, Vec<Object>>,
}

impl Reader {
    pub fn line(&mut self, number: u64, raw: &[u8]) {
        // A dump that was pasted from a web page or a chat has these for spaces.
        if !raw.is_ascii()
            && let Some(text) = str::from_utf8(raw).ok().filter(|it| it.contains('\u{a0}'))
        {
            return self.line(number, text.replace('\u{a0}', " ").as_bytes());
        }
        let line = raw.trim_ascii();
        if self.unclosed.1 > 0 && self.continue_header(number, line) {
            return;
        }
        if line.is_empty() {
            if let Some(open) = &mut self.open {
                open.after_blank = true;
            }
        } else if let Some(jdk) = lines::print_title(line) {
            self.start_print(number, jdk);
        } else if let Some(epilogue) = &mut self.epilogue
            && let Some(open) = &mut self.open
            && epilogue.line(&mut open.dump, line)
        {
        } else if self.header(number, line) {
        } else if let Some(open) = &mut self.open
            && open.in_thread
            && let Some(detail) = lines::detail(line)
        {
            open.detail(detail);
            (open.last_line, open.after_blank) = (number, false);
        } else {
            self.other(number, line, raw.ends_with(b"\n"));
        }
    }

    pub fn end_dump(&mut self) {
        let (is_unclosed, epilogue) = (self.unclosed.1 > 0, self.epilogue.take());
        self.unclosed = Default::default();
        let Some(mut open) = self.open.take() else {
            return;
        };
        open.is_ragged |= open.in_thread && !open.after_blank && !open.is_at_root();
        open.end_thread();
        let is_headless = open.dump.truncated.is_some();
        if is_headless && open.dump.groups.keys().all(|it| it.frames.is_empty()) {
            // Only a line that looks like a header.
            return;
        }
        let is_whole = match open.dump.form {
            Form::Print => epilogue.is_some(),
            _ => !open.is_ragged && !is_unclosed && !open.dump.threads.is_empty(),
        };
        if !is_whole {
            open.dump.truncated = Some(open.last_line);
        }
        if let Some(epilogue) = epilogue {
            epilogue.name_holders(&mut open.dump);
        }
        self.dumps.push(open.dump);
    }

    fn start(&mut self, number: u64, dump: Dump) -> &mut Open {
        self.end_dump();
        self.heads = Default::default();
        self.open.insert(Open {
            dump,
            draft: Draft::default(),
            in_thread: false,
            after_blank: false,
            times: None,
            last_line: number,
            is_ragged: false,
        })
    }

    fn start_print(&mut self, number: u64, jdk: Option<u32>) {
        let mut dump = Dump::new(Form::Print);
        dump.jdk = jdk;
        if let [_, before, Head::Time(time)] = self.heads {
            dump.time = Some(time);
            if let Head::Pid(pid) = before {
                dump.pid = Some(pid);
            }
        }
        self.start(number, dump);
    }

    /// Starts a thread if `line` is a header.
    fn header(&mut self, number: u64, line: &[u8]) -> bool {
        let (form, header) = match line[0] {
            b'#' => (Form::Plain, lines::plain_header(line)),
            b'"' => (Form::Print, lines::print_header(line)),
            _ => return false,
        };
        let Some(header) = header else {
            return false;
        };
        let open = match &mut self.open {
            Some(open) if open.dump.form == form && self.epilogue.is_none() => open,
            _ => {
                let open = self.start(number, Dump::new(form));
                open.dump.truncated = Some(number);
                open
            }
        };
        open.start_thread(&header);
        open.last_line = number;
        self.heads = Default::default();
        true
    }

    /// False once the lines so far turn out to be no header.
    fn continue_header(&mut self, number: u64, line: &[u8]) -> bool {
        let (mut text, count) = std::mem::take(&mut self.unclosed);
        let is_new = lines::print_header(line).is_some() && line.get(1) != Some(&b' ');
        if count >= HEADER_LINES || is_new || lines::print_title(line).is_some() {
            return false;
        }
        text.push(b'\n');
        text.extend(line);
        if !self.header(number, &text) {
            self.unclosed = (text, count + 1);
        }
        true
    }

    fn other(&mut self, number: u64, line: &[u8], is_whole_line: bool) {
        if let Some(open) = &mut self.open {
            // A log line may fall into the middle of a stack, but not into one that has ended.
            let has_ended = open.after_blank || open.is_at_root();
            let starts_header = match open.dump.form {
                Form::Print => line[0] == b'"' && self.epilogue.is_none(),
                _ => lines::plain_header_start(line).is_some(),
            };
            if starts_header {
                self.unclosed = (line.to_vec(), 1);
            }
            let is_stump = line[0] == b'#' || (open.in_thread && !open.after_blank);
            if !is_whole_line && is_stump {
                (open.is_ragged, open.last_line) = (true, number);
            }
            let is_last = open.dump.form == Form::Print && line.starts_with(b"JNI global ref");
            if has_ended || is_last {
                open.end_thread();
            }
            if is_last {
                self.epilogue.get_or_insert_default();
            }
        }
        self.heads = [self.heads[1], self.heads[2], lines::head(line)];
        let (pid, time, jdk) = match self.heads {
            [Head::Number(pid), Head::Time(time), Head::Version(jdk)] => (pid, time, jdk),
            [Head::Number(pid), Head::Time(time), Head::Number(jdk)] => (pid, time, jdk as u32),
            _ => return,
        };
        let dump = &mut self.start(number, Dump::new(Form::Plain)).dump;
        (dump.pid, dump.time, dump.jdk) = (Some(pid), Some(time), Some(jdk));
    }
}

impl Open {
    fn start_thread(&mut self, header: &Header<'_>) {
        self.end_thread();
        (self.after_blank, self.is_ragged) = (false, false);
        if let Some(id) = header.id {
            (self.in_thread, self.times) = (true, header.times);
            self.draft.id = id;
            self.draft.name.extend(header.name);
            self.draft.stack.is_virtual = header.is_virtual;
            self.draft.stack.state = header.state;
        }
    }

    fn end_thread(&mut self) {
        if std::mem::take(&mut self.in_thread) {
            self.dump.add(&mut self.draft);
        }
    }

    /// Whether the stack so far ends as whole stacks do.
    fn is_at_root(&self) -> bool {
        let root = self.dump.frames(&self.draft.stack).next_back();
        root.is_none_or(|it| match it.name() {
            "run" if self.draft.stack.is_virtual => it.class() == "java.lang.VirtualThread",
            // In the JDK, what else has a `run` is a task that a thread runs.
            "run" => {
                !it.is_jdk() || it.class().ends_with("Thread") || it.class().ends_with("Scheduler")
            }
            name => name == "main",
        })
    }

    fn detail(&mut self, detail: Detail<'_>) {
        let Self { dump, draft, .. } = self;
        let mut object = |written| {
            let (class, identity) = lines::object(written)?;
            dump.intern_object(class, Some(identity))
        };
        match detail {
            Detail::Frame(raw) => {
                let decode = |raw: &[u8]| String::from_utf8_lossy(raw).into_owned();
                draft.stack.frames.push(dump.intern_frame(raw, decode));
            }
            Detail::State(state) => draft.stack.state = state,
            Detail::Holds(written) => draft.holds.extend(object(written)),
            Detail::Awaits(written) => draft.wants = object(written),
            Detail::Enters(written) => {
                draft.wants = object(written);
                draft.stack.state = Some(State::Blocked);
            }
            Detail::AwaitsClass(class) => {
                draft.wants = dump.intern_object(class, None);
                draft.stack.waits_for_class = true;
            }
            Detail::Carrying(thread) => {
                let (cpu_seconds, age_seconds) = self.times.unwrap_or((f64::NAN, f64::NAN));
                dump.mounts.push(Mount {
                    thread,
                    carrier: draft.id,
                    cpu_seconds,
                    age_seconds,
                });
            }
            Detail::Mounted(id) => {
                dump.add(draft);
                draft.id = id;
                (draft.stack.is_virtual, draft.stack.is_mounted) = (true, true);
            }
            Detail::Remark => {}
        }
    }
}

impl Epilogue {
    /// Whether the line was one of its own.
    fn line(&mut self, dump: &mut Dump, line: &[u8]) -> bool {
        if let Some((class, address)) = lines::contested_lock(line) {
            self.lock = dump.intern_object(class, Some(address));
        } else if let Some(name) = lines::its_holder(line) {
            self.holders
                .entry(name.to_vec())
                .or_default()
                .extend(self.lock.take());
        } else {
            return false;
        }
        true
    }

    fn name_holders(mut self, dump: &mut Dump) {
        let mut holds = Vec::new();
        dump.wants.sort_unstable();
        for &thread in &dump.threads {
            // Names need not be unique, but no thread of a cycle holds what it wants.
            if let Some(wanted) = dump.wanted_by(thread.id)
                && let Some(locks) = self.holders.get_mut(dump.name(thread).as_bytes())
                && let Some(index) = locks.iter().take(64).position(|&it| it != wanted)
            {
                holds.push((locks.swap_remove(index), thread.id));
            }
        }
        // With `-l` the threads have listed their locks themselves.
        dump.holds.sort_unstable();
        holds.retain(|(lock, _)| dump.holds.binary_search_by_key(lock, |it| it.0).is_err());
        dump.holds.append(&mut holds);
    }
}
