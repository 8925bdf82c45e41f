//! Which threads of an array are so alike that the order of their first mounts cannot matter.

use pinproof_models::{
    Program,
    program::{self, Attempt, Block, Condition, Expr, Millis, Ref},
};

/// Whether anything could differ between the threads of one declaration: they may read `id`, or
/// somebody starts or joins them, which goes one by one.
pub fn tells_apart(program: &Program, declared: &program::Declared<program::Thread>) -> bool {
    fn any(block: &Block, test: &impl Fn(&program::Action) -> bool) -> bool {
        let mut actions = block.statements.iter().map(|it| &it.action);
        actions.any(|it| test(it) || it.blocks().any(|block| any(block, test)))
    }
    let names_them = |action: &program::Action| matches!(action, program::Action::Start(it) | program::Action::Join(it) if it.numbers == declared.numbers);
    let routines = program
        .functions
        .iter()
        .chain(&program.classes)
        .map(|it| &it.body);
    let mut bodies = (program.threads.declarations().iter())
        .map(|it| &it.spec.body)
        .chain(routines.clone());
    bodies.any(|body| any(body, &names_them))
        || routines
            .chain([&declared.spec.body])
            .any(|body| any(body, &reads_id))
}

fn reads_id(action: &program::Action) -> bool {
    use program::Action as A;
    fn expr(it: &Expr) -> bool {
        match it {
            Expr::Number(_) => false,
            Expr::Id => true,
            Expr::Int(int) => object(int),
            Expr::Unary(_, operand) => expr(operand),
            Expr::Binary(_, left, right) => expr(left) || expr(right),
        }
    }
    fn object(it: &Ref) -> bool {
        it.index.as_deref().is_some_and(expr)
    }
    let time = |it: &Option<Millis>| it.as_ref().is_some_and(|it| expr(&it.value));
    match action {
        A::Synchronized(it, _) | A::Notify(it) | A::NotifyAll(it) | A::Lock(it) | A::Unlock(it) => {
            object(it)
        }
        A::Signal(it) | A::SignalAll(it) | A::ReadLock(it) | A::ReadUnlock(it) => object(it),
        A::WriteLock(it) | A::WriteUnlock(it) | A::Acquire(it) | A::Release(it) => object(it),
        A::AwaitLatch(it)
        | A::CountDown(it)
        | A::Put(it)
        | A::Take(it)
        | A::Start(it)
        | A::Join(it) => object(it),
        A::Wait(it, millis) | A::Await(it, millis) => object(it) || time(millis),
        A::Sleep(millis) => time(millis),
        A::Assign(it, value) | A::Add(it, value) => object(it) || expr(value),
        A::Repeat(it, _) | A::Assert(it) => expr(it),
        A::If(condition, ..) | A::While(condition, _) => match condition {
            Condition::Value(it) => expr(it),
            Condition::Attempt { attempt, .. } => match attempt {
                Attempt::TryLock(it, millis) | Attempt::TryAcquire(it, millis) => {
                    object(it) || time(millis)
                }
                Attempt::Offer(it, millis) | Attempt::Poll(it, millis) => {
                    object(it) || time(millis)
                }
                Attempt::AwaitLatch(it, millis) => object(it) || expr(&millis.value),
                Attempt::CompareAndSet(it, expected, new) => {
                    object(it) || expr(expected) || expr(new)
                }
                Attempt::Maybe => false,
            },
        },
        A::SocketIo
        | A::FileIo
        | A::Yield
        | A::Native(_)
        | A::Init(_)
        | A::Call(_)
        | A::Break
        | A::Return => false,
    }
}
