//! The dumps that are text, a line at a time. Lines that belong to none are skipped.

use rustc_hash::FxHashMap;

use super::{
    lines::{self, Detail, Head, Header},
    loose, pin_text, tidy,
};
use crate::diagnose::{
    dump::{Draft, Dump, Form, Mount, Object, State},
    version::Version,
};

/// Neither form escapes a name, so a header may span lines. This many are joined.
const HEADER_LINES: usize = 32;

#[derive(Default)]
pub struct Reader {
    pub dumps: Vec<Dump>,
    pub loose: loose::Reader,
    pub events: pin_text::Reader,
    open: Option<Open>,
    /// The last three lines that were not part of a thread, the latest last.
    heads: [Head; 3],
    /// The start of a header whose name goes on, and how many lines that is.
    unclosed: (Vec<u8>, usize),
}

/// A dump that is being read.
struct Open {
    dump: Dump,
    draft: Draft,
    in_thread: bool,
    after_blank: bool,
    deadlocks: Deadlocks,
    /// Whether `Thread.print`'s end mark has been read.
    has_ended: bool,
    /// Whether it is from `jhsdb`, which writes no end mark.
    is_from_debugger: bool,
    last_line: u64,
    /// Whether it would be truncated if it ended here.
    is_ragged: bool,
}

/// The JVM's own report of deadlocks, which names the owners of locks even without `-l`.
#[derive(Default)]
struct Deadlocks {
    lock: Option<Object>,
    holders: FxHashMap<Vec<u8>, Vec<Object>>,
}

impl Reader {
    pub fn line(&mut self, number: u64, raw: &[u8]) {
        if let Some(text) = tidy::retyped(raw) {
            return self.line(number, text.as_bytes());
        }
        let line = raw.trim_ascii();
        if self.unclosed.1 > 0 && self.continue_header(number, line) {
            return;
        }
        if line.is_empty() {
            if let Some(open) = &mut self.open {
                open.after_blank = true;
            }
            self.loose.blank();
        } else if self.events.line(line) {
        } else if let Some(jdk) = lines::print_title(line) {
            self.start_print(number, jdk);
        } else if let Some(open) = &mut self.open
            && !open.in_thread
            && open.deadlocks.line(&mut open.dump, line)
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
        let is_unclosed = self.unclosed.1 > 0;
        self.unclosed = Default::default();
        let Some(mut open) = self.open.take() else {
            return;
        };
        open.is_ragged |= open.in_thread && !open.after_blank && !open.is_at_root();
        open.end_thread();
        if open.dump.is_excerpt && open.dump.groups.keys().all(|it| it.frames.is_empty()) {
            // Only a line that looks like a header.
            return;
        }
        let is_whole = match open.dump.form {
            _ if open.dump.is_excerpt => true,
            Form::Print if !open.is_from_debugger => open.has_ended,
            Form::Print | Form::Management => !open.dump.threads.is_empty(),
            _ => !open.is_ragged && !is_unclosed && !open.dump.threads.is_empty(),
        };
        if !is_whole {
            open.dump.truncated = Some(open.last_line);
        }
        open.deadlocks.name_holders(&mut open.dump);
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
            deadlocks: Deadlocks::default(),
            has_ended: false,
            is_from_debugger: false,
            last_line: number,
            is_ragged: false,
        })
    }

    fn start_print(&mut self, number: u64, jdk: Option<Version>) {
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
            b'"' => match lines::print_header(line) {
                None => (Form::Management, lines::management_header(line)),
                header => (Form::Print, header),
            },
            _ => return false,
        };
        let Some(header) = header else {
            return false;
        };
        let open = match &mut self.open {
            Some(open) if open.takes(form, &header) => open,
            _ => {
                let open = self.start(number, Dump::new(form));
                open.dump.is_excerpt = form != Form::Management;
                open
            }
        };
        open.dump.form = form;
        open.start_thread(&header);
        open.last_line = number;
        self.heads = Default::default();
        true
    }

    /// False once the lines so far turn out to be no header.
    fn continue_header(&mut self, number: u64, line: &[u8]) -> bool {
        let (mut text, count) = std::mem::take(&mut self.unclosed);
        let header = lines::print_header(line).or_else(|| lines::management_header(line));
        let is_new = header.is_some() && line.get(1) != Some(&b' ');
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
                Form::Print => line[0] == b'"' && !open.has_ended && !line.ends_with(b"\":"),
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
            open.has_ended |= is_last;
        }
        if let Some(jdk) = lines::jhsdb_title(line) {
            let open = self.start(number, Dump::new(Form::Print));
            (open.dump.jdk, open.is_from_debugger) = (Some(jdk), true);
            return;
        }
        self.loose.line(line);
        self.heads = [self.heads[1], self.heads[2], lines::head(line)];
        let (pid, time, jdk) = match self.heads {
            [Head::Number(pid), Head::Time(time), Head::Version(jdk)] => (pid, time, jdk),
            [Head::Number(pid), Head::Time(time), Head::Number(jdk)] => (
                pid,
                time,
                Version {
                    feature: jdk as u32,
                    update: 0,
                },
            ),
            _ => return,
        };
        let dump = &mut self.start(number, Dump::new(Form::Plain)).dump;
        (dump.pid, dump.time, dump.jdk) = (Some(pid), Some(time), Some(jdk));
    }
}

