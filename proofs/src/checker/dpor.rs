//! Has loom choose schedules, and nothing else: its model of memory is never asked for a value.
//!
//! loom tries another order only for two accesses to one of its objects, so each atomic has a proxy.
//! It also branches on which store a relaxed load sees, and that makes a free choice: the driver
//! deals *coins*, atomics that it sets after its last word with the other threads. Nobody is ordered
//! after that store, so a load of a coin sees both faces in turn, within loom's own search.

use std::{
    rc::Rc,
    sync::atomic::Ordering::{Relaxed, SeqCst},
};

use loom::sync::{Notify, atomic::AtomicBool};

use super::{
    execution::{self, Ending, with},
    memory::AtomicId,
    state::{Call, Proxy},
    tasks::{self, may_switch},
    unwinding,
};

/// Sets the coins, once the driver has spawned all that it will, and lets loom explore.
pub fn deal() {
    for coin in with(|it| it.loom.coins.clone()) {
        coin.store(true, Relaxed);
    }
    loom::explore();
}

/// Each of `options` is reached exactly once, and 0 first.
pub fn choose(options: usize) -> usize {
    let mut left = 0..options;
    while left.len() > 1 {
        let Some(coin) = with(|it| it.loom.tossed.pop().or_else(|| it.loom.coins.pop())) else {
            execution::halt(Ending::OutOfCoins);
            break;
        };
        let face = may_switch(Call::Toss, || {
            unwinding::shield(false);
            coin.load(Relaxed)
        });
        tasks::note(Call::Face(face));
        let middle = left.start.midpoint(left.end);
        left = if face {
            middle..left.end
        } else {
            left.start..middle
        };
        if !face {
            // Until somebody has seen it set, it shows both faces again.
            with(|it| it.loom.tossed.push(coin));
        }
    }
    left.start
}

/// A scheduling point before an access to `atomic`.
///
/// loom remembers only the last access to an object, so one read would hide another from a later
/// write. Each read therefore leaves a mark of its own, and a write touches those that are hidden.
pub fn access(atomic: AtomicId, may_write: bool) {
    let (proxy, me) = proxy(atomic);
    let mark = |task: usize| {
        let mark = proxy.marks[task].get_or_init(Notify::new);
        tasks::without_switch(|| mark.notify());
    };
    if may_write {
        // An exchange that fails conflicts as a write does, and leaves loom nothing to choose from.
        let exchange = || proxy.word.compare_exchange(true, true, Relaxed, Relaxed);
        _ = may_switch(Call::Write(atomic.0), exchange);
        let (readers, last) = proxy.readers.take();
        let hidden = readers & !(1 << me | 1 << last);
        (0..loom::MAX_THREADS)
            .filter(|task| hidden & 1 << task != 0)
            .for_each(mark);
    } else {
        may_switch(Call::Read(atomic.0), || proxy.word.load(Relaxed));
        proxy.readers.set((proxy.readers.get().0 | 1 << me, me));
        mark(me);
    }
}

/// The proxy of `atomic`, and the current task.
fn proxy(atomic: AtomicId) -> (Rc<Proxy>, usize) {
    with(|it| {
        let (state, me) = (&mut it.loom, it.current.0);
        if state.proxies.len() <= atomic.0 {
            state.proxies.resize(atomic.0 + 1, None);
        }
        let proxy = state.proxies[atomic.0].get_or_insert_with(|| {
            state.made += 1;
            Rc::new(Proxy {
                word: AtomicBool::new(false),
                number: state.made,
                marks: Default::default(),
                readers: Default::default(),
            })
        });
        // loom panics at an atomic whose making it cannot order before the access.
        if state.known[me] < proxy.number {
            loom::sync::atomic::fence(SeqCst);
            state.known[me] = state.made;
        }
        (proxy.clone(), me)
    })
}
