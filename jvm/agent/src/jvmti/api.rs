//! The few functions of JNI and JVMTI that the agent calls, by their places in the JVM's tables.
//!
//! Every `unsafe` block here rests on two rules.
//!
//! 1. An [`Env`] and each [`Ref`] come from the JVM, and a `Ref` is used only in the call that got it.
//! 2. Each index and signature is that of `jni.h` or `jvmti.h`, which never change one.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr::{self, null, null_mut},
    slice,
};

use crate::{
    log::Entry,
    recorder::{RawFrame, Stack},
};

/// The most frames of one stack.
const FRAMES: usize = 128;

/// A `jobject`, which may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ref(*mut c_void);

/// A `JavaVM*`, a `JNIEnv*` or a `jvmtiEnv*`: a pointer to a pointer to functions.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*const *const *const c_void);

/// Calls the function at an index of an environment's table.
macro_rules! call {
    ($env:expr, $index:expr, ($($argument:expr => $type:ty),*) -> $result:ty) => {{
        let env: Env = $env;
        let function = *(*env.0).add($index);
        let function: extern "system" fn(Env, $($type),*) -> $result = std::mem::transmute(function);
        function(env, $($argument),*)
    }};
}

/// Calls a JVMTI function by its number, and gives whether it succeeded.
macro_rules! jvmti {
    ($jvmti:expr, $number:literal, $($argument:expr => $type:ty),*) => {
        (call!($jvmti.0, $number - 1, ($($argument => $type),*) -> i32) == 0).then_some(())
    };
}

/// An event that the agent listens to.
#[derive(Clone, Copy)]
pub enum Event {
    VmInit = 50,
    VmDeath = 51,
    ClassFileLoad = 54,
    MonitorContended = 75,
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Jvmti(Env);

// SAFETY: a JVMTI environment, unlike a JNI one, works on every thread.
unsafe impl Send for Jvmti {}
// SAFETY: as for `Send`.
unsafe impl Sync for Jvmti {}

impl Jvmti {
    pub fn of(vm: Env) -> Option<Self> {
        const VERSION_1_2: i32 = 0x3001_0200;
        let mut env = Env(null());
        // SAFETY: rules 1 and 2 (GetEnv).
        let status = unsafe { call!(vm, 6, (&raw mut env => *mut Env, VERSION_1_2 => i32) -> i32) };
        (status == 0).then_some(Self(env))
    }

    pub fn property(self, name: &CStr) -> Option<String> {
        // SAFETY: rules 1 and 2 (GetSystemProperty).
        self.text(|out| unsafe { jvmti!(self, 131, name.as_ptr() => *const c_char, out => Out) })
    }

    /// Asks for what the agent needs, and names the function that each event calls.
    ///
    /// # Safety
    ///
    /// Each function has the signature that `jvmti.h` gives its event.
    pub unsafe fn listen(self, callbacks: &[(Event, *const c_void)]) -> Option<()> {
        // Source files, line numbers, monitor events and retransformation.
        let capabilities = [11, 12, 28, 37]
            .iter()
            .map(|bit| 1u128 << bit)
            .sum::<u128>();
        let mut table = [null(); 26];
        for &(event, callback) in callbacks {
            table[event as usize - Event::VmInit as usize] = callback;
        }
        let size = size_of_val(&table) as i32;
        // SAFETY: rules 1 and 2 (AddCapabilities, SetEventCallbacks), and the caller's promise.
        unsafe {
            jvmti!(self, 142, &raw const capabilities => *const u128)?;
            jvmti!(self, 122, table.as_ptr() => *const *const c_void, size => i32)
        }
    }

    pub fn enable(self, event: Event) -> Option<()> {
        type Variadic = unsafe extern "C" fn(Env, i32, i32, Ref, ...) -> i32;
        // SAFETY: rules 1 and 2 (SetEventNotificationMode).
        let status = unsafe {
            let function: Variadic = std::mem::transmute(*(*self.0.0).add(1));
            function(self.0, 1, event as i32, Ref(null_mut()))
        };
        (status == 0).then_some(())
    }

