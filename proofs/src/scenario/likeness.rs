//! Which threads of an array are so alike that the order of their first mounts cannot matter.

use pinproof_models::{
    Program,
    program::{Action, Kind, Variable},
};

/// Whether anything could differ between the threads of the declaration at this position: they
/// may read `id`, or somebody starts or joins them, which goes one by one.
pub fn tells_apart(program: &Program, declaration: usize) -> bool {
    let names_them = |action: &Action| {
        matches!(action, Action::Invoke { method, receiver: Some(it), .. }
            if method.signature().receiver == Some(Kind::Thread) && it.declaration == declaration)
    };
    let routines = program.functions.iter().chain(&program.classes);
    let own = &program.threads.declarations()[declaration].spec.body;
    let mut run = (routines.map(|it| &it.body).chain([own])).flat_map(|it| it.block.walk());
    program.statements().any(|it| names_them(&it.action))
        || run.any(|it| it.action.variables().any(|it| *it == Variable::Id))
}
