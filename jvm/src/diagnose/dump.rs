//! A dump in memory. Threads that look alike share one [`Stack`], so a thread takes 16 bytes.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{
    frame::{Frame, FrameId, Frames},
    version::Version,
};

/// How many threads of one group keep their names. Those that hold a lock always do.
const NAMES_KEPT: usize = 20;
const NAME_LETTERS: usize = 200;

pub type ThreadId = u64;
/// The ids that are made up, for threads that come without one, start here.
pub const MADE_UP: ThreadId = 1 << 62;
/// An index into [`Dump::groups`].
pub type GroupId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Json,
    Plain,
    /// `Thread.print`, `jstack`, `kill -3` or `jhsdb jstack`.
    Print,
    /// What a program gets from `ThreadMXBean`, as Spring Boot's actuator does.
    Management,
}

impl Form {
    /// Whether it lists the virtual threads that have no carrier.
    pub fn is_full(self) -> bool {
        matches!(self, Self::Json | Self::Plain)
    }
}

/// `Thread.State`, which `Thread.dump_to_file` gives from JDK 25 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    Runnable,
    Blocked,
    Waiting,
    TimedWaiting,
}

impl State {
    pub fn parse(word: &[u8]) -> Option<Self> {
        match word {
            b"RUNNABLE" | b"NEW" | b"TERMINATED" => Some(Self::Runnable),
            b"BLOCKED" => Some(Self::Blocked),
            b"WAITING" => Some(Self::Waiting),
            b"TIMED_WAITING" => Some(Self::TimedWaiting),
            _ => None,
        }
    }
}

/// A Java object, as far as one dump tells it from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object {
    class: u32,
    /// Its identity hash or its address. Nothing for a class that is being initialised.
    pub identity: Option<std::num::NonZeroU64>,
}

impl Object {
    pub fn is_class(self) -> bool {
        self.identity.is_none()
    }
}

/// All that the threads of a group have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stack {
    /// The innermost first.
    pub frames: Vec<FrameId>,
    pub state: Option<State>,
    pub is_virtual: bool,
    /// Whether the dump says that it is on a carrier.
    pub is_mounted: bool,
    pub waits_for_class: bool,
    /// The number in `ForkJoinPool-N-worker-M`, for a platform thread.
    pub pool: Option<u32>,
    /// The first letters of its name, if it has no frames. They part new requests from other tasks.
    pub initials: [u8; 2],
}

#[derive(Debug, Default)]
pub struct Members {
    pub count: usize,
    /// Its first few threads.
    pub sample: Vec<Thread>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread {
    pub id: ThreadId,
    group: u32,
    /// An index into the ends of names; 0 for a name that is empty or was not kept.
    name: u32,
}

impl Thread {
    pub fn group(self) -> GroupId {
        self.group as usize
    }
}

/// A virtual thread on its carrier, from `Thread.print`.
#[derive(Clone, Copy, Debug)]
pub struct Mount {
    pub thread: ThreadId,
    pub carrier: ThreadId,
}

/// How long a platform thread has run and lived, from `Thread.print`.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub cpu_seconds: f64,
    pub age_seconds: f64,
}

/// A thread as a reader gathers it. One is reused for all, to spare the allocator.
#[derive(Default)]
pub struct Draft {
    pub id: ThreadId,
    pub name: Vec<u8>,
    pub stack: Stack,
    pub wants: Option<Object>,
    /// Who has what it wants, if the dump says so here.
    pub owner: Option<ThreadId>,
    pub holds: Vec<Object>,
}

