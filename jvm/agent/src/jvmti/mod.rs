//! Where the JVM enters the agent.
//!
//! Whatever goes wrong, the program runs on unwatched: nothing here prints, fails or lets a panic
//! out. The log then lacks its `Watching` entry, and the report says so.

mod api;

use std::{
    env,
    ffi::{CStr, CString, OsStr, c_char, c_void},
    fs::File,
    io::{self, Read, Write},
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    panic::{self, AssertUnwindSafe},
    path::Path,
    process, slice,
    sync::OnceLock,
    time::SystemTime,
};

use pinproof_classfile::Class;

use crate::{
    FORKS_VARIABLE, HOOK_CLASS, HOOK_NAME, OLDEST_JDK,
    event::{Op, Order, Place, Root},
    log::Entry,
    recorder::Recorder,
    rewrite::{Scope, Uses, rewrite},
    table::{Table, WORDS},
};
use api::{Caller, Env, Event, Jni, Jvmti, Ref, ThreadIdField};

struct Agent {
    jvmti: Jvmti,
    recorder: Recorder<'static, File>,
    thread_id: OnceLock<ThreadIdField>,
}

static AGENT: OnceLock<Agent> = OnceLock::new();

fn guarded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

fn with_agent<T>(work: impl FnOnce(&Agent) -> Option<T>) -> Option<T> {
    guarded(|| work(AGENT.get()?))
}

/// `options` is the folder to record in. It may be gone, if this JVM's parent outlived the watch.
#[unsafe(no_mangle)]
unsafe extern "system" fn Agent_OnLoad(vm: Env, options: *const c_char, _: *mut c_void) -> i32 {
    guarded(|| {
        if options.is_null() || AGENT.get().is_some() {
            return None;
        }
        if let Some(options) = env::var_os(FORKS_VARIABLE) {
            // SAFETY: the JVM has started no thread yet, and the launcher's only waits for this one.
            unsafe {
                env::set_var("JAVA_TOOL_OPTIONS", options);
                env::remove_var(FORKS_VARIABLE);
            }
        }
        // SAFETY: the JVM passes a C string.
        let folder = OsStr::from_bytes(unsafe { CStr::from_ptr(options) }.to_bytes());
        load(Jvmti::of(vm)?, folder.as_ref())
    });
    0
}

fn load(jvmti: Jvmti, folder: &Path) -> Option<()> {
    let started = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_micros();
    let path = folder.join(format!("{started}-{}", process::id()));
    let mut log = File::create_new(path.with_extension("log")).ok()?;
    let version = jvmti.property(c"java.vm.specification.version")?;
    let jdk = version.trim_start_matches("1.").parse().ok()?;
    let mut entry = Vec::new();
    Entry::Jvm { jdk }.write(&mut entry);
    log.write_all(&entry).ok().filter(|()| jdk >= OLDEST_JDK)?;

    let agent = Agent {
        jvmti,
        recorder: Recorder::new(map(&path.with_extension("table"))?, log),
        thread_id: OnceLock::new(),
    };
    AGENT.set(agent).ok()?;
    // SAFETY: each has its event's signature.
    unsafe {
        jvmti.listen(&[
            (Event::VmInit, vm_init as _),
            (Event::VmDeath, vm_death as _),
            (Event::ClassFileLoad, class_file_load as _),
            (Event::MonitorContended, monitor_contended as _),
        ])?;
    }
    jvmti.enable(Event::VmInit)
}

fn map(path: &Path) -> Option<Table<'static>> {
    unsafe extern "C" {
        fn mmap(
            at: *mut c_void,
            length: usize,
            rights: i32,
            flags: i32,
            file: i32,
            offset: isize,
        ) -> *mut c_void;
    }
    const READ_WRITE: i32 = 3;
    const SHARED: i32 = 1;
    let mut file = File::create_new(path).ok()?;
    // Not sparse: a store to a page for which the disk has no room would kill the JVM.
    io::copy(&mut io::repeat(0).take(WORDS as u64 * 8), &mut file).ok()?;
    // SAFETY: this maps a file of that length at a new address, which is aligned to a page. It is
    // never unmapped, and `pinproof watch` only reads it.
    unsafe {
        let words = mmap(
            std::ptr::null_mut(),
            WORDS * 8,
            READ_WRITE,
            SHARED,
            file.as_raw_fd(),
            0,
        );
        (words as isize != -1).then(|| Table::new(slice::from_raw_parts(words.cast(), WORDS)))?
    }
}

