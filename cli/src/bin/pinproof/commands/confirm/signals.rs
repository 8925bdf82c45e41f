//! Holds back the signals that end this process for as long as there is something to clear away.

use std::{
    ffi::c_int,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

pub struct Signals {
    is_idle: Arc<AtomicBool>,
    /// The signal that has come, or 0.
    signal: Arc<AtomicUsize>,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        let (is_idle, signal) = (Arc::new(AtomicBool::new(true)), Arc::default());
        // Not SIGHUP: to catch that would undo `nohup`.
        for number in [SIGINT, SIGTERM] {
            flag::register_conditional_default(number, is_idle.clone())?;
            flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        Ok(Self { is_idle, signal })
    }

    /// Runs `work`, which must end soon after the function that it is given says so.
    pub fn hold_during<T>(&self, work: impl FnOnce(&dyn Fn() -> bool) -> T) -> io::Result<T> {
        self.is_idle.store(false, SeqCst);
        let done = work(&|| self.signal.load(SeqCst) != 0);
        self.is_idle.store(true, SeqCst);
        match self.signal.load(SeqCst) {
            0 => Ok(done),
            number => low_level::emulate_default_handler(number as c_int).map(|()| done),
        }
    }
}
