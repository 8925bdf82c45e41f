//! Declares objects and threads. An object of a type is the objects that its fields declare.

use std::collections::BTreeMap;

use super::names::{Extent, Symbol, THREADS};
use super::statements::Lowering;
use super::{Checked, Checker, many};
use crate::language::source::Span;
use crate::language::syntax::{self, Declaration, Object, Place, THIS};
use crate::language::{Problem, library, limits};
use crate::program::{self, Body, Kind, LibraryObject, Thread};

/// One declaration of a type.
pub(super) struct Instance<'a> {
    pub name: String,
    pub definition: &'a syntax::Type,
    /// How many objects it stands for, if it or an object around it is an array.
    pub count: Option<usize>,
    /// That count is `many`.
    is_many: bool,
    /// Its position among the program's objects of the library.
    pub in_library: Option<usize>,
}

impl<'a> Checker<'a> {
    pub(super) fn objects(&mut self, declarations: &'a [Declaration]) -> Checked<()> {
        if self.names.implies_this {
            let this = (self.program.objects).declare(THIS, None, program::Object::Monitor);
            let symbol = Symbol::Object(Kind::Monitor, Extent::single(this.declaration));
            self.names.define(THIS, symbol);
        }
        let objects = declarations.iter().filter_map(|it| match it {
            Declaration::Object(place, object) => Some((place, object)),
            _ => None,
        });
        self.declare_all(objects, 0)
    }

    fn declare_all(
        &mut self,
        objects: impl Iterator<Item = (&'a Place, &'a Object)> + Clone,
        depth: usize,
    ) -> Checked<()> {
        // A condition needs its lock, which may be declared below it.
        let is_condition = |it: &(_, &Object)| matches!(it.1, Object::Condition(_));
        let others = objects.clone().filter(|it| !is_condition(it));
        for (place, object) in others.chain(objects.filter(is_condition)) {
            let symbol = self.object(place, object, depth)?;
            self.names.define(self.text(place.name), symbol);
        }
        Ok(())
    }

    fn object(&mut self, place: &Place, object: &'a Object, depth: usize) -> Checked<Symbol> {
        let length = place.index.as_ref();
        let length = length.map(|it| self.size(it)).transpose()?;
        let owner = self.names.inside.map(|it| &self.instances[it]);
        let name = match owner {
            Some(owner) => format!("{}.{}", owner.name, self.text(place.name)),
            None => self.text(place.name).to_owned(),
        };
        let owners = owner.and_then(|it| it.count);
        let is_many =
            (self.is_many(place) && self.many.is_none()) || owner.is_some_and(|it| it.is_many);
        if is_many && length.is_some() && owners.is_some() {
            let message = "an array of objects that hold arrays cannot be `[many]`";
            return Err(
                Problem::new(place.name, message).help("check a range of sizes with --sweep")
            );
        }
        let size =
            (length.or(owners)).map(|_| length.unwrap_or(1).saturating_mul(owners.unwrap_or(1)));
        let extent = |declaration| Extent {
            declaration,
            length,
            is_per_owner: owners.is_some(),
        };
        let span = place.index.as_ref().map_or(place.name, |size| size.span);
        let instance = |this: &mut Self, type_name, argument| {
            let position =
                this.instance(place, &name, (size, is_many), type_name, argument, depth)?;
            Ok(Symbol::Instance(Some(extent(position))))
        };
        let spec = match *object {
            Object::Int(ref value) => {
                let value = self.bounded(value, "an int", i8::MIN.into()..=i8::MAX.into())?;
                program::Object::Int(value as i8)
            }
            Object::Monitor => program::Object::Monitor,
            Object::Lock { fair } => program::Object::Lock { fair },
            Object::Condition(ref lock) => program::Object::Condition {
                lock: self.lock_for(lock, size, is_many)?,
            },
            Object::RwLock { fair } => program::Object::RwLock { fair },
            Object::Semaphore { fair, ref permits } => {
                let permits = self.constant(permits)?;
                program::Object::Semaphore { fair, permits }
            }
            Object::Latch(ref count) => {
                let count = self.bounded(count, "the count of a latch", 0..=i32::MAX)?;
                program::Object::Latch(count as u32)
            }
            Object::Future => program::Object::Future,
            Object::Queue(None) => return instance(self, "unbounded_queue", None),
            Object::Queue(Some(ref room)) => {
                match self.bounded(room, "the capacity of a queue", 0..=i32::MAX)? {
                    0 => return instance(self, "synchronous_queue", None),
                    room => program::Object::Queue(room as u32),
                }
            }
            Object::Instance(ref type_name, ref argument) => {
                return instance(self, type_name, argument.as_ref());
            }
            Object::Thread {
                is_virtual,
                daemon,
                unstarted,
                ..
            } => {
                let thread = Thread {
                    is_virtual,
                    daemon,
                    unstarted,
                    body: Body::default(),
                };
                self.count(Kind::Thread, size, span)?;
                let declared =
                    many::declare(&mut self.program.threads, &name, size, is_many, thread);
                return Ok(Symbol::Object(Kind::Thread, extent(declared.declaration)));
            }
        };
        self.count(spec.kind(), size, span)?;
        let declared = many::declare(&mut self.program.objects, &name, size, is_many, spec);
        Ok(Symbol::Object(spec.kind(), extent(declared.declaration)))
    }

