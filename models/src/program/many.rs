//! Arrays of size `many`: one count that a check asks about in general.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use pinproof_core::CheckResult;

use super::{Action, Body, Declared, Expr, Method, Object, Program, Ref, Slot, Variable};

/// The size of an array that stands for every size, and the name under which a result says which
/// it used.
pub const MANY: &str = "many";

impl Program {
    /// The size that its `[many]` arrays have for now, if it has any. The explorer checks such a
    /// program for every size; what only runs it takes this one.
    pub fn many(&self) -> Option<usize> {
        self.threads.many().or(self.objects.many())
    }

    /// The same program with `count` elements in each `[many]` array, and no question of others.
    #[must_use]
    pub fn with_count(&self, count: usize) -> Self {
        let mut objects = self.objects.with_count(count);
        let starts = Vec::from_iter(objects.declarations().iter().map(|it| it.numbers.start));
        for spec in objects.specs_mut() {
            if let Object::Condition { lock } = spec
                && *lock < self.objects.len()
            {
                *lock = starts[self.objects.declaration_of(*lock)] + self.objects.locate(*lock).1;
            }
        }
        let mut library = self.library.clone();
        for object in library.objects.iter_mut().filter(|it| it.is_many) {
            (object.size, object.is_many) = (Some(count), false);
        }
        Self {
            objects,
            library,
            threads: self.threads.with_count(count),
            ..self.clone()
        }
    }

    /// The program that the findings of `result` are about, which was a check of this one.
    pub fn sized_for(&self, result: &CheckResult) -> Cow<'_, Self> {
        let count = result.set.get(MANY).map(|&it| it as usize);
        match self.many() {
            Some(usual) => Cow::Owned(self.with_count(count.unwrap_or(usual))),
            None => Cow::Borrowed(self),
        }
    }

    /// Whether the threads of each `[many]` array are alike at every count: they use `id` only to
    /// pick their own element of a `[many]` array, which nobody else uses.
    pub(crate) fn has_alike_threads(&self) -> bool {
        let mut owners = HashMap::new();
        let mut threads = self.threads.declarations().iter().enumerate();
        threads.all(|(position, thread)| {
            let mut uses = UsesOfId {
                program: self,
                many: thread.is_many.then_some(position),
                owners: &mut owners,
                seen: HashSet::new(),
            };
            uses.are_alike(&thread.spec.body, &[])
        })
    }

    /// The same program, with its arrays of `size` threads made `[many]`, and with them the arrays
    /// of as many objects that `id` or a local picks from.
    pub(crate) fn opened(&self, size: usize) -> Self {
        let mut picked = HashSet::new();
        for statement in self.statements() {
            let by_id = objects_in(&statement.action)
                .filter(|it| matches!(it.index.as_deref(), Some(Expr::Variable(_))));
            picked.extend(by_id.map(|it| self.lock_behind(it.declaration)));
        }
        // An executor's tickets go round at a fixed number.
        let is_fixed = |it| self.library.owner(it).is_some_and(|it| it.size.is_none());
        picked.retain(|&it| !is_fixed(it));
        let mut opened = self.clone();
        opened.threads.open(size, |_| true);
        (opened.objects).open(size, |it| picked.contains(&self.lock_behind(it)));
        opened
    }

    /// The position of a condition's lock, and of any other object its own.
    fn lock_behind(&self, declaration: usize) -> usize {
        match &self.objects.declarations()[declaration] {
            Declared {
                spec: Object::Condition { lock },
                numbers,
                ..
            } if !numbers.is_empty() => self.objects.declaration_of(*lock),
            _ => declaration,
        }
    }
}

/// Follows `id` through the code of one declaration of threads.
struct UsesOfId<'a> {
    program: &'a Program,
    /// The declaration's position, if it is `[many]`.
    many: Option<usize>,
    /// For each `[many]` array of objects, the declaration whose threads use it.
    owners: &'a mut HashMap<usize, usize>,
    seen: HashSet<(*const Body, Vec<Slot>)>,
}

impl UsesOfId<'_> {
    /// The parameters in `ids` have been given `id`.
    fn are_alike(&mut self, body: &Body, ids: &[Slot]) -> bool {
        !self.seen.insert((body, ids.to_vec()))
            || (body.block.walk()).all(|it| self.is_alike(&it.action, ids))
    }

    fn is_alike(&mut self, action: &Action, ids: &[Slot]) -> bool {
        let (program, many) = (self.program, self.many);
        let ignores_id =
            |value: &Expr| many.is_none() || !value.variables().any(|it| holds_id(it, ids));
        let is_fixed = |named: &Ref| named.index.as_deref().is_none_or(ignores_id);
        let objects_are_alike = objects_in(action).all(|named| {
            let array = program.lock_behind(named.declaration);
            match program.objects.declarations()[array].is_many {
                false => is_fixed(named),
                true => many.is_some_and(|many| {
                    is_id(named.index.as_deref(), ids)
                        && *self.owners.entry(array).or_insert(many) == many
                }),
            }
        });
        let threads_are_alike = threads_in(action).is_none_or(|named| {
            is_fixed(named) && !(program.threads[named].is_many && named.index.is_some())
        });
        let is_passed = |it: &Expr| matches!(action, Action::Call { .. }) && is_id(Some(it), ids);
        let values = action.values();
        objects_are_alike
            && threads_are_alike
            && values.iter().all(|it| ignores_id(it) || is_passed(it))
            && action.sets().is_none_or(|slot| !ids.contains(&slot))
            && match *action {
                Action::Call { function, .. } => {
                    let ids =
                        Vec::from_iter((0..values.len()).filter(|&it| is_passed(&values[it])));
                    self.are_alike(&program.functions[function].body, &ids)
                }
                Action::Init(class) => self.are_alike(&program.classes[class].body, &[]),
                _ => true,
            }
    }
}

fn holds_id(variable: &Variable, ids: &[Slot]) -> bool {
    match variable {
        Variable::Id => true,
        Variable::Local(slot) => ids.contains(slot),
        Variable::Int(_) => false,
    }
}

fn is_id(value: Option<&Expr>, ids: &[Slot]) -> bool {
    matches!(value, Some(Expr::Variable(it)) if holds_id(it, ids))
}

fn threads_in(action: &Action) -> Option<&Ref> {
    match action {
        Action::Invoke {
            method: Method::Start | Method::Join,
            receiver,
            ..
        } => receiver.as_ref(),
        _ => None,
    }
}

fn objects_in(action: &Action) -> impl Iterator<Item = &Ref> {
    let target = action.target().filter(|_| threads_in(action).is_none());
    action.values().iter().flat_map(Expr::ints).chain(target)
}