#[derive(Debug)]
pub struct Dump {
    /// The file that it came from.
    pub source: String,
    pub form: Form,
    pub pid: Option<u64>,
    /// Seconds since 1970: in UTC, or for a form that is not full in the JVM's unknown time zone.
    pub time: Option<f64>,
    pub jdk: Option<Version>,
    /// Whether it is some threads without the head of their dump. Their ids may be made up.
    pub is_excerpt: bool,
    /// The line at which it breaks off.
    pub truncated: Option<u64>,
    /// Threads that it counts and does not list.
    pub unlisted: u64,
    pub groups: IndexMap<Stack, Members, FxBuildHasher>,
    /// By id, once [`Self::finish`] has run.
    pub threads: Vec<Thread>,
    pub wants: Vec<(ThreadId, Object)>,
    pub holds: Vec<(Object, ThreadId)>,
    pub mounts: Vec<Mount>,
    pub clocks: Vec<(ThreadId, Clock)>,
    pub frames: Frames,
    classes: IndexSet<Box<[u8]>, FxBuildHasher>,
    names: String,
    name_ends: Vec<usize>,
}

impl Dump {
    pub fn new(form: Form) -> Self {
        Self {
            source: String::new(),
            form,
            pid: None,
            time: None,
            jdk: None,
            is_excerpt: false,
            truncated: None,
            unlisted: 0,
            groups: IndexMap::default(),
            threads: Vec::new(),
            wants: Vec::new(),
            holds: Vec::new(),
            mounts: Vec::new(),
            clocks: Vec::new(),
            frames: Frames::default(),
            classes: IndexSet::default(),
            names: String::new(),
            name_ends: vec![0],
        }
    }

    /// The object of that class with that hexadecimal identity, or with none the class itself.
    pub fn intern_object(&mut self, class: &[u8], identity: Option<&[u8]>) -> Option<Object> {
        let identity = match identity {
            Some(digits) => {
                let digits = str::from_utf8(digits).ok()?.trim_start_matches("0x");
                Some(u64::from_str_radix(digits, 16).ok()?.try_into().ok()?)
            }
            None => None,
        };
        // `jhsdb` writes some classes with slashes.
        if class.contains(&b'/') {
            let dotted = String::from_utf8_lossy(class).replace('/', ".");
            let class = self.intern_object(dotted.as_bytes(), None)?.class;
            return Some(Object { class, identity });
        }
        let known = self.classes.get_index_of(class);
        let class = known.unwrap_or_else(|| self.classes.insert_full(class.into()).0) as u32;
        Some(Object { class, identity })
    }

    /// Adds the thread, and empties `draft` for the next.
    pub fn add(&mut self, draft: &mut Draft) {
        let Draft { id, stack, .. } = draft;
        if !stack.is_virtual {
            stack.pool = pool_number(&draft.name);
        } else if stack.frames.is_empty() {
            let letter = |at: usize| draft.name.get(at).copied().filter(u8::is_ascii_alphabetic);
            stack.initials = [0, 1].map(|at| letter(at).unwrap_or(0));
        }
        let known = self.groups.get_index_of(stack);
        let group =
            known.unwrap_or_else(|| self.groups.insert_full(stack.clone(), Members::default()).0);
        let members = &mut self.groups[group];
        members.count += 1;
        let is_sample = members.count <= NAMES_KEPT;

        // A thread in `Object.wait` is listed as holding the monitor that it has given up.
        draft.holds.retain(|&it| Some(it) != draft.wants);
        let mut name = 0;
        if !draft.name.is_empty()
            && (is_sample
                || draft.owner.is_some()
                || (draft.wants.is_some() && !draft.holds.is_empty()))
        {
            let text = String::from_utf8_lossy(&draft.name);
            self.names.extend(text.chars().take(NAME_LETTERS));
            name = self.name_ends.len() as u32;
            self.name_ends.push(self.names.len());
        }
        let thread = Thread {
            id: *id,
            group: group as u32,
            name,
        };
        if is_sample {
            members.sample.reserve_exact(1);
            members.sample.push(thread);
        }
        self.threads.push(thread);
        self.holds.extend(draft.wants.zip(draft.owner.take()));
        self.wants.extend(draft.wants.take().map(|it| (*id, it)));
        self.holds.extend(draft.holds.drain(..).map(|it| (it, *id)));

        *id = 0;
        draft.name.clear();
        stack.frames.clear();
        *stack = Stack {
            frames: std::mem::take(&mut stack.frames),
            ..Stack::default()
        };
    }

