//! The classes that were read, with their methods reduced to what a scan needs.

mod absorb;
mod blocks;
mod body;
mod frame;
mod hierarchy;
mod lower;
mod names;

use std::ops::Range;

use index_vec::IndexVec;
use pinproof_classfile::{self as classfile, Access, Damage};
use pinproof_core::Site;

use self::lower::{Lambda, Lowering};
pub use self::{
    body::{Body, Dispatch, Number, Op, Position, Step, Value},
    frame::is_followed,
    hierarchy::{Hierarchy, Target},
    names::{Member, MemberId, Name, Names},
};
use super::{
    archive::{Found, Role},
    jdk::{STAND_INS, is_jdk},
};

index_vec::define_index_type! {
    pub struct ClassId = u32;
}

index_vec::define_index_type! {
    pub struct MethodId = u32;
}

pub const INITIALISER: &str = "<clinit>";
pub const CONSTRUCTOR: &str = "<init>";

/// What the annotations on a class or a method suggest that a framework does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Managed {
    No,
    /// It is called to serve a request, a message or a timer.
    Serving,
    /// It is called while the application starts or stops.
    Lifecycle,
}

impl Managed {
    /// Frameworks are countless, so every annotation counts but those known to mean nothing.
    fn by(annotations: &[&str]) -> Self {
        let one = |annotation: &&str| {
            let name = annotation
                .trim_end_matches(';')
                .rsplit(['/', '$'])
                .next()
                .unwrap_or_default();
            let of_language = ["Ljava/", "Lkotlin/", "Lscala/", "Lgroovy/"]
                .iter()
                .any(|it| annotation.starts_with(it));
            match name {
                "PostConstruct" | "PreDestroy" | "Bean" | "Autowired" | "Inject" | "Provides" => {
                    Self::Lifecycle
                }
                "Nullable" | "Nonnull" | "NonNull" | "NotNull" | "CheckForNull"
                | "CheckReturnValue" | "GuardedBy" | "VisibleForTesting" | "Generated" | "Pure"
                | "ThreadSafe" | "Immutable" => Self::No,
                _ if of_language => Self::No,
                _ => Self::Serving,
            }
        };
        annotations.iter().map(one).max().unwrap_or(Self::No)
    }
}

pub struct Class {
    pub name: Name,
    /// The class whose code this is: itself, unless it is a lambda's.
    pub host: Name,
    /// The folder or archive that it came from.
    pub origin: Name,
    pub role: Role,
    pub access: Access,
    pub managed: Managed,
    pub superclass: Option<Name>,
    pub interfaces: Vec<Name>,
    source: Option<Name>,
    pub fields: Vec<Name>,
    pub initialiser: Option<MethodId>,
    /// They are sorted by name and descriptor.
    methods: Range<usize>,
}

impl Class {
    pub fn methods(&self) -> impl Iterator<Item = MethodId> + use<> {
        self.methods.clone().map(MethodId::new)
    }

    pub fn is_lambda(&self) -> bool {
        self.host != self.name
    }

    pub fn is_concrete(&self) -> bool {
        !self.access.has(Access::ABSTRACT) && !self.access.has(Access::INTERFACE)
    }
}

pub struct Method {
    pub class: ClassId,
    pub name: Name,
    pub descriptor: Name,
    pub access: Access,
    pub managed: Managed,
    pub body: Body,
}

pub struct Code {
    pub names: Names,
    pub classes: IndexVec<ClassId, Class>,
    pub methods: IndexVec<MethodId, Method>,
    by_name: IndexVec<Name, Option<ClassId>>,
}

impl Default for Code {
    fn default() -> Self {
        let mut names = Names::default();
        STAND_INS
            .iter()
            .chain(&[CONSTRUCTOR])
            .for_each(|it| _ = names.name(it));
        let (classes, methods, by_name) = Default::default();
        Self {
            names,
            classes,
            methods,
            by_name,
        }
    }
}

impl Code {
    /// One of the names that exist whether or not any class mentions them.
    pub fn stand_in(&self, name: &str) -> Name {
        self.names.find(name).expect("`Code::default` adds it")
    }

    /// Whether this is a method through which the JVM asks a class loader for a class.
    pub fn loads_classes(&self, method: MethodId) -> bool {
        (self.is_named(method, "loadClass") || self.is_named(method, "findClass"))
            && !self.methods[method].access.has(Access::STATIC)
    }

    /// Adds a class, unless an earlier one has its name, as on a class path.
    pub fn add(&mut self, found: &Found) -> Result<(), Damage> {
        let file = classfile::Class::parse(&found.bytes)?;
        let name = self.names.name(file.name()?);
        if self.class(name).is_some() || self.names[name].starts_with("java/") {
            return Ok(());
        }
        let mut intern = |text: &str| self.names.name(text);
        let class = Class {
            name,
            host: name,
            origin: intern(&found.origin),
            role: found.role,
            access: file.access,
            managed: Managed::by(&file.annotations(&file.attributes)?),
            superclass: file.super_name()?.map(&mut intern),
            interfaces: file
                .interfaces()
                .map(|it| it.map(&mut intern))
                .collect::<Result<_, _>>()?,
            source: file.source_file()?.map(&mut intern),
            fields: file
                .fields
                .iter()
                .map(|it| file.pool.utf8(it.name).map(&mut intern))
                .collect::<Result<_, _>>()?,
            initialiser: None,
            methods: 0..0,
        };
        let (methods, lambdas) = self.lower(&file, &class)?;
        let host = self.insert(class, methods);
        lambdas
            .into_iter()
            .for_each(|it| self.insert_lambda(host, it));
        Ok(())
    }

