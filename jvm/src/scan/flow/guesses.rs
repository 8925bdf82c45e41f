//! Calls whose receiver is unknown, because reflection made it or too many objects can be it.

use pinproof_classfile::Access;

use super::{How, ObjectId, Point, calls::Receiver, solver::Solver};
use crate::scan::{
    code::{CONSTRUCTOR, ClassId, MemberId, MethodId, Target},
    jdk,
};

/// A call that could reach more methods than this is not followed.
pub const MAX_TARGETS: usize = 8;

/// The calls of one method on unknown receivers.
#[derive(Default)]
pub struct Guess {
    calls: Vec<Point>,
    targets: Vec<MethodId>,
    /// How many calls have been linked to how many targets.
    linked: (usize, usize),
    /// How many of the declared type's live subtypes have been looked at.
    subtypes_seen: usize,
    admitted: bool,
}

impl Guess {
    pub fn unfollowed(&self) -> usize {
        if self.targets.len() > MAX_TARGETS {
            self.calls.len()
        } else {
            0
        }
    }
}

impl Solver<'_> {
    pub fn guess(&mut self, at: Point, member: MemberId, object: ObjectId) {
        let declared = self.code.names[member].class;
        if jdk::is_general(&self.code.names[declared]) {
            return;
        }
        if object == ObjectId::FOREIGN && self.is_callback(member) {
            self.flows.foreign_calls.push(at);
        }
        let calls = &mut self.guesses.entry(member).or_default().calls;
        if calls.last() != Some(&at) {
            calls.push(at);
        }
    }

    /// Whether this method is of a public type that users implement: one with a single abstract
    /// method, or one that is named as such types are.
    fn is_callback(&self, member: MemberId) -> bool {
        let (code, member) = (self.code, self.code.names[member]);
        code.class(member.class)
            .map(|it| &code.classes[it])
            .is_some_and(|class| {
                let unwritten = || {
                    class
                        .methods()
                        .map(|it| &code.methods[it])
                        .filter(|it| it.access.has(Access::ABSTRACT))
                };
                let is_named = ["Factory", "Loader", "Listener", "Callback", "Handler"]
                    .iter()
                    .any(|it| code.names[class.name].ends_with(it));
                class.access.has(Access::PUBLIC)
                    && unwritten().any(|it| it.name == member.name)
                    && (is_named || unwritten().count() == 1)
            })
    }

    /// Links such calls to the methods of the classes that are known to have objects.
    pub fn guess_among_live(&mut self) -> bool {
        let mut changed = false;
        for number in 0..self.guesses.len() {
            let Some((&member, guess)) = self.guesses.get_index_mut(number) else {
                continue;
            };
            let declared = self.code.names[member].class;
            let subtypes = self
                .live_subtypes
                .get(&declared)
                .map_or(&[][..], Vec::as_slice);
            while let Some(&class) = subtypes
                .get(guess.subtypes_seen)
                .filter(|_| guess.targets.len() <= MAX_TARGETS)
            {
                guess.subtypes_seen += 1;
                if let Target::Method(method) =
                    self.flows.hierarchy.resolve(class, self.code.names[member])
                    && !guess.targets.contains(&method)
                {
                    guess.targets.push(method);
                }
            }
            let now = (guess.calls.len(), guess.targets.len());
            if now.1 > MAX_TARGETS || now.1 == 0 || now == guess.linked {
                continue;
            }
            let (old_calls, old_targets) = std::mem::replace(&mut guess.linked, now);
            for target in 0..now.1 {
                for call in if target < old_targets { old_calls } else { 0 }..now.0 {
                    let guess = &self.guesses[number];
                    self.link(
                        guess.calls[call],
                        guess.targets[target],
                        Receiver::Any,
                        How::Guess,
                    );
                }
            }
            changed = true;
        }
        changed
    }

    /// A receiver that nothing reaches was set by code that we cannot see, such as an injector.
    pub fn suspect_empty_receivers(&mut self) -> bool {
        let mut changed = false;
        for receivers in std::mem::take(&mut self.unchecked) {
            if self.flows.objects_in(receivers).is_empty() {
                self.add(receivers, ObjectId::UNKNOWN);
                changed = true;
            }
        }
        changed
    }

    /// Where nothing implements a method that is called, reflection must make something that does.
    pub fn admit_unmade(&mut self) -> bool {
        let mut admitted = Vec::<ClassId>::new();
        for (&member, guess) in &mut self.guesses {
            if guess.subtypes_seen == 0 && !std::mem::replace(&mut guess.admitted, true) {
                let classes = self
                    .flows
                    .hierarchy
                    .concrete_subtypes(self.code.names[member].class);
                let named = classes
                    .iter()
                    .filter(|&&it| !self.code.classes[it].is_lambda());
                let named = Vec::from_iter(named.take(MAX_TARGETS + 1));
                if named.len() <= MAX_TARGETS {
                    admitted.extend(named);
                }
            }
        }
        admitted.iter().for_each(|&it| _ = self.admit(it));
        !admitted.is_empty()
    }

    /// Takes it that a class has an object, and runs its constructors on no thread in particular.
    pub fn admit(&mut self, class: ClassId) -> ObjectId {
        let is_new = !self.live[class];
        let object = self.class_object(class);
        if is_new {
            self.code.classes[class]
                .initialiser
                .into_iter()
                .for_each(|it| _ = self.shared(it));
            for constructor in self.code.overloads(class, self.code.stand_in(CONSTRUCTOR)) {
                let instance = self.shared(constructor);
                self.parameter(instance, 0)
                    .into_iter()
                    .for_each(|this| self.add(this, object));
            }
        }
        object
    }
}
