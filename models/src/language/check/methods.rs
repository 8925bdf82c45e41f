//! The calls that each kind of object takes, and the built-in ones.

use super::body::Uses;
use super::names::Kind;
use super::{Checked, Checker};
use crate::language::syntax::{Call, ExprKind, Place};
use crate::language::{Problem, habits};
use crate::program::{Action, Attempt, Millis};

enum Resolved {
    Statement(Action),
    Condition(Attempt),
}

fn methods(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Int => &["compareAndSet"],
        Kind::Monitor => &["wait", "notify", "notifyAll"],
        Kind::Lock => &["lock", "unlock", "tryLock"],
        Kind::Condition => &["await", "signal", "signalAll"],
        Kind::RwLock => &["readLock", "readUnlock", "writeLock", "writeUnlock"],
        Kind::Semaphore => &["acquire", "release", "tryAcquire"],
        Kind::Latch => &["await", "countDown"],
        Kind::Queue => &["put", "take", "offer", "poll"],
        Kind::Thread => &["start", "join"],
    }
}

impl Checker<'_> {
    pub(super) fn call_statement(&self, call: &Call, written: &str) -> Checked<Action> {
        match self.resolve(call)? {
            Resolved::Statement(action) => Ok(action),
            Resolved::Condition(_) => {
                let message = format!("the result of `{written}` must be tested");
                let help = format!("write `if ({written}) {{ ... }}`; the block may be empty");
                Err(Problem::new(call.name, message).help(help))
            }
        }
    }

    pub(super) fn call_condition(&self, call: &Call) -> Checked<Attempt> {
        match self.resolve(call)? {
            Resolved::Condition(attempt) => Ok(attempt),
            Resolved::Statement(_) => {
                let message = format!("this `{}` gives no value", self.text(call.name));
                Err(Problem::new(call.name, message).help("call it as a statement of its own"))
            }
        }
    }

    fn resolve(&self, call: &Call) -> Checked<Resolved> {
        match &call.receiver {
            Some(receiver) => self.method(receiver, call),
            None => self.plain_call(call),
        }
    }

    fn plain_call(&self, call: &Call) -> Checked<Resolved> {
        let action = match (self.text(call.name), &call.arguments[..]) {
            ("sleep", _) => return Ok(Resolved::Statement(Action::Sleep(self.time(call, 0)?))),
            ("init", [class]) => {
                let ExprKind::Place(Place { name, index: None }) = class.kind else {
                    return Err(Problem::new(class.span, "expected the name of a class"));
                };
                return Ok(Resolved::Statement(Action::Init(self.names.class(name)?)));
            }
            ("maybe", _) => return self.bare(call, Resolved::Condition(Attempt::Maybe)),
            ("socketIo", _) => Action::SocketIo,
            ("fileIo", _) => Action::FileIo,
            ("yield", _) => Action::Yield,
            _ => Action::Call(self.names.function(call.name)?),
        };
        self.bare(call, Resolved::Statement(action))
    }

    fn method(&self, receiver: &Place, call: &Call) -> Checked<Resolved> {
        use Resolved::{Condition, Statement};

        let (kind, on) = self.any_object(receiver, true)?;
        let name = self.text(call.name);
        let bare = |action| self.bare(call, Statement(action));
        let timeout = || self.time(call, 1);
        match (kind, name) {
            (Kind::Monitor, "wait") => Ok(Statement(Action::Wait(on, self.time(call, 0)?))),
            (Kind::Monitor, "notify") => bare(Action::Notify(on)),
            (Kind::Monitor, "notifyAll") => bare(Action::NotifyAll(on)),
            (Kind::Lock, "lock") => bare(Action::Lock(on)),
            (Kind::Lock, "unlock") => bare(Action::Unlock(on)),
            (Kind::Lock, "tryLock") => Ok(Condition(Attempt::TryLock(on, timeout()?))),
            (Kind::Condition, "await") => Ok(Statement(Action::Await(on, timeout()?))),
            (Kind::Condition, "signal") => bare(Action::Signal(on)),
            (Kind::Condition, "signalAll") => bare(Action::SignalAll(on)),
            (Kind::RwLock, "readLock") => bare(Action::ReadLock(on)),
            (Kind::RwLock, "readUnlock") => bare(Action::ReadUnlock(on)),
            (Kind::RwLock, "writeLock") => bare(Action::WriteLock(on)),
            (Kind::RwLock, "writeUnlock") => bare(Action::WriteUnlock(on)),
            (Kind::Semaphore, "acquire") => bare(Action::Acquire(on)),
            (Kind::Semaphore, "release") => bare(Action::Release(on)),
            (Kind::Semaphore, "tryAcquire") => Ok(Condition(Attempt::TryAcquire(on, timeout()?))),
            (Kind::Latch, "await") => Ok(match timeout()? {
                Some(time) => Condition(Attempt::AwaitLatch(on, time)),
                None => Statement(Action::AwaitLatch(on)),
            }),
            (Kind::Latch, "countDown") => bare(Action::CountDown(on)),
            (Kind::Queue, "put") => bare(Action::Put(on)),
            (Kind::Queue, "take") => bare(Action::Take(on)),
            (Kind::Queue, "offer") => Ok(Condition(Attempt::Offer(on, timeout()?))),
            (Kind::Queue, "poll") => Ok(Condition(Attempt::Poll(on, timeout()?))),
            (Kind::Thread, "start") => bare(Action::Start(on)),
            (Kind::Thread, "join") => bare(Action::Join(on)),
            (Kind::Int, "compareAndSet") => {
                let [expected, new] = &call.arguments[..] else {
                    let message = "`compareAndSet` takes the expected value and the new one";
                    return Err(Problem::new(call.name, message));
                };
                let value = |value| self.expression(value, Uses::Ints);
                Ok(Condition(Attempt::CompareAndSet(
                    on,
                    value(expected)?,
                    value(new)?,
                )))
            }
            _ => {
                let (object, methods) = (self.text(receiver.name), methods(kind));
                let message = format!("`{object}` is {kind}, which has no method `{name}`");
                Err(Problem::new(call.name, message)
                    .or_help(habits::method(name))
                    .suggest(name, methods.iter().copied())
                    .or_help(Some(format!("{kind} has `{}`", methods.join("`, `")))))
            }
        }
    }

    /// Gives `resolved` if the call has no arguments.
    fn bare(&self, call: &Call, resolved: Resolved) -> Checked<Resolved> {
        let Some(argument) = call.arguments.first() else {
            return Ok(resolved);
        };
        let name = self.text(call.name);
        let help = match name {
            "put" => Some("a queue only counts its items"),
            "acquire" | "release" => Some("permits move one at a time; `repeat` moves several"),
            "join" => Some("there is no timed join: use a latch, and `if (l.await(MS)) { }`"),
            _ => None,
        };
        Err(Problem::new(argument.span, format!("`{name}` takes no argument")).or_help(help))
    }

    /// The call's one optional argument, a time of at least `least`.
    fn time(&self, call: &Call, least: u32) -> Checked<Option<Millis>> {
        match &call.arguments[..] {
            [] => Ok(None),
            [time] => {
                let value = self.expression(time, Uses::Id)?;
                let millis = Millis { value, least };
                // A time that depends on `id` is checked later, for the threads that reach it.
                if let Ok(constant) = self.constant(time) {
                    super::times::refuse_short(constant, &millis, time.span)?;
                }
                Ok(Some(millis))
            }
            [_, extra, ..] => {
                let message = format!("`{}` takes at most one argument", self.text(call.name));
                Err(Problem::new(extra.span, message).help("it is a time in milliseconds"))
            }
        }
    }
}
