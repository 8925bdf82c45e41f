//! What a statement may do, in itself or in the methods that it calls.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::program::{Action, Program, Statement};

/// Answers one question about the statements of a program.
pub(super) struct Reach<'p, Test> {
    program: &'p Program,
    test: Test,
    functions: RefCell<HashMap<usize, bool>>,
}

impl<'p, Test: Fn(&Statement) -> bool> Reach<'p, Test> {
    pub fn new(program: &'p Program, test: Test) -> Self {
        Self {
            program,
            test,
            functions: RefCell::default(),
        }
    }

    /// Whether the test holds for `statement`, or for one that it may run.
    pub fn holds(&self, statement: &Statement) -> bool {
        let mut inner = statement.action.blocks().flat_map(|it| &it.statements);
        (self.test)(statement)
            || inner.any(|it| self.holds(it))
            || matches!(statement.action, Action::Call { function, .. } if self.in_function(function))
    }

    fn in_function(&self, function: usize) -> bool {
        if let Some(&known) = self.functions.borrow().get(&function) {
            return known;
        }
        let mut statements = self.program.functions[function]
            .body
            .block
            .statements
            .iter();
        let holds = statements.any(|it| self.holds(it));
        self.functions.borrow_mut().insert(function, holds);
        holds
    }
}

/// The position of the first of `later` that gives back what `statement` takes.
pub(super) fn release_of(statement: &Statement, later: &[Statement]) -> Option<usize> {
    let Action::Invoke {
        method,
        receiver: Some(receiver),
        ..
    } = &statement.action
    else {
        return None;
    };
    let release = Action::on(receiver, method.undone_by()?);
    later.iter().position(|it| {
        let mut inner = it.action.blocks().flat_map(|it| it.walk());
        it.action == release || inner.any(|it| it.action == release)
    })
}
