//! Which class extends which, and which method a call reaches.

use index_vec::IndexVec;
use pinproof_classfile::Access;
use rustc_hash::FxHashMap;

use super::{ClassId, Code, Member, MethodId, Name};
use crate::scan::jdk::{self, is_jdk};

/// Scala's collections have about 60. A damaged hierarchy can be a ring.
const MAX_SUPERTYPES: usize = 256;

/// Where the search for a method ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Method(MethodId),
    /// In this class, which was not read: it is the JDK's, or it is missing.
    Outside(Name),
}

pub struct Hierarchy<'a> {
    code: &'a Code,
    /// Each class itself, then its supertypes, the nearest first.
    supertypes: IndexVec<ClassId, Box<[Name]>>,
    /// Whether a class has a supertype that was not read, whose own supertypes are unknown.
    open: IndexVec<ClassId, bool>,
    concrete_subtypes: FxHashMap<Name, Vec<ClassId>>,
}

impl<'a> Hierarchy<'a> {
    pub fn new(code: &'a Code) -> Self {
        let supertypes: IndexVec<ClassId, _> = code
            .classes
            .indices()
            .map(|it| supertypes(code, it))
            .collect();
        let mut concrete_subtypes = FxHashMap::<_, Vec<_>>::default();
        for (class, names) in supertypes
            .iter_enumerated()
            .filter(|it| code.classes[it.0].is_concrete())
        {
            names
                .iter()
                .for_each(|&it| concrete_subtypes.entry(it).or_default().push(class));
        }
        let unread = |&name: &Name| code.class(name).is_none() && !is_plain(&code.names[name]);
        let open = supertypes.iter().map(|it| it.iter().any(unread)).collect();
        Self {
            code,
            supertypes,
            open,
            concrete_subtypes,
        }
    }

    pub fn supertypes(&self, class: ClassId) -> &[Name] {
        &self.supertypes[class]
    }

    pub fn is_open(&self, class: ClassId) -> bool {
        self.open[class]
    }

    pub fn concrete_subtypes(&self, name: Name) -> &[ClassId] {
        self.concrete_subtypes.get(&name).map_or(&[], Vec::as_slice)
    }

    pub fn is_loader(&self, class: ClassId) -> bool {
        self.base(class)
            .is_some_and(|it| self.code.names[it].ends_with("ClassLoader"))
    }

    /// Whether an object of the class `name` can be a `wanted`.
    pub fn may_be(&self, name: Name, wanted: Name) -> bool {
        let (code, names) = (self.code, &self.code.names);
        let may_extend = |&it: &Name| match code.class(wanted) {
            _ if !is_jdk(&names[it]) => true,
            None => is_jdk(&names[wanted]) && jdk::may_extend(&names[it], &names[wanted]),
            Some(_) => false,
        };
        let Some(class) = code.class(name) else {
            return may_extend(&name);
        };
        let mut unread = self.supertypes[class]
            .iter()
            .filter(|&&it| code.class(it).is_none() && !is_plain(&names[it]));
        self.supertypes[class].contains(&wanted)
            || (code.class(wanted).is_none()
                && (&names[wanted] == "java/lang/Object" || unread.any(may_extend)))
    }

    /// A class and those that it extends, as far as they were read.
    pub fn superclasses(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        let parent = |&it: &ClassId| self.code.class(self.code.classes[it].superclass?);
        std::iter::successors(Some(class), parent).take(MAX_SUPERTYPES)
    }

    /// The first superclass that was not read.
    pub fn base(&self, class: ClassId) -> Option<Name> {
        self.code.classes[self.superclasses(class).last()?].superclass
    }

    /// What a call of `member` runs on an object of `class`. It is abstract if nothing else is found.
    pub fn resolve(&self, class: ClassId, member: Member) -> Target {
        let code = self.code;
        let declared = |class| code.declared(class, member.name, member.descriptor);
        let has_code = |&it: &MethodId| !code.methods[it].access.has(Access::ABSTRACT);
        let inherited = self.superclasses(class).find_map(declared);
        if let Some(method) = inherited.filter(has_code) {
            return Target::Method(method);
        }
        let interfaces = self.supertypes[class]
            .iter()
            .filter_map(|&it| code.class(it));
        let candidates = interfaces
            .filter(|&it| code.classes[it].access.has(Access::INTERFACE))
            .filter_map(declared);
        let more_specific = |best: MethodId, other: MethodId| {
            let overrides =
                self.supertypes[code.methods[other].class].contains(&code.class_of(best).name);
            if has_code(&other) && (overrides || !has_code(&best)) {
                other
            } else {
                best
            }
        };
        let found = inherited
            .into_iter()
            .chain(candidates)
            .reduce(more_specific);
        let base = self.base(class).filter(|&it| !is_plain(&code.names[it]));
        match (found, base) {
            (Some(method), _) if has_code(&method) => Target::Method(method),
            (Some(method), None) => Target::Method(method),
            (_, base) => Target::Outside(base.unwrap_or(member.class)),
        }
    }

    /// The class that declares a field.
    pub fn owner(&self, field: Member) -> Option<ClassId> {
        let supertypes = self.supertypes[self.code.class(field.class)?].iter();
        let mut classes = supertypes.filter_map(|&it| self.code.class(it));
        classes.find(|&it| {
            self.code.classes[it]
                .fields
                .binary_search(&field.name)
                .is_ok()
        })
    }
}

/// Whether this supertype gives a class no behaviour that matters.
fn is_plain(name: &str) -> bool {
    matches!(
        name,
        "java/lang/Object"
            | "java/lang/Record"
            | "java/lang/Enum"
            | "java/io/Serializable"
            | "java/lang/Cloneable"
    )
}

fn supertypes(code: &Code, class: ClassId) -> Box<[Name]> {
    let mut found = vec![code.classes[class].name];
    let mut next = 0;
    while let Some(&name) = found.get(next) {
        if let Some(class) = code.class(name).map(|it| &code.classes[it]) {
            for &parent in class.superclass.iter().chain(&class.interfaces) {
                if found.len() < MAX_SUPERTYPES && !found.contains(&parent) {
                    found.push(parent);
                }
            }
        }
        next += 1;
    }
    found.into()
}
