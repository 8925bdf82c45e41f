//! The few calls of the `generator` crate that loom 0.7.3 makes, on stacks that are used again.
//!
//! loom makes a generator for each of its threads in each execution. The real crate maps, guards
//! and unmaps a stack for each, and ends it with a panic. That is most of the time of a check, and
//! checks in one process queue for the kernel's lock on its mappings.
//!
//! The workspace patches this in. loom alone decides who runs, so a search is the same either way,
//! and a crate that depends on pinproof gets the real `generator`.

use std::{
    cell::{Cell, RefCell},
    marker::PhantomData,
    ptr,
};

use corosensei::{Coroutine, Yielder, stack::DefaultStack};

/// What loom sends to a generator: the code of a thread.
type Job = Option<Box<dyn FnOnce()>>;

/// As in the real crate, so that what fits here fits there.
const STACK_BYTES: usize = 32 << 10;

thread_local! {
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
    /// That of the generator that is running on this OS thread, or null.
    static YIELDER: Cell<*const Yielder<Option<Job>, ()>> = const { Cell::new(ptr::null()) };
}

/// One of loom's threads. The parameters are there only because loom spells them out.
pub struct Generator<'a, A, T> {
    /// `None` once it has returned.
    coroutine: Option<Coroutine<Option<Job>, (), ()>>,
    job: Option<Job>,
    has_usual_stack: bool,
    spelling: PhantomData<&'a (A, T)>,
}

/// Makes generators.
pub struct Gn;

#[expect(clippy::new_ret_no_self, reason = "loom calls it by this name")]
impl Gn {
    /// One that will run `body` from its first resume.
    pub fn new(body: impl FnOnce() + 'static) -> Generator<'static, Job, ()> {
        let stack = SPARE_STACKS.with_borrow_mut(Vec::pop);
        Generator::on(stack.unwrap_or_else(|| map(STACK_BYTES)), true, body)
    }

    /// The same, on a stack of so many `words`.
    pub fn new_opt(words: usize, body: impl FnOnce() + 'static) -> Generator<'static, Job, ()> {
        Generator::on(map(words.saturating_mul(size_of::<usize>())), false, body)
    }
}

fn map(bytes: usize) -> DefaultStack {
    DefaultStack::new(bytes).expect("the system has room for a stack")
}

impl Generator<'static, Job, ()> {
    fn on(stack: DefaultStack, has_usual_stack: bool, body: impl FnOnce() + 'static) -> Self {
        let coroutine = Coroutine::with_stack(stack, move |yielder, _| {
            YIELDER.set(yielder);
            body();
        });
        Self {
            coroutine: Some(coroutine),
            job: None,
            has_usual_stack,
            spelling: PhantomData,
        }
    }

    /// Makes [`yield_`] return `job` at the next resume.
    pub fn set_para(&mut self, job: Job) {
        self.job = Some(job);
    }

    /// Runs it until it yields or returns. A panic in it goes on in the caller.
    #[inline]
    pub fn resume(&mut self) {
        struct Restore(*const Yielder<Option<Job>, ()>);
        impl Drop for Restore {
            fn drop(&mut self) {
                YIELDER.set(self.0);
            }
        }
        let _restore = Restore(YIELDER.get());
        if let Some(coroutine) = &mut self.coroutine {
            coroutine.resume(self.job.take());
        }
        if let Some(ended) = self.coroutine.take_if(|it| it.done())
            && self.has_usual_stack
        {
            SPARE_STACKS.with_borrow_mut(|spare| spare.push(ended.into_stack()));
        }
    }

    /// Whether it has returned.
    pub fn is_done(&self) -> bool {
        self.coroutine.is_none()
    }
}

impl<A, T> Drop for Generator<'_, A, T> {
    /// A panic that leaves loom abandons the other threads. The real crate unwinds them, and
    /// pinproof's tasks then step off their own stacks first, which comes to the same.
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::mem::forget(self.coroutine.take());
        }
    }
}

/// Suspends the running generator, and returns the job that it is resumed with.
#[inline]
pub fn yield_((): ()) -> Option<Job> {
    // SAFETY: a yielder lives as long as its generator's body. Only that body puts it here, and
    // `resume` takes it away whenever the body suspends, returns or panics.
    let yielder = unsafe { YIELDER.get().as_ref() }.expect("a generator is running");
    let job = yielder.suspend(());
    YIELDER.set(yielder);
    job
}

/// Suspends the running generator.
#[inline]
pub fn yield_with((): ()) {
    yield_(());
}

/// Ends the body of a generator.
#[macro_export]
macro_rules! done {
    () => {
        return
    };
}

#[cfg(test)]
mod tests {
    use std::{
        panic::{AssertUnwindSafe, catch_unwind},
        rc::Rc,
    };

    use super::*;

    #[test]
    fn a_finished_generator_leaves_its_stack_to_the_next() {
        let place_of_a_local = || {
            let place = Rc::new(Cell::new(0));
            let noted = place.clone();
            let mut generator = Gn::new(|| yield_(()).flatten().expect("a job was set")());
            generator.resume();
            generator.set_para(Some(Box::new(move || {
                let local = 0_u8;
                noted.set(ptr::from_ref(&local).addr());
            })));
            assert!(!generator.is_done());
            generator.resume();
            assert!(generator.is_done());
            assert_eq!(SPARE_STACKS.with_borrow(Vec::len), 1);
            place.get()
        };
        assert_eq!(place_of_a_local(), place_of_a_local());
    }

    #[test]
    fn a_panic_reaches_the_resumer_and_leaves_no_generator_running() {
        let mut generator = Gn::new(|| std::panic::resume_unwind(Box::new(7_u8)));
        let payload = catch_unwind(AssertUnwindSafe(|| generator.resume())).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&7_u8));
        assert!(YIELDER.get().is_null());
    }
}
