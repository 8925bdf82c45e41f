//! Values that belong to a thread, and follow it from carrier to carrier.
//!
//! Both kinds live on the heap, in the thread's attachment, so a frozen stack holds none of them
//! and a scope's children can share their owner's. Only the thread itself reaches its attachment.
//!
//! Proved by `local::a_value_follows_its_thread`.

use std::{
    any::Any,
    cell::RefCell,
    iter,
    marker::PhantomData,
    rc::Rc,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{
    Platform,
    finally::Finally,
    thread::{Running, current},
};

/// Tells one variable from every other. It outlives a checker's executions, as a `static` does.
struct Key(LazyLock<u64>);

impl Key {
    const fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(LazyLock::new(|| NEXT.fetch_add(1, Relaxed)))
    }
}

/// All that one thread has. No borrow of it lasts while a user's code runs.
#[derive(Default)]
struct Values {
    /// Sorted by key.
    locals: RefCell<Vec<(u64, Rc<dyn Any>)>>,
    bindings: RefCell<Bindings>,
}

impl Values {
    fn of_caller<P: Platform>() -> Rc<Self> {
        current::with(|me: &Running<P>| {
            let attached = me.attachment.take();
            let values = attached.unwrap_or_else(|| Rc::new(Self::default()));
            me.attachment.set(Some(values.clone()));
            values
                .downcast()
                .expect("only this layer attaches anything")
        })
    }

    /// The local with this key, or the place for it.
    fn find(&self, key: u64) -> Result<Rc<dyn Any>, usize> {
        let locals = self.locals.borrow();
        let place = locals.binary_search_by_key(&key, |(key, _)| *key)?;
        Ok(locals[place].1.clone())
    }
}

/// Java's `ThreadLocal`: each thread, virtual or not, has a `T` of its own.
///
/// A thread's value is made at its first use, and dropped on that thread before a join returns.
///
/// ```
/// use std::cell::Cell;
///
/// use pinproof_runtime::{Config, Local, Runtime, Thread};
///
/// static REQUESTS: Local<Cell<u32>> = Local::new(Cell::default);
///
/// // SAFETY: the thread keeps nothing of an OS thread, and lends nothing from its stack.
/// let runtime = unsafe { Runtime::new(Config::default()) }?;
/// let worker = runtime.spawn(|| {
///     REQUESTS.with(|count| count.set(7));
///     Thread::yield_now();
///     REQUESTS.with(Cell::get)
/// });
/// assert_eq!(worker.join().unwrap(), 7);
/// assert_eq!(REQUESTS.with(Cell::get), 0);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Local<P: Platform, T> {
    key: Key,
    first_value: fn() -> T,
    platform: PhantomData<fn() -> P>,
}

impl<P: Platform, T: 'static> Local<P, T> {
    /// A variable that starts, in each thread, as what `first_value` returns.
    pub const fn new(first_value: fn() -> T) -> Self {
        Self {
            key: Key::new(),
            first_value,
            platform: PhantomData,
        }
    }

    /// Lends the caller's value to `access`, which may block.
    pub fn with<R>(&self, access: impl FnOnce(&T) -> R) -> R {
        let (values, key) = (Values::of_caller::<P>(), *self.key.0);
        let value = values.find(key).unwrap_or_else(|_| {
            let made: Rc<dyn Any> = Rc::new((self.first_value)());
            // Looked up again, because making it may have used other locals, or this one.
            values.find(key).unwrap_or_else(|place| {
                values
                    .locals
                    .borrow_mut()
                    .insert(place, (key, made.clone()));
                made
            })
        });
        access(value.downcast_ref().expect("a key has one type"))
    }
}

/// The scoped values that are bound, innermost first.
#[derive(Clone, Default)]
pub(crate) struct Bindings(Option<Arc<Binding>>);

struct Binding {
    key: u64,
    value: Box<dyn Any + Send + Sync>,
    outer: Bindings,
}

impl Bindings {
    pub fn of_caller<P: Platform>() -> Self {
        Values::of_caller::<P>().bindings.borrow().clone()
    }

    /// Runs `body` with these in place of the caller's.
    pub fn apply<P: Platform, R>(self, body: impl FnOnce() -> R) -> R {
        let values = Values::of_caller::<P>();
        let outer = values.bindings.replace(self);
        let _restore = Finally::new(|| drop(values.bindings.replace(outer)));
        body()
    }
}

/// Java's `ScopedValue`: bound for the length of a call, and seen by all that the call runs,
/// including the children that it forks in a [`Scope`](crate::scope::Scope).
///
/// ```
/// use pinproof_runtime::ScopedValue;
///
/// static USER: ScopedValue<&str> = ScopedValue::new();
///
/// assert_eq!(USER.bind("duke", || USER.get()), Some("duke"));
/// assert_eq!(USER.get(), None);
/// ```
pub struct ScopedValue<P: Platform, T> {
    key: Key,
    types: PhantomData<fn(P, T) -> T>,
}

impl<P: Platform, T: Send + Sync + 'static> Default for ScopedValue<P, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform, T: Send + Sync + 'static> ScopedValue<P, T> {
    /// A variable that is not bound in any thread.
    pub const fn new() -> Self {
        Self {
            key: Key::new(),
            types: PhantomData,
        }
    }

    /// Runs `body` with this bound to `value`. The old binding is back when it returns or unwinds.
    pub fn bind<R>(&self, value: T, body: impl FnOnce() -> R) -> R {
        let binding = Binding {
            key: *self.key.0,
            value: Box::new(value),
            outer: Bindings::of_caller::<P>(),
        };
        Bindings(Some(Arc::new(binding))).apply::<P, R>(body)
    }

    /// Lends the innermost value that is bound, if any, to `access`, which may block.
    pub fn with<R>(&self, access: impl FnOnce(Option<&T>) -> R) -> R {
        let bindings = Bindings::of_caller::<P>();
        let mut outwards = iter::successors(bindings.0.as_deref(), |it| it.outer.0.as_deref());
        let binding = outwards.find(|binding| binding.key == *self.key.0);
        access(binding.and_then(|binding| binding.value.downcast_ref()))
    }

    /// A copy of the innermost value that is bound, if any.
    pub fn get(&self) -> Option<T>
    where
        T: Clone,
    {
        self.with(|value| value.cloned())
    }
}
