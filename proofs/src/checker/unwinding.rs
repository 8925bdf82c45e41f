//! Keeps one task's panic from the others. std counts panics for the OS thread, and all the tasks
//! of an execution share one.

use std::{cell::Cell, ptr, sync};

/// While the shield is up, loom preempts nobody and tries one face of each coin. So it is up only
/// for one step of a task that is unwinding, and whichever task runs next takes it down.
pub fn shield(up: bool) {
    thread_local! {
        static UP: Cell<bool> = const { Cell::new(false) };
    }
    match (UP.replace(up), up) {
        (false, true) => loom::stop_exploring(),
        (true, false) => loom::explore(),
        _ => {}
    }
}

/// loom's mutex, without poison. A task that unlocks while another unwinds would poison it, and
/// loom panics at the next lock, which may be in that other's destructor.
pub struct LoomMutex(loom::sync::Mutex<u8>);

impl LoomMutex {
    pub fn new() -> Self {
        Self(loom::sync::Mutex::new(0))
    }

    pub fn lock(&self) -> impl Sized {
        let guard = self.0.lock().expect("it is cured after each unlock");
        let cure = Cure {
            mutex: self,
            value: ptr::from_ref(&*guard).addr(),
        };
        // A tuple drops in order, and nobody runs in between.
        (guard, cure)
    }
}

struct Cure<'a> {
    mutex: &'a LoomMutex,
    /// The address of the mutex's value.
    value: usize,
}

impl Drop for Cure<'_> {
    /// loom has no `clear_poison`, so this finds the `std` mutex around the value.
    fn drop(&mut self) {
        const { assert!(size_of::<LoomMutex>() == size_of::<(usize, sync::Mutex<u8>)>()) };
        if !std::thread::panicking() {
            return;
        }
        let mut specimen = sync::Mutex::new(0_u8);
        let start = ptr::from_ref(&specimen).addr();
        let offset = ptr::from_mut(specimen.get_mut().expect("it is new")).addr() - start;
        let inner = ptr::from_ref(self.mutex).with_addr(self.value - offset);
        // SAFETY: the pinned version of loom keeps its value in a `std` mutex, inline, and every
        // `Mutex<u8>` has its value at one offset.
        unsafe { &*inner.cast::<sync::Mutex<u8>>() }.clear_poison();
    }
}