impl Open {
    /// Whether a thread in that form is the next of this dump.
    fn takes(&self, form: Form, header: &Header<'_>) -> bool {
        match (self.dump.form, form, self.dump.threads.first()) {
            // Spring Boot borrows the title of `Thread.print`.
            (Form::Print, Form::Management, None) => !self.in_thread,
            // This form has no title, so a dump ends where its first thread comes again.
            (Form::Management, Form::Management, Some(first)) => header.id != Some(first.id),
            (ours, theirs, _) => ours == theirs && !self.has_ended,
        }
    }

    fn start_thread(&mut self, header: &Header<'_>) {
        self.end_thread();
        (self.after_blank, self.is_ragged) = (false, false);
        if let Some(id) = header.id {
            self.in_thread = true;
            self.dump.clocks.extend(header.clock.map(|it| (id, it)));
            self.draft.id = id;
            self.draft.name.extend(header.name);
            self.draft.stack.is_virtual = header.is_virtual;
            self.draft.stack.state = header.state;
            if let Some(written) = header.wants {
                self.detail(Detail::Awaits(written));
            }
        }
    }

    fn end_thread(&mut self) {
        match std::mem::take(&mut self.in_thread) {
            true if self.is_from_debugger => self.dump.add_merged(&mut self.draft, Dump::add),
            true => self.dump.add(&mut self.draft),
            false => {}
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
            Detail::Frame(raw, decode) => draft.stack.frames.push(dump.frames.intern(raw, decode)),
            Detail::State(state) => draft.stack.state = state,
            Detail::Holds(written) => draft.holds.extend(object(written)),
            Detail::Awaits(written) | Detail::Enters(written) => {
                draft.wants = object(written);
                draft.owner = lines::owner(written).or(draft.owner);
                // Spring Boot writes "waiting to lock" for a `ReentrantLock` too.
                if matches!(detail, Detail::Enters(_)) && dump.form != Form::Management {
                    draft.stack.state = Some(State::Blocked);
                }
            }
            Detail::AwaitsClass(class) => {
                draft.wants = dump.intern_object(class, None);
                draft.stack.waits_for_class = true;
            }
            Detail::Carrying(thread) => dump.mounts.push(Mount {
                thread,
                carrier: draft.id,
            }),
            Detail::Mounted(id) => {
                dump.add(draft);
                draft.id = id;
                (draft.stack.is_virtual, draft.stack.is_mounted) = (true, true);
            }
            Detail::Remark => {}
        }
    }
}

impl Deadlocks {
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
        if self.holders.is_empty() {
            return;
        }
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
