//! What a program was made from where it uses a type of the library.
//!
//! An object of such a type is a few built-in objects, and each call of it is a method. These notes
//! let the Java export put the JDK's own class in their place.

use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;

use super::{Action, Expr, Program, Statement};

/// The uses of the library in one program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Library {
    /// Each declaration of one of its types.
    pub objects: Vec<LibraryObject>,
    /// Each place where a method of one is called.
    pub calls: Vec<LibraryCall>,
    /// The positions of the methods that only those calls use.
    pub inner_functions: BTreeSet<usize>,
    /// Those among them that do nothing but keep an executor's tasks in line.
    pub ordering: Vec<usize>,
}

impl Program {
    /// The same program, but that its executors begin their tasks in any order. It has far fewer
    /// states, and every failure that this one has. A task that is submitted again and again might
    /// escape a livelock by another order, so there is none for a program with such tasks.
    pub(crate) fn unordered(&self) -> Option<Self> {
        let mut tasks = self.library.tasks();
        let threads = self.threads.declarations();
        if self.library.ordering.is_empty() || tasks.any(|it| threads[it.threads].spec.daemon) {
            return None;
        }
        let mut unordered = self.clone();
        for function in mem::take(&mut unordered.library.ordering) {
            let routine = &mut unordered.functions[function];
            let action = Action::Return(routine.has_result().then_some(Expr::Number(0)));
            let span = routine.body.block.end;
            routine.body.block.statements = vec![Statement { span, action }];
        }
        Some(unordered)
    }
}

impl Library {
    /// Whether the method at this position of the program's is the library's, and not the scenario's.
    pub fn has_function(&self, function: usize) -> bool {
        self.inner_functions.contains(&function)
            || self.calls.iter().any(|it| it.function == function)
    }

    /// What each of its calls starts.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.calls.iter().flat_map(|it| &it.task)
    }

    /// Whether the threads declared at this position run on an executor.
    pub fn is_task(&self, declaration: usize) -> bool {
        self.tasks().any(|it| it.threads == declaration)
    }

    /// The object that has the declaration at this position of the program's objects as a part.
    pub fn owner(&self, declaration: usize) -> Option<&LibraryObject> {
        (self.objects.iter()).find(|it| it.parts.contains(&declaration))
    }
}

/// One declaration of a type of the library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LibraryObject {
    /// Its name in the scenario.
    pub name: String,
    /// The name of its type.
    pub type_name: String,
    /// Its length, if it is an array.
    pub size: Option<usize>,
    /// Whether that length is `many`.
    pub is_many: bool,
    /// The number that it is made with, if its type takes one.
    pub argument: Option<i32>,
    /// The positions of the declarations that it is made of.
    pub parts: Range<usize>,
}

/// A method of the program that stands for one call of the library.
///
/// Its parameters are the index of the object if that is in an array, the arguments of the call,
/// and then those of its block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LibraryCall {
    /// Its position among the program's methods.
    pub function: usize,
    /// The position of the object in [`Library::objects`].
    pub object: usize,
    /// The name that was called.
    pub method: String,
    /// The position of the method that is the block of the call.
    pub block: Option<usize>,
    /// The task that it starts.
    pub task: Option<Task>,
}

/// The threads that one `startVirtual` or `startPlatform` starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// The position of their declaration.
    pub threads: usize,
    /// The position of the method that gives the index of a free one.
    pub claim: usize,
    /// The position of the method that one of them calls first, with its index, if there is any.
    pub begin: Option<usize>,
    /// The position of the method that tells the end of the one whose index it is given.
    pub finish: usize,
    /// The positions of the objects that carry values to them.
    pub carried: Range<usize>,
}