    /// Has the classes that are loaded already, and whose name is `wanted`, loaded once more.
    pub fn retransform(self, wanted: impl Fn(&str) -> bool) -> Option<()> {
        // SAFETY: rules 1 and 2 (GetLoadedClasses).
        let mut classes = self.list(|count, out| unsafe {
            jvmti!(self, 78, count => *mut i32, out => *mut *mut Ref)
        })?;
        classes.retain(|&class| {
            let mut modifiable = 0;
            // SAFETY: rules 1 and 2 (IsModifiableClass).
            unsafe { jvmti!(self, 45, class => Ref, &raw mut modifiable => *mut u8) };
            modifiable != 0 && self.class_name(class).is_some_and(|it| wanted(&it))
        });
        // SAFETY: rules 1 and 2 (RetransformClasses).
        unsafe { jvmti!(self, 152, classes.len() as i32 => i32, classes.as_ptr() => *const Ref) }
    }

    /// A copy of `bytes` that the JVM will free.
    pub fn give(self, bytes: &[u8]) -> Option<*mut u8> {
        let mut copy = null_mut();
        // SAFETY: rules 1 and 2 (Allocate), and it has just allocated that many bytes.
        unsafe {
            jvmti!(self, 46, bytes.len() as i64 => i64, &raw mut copy => *mut *mut u8)?;
            ptr::copy_nonoverlapping(bytes.as_ptr(), copy, bytes.len());
        }
        Some(copy)
    }

    pub fn identity(self, object: Ref) -> Option<u32> {
        let mut hash = 0;
        // SAFETY: rules 1 and 2 (GetObjectHashCode).
        unsafe { jvmti!(self, 58, object => Ref, &raw mut hash => *mut u32) }.map(|()| hash)
    }

    /// As in `java/lang/Thread`.
    fn class_name(self, class: Ref) -> Option<String> {
        // SAFETY: rules 1 and 2 (GetClassSignature).
        let name = self
            .text(|out| unsafe { jvmti!(self, 48, class => Ref, out => Out, null_mut() => Out) })?;
        Some(name.strip_prefix('L')?.strip_suffix(';')?.to_owned())
    }

    fn line(self, (method, offset): RawFrame) -> Option<u32> {
        #[derive(Clone, Copy)]
        #[repr(C)]
        struct Line(i64, u32);
        // SAFETY: rules 1 and 2 (GetLineNumberTable). The method is on this thread's stack.
        let lines = self.list(|count, out| unsafe {
            jvmti!(self, 70, method => usize, count => *mut i32, out => *mut *mut Line)
        })?;
        let begun = lines.into_iter().filter(|it| it.0 <= offset);
        begun.max_by_key(|it| it.0).map(|it| it.1)
    }

    /// The text that `get` has the JVM allocate.
    fn text(self, get: impl FnOnce(Out) -> Option<()>) -> Option<String> {
        let mut text = null_mut();
        get(&raw mut text).filter(|()| !text.is_null())?;
        // SAFETY: the JVM ends its strings with a 0.
        let copy = unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned();
        self.free(text.cast());
        Some(copy)
    }

    /// The array that `get` has the JVM allocate.
    fn list<T: Copy>(
        self,
        get: impl FnOnce(*mut i32, *mut *mut T) -> Option<()>,
    ) -> Option<Vec<T>> {
        let (mut count, mut items) = (0, null_mut());
        get(&raw mut count, &raw mut items).filter(|()| !items.is_null())?;
        // SAFETY: the JVM has put `count` items there.
        let copy = unsafe { slice::from_raw_parts(items, count as usize) }.to_vec();
        self.free(items.cast());
        Some(copy)
    }

    fn free(self, memory: *mut u8) {
        // SAFETY: rule 2 (Deallocate). Both callers have just got it from the JVM, and copied it.
        unsafe { jvmti!(self, 47, memory => *mut u8) };
    }
}

type Out = *mut *mut c_char;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Jni(Env);

impl Jni {
    /// Defines a class in the boot loader, and gives the result of its `static long begin()`.
    pub fn define_and_begin(self, name: &CStr, bytes: &[u8]) -> Option<u64> {
        type Text = *const c_char;
        let (loader, length) = (Ref(null_mut()), bytes.len() as i32);
        // SAFETY: rules 1 and 2 (DefineClass, GetStaticMethodID, CallStaticLongMethodA). Each is
        // called only if the one before it threw nothing, and so gave no null.
        unsafe {
            let class = call!(self.0, 5, (name.as_ptr() => Text, loader => Ref, bytes.as_ptr() => *const u8, length => i32) -> Ref);
            self.survived()?;
            let begin = call!(self.0, 113, (class => Ref, c"begin".as_ptr() => Text, c"()J".as_ptr() => Text) -> usize);
            self.survived()?;
            let result =
                call!(self.0, 134, (class => Ref, begin => usize, null() => *const u64) -> u64);
            self.survived().map(|()| result)
        }
    }

