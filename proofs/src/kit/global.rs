//! What a design has in place of a `static`.

use std::{
    any::{Any, TypeId},
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
};

use pinproof_runtime::platform::Mutex as _;

use crate::checker::execution;

/// By the execution that each belongs to, if any, and by its type.
type Globals = BTreeMap<(Option<u64>, TypeId), Weak<dyn Any + Send + Sync>>;

/// The one `T` that all locks share, such as a table of queues or a [`Local`](super::Local) of
/// nodes. Call it in `new`, and keep the result: `make` runs only if nobody keeps a `T` already.
///
/// A `static` would not do, because each execution of a check must start afresh.
pub fn global<T: Send + Sync + 'static>(make: impl FnOnce() -> T) -> Arc<T> {
    static GLOBALS: Mutex<Globals> = Mutex::new(BTreeMap::new());
    let key = (execution::try_with(|it| it.serial), TypeId::of::<T>());
    let kept = |globals: &mut Globals| globals.get(&key)?.upgrade()?.downcast().ok();
    if let Some(kept) = GLOBALS.with(kept) {
        return kept;
    }
    // Made outside the mutex, since `make` may ask for another global, or let other threads run.
    let made = Arc::new(make());
    GLOBALS.with(|globals| {
        kept(globals).unwrap_or_else(|| {
            globals.retain(|_, it| it.strong_count() > 0);
            globals.insert(key, Arc::downgrade(&made) as _);
            made.clone()
        })
    })
}