    /// Makes it ready for look-ups.
    pub fn finish(&mut self) {
        self.threads.sort_unstable_by_key(|it| it.id);
        self.wants.sort_unstable();
        self.mounts.sort_unstable_by_key(|it| it.thread);
        self.clocks.sort_unstable_by_key(|it| it.0);
        self.jdk = self.jdk.or(self.frames.jdk);
        // Whoever is inside a class's initialiser holds that class.
        let mut initialisers = Vec::new();
        for (stack, group) in &self.groups {
            for frame in self.frames(stack).filter(|it| it.is_initialiser()) {
                if let Some(class) = self.classes.get_index_of(frame.class().as_bytes()) {
                    let object = Object {
                        class: class as u32,
                        identity: None,
                    };
                    initialisers.extend(group.sample.iter().map(|it| (object, it.id)));
                }
            }
        }
        self.holds.append(&mut initialisers);
        self.holds.sort_unstable();
        self.holds.dedup();
    }

    pub fn stack(&self, group: GroupId) -> &Stack {
        self.groups
            .get_index(group)
            .expect("a group of this dump")
            .0
    }

    /// The frames that are not hidden, the innermost first.
    pub fn frames<'a>(
        &'a self,
        stack: &'a Stack,
    ) -> impl DoubleEndedIterator<Item = &'a Frame> + Clone {
        let frames = stack.frames.iter();
        frames.filter_map(|it| self.frames.get(*it))
    }

    pub fn thread(&self, id: ThreadId) -> Option<Thread> {
        let index = self.threads.binary_search_by_key(&id, |it| it.id).ok()?;
        Some(self.threads[index])
    }

    pub fn name(&self, thread: Thread) -> &str {
        let index = thread.name as usize;
        &self.names[self.name_ends[index.saturating_sub(1)]..self.name_ends[index]]
    }

    /// Its name, or `#id` if it has none.
    pub fn label(&self, thread: Thread) -> String {
        match self.name(thread) {
            "" if thread.id >= MADE_UP => "a thread".into(),
            name if name.trim().is_empty() => format!("#{}", thread.id),
            name => name.to_owned(),
        }
    }

    pub fn class(&self, object: Object) -> String {
        String::from_utf8_lossy(&self.classes[object.class as usize]).into_owned()
    }

    pub fn wanted_by(&self, id: ThreadId) -> Option<Object> {
        let index = self.wants.binary_search_by_key(&id, |it| it.0).ok()?;
        Some(self.wants[index].1)
    }

    /// Nothing if two threads claim it: identity hashes collide, and threads are sampled in turn.
    pub fn holder(&self, object: Object) -> Option<Thread> {
        match self.holds[self.holds.partition_point(|it| it.0 < object)..] {
            [_, (second, _), ..] if second == object => None,
            [(first, id), ..] if first == object => self.thread(id),
            _ => None,
        }
    }

    pub fn mount(&self, id: ThreadId) -> Option<Mount> {
        let index = self.mounts.binary_search_by_key(&id, |it| it.thread).ok()?;
        Some(self.mounts[index])
    }

    pub fn clock(&self, id: ThreadId) -> Option<Clock> {
        let index = self.clocks.binary_search_by_key(&id, |it| it.0).ok()?;
        Some(self.clocks[index].1)
    }

    /// Whether it has every thread that its form lists.
    pub fn is_whole(&self) -> bool {
        self.truncated.is_none() && self.unlisted == 0 && !self.is_excerpt
    }

    /// Whether it names the owners of monitors.
    pub fn has_owners(&self) -> bool {
        self.groups.keys().any(|it| it.state.is_some())
    }
}

fn pool_number(name: &[u8]) -> Option<u32> {
    let rest = str::from_utf8(name.strip_prefix(b"ForkJoinPool-")?).ok()?;
    rest.split_once("-worker-")?.0.parse().ok()
}
