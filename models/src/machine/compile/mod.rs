//! From a [`Program`] to each thread's instructions.

mod counters;
mod library;
mod locals;
mod objects;
mod statements;
mod tidy;
mod values;

use std::collections::BTreeSet;

use pinproof_core::policy::{Blocking, Frames, Operation, Policy};

use self::counters::Decisions;
use self::locals::{Activation, Liveness, Locals, Paths};
use self::objects::Objects;
use super::{
    Instruction, Kind, MAX_THREADS, Machine, Mode, ObjectId, Op, Pc, ThreadCode, ThreadId,
};
use crate::program::{Action, Block, Body, Program, Span};
use crate::report::{Limit, PinReason};

/// How many instructions, shared among the declarations. Inlining and unrolling can ask for more
/// than any machine holds, so a thread's code is cut where its share ends.
const FUEL: usize = 1 << 20;
const LEAST_FUEL: usize = 1 << 9;

impl Machine {
    /// Compiles `program`. With `no_timeouts`, every timed wait is its untimed form.
    pub fn new(program: &Program, policy: Policy, no_timeouts: bool) -> Result<Self, Limit> {
        let (needs, max) = (program.threads.len(), MAX_THREADS);
        if needs > max {
            return Err(Limit::Threads { needs, max });
        }
        let declarations = program.threads.declarations();
        let occupied = declarations
            .iter()
            .filter(|it| !it.numbers.is_empty())
            .count();
        let (policy, mut objects) = (program.adapt(policy), Objects::new(program));
        let liveness = Vec::from_iter(program.bodies().map(Liveness::of));
        let (outermost, mut bare_waits) = (Liveness::of(&Body::default()), BTreeSet::new());
        let (mut threads, mut code) = (Vec::new(), Vec::new());
        for (declaration, declared) in declarations.iter().enumerate() {
            for (id, number) in declared.numbers.clone().enumerate() {
                let share = (FUEL / occupied / declared.numbers.len()).max(LEAST_FUEL);
                let start = code.len();
                let mut compiler = Compiler {
                    program,
                    policy,
                    no_timeouts,
                    objects: &mut objects,
                    code: &mut code,
                    number,
                    id,
                    is_virtual: declared.spec.is_virtual,
                    scopes: Vec::new(),
                    liveness: &liveness,
                    activation: Activation {
                        base: 0,
                        liveness: &outermost,
                    },
                    locals: Locals::new(),
                    decisions: Decisions::default(),
                    bare_waits: &mut bare_waits,
                    span: Span::default(),
                    emitted: 0,
                    depth: 0,
                    spent: 0,
                    share,
                };
                compiler.thread(
                    liveness.len() - declarations.len() + declaration,
                    &declared.spec.body,
                );
                threads.push(ThreadCode {
                    name: program.threads.name(number),
                    declaration,
                    is_virtual: declared.spec.is_virtual,
                    daemon: declared.spec.daemon,
                    unstarted: declared.spec.unstarted,
                    code: start..code.len(),
                });
            }
        }
        let mut machine = Self {
            policy,
            pool: program.pool(),
            threads,
            code,
            objects: objects.into_list(),
            bare_waits,
            compound_lines: (program.statements())
                .filter(|it| matches!(it.action, Action::Assign { compound: true, .. }))
                .map(|it| it.span.line)
                .collect(),
            is_outline: false,
        };
        machine.tidy();
        machine.drop_unjoined_ends();
        machine.make_room_for_permits();
        Ok(machine)
    }

    /// A thread that nobody joins ends in one step, and tells nobody.
    pub fn drop_unjoined_ends(&mut self) {
        let mut joined = vec![false; self.threads.len()];
        for at in &self.code {
            if let Op::HasEnded | Op::Acquire(Mode::Join, _) = at.op
                && let Kind::End(thread) = self.objects[at.object()].kind
            {
                joined[thread] = true;
            }
        }
        for (thread, _) in self
            .threads
            .iter()
            .zip(joined)
            .filter(|(_, joined)| !joined)
        {
            let code = &mut self.code[thread.code.clone()];
            let ending = code
                .iter()
                .find(|at| matches!(at.op, Op::Notify { .. }) && at.objects[1].is_some());
            let own_monitor = ending.map(Instruction::object);
            for at in code {
                if at.op == Op::End {
                    at.objects = [None; 2];
                } else if own_monitor.is_some_and(|monitor| at.acts_on(monitor)) {
                    at.skip();
                }
            }
        }
        self.tidy();
    }

