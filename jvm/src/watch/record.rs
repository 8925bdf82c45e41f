//! What the JVMs of one command recorded, and the file in which it is kept.

use std::{
    collections::HashMap,
    error::Error,
    fmt,
    io::{self, Read},
};

use pinproof_agent::{
    event::{Op, Place, ROOTS, Role, Root},
    log::{Entry, ORDERED_VISITS},
    rewrite::is_jdk,
    table::NODES,
};
use pinproof_classfile::Reader;
use pinproof_core::Site;

use super::{
    presence::{Presence, Visit},
    stack::{Frame, Stack},
};

/// The file is this line, the number of entries, and the entries.
const HEADER: &str = "pinproof record ";
const VERSION: &str = "1\n";
const MAX_BYTES: u64 = 1 << 30;
/// More than the agent ever nests, or puts in a stack.
const MAX_DEPTH: usize = 32;
const MAX_FRAMES: usize = 256;

/// What one command did. It holds names of code, and none of the program's data.
pub struct Record {
    bytes: Vec<u8>,
    pub(super) jvms: Vec<Jvm>,
}

/// Why a file is no record.
#[derive(Debug)]
pub enum ReadError {
    /// It could not be read.
    Io(io::Error),
    /// It does not start as a record does.
    NotARecord,
    /// Its format has another version.
    Version,
    /// It is larger than any record.
    TooLarge,
    /// This entry, counted from 1, is missing or wrong.
    Damaged(usize),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotARecord => write!(f, "it is not what `pinproof watch --record` writes"),
            Self::Version => write!(
                f,
                "another version of pinproof wrote it; record the run again"
            ),
            Self::TooLarge => write!(f, "a record is at most {} MiB", MAX_BYTES >> 20),
            Self::Damaged(entry) => write!(f, "it is cut short or damaged at entry {entry}"),
        }
    }
}

impl Error for ReadError {}

#[derive(Default)]
pub(super) struct Jvm {
    pub jdk: u32,
    /// None if the agent could not start.
    pub main: Option<u64>,
    /// Without the roots: a node's index is its number in the log, less [`ROOTS`].
    pub nodes: Vec<Node>,
    frames: Vec<Frame>,
    stacks: Vec<(Vec<u32>, String)>,
    /// The latest stack of each shape, for its nodes that have none.
    shape_stacks: HashMap<u32, usize>,
    pub classes: Vec<Class>,
    pub skipped: Vec<String>,
    /// The node of each thread that had not ended, if it held or waited for anything.
    pub alive: Vec<usize>,
    pub virtual_threads_alive: u64,
    pub has_exited: bool,
    /// It was told to end while its main thread was still at work.
    pub was_stopped: bool,
    pub virtual_threads: u64,
    pub carriers: u64,
    pub unwatched: u64,
    pub is_full: bool,
}

pub(super) struct Node {
    /// What its thread held, leaving out re-entries.
    pub parent: Option<usize>,
    pub is_virtual: bool,
    pub op: Op,
    pub place: Place,
    pub role: Role,
    pub shape: u32,
    /// None if it stands for many.
    pub object: Option<u32>,
    pub origin: usize,
    pub visits: Vec<Visit>,
    /// When a thread was last there. The most that can be if one still is, or nobody knows.
    pub last: u64,
    depth: usize,
    stack: Option<usize>,
}

pub(super) struct Class {
    /// As in `com/example/Outer$Inner`.
    pub name: String,
    pub loaded: u64,
    pub by_initialiser: Vec<u32>,
    pub by_others: Vec<u32>,
}

impl Record {
    /// Reads a file that holds [`Self::bytes`].
    pub fn read(mut file: impl Read) -> Result<Self, ReadError> {
        let mut bytes = Vec::new();
        let mut read =
            |most| (file.by_ref().take(most).read_to_end(&mut bytes)).map_err(ReadError::Io);
        read(HEADER.len() as u64)?;
        if bytes != HEADER.as_bytes() {
            return Err(ReadError::NotARecord);
        }
        match file
            .take(MAX_BYTES)
            .read_to_end(&mut bytes)
            .map_err(ReadError::Io)? as u64
        {
            MAX_BYTES => Err(ReadError::TooLarge),
            _ => Self::parse(bytes),
        }
    }

    /// What to write to keep it.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn of(jvms: Vec<Vec<Entry>>) -> Result<Self, ReadError> {
        let mut bytes = [HEADER, VERSION].concat().into_bytes();
        bytes.extend((jvms.iter().map(Vec::len).sum::<usize>() as u32).to_be_bytes());
        jvms.iter().flatten().for_each(|it| it.write(&mut bytes));
        Self::parse(bytes)
    }

    fn parse(bytes: Vec<u8>) -> Result<Self, ReadError> {
        let rest = bytes[HEADER.len()..].strip_prefix(VERSION.as_bytes());
        let mut reader = Reader::new(rest.ok_or(ReadError::Version)?, 0);
        let count = reader.u32().map_err(|_| ReadError::Damaged(1))? as usize;
        let mut jvms = Vec::new();
        for number in 1..=count {
            let added = Entry::read(&mut reader).and_then(|entry| {
                if matches!(entry, Entry::Jvm { .. }) {
                    jvms.push(Jvm::default());
                }
                jvms.last_mut()?.add(entry)
            });
            added.ok_or(ReadError::Damaged(number))?;
        }
        match reader.u8() {
            Ok(_) => Err(ReadError::Damaged(count + 1)),
            Err(_) => Ok(Self { bytes, jvms }),
        }
    }
}

