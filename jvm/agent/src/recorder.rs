//! Keeps the tree, the table and the log in step. It knows nothing of JVMTI.
//!
//! Its one mutex is held only to look into a map or to append to the log, and never while it calls
//! the JVM. So no safepoint, debugger or carrier can be what its holder waits for.
//!
//! Threads are put in order by a clock that ticks at each start, join and latch. A visit comes
//! after a node if the thread's `since` is later than the node's `last`. That takes a join to have
//! waited for everything that was over by then, which is true of phases and cheap to know.

use std::{
    collections::HashMap,
    io::Write,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{
    event::{Op, Order, Place, ROOTS, Root},
    log::{Entry, ORDERED_VISITS},
    table::{Field, Global, Slot, Table},
    tree::{Edge, Tree},
};

/// A frame as the JVM names it: a method, and an offset in it.
pub type RawFrame = (usize, i64);

/// The calling thread's stack. It is read only for a node that is new.
pub trait Stack {
    /// Its frames, innermost first.
    fn frames(&self) -> Vec<RawFrame>;
    /// The [`Entry::Frame`] of one, unless it is the hook's own.
    fn describe(&self, frame: RawFrame) -> Option<Entry>;
    /// The class of the event's object.
    fn class(&self) -> String;
}

/// The record of one JVM, in the making.
pub struct Recorder<'a, Log> {
    table: Table<'a>,
    main: AtomicU64,
    /// When each latch was last counted down, by its hash.
    opened: [AtomicU64; 1024],
    state: Mutex<State<Log>>,
}

struct State<Log> {
    tree: Tree,
    visits: Vec<u8>,
    frames: HashMap<RawFrame, Option<u32>>,
    frame_count: u32,
    stacks: HashMap<(Vec<u32>, String), u32>,
    unwritten: Vec<u8>,
    /// None after an error: what follows half an entry could not be read.
    log: Option<Log>,
}

impl<'a, Log: Write> Recorder<'a, Log> {
    /// One that starts with a `table` of zeros.
    pub fn new(table: Table<'a>, log: Log) -> Self {
        table.global(Global::Clock).set(1);
        Self {
            table,
            main: AtomicU64::new(0),
            opened: [const { AtomicU64::new(0) }; _],
            state: Mutex::new(State {
                tree: Tree::new(),
                visits: vec![0; ROOTS as usize],
                frames: HashMap::new(),
                frame_count: 0,
                stacks: HashMap::new(),
                unwritten: Vec::new(),
                log: Some(log),
            }),
        }
    }

    /// Appends to the log.
    pub fn log(&self, entry: &Entry) {
        let mut state = self.state();
        entry.write(&mut state.unwritten);
        self.flush(&mut state);
    }

    /// Notes that the program starts, on the thread `main`.
    pub fn begin(&self, main: u64) {
        self.main.store(main, Relaxed);
        self.log(&Entry::Watching { main });
    }

    /// The clock.
    pub fn now(&self) -> u64 {
        self.table.global(Global::Clock).get()
    }

    pub(crate) fn address(&self) -> usize {
        self.table.address()
    }

    /// Records an event of `thread`, and gives the edge that the hook may follow in future. A
    /// thread that has no slot gets one only if its `root` is known.
    pub fn step(
        &self,
        (thread, root): (u64, Option<Root>),
        place: Place,
        object: u32,
        stack: &impl Stack,
    ) -> u64 {
        let slot = (self.table.find(thread)).or_else(|| self.admit(thread, root?));
        let Some(slot) = slot.filter(|it| it.context() != Root::Ignored as u32) else {
            return Edge::IGNORED.packed();
        };
        let place = place.called_from(slot.word(Field::Context).get() as u32);
        let (edge, wants_stack) = self.follow(slot, slot.context(), place, object);
        slot.move_to(edge.next);
        if wants_stack {
            self.log_stack(edge.node, stack);
        }
        edge.packed()
    }

    /// `starter` is about to start `thread`.
    pub fn start(&self, starter: u64, thread: u64, root: Root) {
        if self.table.find(thread).is_some() {
            return;
        }
        match root {
            Root::Ignored => _ = self.table.global(Global::Carriers).tick(),
            Root::Virtual => _ = self.table.global(Global::VirtualThreads).tick(),
            Root::Platform => {}
        }
        let Some(slot) = self.admit(thread, root) else {
            self.table.global(Global::Unwatched).tick();
            return;
        };
        let since = self.table.find(starter).map_or(0, |parent| {
            parent.word(Field::Delegates).set(1);
            parent.word(Field::Joined).get()
        });
        slot.word(Field::Since).set(since);
        slot.word(Field::Joined).set(since);
        slot.word(Field::Starter).set(starter);
        slot.word(Field::Born)
            .set(self.table.global(Global::Clock).tick());
        if root == Root::Virtual {
            let phase = (since as u32).wrapping_add(1);
            let (edge, _) = self.follow(slot, root as u32, Place::new(Op::Lives), phase);
            slot.word(Field::Cohort).set(edge.node.into());
        }
    }

