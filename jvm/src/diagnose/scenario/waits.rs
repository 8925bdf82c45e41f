//! Each kind of wait as code, with the code that ends it.

use pinproof_models::program::{Action, BinaryOp, Block, Expr, Method, Object, Ref};

use super::{
    builder::{Builder, Size, between, joined, only},
    names::{method_name, place},
};
use crate::diagnose::{
    known::Need,
    snapshot::{Group, activity::Activity},
};

pub const LOCK: [Method; 2] = [Method::Lock, Method::Unlock];
pub const WRITE: [Method; 2] = [Method::WriteLock, Method::WriteUnlock];
const READ: [Method; 2] = [Method::ReadLock, Method::ReadUnlock];
pub const BORROW: [Method; 2] = [Method::Acquire, Method::Release];

pub struct Wait {
    /// What the waiting threads do.
    pub waits: Block,
    /// What another thread does to let them go on. It is empty if they need none.
    pub ends: Block,
    /// Whether that lets only one of them go on.
    pub ends_one: bool,
}

/// Declares what `group` waits on.
pub fn declare(builder: &mut Builder, group: &Group<'_>, activity: Activity) -> Wait {
    let method = method_name(group.site());
    let object =
        |builder: &mut Builder, role, object| builder.object(method, role, Size::Single, object);
    let hold = |builder: &mut Builder| {
        builder.remark(
            only(Method::Sleep),
            "GUESS: it blocks, and so unmounts, before it lets go",
        )
    };
    let nothing = Block::default;
    let (waits, ends) = match activity.need() {
        Some(
            need @ (Need::Lock | Need::ReadLock | Need::WriteLock | Need::Permit | Need::Pooled),
        ) => {
            let permit = Object::Semaphore {
                fair: false,
                permits: 1,
            };
            let (it, takes, holds) = match need {
                Need::Lock => (
                    object(builder, "lock", Object::Lock { fair: false }),
                    LOCK,
                    LOCK,
                ),
                Need::ReadLock => (
                    object(builder, "lock", Object::RwLock { fair: false }),
                    READ,
                    WRITE,
                ),
                Need::WriteLock => (
                    object(builder, "lock", Object::RwLock { fair: false }),
                    WRITE,
                    WRITE,
                ),
                Need::Pooled => (
                    builder.guessed_object(method, "pool", permit, "its size"),
                    BORROW,
                    BORROW,
                ),
                _ => (
                    builder.guessed_object(method, "permits", permit, "the number of permits"),
                    BORROW,
                    BORROW,
                ),
            };
            (
                between(&it, takes, nothing()),
                between(&it, holds, hold(builder)),
            )
        }
        Some(Need::Monitor) => {
            let monitor = object(builder, "monitor", Object::Monitor);
            [nothing(), hold(builder)]
                .map(|it| only(Action::Synchronized(monitor.clone(), it)))
                .into()
        }
        Some(Need::Notify) => {
            let monitor = object(builder, "monitor", Object::Monitor);
            let ready = object(builder, "ready", Object::Int(0));
            let both = signalled(&ready, &monitor, [Method::Wait, Method::NotifyAll]);
            both.map(|it| only(Action::Synchronized(monitor.clone(), it)))
                .into()
        }
        Some(Need::Condition) => {
            let lock = object(builder, "lock", Object::Lock { fair: false });
            let number = builder.program.objects[&lock].numbers.start;
            let changed = object(builder, "changed", Object::Condition { lock: number });
            let ready = object(builder, "ready", Object::Int(0));
            signalled(&ready, &changed, [Method::Await, Method::SignalAll])
                .map(|it| between(&lock, LOCK, it))
                .into()
        }
        Some(need @ (Need::Item | Need::Room)) => {
            let queue = builder.guessed_object(method, "queue", Object::Queue(1), "the capacity");
            let [put, take] = [Method::Put, Method::Take].map(|it| only(Action::on(&queue, it)));
            match need {
                Need::Item => (take, put),
                _ => [put, take]
                    .map(|it| only(Action::Repeat(Expr::Number(2), it)))
                    .into(),
            }
        }
        Some(Need::Latch | Need::Future | Need::Join | Need::Unpark | Need::Class) => {
            let done = object(builder, "done", Object::Latch(1));
            [Method::AwaitLatch, Method::CountDown]
                .map(|it| only(Action::on(&done, it)))
                .into()
        }
        None if matches!(activity, Activity::Spinning | Activity::Unclear) => {
            let flag =
                builder.guessed_object(method, "flag", Object::Int(0), "what the loop waits for");
            let yields = group.activity == Activity::Spinning && group.calls("yield");
            (
                until_set(
                    &flag,
                    Block::from_iter(yields.then(|| Method::Yield.into())),
                ),
                set(&flag),
            )
        }
        None => {
            let call = match activity {
                Activity::Socket => Method::SocketIo,
                Activity::Selecting => Method::Select,
                Activity::Native => Method::FileIo,
                Activity::Sleeping => Method::Sleep,
                _ => Method::Yield,
            };
            (only(call), nothing())
        }
    };
    let timeout = match activity {
        Activity::TimedWaiting(_) => "; without its timeout, to show what that hides",
        _ => "",
    };
    Wait {
        waits: builder.remark(waits, &format!("{}{timeout}", place(group.site()))),
        ends,
        ends_one: matches!(activity.need(), Some(Need::Item | Need::Room)),
    }
}

/// The loop that waits on `object` for `flag`, and the code that sets it and signals.
fn signalled(flag: &Ref, object: &Ref, methods: [Method; 2]) -> [Block; 2] {
    let [wait, signal] = methods.map(|it| only(Action::on(object, it)));
    [until_set(flag, wait), joined([set(flag), signal])]
}

fn until_set(flag: &Ref, lap: Block) -> Block {
    only(Action::While(
        Expr::int(flag.clone()).with(BinaryOp::Equal, Expr::Number(0)),
        lap,
    ))
}

fn set(flag: &Ref) -> Block {
    only(Action::Assign {
        int: flag.clone(),
        value: Expr::Number(1),
        compound: false,
    })
}
