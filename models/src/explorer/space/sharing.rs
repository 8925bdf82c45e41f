//! Which threads use each object, and so which steps no other thread can see.

use pinproof_core::policy::Blocking;

use crate::machine::{Instruction, Machine, Mode, ObjectId, Op, ThreadId, Waiting};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Users {
    Nobody,
    Only(ThreadId),
    Several,
}

/// The monitors and exclusive locks that a thread is sure to hold, each once for each hold.
type Held = Vec<ObjectId>;

pub(super) struct Sharing {
    pub users: Vec<Users>,
    /// For each thread, the objects that only it uses, in the order that its code names them.
    pub private: Vec<Vec<ObjectId>>,
    /// For each instruction, what is held before it.
    held: Vec<Held>,
    /// For each lock, whether its holds depend on the path taken, or can go wrong.
    pub unbalanced: Vec<bool>,
}

impl Sharing {
    pub fn of(machine: &Machine) -> Self {
        let mut users = vec![Users::Nobody; machine.objects.len()];
        let mut private = vec![Vec::new(); machine.threads.len()];
        for (thread, private) in private.iter_mut().enumerate() {
            for object in machine
                .code_of(thread)
                .iter()
                .flat_map(Instruction::touched)
            {
                match users[object] {
                    Users::Nobody => {
                        users[object] = Users::Only(thread);
                        private.push(object);
                    }
                    Users::Only(user) if user == thread => {}
                    _ => users[object] = Users::Several,
                }
            }
        }
        for private in &mut private {
            private.retain(|&object| users[object] != Users::Several);
        }
        let mut unbalanced = vec![false; machine.objects.len()];
        let held = holds(machine, &mut unbalanced);
        Self {
            users,
            private,
            held,
            unbalanced,
        }
    }

    pub fn is_private(&self, object: ObjectId) -> bool {
        self.users[object] != Users::Several
    }

    /// For each instruction, whether its step goes one way, is always sure, and can be moved
    /// earlier past any step of another thread; and later too, unless it unmounts.
    pub fn unseen_steps(&self, machine: &Machine) -> Vec<bool> {
        let calm = self.calm_data(machine);
        let mut unseen = Vec::new();
        for (id, thread) in machine.threads.iter().enumerate() {
            unseen.extend(thread.code.clone().map(|pc| {
                let at = &machine.code[pc];
                match at.op {
                    _ if is_on_data(&at.op) => at.touched().into_iter().all(|object| calm[object]),
                    Op::Sleep | Op::Exit { last: false } => true,
                    Op::SocketIo => !machine.needs_poller(id, at),
                    Op::Yield => at.blocking != Blocking::Unmount,
                    Op::BeginIo(_) | Op::EndIo(_) => at.blocking != Blocking::Spare,
                    Op::End => at.objects[0].is_none(),
                    Op::Enter if self.held[pc].contains(&at.object()) => true,
                    // Whether the joined thread has started is not in any object.
                    Op::Acquire(Mode::Join, _) => false,
                    Op::Enter
                    | Op::Exit { .. }
                    | Op::Notify { .. }
                    | Op::Acquire(..)
                    | Op::Release(_)
                    | Op::Signal { .. }
                    | Op::Init
                    | Op::Initialised => at.touched().into_iter().all(|it| self.is_private(it)),
                    _ => false,
                }
            }));
        }
        unseen
    }

    /// For each instruction, whether it only reads, and holds a lock that every writer holds too.
    pub fn guarded_reads(&self, machine: &Machine) -> Vec<bool> {
        let mut guards: Vec<Option<Held>> = vec![None; machine.objects.len()];
        let steps = || machine.code.iter().zip(&self.held);
        for (at, held) in steps().filter(|(at, _)| is_on_data(&at.op)) {
            for &written in at.objects.iter().flatten() {
                let guards = guards[written as usize].get_or_insert_with(|| held.clone());
                guards.retain(|guard| held.contains(guard));
            }
        }
        let is_guarded = |(at, held): (&Instruction, &Held)| {
            let is_steady = |object: ObjectId| {
                let guards = guards[object].as_ref().filter(|_| !self.is_private(object));
                guards.is_none_or(|it| it.iter().any(|guard| held.contains(guard)))
            };
            matches!(
                at.op,
                Op::Read(_) | Op::Load(_) | Op::Test(_) | Op::Assert(_)
            ) && at.touched().into_iter().all(is_steady)
        };
        steps().map(is_guarded).collect()
    }

