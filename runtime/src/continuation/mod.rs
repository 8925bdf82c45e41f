//! A computation on a stack of its own, which can stop, move to another OS thread and go on.
//!
//! A switch copies nothing. Freezing copies the live bytes of a suspended stack to the heap, and
//! thawing copies them back to the same address, since Rust frames point into themselves.
//!
//! ```text
//! limit           saved stack pointer          top
//!   |      dead        |          live          |
//!                      |<--- frozen to heap --->|
//! ```

mod packed;
pub(crate) mod stack;

use std::{
    io,
    mem::{self, MaybeUninit},
    ptr, slice,
};

use corosensei::{Coroutine, CoroutineResult, Yielder, stack::StackPointer};

use packed::Packed;
pub(crate) use packed::Patterns;
use stack::Stack;

/// The size of a stack's address range unless one is asked for. Only touched pages use memory.
pub const DEFAULT_STACK_SIZE: usize = 256 << 10;

/// A suspended computation that takes an `In` at each resume and gives an `Out` at each suspend.
///
/// Dropping one that has not finished unwinds its stack.
///
/// ```
/// use pinproof_runtime::continuation::{Continuation, Pages};
///
/// // SAFETY: the body keeps nothing of an OS thread, and lends nothing from its stack.
/// let mut doubler = unsafe {
///     Continuation::new(|suspender, mut n: u32| loop {
///         n = suspender.suspend(2 * n);
///     })
/// }?;
/// assert_eq!(doubler.resume(1), Some(2));
/// doubler.freeze(Pages::Release);
/// let elsewhere = std::thread::spawn(move || doubler.resume(21));
/// assert_eq!(elsewhere.join().unwrap(), Some(42));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Continuation<In, Out> {
    // Declared first, so that it unwinds before the stack goes back to its pool.
    coroutine: Coroutine<In, Out, (), Top>,
    frames: Frames,
    stack: Stack,
}

/// Where the live frames are.
enum Frames {
    /// On the stack. The last freeze may have left a chunk for the next.
    Home(Chunk),
    /// Frozen. `keep` says whether the chunk outlasts the thaw.
    Whole {
        chunk: Chunk,
        keep: bool,
    },
    Packed(Packed),
}

type Chunk = Box<[MaybeUninit<u8>]>;

// SAFETY: the body is `Send`, and by the crate's contract its frames hold nothing that belongs to
// one OS thread.
unsafe impl<In: Send, Out: Send> Send for Continuation<In, Out> {}

/// How a continuation's body suspends itself. It cannot leave that body's OS thread of the moment:
///
/// ```compile_fail,E0277
/// fn share<T: Sync>() {}
/// share::<pinproof_runtime::continuation::Suspender<(), ()>>();
/// ```
#[repr(transparent)]
pub struct Suspender<In, Out>(Yielder<In, Out>);

impl<In, Out> Suspender<In, Out> {
    /// Makes `resume` return `value`, and returns what the next `resume` is given.
    #[inline(always)]
    pub fn suspend(&self, value: Out) -> In {
        self.0.suspend(value)
    }
}

/// What a freeze does with the stack that it has copied. Unless it releases the pages, it keeps
/// its chunk too, for the next freeze at the same depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pages {
    /// Gives its pages back to the system.
    Release,
    /// Leaves it alone.
    Keep,
    /// Overwrites it, so that a check notices any byte that a thaw fails to bring back.
    Scribble,
}

impl<In: 'static, Out: 'static> Continuation<In, Out> {
    /// A continuation that will run `body` from its first resume.
    ///
    /// # Safety
    ///
    /// `body` keeps [the contract](crate#the-contract).
    pub unsafe fn new(
        body: impl FnOnce(&Suspender<In, Out>, In) + Send + 'static,
    ) -> io::Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::with_stack_size(DEFAULT_STACK_SIZE, body) }
    }

    /// The same, on a stack of `size` bytes, rounded up to a power of two from 64 KiB to 1 GiB.
    ///
    /// # Safety
    ///
    /// `body` keeps [the contract](crate#the-contract).
    pub unsafe fn with_stack_size(
        size: usize,
        body: impl FnOnce(&Suspender<In, Out>, In) + Send + 'static,
    ) -> io::Result<Self> {
        Ok(Self::on(Stack::take(size)?, body))
    }

    /// Whoever calls this answers for the contract.
    #[inline]
    pub(crate) fn on<F>(stack: Stack, body: F) -> Self
    where
        F: FnOnce(&Suspender<In, Out>, In) + Send + 'static,
    {
        fn start<In: 'static, Out: 'static>(
            top: Top,
            body: impl FnOnce(&Suspender<In, Out>, In) + 'static,
        ) -> Coroutine<In, Out, (), Top> {
            Coroutine::with_stack(top, move |yielder: &Yielder<In, Out>, input| {
                // SAFETY: `Suspender` is a transparent wrapper of `Yielder`.
                body(unsafe { &*ptr::from_ref(yielder).cast() }, input);
            })
        }
        let top = Top {
            top: stack.top(),
            limit: stack.limit(),
        };
        // corosensei refuses to put more than 1 KiB on a new stack.
        let coroutine = if size_of::<F>() + align_of::<F>() <= 512 {
            start(top, body)
        } else {
            start(top, Box::new(body))
        };
        Self {
            coroutine,
            frames: Frames::Home(Box::default()),
            stack,
        }
    }
}

