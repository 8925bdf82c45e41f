//! Says so when a stack overflows into its guard, and aborts, as `std` does for an OS thread.
//!
//! The handler runs on the signal stack that `std` gives every thread of a Rust program. It takes
//! no lock and allocates nothing. Any other fault goes to the handler that was there before.

use std::{
    io::{self, Cursor, Write},
    mem, ptr,
    sync::{Once, OnceLock},
};

use libc::{c_int, c_void, siginfo_t};

use super::slab::Slab;

/// Linux reports a guard as the first, and macOS as the second.
const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

static PREVIOUS: [OnceLock<libc::sigaction>; 2] = [const { OnceLock::new() }; _];

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Writes the name of the thread that runs here, if one does. It is called in the handler.
type Namer = fn(&mut dyn Write) -> Option<io::Result<()>>;

static NAMER: OnceLock<Namer> = OnceLock::new();

pub fn name_threads_with(namer: Namer) {
    NAMER.get_or_init(|| namer);
}

/// Installs the handler, once.
pub fn watch() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        for (signal, previous) in SIGNALS.into_iter().zip(&PREVIOUS) {
            // SAFETY: all zeros is a valid `sigaction`, and `on_fault` is of the type that
            // `SA_SIGINFO` calls for. The old action is stored before the new one can run.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &raw mut action);
                previous.get_or_init(|| action);
                action.sa_sigaction = on_fault as Handler as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(signal, &raw const action, ptr::null_mut());
            }
        }
    });
}

extern "C" fn on_fault(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a valid `siginfo_t`, and both signals carry an address.
    let address = unsafe { (*info).si_addr() }.addr();
    if let Some(size) = Slab::guarded_by(address) {
        report(size);
        std::process::abort();
    }
    let previous = PREVIOUS[usize::from(signal != SIGNALS[0])].get();
    let previous = previous.expect("it was stored before the handler was installed");
    // SAFETY: each arm treats the old action as its flags say. With the default restored, the
    // faulting instruction runs again and ends the process.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

fn report(size: usize) {
    let mut text = Cursor::new([0; 512]);
    let _ = write!(text, "\npinproof: stack overflow: ");
    if NAMER.get().and_then(|namer| namer(&mut text)).is_none() {
        let _ = write!(text, "a continuation");
    }
    let _ = writeln!(
        text,
        " has used up a stack of {} KiB. Look for endless recursion, or ask for more with \
         `Config::stack_size` or `Continuation::with_stack_size`.",
        size >> 10
    );
    let length = text.position() as usize;
    // SAFETY: the buffer holds that many bytes.
    unsafe { libc::write(libc::STDERR_FILENO, text.get_ref().as_ptr().cast(), length) };
}