    /// The field that holds a thread's id.
    pub fn thread_id_field(self) -> Option<ThreadIdField> {
        type Text = *const c_char;
        // SAFETY: rules 1 and 2 (FindClass, GetFieldID).
        unsafe {
            let class = call!(self.0, 6, (c"java/lang/Thread".as_ptr() => Text) -> Ref);
            self.survived()?;
            let field = call!(self.0, 94, (class => Ref, c"tid".as_ptr() => Text, c"J".as_ptr() => Text) -> usize);
            self.survived().map(|()| ThreadIdField(field))
        }
    }

    /// # Safety
    ///
    /// `thread` is a `Thread`.
    pub unsafe fn thread_id(self, thread: Ref, field: ThreadIdField) -> u64 {
        // SAFETY: rules 1 and 2 (GetLongField), and the caller's promise.
        unsafe { call!(self.0, 101, (thread => Ref, field.0 => usize) -> u64) }
    }

    fn forget(self, object: Ref) {
        // SAFETY: rules 1 and 2 (DeleteLocalRef). No caller uses it again.
        unsafe { call!(self.0, 23, (object => Ref) -> ()) }
    }

    /// Clears any exception, and gives whether there was none.
    fn survived(self) -> Option<()> {
        // SAFETY: rules 1 and 2 (ExceptionCheck, ExceptionClear).
        unsafe {
            let threw = call!(self.0, 228, () -> u8);
            call!(self.0, 17, () -> ());
            (threw == 0).then_some(())
        }
    }
}

#[derive(Clone, Copy)]
pub struct ThreadIdField(usize);

/// The calling thread, in an event on an object that is not null.
pub struct Caller(pub Jvmti, pub Jni, pub Ref);

impl Stack for Caller {
    fn frames(&self) -> Vec<RawFrame> {
        #[derive(Clone, Copy)]
        #[repr(C)]
        struct Frame(usize, i64);
        let (mut frames, mut count) = (vec![Frame(0, 0); FRAMES], 0);
        // SAFETY: rules 1 and 2 (GetStackTrace), and there is room for that many.
        unsafe {
            jvmti!(self.0, 104, Ref(null_mut()) => Ref, 0 => i32, FRAMES as i32 => i32,
                frames.as_mut_ptr() => *mut Frame, &raw mut count => *mut i32)
        };
        frames[..count as usize]
            .iter()
            .map(|it| (it.0, it.1))
            .collect()
    }

    fn describe(&self, frame @ (method, offset): RawFrame) -> Option<Entry> {
        let Self(jvmti, jni, _) = *self;
        let mut class = Ref(null_mut());
        // SAFETY: rules 1 and 2 (GetMethodDeclaringClass, GetMethodName, GetSourceFileName). The
        // recorder asks only about frames of this thread, whose classes cannot be unloaded.
        let (name, file) = unsafe {
            jvmti!(jvmti, 65, method => usize, &raw mut class => *mut Ref)?;
            let name = |out| jvmti!(jvmti, 64, method => usize, out => Out, null_mut() => Out, null_mut() => Out);
            (
                jvmti.text(name),
                jvmti.text(|out| jvmti!(jvmti, 50, class => Ref, out => Out)),
            )
        };
        let class_name = jvmti.class_name(class);
        jni.forget(class);
        // A lambda's class is hidden, as in a stack trace, and only such a name has a dot.
        let is_shown = |name: &String| name != crate::HOOK_NAME && !name.contains('.');
        Some(Entry::Frame {
            class: class_name.filter(is_shown)?,
            method: name?,
            file: file.unwrap_or_default(),
            line: jvmti.line(frame).unwrap_or(0),
            native: offset < 0,
        })
    }

    fn class(&self) -> String {
        let Self(jvmti, jni, object) = *self;
        // SAFETY: rules 1 and 2 (GetObjectClass), and the object is not null.
        let class = unsafe { call!(jni.0, 31, (object => Ref) -> Ref) };
        let name = jvmti.class_name(class);
        jni.forget(class);
        name.unwrap_or_default()
    }
}