    /// Counts new objects against the limit.
    pub(super) fn count(&mut self, kind: Kind, size: Option<usize>, span: Span) -> Checked<()> {
        let count = self.counts.entry(kind).or_default();
        *count = count.saturating_add(size.unwrap_or(1));
        if *count > limits::OBJECTS {
            let (plural, limit) = (kind.plural(), limits::OBJECTS);
            let message = format!("this makes {count} {plural}, and the limit is {limit}");
            let help = "a few are enough to show a hang: start with one more than `carriers`";
            return Err(Problem::new(span, message).help(help));
        }
        Ok(())
    }

    /// Declares the fields of an object of a type, and gives its position among the instances.
    fn instance(
        &mut self,
        place: &Place,
        name: &str,
        (count, is_many): (Option<usize>, bool),
        type_name: &str,
        argument: Option<&syntax::Expr>,
        depth: usize,
    ) -> Checked<usize> {
        let definition = self.names.definition(type_name, place.name)?;
        if depth == limits::NESTING {
            return Err(Problem::new(
                place.name,
                format!("`{type_name}` holds itself"),
            ));
        }
        self.count_expansion(place.name)?;
        let is_built_in = self.source.is_in_library(definition.name);
        let threads = self
            .sizes
            .threads
            .map(|it| (THREADS, Symbol::Constant(it as i32)));
        let tickets = self.sizes.tasks().clamp(1, library::MOST_TICKETS);
        let tickets = is_built_in.then_some((library::TICKETS, Symbol::Constant(tickets as i32)));
        let mut fields = BTreeMap::from_iter(threads.into_iter().chain(tickets));
        let argument = match (&definition.parameter, argument) {
            (None, None) => None,
            (None, Some(extra)) => {
                return Err(Problem::new(
                    extra.span,
                    format!("`{type_name}` takes no number"),
                ));
            }
            (Some((parameter, default)), argument) => {
                let parameter = self.text(*parameter);
                let written = argument.or(default.as_ref()).ok_or_else(|| {
                    Problem::new(
                        place.name,
                        format!("`{name}` needs its number of {parameter}"),
                    )
                    .help(format!(
                        "write it as in `{type_name} {} = 2`",
                        self.text(place.name)
                    ))
                })?;
                let least = if is_built_in { 1 } else { i32::MIN };
                let value = self.bounded(
                    written,
                    &format!("the number of {parameter}"),
                    least..=i32::MAX,
                )?;
                fields.insert(parameter, Symbol::Constant(value));
                Some(value)
            }
        };
        let (position, first) = (
            self.instances.len(),
            self.program.objects.declarations().len(),
        );
        self.instances.push(Instance {
            name: name.to_owned(),
            definition,
            count,
            is_many,
            in_library: None,
        });
        let declares_this = fields.contains_key(THIS)
            || (definition.fields.iter()).any(|it| self.text(it.0.name) == THIS);
        if definition.has_monitor && !declares_this {
            self.count(Kind::Monitor, count, place.name)?;
            let (objects, name) = (&mut self.program.objects, format!("{name}.{THIS}"));
            let this = many::declare(objects, &name, count, is_many, program::Object::Monitor);
            let extent = Extent {
                is_per_owner: count.is_some(),
                ..Extent::single(this.declaration)
            };
            fields.insert(THIS, Symbol::Object(Kind::Monitor, extent));
        }
        self.names.add_fields(definition, fields)?;
        let outer = self.names.inside.replace(position);
        let declared =
            self.declare_all(definition.fields.iter().map(|it| (&it.0, &it.1)), depth + 1);
        self.names.inside = outer;
        declared.map_err(|problem| self.at_use(problem, place.name))?;
        if is_built_in {
            let objects = &mut self.program.library.objects;
            self.instances[position].in_library = Some(objects.len());
            objects.push(LibraryObject {
                name: name.to_owned(),
                type_name: type_name.to_owned(),
                size: count,
                is_many,
                argument,
                parts: first..self.program.objects.declarations().len(),
            });
        }
        Ok(position)
    }

    /// The number of a condition's lock or, for an array of this `size`, of the first lock.
    fn lock_for(&mut self, place: &Place, size: Option<usize>, is_many: bool) -> Checked<usize> {
        if let Symbol::Object(Kind::Lock, extent) = self.names.symbol(place.name)?
            && self.program.objects.declarations()[extent.declaration].is_many != is_many
        {
            let message = "a condition and its lock must both be `[many]`, or neither";
            return Err(Problem::new(place.name, message));
        }
        if let Some(size) = size {
            let objects = self.program.objects.declarations();
            return match (self.names.symbol(place.name)?, &place.index) {
                (Symbol::Object(Kind::Lock, extent), None)
                    if let locks = &objects[extent.declaration]
                        && locks.is_array
                        && locks.numbers.len() == size =>
                {
                    Ok(locks.numbers.start)
                }
                _ => Err(Problem::new(
                    place.name,
                    "an array of conditions needs an array of as many locks",
                )
                .help("write it as in `lock l[2]` and `condition c[2] on l`")),
            };
        }
        let index = place.index.as_ref().map_or(Ok(0), |it| self.constant(it))?;
        let named = Lowering::new(self).object_of_kind(place, Kind::Lock)?;
        let locks = &self.program.objects[&named];
        locks.element(index).map_err(|_| {
            let length = locks.numbers.len();
            let message = format!("index {index} is out of bounds for length {length}");
            Problem::new(place.name, message)
        })
    }
}