extern "system" fn vm_init(jvmti: Jvmti, jni: Jni, _thread: Ref) {
    with_agent(|agent| {
        let main = jni.define_and_begin(&CString::new(HOOK_NAME).ok()?, HOOK_CLASS)?;
        agent.thread_id.set(jni.thread_id_field()?).ok()?;
        for event in [
            Event::ClassFileLoad,
            Event::MonitorContended,
            Event::VmDeath,
        ] {
            jvmti.enable(event)?;
        }
        jvmti.retransform(|class| Scope::of(class).is_some())?;
        agent.recorder.begin(main);
        Some(())
    });
}

extern "system" fn vm_death(_: Jvmti, _: Jni) {
    with_agent(|agent| {
        agent.recorder.log(&Entry::Exits {});
        Some(())
    });
}

unsafe extern "system" fn class_file_load(
    jvmti: Jvmti,
    _: Jni,
    _redefined: Ref,
    _loader: Ref,
    name: *const c_char,
    _domain: Ref,
    length: i32,
    bytes: *const u8,
    new_length: *mut i32,
    new_bytes: *mut *mut u8,
) {
    with_agent(|agent| {
        // SAFETY: the JVM passes a class of that length, and a C string or null.
        let (bytes, name) = unsafe {
            let name = (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy());
            (
                slice::from_raw_parts(bytes, length as usize),
                name.unwrap_or_default(),
            )
        };
        let rewritten = agent.rewrite(&name, bytes)?;
        let copy = jvmti.give(&rewritten)?;
        // SAFETY: the JVM passes both for the agent to write.
        unsafe { (*new_length, *new_bytes) = (rewritten.len() as i32, copy) };
        Some(())
    });
}

impl Agent {
    fn rewrite(&self, name: &str, bytes: &[u8]) -> Option<Vec<u8>> {
        let scope = Scope::of(name)?;
        let rewritten = guarded(|| {
            let class = Class::parse(bytes).ok()?;
            if scope == Scope::Program {
                let uses = Uses::of(&class).ok()?;
                self.recorder.log(&Entry::Class {
                    name: class.name().ok()?.into(),
                    time: self.recorder.now(),
                    by_initialiser: Vec::from_iter(uses.by_initialiser),
                    by_others: Vec::from_iter(uses.by_others),
                });
            }
            rewrite(&class, bytes, scope).ok()
        });
        if rewritten.as_ref().is_none_or(|it| it.is_partial) {
            self.recorder.log(&Entry::Skipped { class: name.into() });
        }
        rewritten?.bytes
    }
}

unsafe extern "system" fn monitor_contended(jvmti: Jvmti, jni: Jni, thread: Ref, monitor: Ref) {
    with_agent(|agent| {
        // SAFETY: the JVM passes a thread.
        let thread = unsafe { jni.thread_id(thread, *agent.thread_id.get()?) };
        let (place, caller) = (Place::new(Op::Blocked), Caller(jvmti, jni, monitor));
        Some((agent.recorder).step((thread, None), place, jvmti.identity(monitor)?, &caller))
    });
}

// The hook's native methods. The JVM looks for a boot class's in the agents' libraries too.

#[unsafe(no_mangle)]
extern "system" fn Java_java_lang_PinproofHook_table(_: Jni, _: Ref) -> u64 {
    AGENT.get().map_or(0, |it| it.recorder.address() as u64)
}

#[unsafe(no_mangle)]
extern "system" fn Java_java_lang_PinproofHook_step(
    jni: Jni,
    _: Ref,
    thread: u64,
    root: u32,
    place: u32,
    identity: u32,
    object: Ref,
) -> u64 {
    let step = |agent: &Agent| {
        let caller = Caller(agent.jvmti, jni, object);
        Some((agent.recorder).step(
            (thread, Root::numbered(root)),
            Place(place),
            identity,
            &caller,
        ))
    };
    with_agent(step).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "system" fn Java_java_lang_PinproofHook_start(
    _: Jni,
    _: Ref,
    starter: u64,
    thread: u64,
    root: u32,
) {
    with_agent(|agent| {
        Root::numbered(root).map(|root| agent.recorder.start(starter, thread, root))
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_java_lang_PinproofHook_end(_: Jni, _: Ref, thread: u64) {
    with_agent(|agent| {
        agent.recorder.end(thread);
        Some(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_java_lang_PinproofHook_order(
    _: Jni,
    _: Ref,
    thread: u64,
    order: u32,
    identity: u32,
) {
    with_agent(|agent| {
        Order::numbered(order).map(|order| agent.recorder.order(thread, order, identity))
    });
}
