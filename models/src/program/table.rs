//! The objects of one kind, numbered from 0 across all their declarations.

use std::ops::Range;

use super::{Expr, Fault};

/// One declaration: a single object, or an array of like ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared<T> {
    /// Its name in the scenario.
    pub name: String,
    /// The line of the declaration.
    pub line: u32,
    /// The numbers of its objects. An array may be empty.
    pub numbers: Range<usize>,
    /// Whether it was declared as `name[E]`.
    pub is_array: bool,
    /// What the declaration says about each of them.
    pub spec: T,
}

/// Every declaration of one kind, in the order of the file.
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
    /// Adds a declaration of `size` objects, or of one that is no array, and gives their numbers.
    pub(crate) fn declare(
        &mut self,
        name: &str,
        line: u32,
        size: Option<usize>,
        spec: T,
    ) -> Range<usize> {
        let numbers = self.len()..self.len() + size.unwrap_or(1);
        self.declarations.push(Declared {
            name: name.to_owned(),
            line,
            numbers: numbers.clone(),
            is_array: size.is_some(),
            spec,
        });
        numbers
    }

    pub(crate) fn specs_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.declarations.iter_mut().map(|each| &mut each.spec)
    }

    /// Moves every declaration to line 0.
    pub(super) fn forget_lines(&mut self) {
        self.declarations.iter_mut().for_each(|each| each.line = 0);
    }

    /// The declarations, in the order of the file.
    pub fn declarations(&self) -> &[Declared<T>] {
        &self.declarations
    }

    /// How many objects there are, counting each element of an array.
    pub fn len(&self) -> usize {
        self.declarations.last().map_or(0, |last| last.numbers.end)
    }

    /// Whether there is no object of this kind.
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
        let position = (self.declarations).partition_point(|each| each.numbers.end <= number);
        let declared = &self.declarations[position];
        (declared, number - declared.numbers.start)
    }

    /// What traces call the object with this number: `flusher`, or `span[0]`.
    pub fn name(&self, number: usize) -> String {
        match self.locate(number) {
            (declared, index) if declared.is_array => format!("{}[{index}]", declared.name),
            (declared, _) => declared.name.clone(),
        }
    }
}

/// Objects as a statement names them: `m`, `span[id]`, or a whole array of threads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ref {
    /// The numbers of all the declaration's objects, in the [`Table`] of their kind.
    pub numbers: Range<usize>,
    /// Which of them is meant. It reads no shared int.
    pub index: Option<Box<Expr>>,
}

impl Ref {
    /// The number of the object that the thread with this `id` means.
    pub fn resolve(&self, id: usize) -> Result<usize, Fault> {
        let Some(index) = &self.index else {
            return Ok(self.numbers.start);
        };
        let (index, length) = (index.evaluate_fixed(id)?, self.numbers.len());
        match usize::try_from(index) {
            Ok(index) if index < length => Ok(self.numbers.start + index),
            _ => Err(Fault::IndexOutOfBounds { index, length }),
        }
    }

    /// The same for `start` and `join`, which take a whole array too.
    pub fn resolve_all(&self, id: usize) -> Result<Range<usize>, Fault> {
        match self.index {
            Some(_) => self.resolve(id).map(|number| number..number + 1),
            None => Ok(self.numbers.clone()),
        }
    }
}