impl<In, Out> Continuation<In, Out> {
    /// Runs until the body suspends, or returns (`None`). Thaws first if need be.
    ///
    /// # Panics
    ///
    /// If the body panics, or has finished already.
    #[inline(always)]
    pub fn resume(&mut self, input: In) -> Option<Out> {
        if self.is_frozen() {
            self.thaw();
        }
        match self.coroutine.resume(input) {
            CoroutineResult::Yield(output) => Some(output),
            CoroutineResult::Return(()) => None,
        }
    }

    /// Whether the body has returned or panicked.
    pub fn is_done(&self) -> bool {
        self.coroutine.done()
    }

    /// How many bytes of its stack are on the heap, if it is frozen.
    pub fn frozen_bytes(&self) -> Option<usize> {
        match &self.frames {
            Frames::Home(_) => None,
            Frames::Whole { chunk, .. } => Some(chunk.len()),
            Frames::Packed(packed) => Some(packed.len() * size_of::<usize>()),
        }
    }

    #[inline(always)]
    fn is_frozen(&self) -> bool {
        !matches!(self.frames, Frames::Home(_))
    }

    /// Copies the live frames to a heap chunk of their size. It does nothing to a continuation
    /// that is frozen or done, or that was suspended from inside another continuation.
    pub fn freeze(&mut self, pages: Pages) {
        let Some(lowest) = self.saved_stack_pointer() else {
            return;
        };
        let Frames::Home(spare) = &mut self.frames else {
            return;
        };
        let live = ptr::with_exposed_provenance_mut::<MaybeUninit<u8>>(lowest);
        // SAFETY: these bytes are inside our stack, which is suspended; by the contract nobody
        // else uses them.
        let live = unsafe { slice::from_raw_parts_mut(live, self.stack.top() - lowest) };
        let mut chunk = mem::take(spare);
        if chunk.len() != live.len() {
            chunk = Box::new_uninit_slice(live.len());
        }
        chunk.copy_from_slice(live);
        let keep = pages != Pages::Release;
        self.frames = Frames::Whole { chunk, keep };
        match pages {
            // SAFETY: every live byte is in the chunk, and each way back to the frames thaws first.
            Pages::Release => unsafe { self.stack.release_pages() },
            Pages::Keep => {}
            Pages::Scribble => live.fill(MaybeUninit::new(0xA5)),
        }
    }

    /// Freezes into as little memory as can be. The pages go at the next
    /// [`release_vacant`](stack::release_vacant).
    pub(crate) fn freeze_cold(&mut self, patterns: &mut Patterns) {
        if !self.is_frozen() {
            let Some(lowest) = self.saved_stack_pointer() else {
                return;
            };
            let top = self.stack.top();
            let (live, words) = (
                ptr::with_exposed_provenance(lowest),
                (top - lowest) / size_of::<usize>(),
            );
            // SAFETY: as in `freeze`, and both ends are aligned. Padding counts as initialised: the
            // last to have these bytes was the switch, assembly that may have written any of them.
            let live = unsafe { slice::from_raw_parts(live, words) };
            self.frames = Frames::Packed(patterns.pack(live, top));
        }
        // SAFETY: every live byte is in the chunk, and each way back to the frames thaws first.
        unsafe { self.stack.vacate() };
    }

    /// Copies frozen frames back to the address that they left.
    #[inline(never)]
    pub fn thaw(&mut self) {
        let Some(bytes) = self.frozen_bytes() else {
            return;
        };
        self.stack.occupy();
        let top = self.stack.top();
        let home = ptr::with_exposed_provenance_mut::<MaybeUninit<u8>>(top - bytes);
        let spare = match &mut self.frames {
            Frames::Whole { chunk, keep } => {
                // SAFETY: the chunk came from exactly these bytes of our stack, which is suspended.
                unsafe { ptr::copy_nonoverlapping(chunk.as_ptr(), home, bytes) };
                keep.then(|| mem::take(chunk))
            }
            Frames::Packed(packed) => {
                for (index, word) in packed.unpack(top).enumerate() {
                    // SAFETY: the same.
                    unsafe { home.cast::<usize>().add(index).write(word) };
                }
                None
            }
            Frames::Home(_) => unreachable!("it is frozen"),
        };
        self.frames = Frames::Home(spare.unwrap_or_default());
    }

    /// corosensei does not tell where a coroutine stopped. But of its fields just two point inside
    /// the stack, the first stack pointer and the saved one, and the saved one is never the higher.
    fn saved_stack_pointer(&self) -> Option<usize> {
        const { assert!(size_of::<Coroutine<In, Out, (), Top>>() == size_of::<[usize; 5]>()) };
        // SAFETY: the pinned version's fields are the two words of `Top`, two stack pointers and
        // a function pointer. By the assertion there is nothing else, so no padding.
        let words: [usize; 5] = unsafe { ptr::from_ref(&self.coroutine).cast::<[_; 5]>().read() };
        let inside = self.stack.limit() + 1..self.stack.top();
        let mut pointers = words.into_iter().filter(|word| inside.contains(word));
        Some(pointers.next()?.min(pointers.next()?))
    }
}

impl<In, Out> Drop for Continuation<In, Out> {
    #[inline]
    fn drop(&mut self) {
        if self.is_frozen() {
            self.thaw();
        }
    }
}

/// A [`Stack`]'s bounds, as corosensei wants them.
struct Top {
    top: usize,
    limit: usize,
}

// SAFETY: both come from a `Stack`, which is aligned, has a guard below `limit`, and outlives the
// coroutine.
unsafe impl corosensei::stack::Stack for Top {
    #[inline]
    fn base(&self) -> StackPointer {
        // SAFETY: the top of a mapping is not address 0.
        unsafe { StackPointer::new_unchecked(self.top) }
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.limit).expect("a guard page lies below")
    }
}
