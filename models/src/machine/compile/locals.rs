//! Locals. One whose value is known is part of the program counter: the code after it is compiled
//! once for each value. Only one that came from a shared int, or is a [counter](super::counters), is stored.

use std::collections::HashMap;
use std::ptr;

use indexmap::IndexMap;

use super::objects::Key;
use super::{Compiler, Hole};
use crate::machine::{ObjectId, Op, Term};
use crate::program::{Action, Block, Body, Slot, Statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Local {
    Dead,
    Known(i32),
    Stored,
}

/// The locals of every call in progress, outermost first, without dead ones at the end.
pub(super) type Locals = Vec<Local>;

/// Code that has yet to be continued.
pub(super) struct Path {
    pub locals: Locals,
    pub hole: Hole,
}

pub(super) type Paths = Vec<Path>;

/// Where each local of one body can still be read. Statements are numbered in the order of the text.
pub(super) struct Liveness {
    positions: HashMap<*const Statement, usize>,
    /// For each slot, the statement that declares it and the last that may use it.
    lives: Vec<Option<(usize, usize)>>,
}

impl Liveness {
    pub fn of(body: &Body) -> Self {
        let mut lives = vec![None; body.locals.len()];
        lives[..body.parameters].fill(Some((0, 0)));
        let positions = HashMap::new();
        let mut liveness = Self { positions, lives };
        if !body.locals.is_empty() {
            liveness.visit(&body.block);
        }
        liveness
    }

    fn visit(&mut self, block: &Block) {
        for statement in &block.statements {
            let (position, action) = (self.positions.len() + 1, &statement.action);
            self.positions.insert(statement, position);
            for slot in action.locals() {
                self.lives[slot].get_or_insert((position, position)).1 = position;
            }
            action.blocks().for_each(|inner| self.visit(inner));
            // What a loop uses from outside, its next lap may use again.
            if matches!(action, Action::While(..) | Action::Repeat(..)) {
                let lives = self.lives.iter_mut().flatten();
                let used = lives.filter(|(first, last)| *first < position && *last >= position);
                used.for_each(|(_, last)| *last = self.positions.len());
            }
        }
    }

    fn is_live(&self, slot: Slot, statement: &Statement) -> bool {
        let position = self.positions[&ptr::from_ref(statement)];
        self.lives[slot].is_some_and(|(first, last)| first < position && position <= last)
    }
}

/// The call that is being compiled.
#[derive(Clone, Copy)]
pub(super) struct Activation<'a> {
    /// Where its locals start among [`Locals`].
    pub base: usize,
    pub liveness: &'a Liveness,
}

impl Activation<'_> {
    /// Where the locals of a call that it makes start.
    pub fn end(self) -> usize {
        self.base + self.liveness.lives.len()
    }
}

impl Compiler<'_, '_> {
    /// Ends the code so far with a jump that is still to be aimed.
    pub(super) fn pause(&mut self) -> Paths {
        let (locals, hole) = (self.locals.clone(), self.jump());
        vec![Path { locals, hole }]
    }

    /// Continues `paths` with what `compile` emits, once for each set of locals among them.
    pub(super) fn resume(
        &mut self,
        paths: Paths,
        mut compile: impl FnMut(&mut Self) -> Paths,
    ) -> Paths {
        let mut onward = Paths::new();
        for (locals, holes) in merged(paths) {
            self.land(holes);
            self.locals = locals;
            onward.append(&mut compile(self));
        }
        onward
    }

    /// Forgets the locals that `statement` and those after it cannot read.
    pub(super) fn forget_before(&mut self, statement: &Statement, paths: Paths) -> Paths {
        let Activation { base, liveness } = self.activation;
        self.forget(paths, base, |slot| !liveness.is_live(slot, statement))
    }

    /// Forgets the locals from `base` on that `is_dead`, counting from there.
    pub(super) fn forget(
        &mut self,
        paths: Paths,
        base: usize,
        is_dead: impl Fn(Slot) -> bool,
    ) -> Paths {
        if paths.iter().all(|it| it.locals.len() <= base) {
            return paths;
        }
        self.resume(paths, |this| {
            for position in (base..this.locals.len()).filter(|it| is_dead(it - base)) {
                this.put(position, Local::Dead);
            }
            this.pause()
        })
    }

    /// The object that stores the local at `position` from now on.
    pub(super) fn store(&mut self, position: usize) -> ObjectId {
        self.put(position, Local::Stored);
        self.objects.get(Key::Local(self.number, position))
    }

    pub(super) fn assign(&mut self, position: usize, value: Term) {
        match value {
            Term::Number(number) => self.put(position, Local::Known(number)),
            _ => {
                let cell = self.store(position);
                self.emit(Op::Set(value.into()), &[cell]);
            }
        }
    }

    /// A cell that is no longer used is cleared, so that it tells no two states apart.
    pub(super) fn put(&mut self, position: usize, local: Local) {
        if self.locals.len() <= position {
            self.locals.resize(position + 1, Local::Dead);
        }
        if self.locals[position] == Local::Stored && local != Local::Stored {
            let cell = self.objects.get(Key::Local(self.number, position));
            self.emit(Op::Set(Term::Number(0).into()), &[cell]);
        }
        self.locals[position] = local;
        while self.locals.pop_if(|it| *it == Local::Dead).is_some() {}
    }
}

/// The holes of `paths`, by their locals.
pub(super) fn merged(paths: Paths) -> IndexMap<Locals, Vec<Hole>> {
    let mut holes = IndexMap::<_, Vec<_>>::new();
    for path in paths {
        holes.entry(path.locals).or_default().push(path.hole);
    }
    holes
}