    /// `thread` has ended.
    pub fn end(&self, thread: u64) {
        if let Some(slot) = self.table.find(thread) {
            let cohort = slot.word(Field::Cohort).get() as u32;
            self.table.last(cohort).raise(self.now());
            slot.free();
        }
    }

    /// `thread` does something that orders threads. `object` is the latch or the barrier, if any.
    pub fn order(&self, thread: u64, order: Order, object: u32) {
        let Some(slot) = self.table.find(thread) else {
            return;
        };
        let (clock, submitted) = (Global::Clock, Global::Submitted);
        let (clock, submitted) = (self.table.global(clock), self.table.global(submitted));
        let opened = &self.opened[object as usize % self.opened.len()];
        // Any other thread may be one of many that each fork and join, in no order among themselves.
        let is_main = thread == self.main.load(Relaxed);
        let comes_after = |time| {
            slot.word(Field::Since).raise(time);
            slot.word(Field::Joined).raise(time);
        };
        match order {
            Order::Joined if slot.word(Field::Delegates).get() == 0 => {}
            Order::Joined if is_main => comes_after(clock.tick()),
            Order::Joined => slot.word(Field::Joined).set(clock.tick()),
            Order::Opens => _ = opened.fetch_max(clock.tick(), Relaxed),
            Order::Passed => comes_after(opened.load(Relaxed)),
            Order::Submits if is_main => {
                slot.word(Field::Delegates).set(1);
                submitted.raise(slot.word(Field::Joined).get());
            }
            Order::Submits => {}
            Order::Works => comes_after(submitted.get()),
        }
    }

    fn admit(&self, thread: u64, root: Root) -> Option<Slot<'a>> {
        let slot = self.table.claim(thread)?;
        slot.move_to(root as u32);
        Some(slot)
    }

    /// The edge, and whether its node is new and wants a stack.
    fn follow(&self, slot: Slot<'_>, context: u32, place: Place, object: u32) -> (Edge, bool) {
        let state = &mut *self.state();
        let first_new = state.tree.len();
        let edge = state
            .tree
            .follow(context, place, object)
            .unwrap_or_else(|| {
                self.table.global(Global::Full).set(1);
                Edge::IGNORED
            });
        for node in first_new..state.tree.len() {
            state.tree.entry(node).write(&mut state.unwritten);
            state.visits.push(0);
            self.visit(state, slot, node);
        }
        if (ROOTS..first_new).contains(&edge.node) {
            self.visit(state, slot, edge.node);
        }
        self.flush(state);
        (
            edge,
            edge.node >= first_new && state.tree.wants_stack(edge.node),
        )
    }

    fn visit(&self, state: &mut State<Log>, slot: Slot<'_>, node: u32) {
        let field = |field| slot.word(field).get();
        let (thread, time) = (field(Field::Thread), self.now());
        let (only, last) = (self.table.only_thread(node), self.table.last(node));
        let visits = &mut state.visits[node as usize];
        if *visits == 0 || ![0, thread].contains(&only.get()) {
            let is_ancestor =
                [field(Field::Starter), self.main.load(Relaxed)].contains(&only.get());
            let follows =
                last.get() < field(Field::Since) || is_ancestor && last.get() < field(Field::Born);
            let unordered = *visits > 0 && !follows;
            only.set(if unordered { 0 } else { thread });
            if unordered || *visits < ORDERED_VISITS {
                *visits += 1;
                let visit = Entry::Visit {
                    node,
                    thread,
                    previous: last.get(),
                    since: field(Field::Since),
                    born: field(Field::Born),
                    starter: field(Field::Starter),
                    unordered,
                };
                visit.write(&mut state.unwritten);
            }
        }
        last.raise(time);
    }

    fn log_stack(&self, node: u32, stack: &impl Stack) {
        let (raw, class) = (stack.frames(), stack.class());
        let mut unknown = raw.clone();
        {
            let state = self.state();
            unknown.retain(|it| !state.frames.contains_key(it));
        }
        let described: Vec<_> = unknown
            .into_iter()
            .map(|it| (it, stack.describe(it)))
            .collect();

        let state = &mut *self.state();
        for (frame, entry) in described {
            state.frames.entry(frame).or_insert_with(|| {
                entry?.write(&mut state.unwritten);
                state.frame_count += 1;
                Some(state.frame_count - 1)
            });
        }
        let frames = raw.iter().filter_map(|it| state.frames[it]).collect();
        let next = state.stacks.len() as u32;
        let stack = *state
            .stacks
            .entry((frames, class))
            .or_insert_with_key(|key| {
                let (frames, class) = key.clone();
                Entry::Stack { frames, class }.write(&mut state.unwritten);
                next
            });
        Entry::Reached { node, stack }.write(&mut state.unwritten);
        self.flush(state);
    }

    fn flush(&self, state: &mut State<Log>) {
        if (state.log.as_mut()).is_some_and(|log| log.write_all(&state.unwritten).is_err()) {
            state.log = None;
            self.table.global(Global::Full).set(1);
        }
        state.unwritten.clear();
    }

    fn state(&self) -> MutexGuard<'_, State<Log>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
