//! Objects or threads, numbered from 0 across all their declarations.

use std::ops::{Index, Range};

use pinproof_core::{Fault, Name};

use super::Expr;

/// One declaration: a single object, or an array of like ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared<T> {
    /// Its name in the scenario.
    pub name: String,
    /// The numbers of its objects. An array may be empty.
    pub numbers: Range<usize>,
    /// Whether it was declared as `name[E]`.
    pub is_array: bool,
    /// Whether it was declared as `name[many]`.
    pub is_many: bool,
    /// What the declaration says about each of them.
    pub spec: T,
}

impl<T> Declared<T> {
    /// The number of the element at `index`.
    pub fn element(&self, index: i32) -> Result<usize, Fault> {
        let number = usize::try_from(index).ok();
        (number.and_then(|it| self.numbers.clone().nth(it))).ok_or_else(|| self.lacks(index))
    }

    /// The fault of an `index` that it lacks.
    pub fn lacks(&self, index: i32) -> Fault {
        Fault::IndexOutOfBounds {
            object: self.name.clone().into(),
            index: index.into(),
            length: self.numbers.len(),
        }
    }
}

/// Declarations, in the order in which they were made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table<T> {
    declarations: Vec<Declared<T>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self {
            declarations: Vec::new(),
        }
    }
}

impl<T> Table<T> {
    /// Adds an array of `size` objects, or one that is no array.
    pub fn declare(&mut self, name: &str, size: Option<usize>, spec: T) -> Ref {
        self.declarations.push(Declared {
            name: name.to_owned(),
            numbers: self.len()..self.len() + size.unwrap_or(1),
            is_array: size.is_some(),
            is_many: false,
            spec,
        });
        Ref {
            declaration: self.declarations.len() - 1,
            index: None,
        }
    }

    /// Adds a `[many]` array, which has `size` objects for now. All such arrays have one size.
    pub fn declare_many(&mut self, name: &str, size: usize, spec: T) -> Ref {
        let declared = self.declare(name, Some(size), spec);
        self.declarations[declared.declaration].is_many = true;
        declared
    }

    pub(super) fn many(&self) -> Option<usize> {
        let many = self.declarations.iter().find(|it| it.is_many);
        many.map(|it| it.numbers.len())
    }

    /// Makes `[many]` the arrays of this `size` whose positions are `wanted`.
    pub(super) fn open(&mut self, size: usize, wanted: impl Fn(usize) -> bool) {
        for (position, it) in self.declarations.iter_mut().enumerate() {
            it.is_many = it.is_array && it.numbers.len() == size && wanted(position);
        }
    }

    pub(super) fn with_count(&self, count: usize) -> Self
    where
        T: Clone,
    {
        let (mut table, mut end) = (self.clone(), 0);
        for it in &mut table.declarations {
            let size = if it.is_many { count } else { it.numbers.len() };
            (it.numbers, it.is_many, end) = (end..end + size, false, end + size);
        }
        table
    }

    /// The position of the declaration of the object with this number.
    pub(super) fn declaration_of(&self, number: usize) -> usize {
        (self.declarations).partition_point(|each| each.numbers.end <= number)
    }

    /// What each declaration says, to change it.
    pub fn specs_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.declarations.iter_mut().map(|each| &mut each.spec)
    }

    pub(super) fn names_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.declarations.iter_mut().map(|each| &mut each.name)
    }

    /// The declarations, in order.
    pub fn declarations(&self) -> &[Declared<T>] {
        &self.declarations
    }

    /// How many objects there are, counting each element of an array.
    pub fn len(&self) -> usize {
        self.declarations.last().map_or(0, |last| last.numbers.end)
    }

    /// Whether there is no object.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The declaration of each object in turn, with the object's index in it.
    pub fn iter(&self) -> impl Iterator<Item = (&Declared<T>, usize)> {
        let declarations = self.declarations.iter();
        declarations.flat_map(|each| (0..each.numbers.len()).map(move |index| (each, index)))
    }

    /// The declaration of the object with this number, and the object's index in it: for a
    /// thread, its `id`.
    ///
    /// # Panics
    ///
    /// If there is no such object.
    pub fn locate(&self, number: usize) -> (&Declared<T>, usize) {
        let declared = &self.declarations[self.declaration_of(number)];
        (declared, number - declared.numbers.start)
    }

    /// What traces call the object with this number: `flusher`, or `span[0]`.
    pub fn name(&self, number: usize) -> Name {
        match self.locate(number) {
            (declared, index) if declared.is_array => Name::element(&declared.name, index),
            (declared, _) => declared.name.clone().into(),
        }
    }
}

impl<T> Index<&Ref> for Table<T> {
    type Output = Declared<T>;

    fn index(&self, named: &Ref) -> &Declared<T> {
        &self.declarations[named.declaration]
    }
}

/// Objects as a statement names them: `m`, `span[id]`, or a whole array of threads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ref {
    /// The position of their declaration in its [`Table`].
    pub declaration: usize,
    /// Which of them is meant. It reads no shared int.
    pub index: Option<Box<Expr>>,
}

impl Ref {
    /// The element of this array at `index`.
    #[must_use]
    pub fn at(&self, index: Expr) -> Self {
        Self {
            declaration: self.declaration,
            index: Some(index.into()),
        }
    }
}