impl Jvm {
    /// The stack with which `node` was first reached, or else one of its shape.
    pub fn stack(&self, node: usize) -> Stack<'_> {
        let node = &self.nodes[self.nodes[node].origin];
        let stack = node
            .stack
            .or_else(|| self.shape_stacks.get(&node.shape).copied());
        let (frames, class) =
            stack.map_or((&[][..], ""), |it| (&self.stacks[it].0, &self.stacks[it].1));
        Stack::new(&self.frames, frames, class)
    }

    pub fn presence(&self, node: usize) -> Presence {
        let node = &self.nodes[node];
        Presence::of(
            &node.visits,
            node.last.max(self.nodes[node.origin].last),
            self.main,
        )
    }

    /// The nodes above `node`, innermost first.
    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(self.nodes[node].parent, |&it| self.nodes[it].parent)
    }

    /// Whether it was stopped or killed.
    pub const fn is_cut_short(&self) -> bool {
        self.was_stopped || !self.has_exited
    }

    fn index(&self, number: u32) -> Option<usize> {
        Some(number.checked_sub(ROOTS)? as usize).filter(|&it| it < self.nodes.len())
    }

    /// The node that a thread in `context` has really taken last.
    fn hold(&self, context: u32) -> Option<usize> {
        let index = self.index(context)?;
        match self.nodes[index].role {
            Role::Again => self.nodes[index].parent,
            _ => Some(index),
        }
    }

    fn is_virtual(&self, context: u32) -> bool {
        (self.index(context)).map_or(context == Root::Virtual as u32, |it| {
            self.nodes[it].is_virtual
        })
    }

    fn add(&mut self, entry: Entry) -> Option<()> {
        match entry {
            Entry::Jvm { jdk } => self.jdk = jdk,
            Entry::Watching { main } => self.main = Some(main),
            Entry::Node {
                parent,
                place,
                role,
                shape,
                object,
                origin,
            } => {
                let (index, held) = (self.nodes.len(), self.hold(parent));
                let depth = held.map_or(0, |it| self.nodes[it].depth + 1);
                let origin = origin.checked_sub(ROOTS)? as usize;
                let is_sound = (parent as usize) < index + ROOTS as usize && origin <= index;
                (is_sound && depth < MAX_DEPTH && index < NODES).then_some(())?;
                self.nodes.push(Node {
                    parent: held,
                    is_virtual: self.is_virtual(parent),
                    op: Place(place).op()?,
                    place: Place(place),
                    role: Role::numbered(role)?,
                    shape,
                    object: Some(object).filter(|&it| it != 0),
                    origin,
                    visits: Vec::new(),
                    last: u64::MAX,
                    depth,
                    stack: None,
                });
            }
            Entry::Visit {
                node,
                thread,
                previous,
                since,
                born,
                starter,
                unordered,
            } => {
                let node = self.index(node)?;
                let visits = &mut self.nodes[node].visits;
                (visits.len() <= usize::from(ORDERED_VISITS)).then_some(())?;
                visits.push(Visit {
                    thread,
                    previous,
                    since,
                    born,
                    starter,
                    unordered,
                });
            }
            Entry::Frame {
                class,
                method,
                file,
                line,
                native,
            } => self.frames.push(Frame {
                is_jdk: is_jdk(&class),
                is_native: native,
                site: Site {
                    class: class.replace('/', "."),
                    method,
                    file: Some(file).filter(|it| !it.is_empty()),
                    line: Some(line).filter(|&it| it != 0),
                },
            }),
            Entry::Stack { frames, class } => {
                let are_known = frames.iter().all(|&it| (it as usize) < self.frames.len());
                (are_known && frames.len() <= MAX_FRAMES).then_some(())?;
                self.stacks.push((frames, class.replace('/', ".")));
            }
            Entry::Reached { node, stack } => {
                let (node, stack) = (self.index(node)?, stack as usize);
                self.stacks.get(stack)?;
                self.nodes[node].stack = Some(stack);
                self.shape_stacks.insert(self.nodes[node].shape, stack);
            }
            Entry::Class {
                name,
                time,
                by_initialiser,
                by_others,
            } => self.classes.push(Class {
                name,
                loaded: time,
                by_initialiser,
                by_others,
            }),
            Entry::Skipped { class } => self.skipped.push(class.replace('/', ".")),
            Entry::Exits {} => self.has_exited = true,
            Entry::Stopped {} => self.was_stopped = true,
            Entry::Totals {
                virtual_threads,
                carriers,
                unwatched,
                full,
                last,
            } => {
                (self.virtual_threads, self.carriers) = (virtual_threads, carriers);
                (self.unwatched, self.is_full) = (unwatched, full);
                self.nodes
                    .iter_mut()
                    .zip(last)
                    .for_each(|(node, last)| node.last = last);
            }
            Entry::Alive {
                thread,
                node,
                cohort,
            } => {
                self.was_stopped |= Some(thread) == self.main && node >= ROOTS;
                self.virtual_threads_alive += u64::from(self.is_virtual(node));
                let node = self.hold(node);
                self.alive.extend(node);
                let held = node
                    .into_iter()
                    .flat_map(|it| self.ancestors(it).chain([it]));
                for open in Vec::from_iter(held.chain(self.index(cohort))) {
                    self.nodes[open].last = u64::MAX;
                }
            }
        }
        Some(())
    }
}