    /// For each int and each queue's items: whether it is private, is never written, or is only
    /// used under one and the same monitor or lock.
    fn calm_data(&self, machine: &Machine) -> Vec<bool> {
        let mut written = vec![false; machine.objects.len()];
        let mut guards: Vec<Option<Held>> = vec![None; machine.objects.len()];
        for (at, held) in machine
            .code
            .iter()
            .zip(&self.held)
            .filter(|(at, _)| is_on_data(&at.op))
        {
            at.objects
                .iter()
                .flatten()
                .for_each(|&object| written[object as usize] = true);
            for object in at.touched() {
                let guards = guards[object].get_or_insert_with(|| held.clone());
                guards.retain(|guard| held.contains(guard));
            }
        }
        let is_guarded =
            |object: ObjectId| guards[object].as_ref().is_some_and(|it| !it.is_empty());
        let objects = 0..machine.objects.len();
        objects
            .map(|it| self.is_private(it) || !written[it] || is_guarded(it))
            .collect()
    }
}

/// Whether it does nothing but read and write ints or a queue's items.
fn is_on_data(op: &Op) -> bool {
    use Op::*;
    matches!(
        op,
        Read(_)
            | Load(_)
            | Write(_)
            | Add(_)
            | CompareAndSet(..)
            | Test(_)
            | Assert(_)
            | Put
            | Take
    )
}

/// What is held on every path to each instruction. `wait` and `await` count as holding, since a
/// thread touches nothing until it has everything back.
fn holds(machine: &Machine, unbalanced: &mut [bool]) -> Vec<Held> {
    /// To forget holds is sound, and keeps these lists short.
    const MOST: usize = 16;
    let mut held: Vec<Option<Held>> = vec![None; machine.code.len()];
    let entries = machine
        .threads
        .iter()
        .map(|thread| (thread.code.start, Held::new()));
    let mut pending: Vec<_> = entries.collect();
    while let Some((pc, arriving)) = pending.pop() {
        let before = match &held[pc] {
            None => arriving,
            Some(known) => {
                let common = common_holds(known, arriving, unbalanced);
                if common.len() == known.len() {
                    continue;
                }
                common
            }
        };
        let (at, mut after) = (&machine.code[pc], before.clone());
        match at.op {
            Op::Enter | Op::Acquire(Mode::Lock | Mode::Write, _) if after.len() == MOST => {
                unbalanced[at.object()] = true;
            }
            Op::Enter | Op::Acquire(Mode::Lock | Mode::Write, _) => after.push(at.object()),
            Op::Exit { .. } | Op::Release(Mode::Lock | Mode::Write) => {
                match after.iter().position(|&it| it == at.object()) {
                    Some(position) => _ = after.remove(position),
                    None => unbalanced[at.object()] = true,
                }
            }
            _ => {}
        }
        match at.op {
            Op::Acquire(_, Waiting::No | Waiting::Timed) => {
                pending.extend([
                    (at.otherwise as usize, before.clone()),
                    (at.next as usize, after),
                ]);
            }
            _ => pending.extend(at.successors().map(|next| (next as usize, after.clone()))),
        }
        held[pc] = Some(before);
    }
    held.into_iter().map(Option::unwrap_or_default).collect()
}

fn common_holds(known: &Held, mut arriving: Held, unbalanced: &mut [bool]) -> Held {
    let mut common = Held::new();
    for &object in known {
        match arriving.iter().position(|&it| it == object) {
            Some(position) => common.push(arriving.remove(position)),
            None => unbalanced[object] = true,
        }
    }
    arriving
        .into_iter()
        .for_each(|object| unbalanced[object] = true);
    common
}