    fn lower(
        &mut self,
        file: &classfile::Class<'_>,
        class: &Class,
    ) -> Result<(Vec<Method>, Vec<Lambda>), Damage> {
        let id = self.classes.next_idx();
        let mut initialise_super = class
            .superclass
            .filter(|&it| !is_jdk(&self.names[it]))
            .map(Op::Initialise);
        let mut lowering = Lowering::new(file, &mut self.names)?;
        let mut methods = Vec::with_capacity(file.methods.len());
        for method in &file.methods {
            let (name, descriptor) = (
                file.pool.utf8(method.name)?,
                file.pool.utf8(method.descriptor)?,
            );
            let first = initialise_super.take_if(|_| name == INITIALISER);
            let body = file
                .code(method)?
                .map(|code| lowering.body(method.access, descriptor, &code, first));
            methods.push(Method {
                class: id,
                name: lowering.names.name(name),
                descriptor: lowering.names.name(descriptor),
                access: method.access,
                managed: Managed::by(&file.annotations(&method.attributes)?),
                body: body.transpose()?.unwrap_or_default(),
            });
        }
        // A class with no initialiser of its own is still locked while its superclass's runs.
        if let Some(op) = initialise_super {
            let mut body = Body::default();
            body.push(op, [], Position::default());
            let [name, descriptor] = [INITIALISER, "()V"].map(|it| lowering.names.name(it));
            methods.push(Method {
                class: id,
                name,
                descriptor,
                access: Access::STATIC,
                managed: Managed::No,
                body,
            });
        }
        Ok((methods, lowering.lambdas))
    }

    fn insert_lambda(&mut self, host: ClassId, lambda: Lambda) {
        let Lambda {
            class,
            interface,
            captured,
            name,
            descriptor,
            body,
        } = lambda;
        let method = Method {
            class: self.classes.next_idx(),
            name,
            descriptor,
            access: Access::PUBLIC,
            managed: Managed::No,
            body,
        };
        let class = Class {
            name: class,
            access: Access::FINAL,
            managed: Managed::No,
            superclass: None,
            interfaces: vec![interface],
            fields: captured,
            initialiser: None,
            methods: 0..0,
            ..self.classes[host]
        };
        self.insert(class, vec![method]);
    }

    fn insert(&mut self, mut class: Class, mut methods: Vec<Method>) -> ClassId {
        methods.sort_by_key(|it| (it.name, it.descriptor));
        class.fields.sort_unstable();
        class.methods = self.methods.len()..self.methods.len() + methods.len();
        self.methods.extend(methods);
        class.initialiser = class.methods().find(|&it| self.is_named(it, INITIALISER));
        self.by_name
            .resize(self.by_name.len().max(class.name.index() + 1), None);
        self.by_name[class.name] = Some(self.classes.next_idx());
        self.classes.push(class)
    }

    pub fn class(&self, name: Name) -> Option<ClassId> {
        *self.by_name.get(name)?
    }

    pub fn class_named(&self, name: &str) -> Option<ClassId> {
        self.class(self.names.find(name)?)
    }

    pub fn class_of(&self, method: MethodId) -> &Class {
        &self.classes[self.methods[method].class]
    }

    /// The methods of this name that a class itself declares.
    pub fn overloads(&self, class: ClassId, name: Name) -> impl Iterator<Item = MethodId> {
        let range = self.classes[class].methods.clone();
        let first =
            range.start + self.methods.raw[range.clone()].partition_point(|it| it.name < name);
        (first..range.end)
            .map(MethodId::new)
            .take_while(move |&it| self.methods[it].name == name)
    }

    pub fn declared(&self, class: ClassId, name: Name, descriptor: Name) -> Option<MethodId> {
        self.overloads(class, name)
            .find(|&it| self.methods[it].descriptor == descriptor)
    }

    pub fn is_named(&self, method: MethodId, name: &str) -> bool {
        &self.names[self.methods[method].name] == name
    }

    /// A class's binary name, as in `com.example.Outer$Inner`.
    pub fn binary_name(&self, class: Name) -> String {
        self.names[class].replace('/', ".")
    }

    pub fn site(&self, method: MethodId, line: u16) -> Site {
        let class = self.class_of(method);
        Site {
            class: self.binary_name(class.host),
            method: self.names[self.methods[method].name].to_owned(),
            file: class.source.map(|it| self.names[it].to_owned()),
            line: (line != 0).then_some(line.into()),
        }
    }
}