    /// Only a loop can take a semaphore past its limit.
    fn make_room_for_permits(&mut self) {
        for at in self
            .code
            .iter()
            .filter(|at| at.op == Op::Release(Mode::Permit))
        {
            let most = &mut self.objects[at.object()].most;
            *most = most.saturating_add(1);
        }
    }
}

/// Writes the code of one thread.
struct Compiler<'a, 'p> {
    program: &'p Program,
    policy: Policy,
    no_timeouts: bool,
    objects: &'a mut Objects<'p>,
    code: &'a mut Vec<Instruction>,
    number: ThreadId,
    id: usize,
    is_virtual: bool,
    scopes: Vec<Scope<'p>>,
    /// For each of the program's bodies.
    liveness: &'a [Liveness],
    activation: Activation<'a>,
    /// As they are at the end of the code so far.
    locals: Locals,
    decisions: Decisions,
    bare_waits: &'a mut BTreeSet<Span>,
    span: Span,
    /// How many instructions, other than jumps.
    emitted: usize,
    depth: usize,
    spent: usize,
    share: usize,
}

/// An instruction whose `otherwise` is not known yet.
type Hole = Pc;

/// What the thread is inside.
enum Scope<'p> {
    /// With its closing brace.
    Monitor(ObjectId, Span),
    Native,
    Initialiser(ObjectId),
    /// A `try` with this `finally`.
    Finally(&'p Block),
    Loop {
        /// Whether each lap decides anew if there is another.
        tests: bool,
        /// Its `break`s, and its `continue`s.
        exits: Paths,
        laps: Paths,
    },
    Body {
        /// Its `return`s, and the local that takes their value.
        exits: Paths,
        result: Option<usize>,
    },
}

impl Scope<'_> {
    const fn new_loop(tests: bool) -> Self {
        Self::Loop {
            tests,
            exits: Paths::new(),
            laps: Paths::new(),
        }
    }
}

impl Compiler<'_, '_> {
    fn here(&self) -> Pc {
        self.code.len() as Pc
    }

    /// Appends an instruction that goes on to the next one either way.
    fn emit(&mut self, op: Op, objects: &[ObjectId]) -> Hole {
        let (blocking, pin) = match op.operation() {
            Some(operation) if self.is_virtual => self.blocking(operation),
            _ => (Blocking::Pin, PinReason::Native),
        };
        let may_unmount = op == Op::Init
            && self.is_virtual
            && self.blocking(Operation::InterpretedClassWait).0 == Blocking::Unmount;
        let pc = self.here();
        let counts = usize::from(op != Op::Jump);
        (self.spent, self.emitted) = (self.spent + counts, self.emitted + counts);
        self.code.push(Instruction {
            op,
            objects: [0, 1].map(|at| objects.get(at).map(|&object| object as u32)),
            next: pc + 1,
            otherwise: pc + 1,
            blocking,
            pin,
            may_unmount,
            starts_loop: false,
            has_long_timeout: false,
            span: self.span,
        });
        pc
    }

    fn blocking(&self, operation: Operation) -> (Blocking, PinReason) {
        let innermost_native = self.scopes.iter().rev().find_map(|scope| match scope {
            Scope::Native => Some(PinReason::Native),
            Scope::Initialiser(_) => Some(PinReason::Initialiser),
            _ => None,
        });
        let frames = Frames {
            monitor: self
                .scopes
                .iter()
                .any(|scope| matches!(scope, Scope::Monitor(..))),
            native: innermost_native.is_some(),
        };
        let reason = match operation {
            Operation::FileIo | Operation::SystemIo => PinReason::FileIo,
            Operation::ClassWait => PinReason::ClassWait,
            _ => innermost_native.unwrap_or(PinReason::Monitor),
        };
        (self.policy.blocking(operation, frames), reason)
    }

    fn jump(&mut self) -> Hole {
        self.emit(Op::Jump, &[])
    }

    fn jump_to(&mut self, target: Pc) {
        let jump = self.jump();
        self.code[jump as usize].otherwise = target;
    }

    /// Makes `holes` lead to the next instruction.
    fn land(&mut self, holes: impl IntoIterator<Item = Hole>) {
        for hole in holes {
            self.code[hole as usize].otherwise = self.here();
        }
    }
}
