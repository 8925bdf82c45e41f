//! Locals, scoped values and structured scopes.

use std::{cell::Cell, panic};

use pinproof_runtime::{
    Config, Interrupted, JoinError, Latch, Local, Scope, ScopedValue, Thread, continuation::Pages,
    scope::Failure,
};

use crate::{
    AGES, BRIEFLY, Log, OnDrop, asleep, blocked, fail, join_all, one_carrier, runtime, until, with,
};

static NUMBER: Local<Cell<usize>> = Local::new(Cell::default);
static USER: ScopedValue<&str> = ScopedValue::new();

#[test]
fn locals_and_scoped_values_follow_a_thread_to_another_carrier() {
    let runtime = runtime(Config::default().carriers(2).eager_freeze(Pages::Scribble));
    let hold_a_carrier = || blocked(&runtime, || Thread::native(Thread::park));
    let first_holder = hold_a_carrier();
    let traveller = blocked(&runtime, || {
        USER.bind("duke", || {
            NUMBER.with(|number| {
                let carrier = Thread::current_carrier_id();
                number.set(7);
                Thread::park();
                assert_ne!(Thread::current_carrier_id(), carrier);
                (number.get(), NUMBER.with(Cell::get), USER.get())
            })
        })
    });
    let stranger = runtime.spawn(|| (NUMBER.with(Cell::get), USER.get()));
    assert_eq!(stranger.join().unwrap(), (0, None));
    hold_a_carrier();
    first_holder.thread().unpark();
    traveller.thread().unpark();
    assert_eq!(traveller.join().unwrap(), (7, 7, Some("duke")));
}

#[test]
fn a_local_is_dropped_on_its_thread_before_a_join_returns() {
    static GUARD: Local<Cell<Option<Box<dyn Send>>>> = Local::new(Cell::default);
    let (runtime, log) = (one_carrier(), Log::default());
    let body = with!(log => {
        let (log, me) = (log.clone(), Thread::current_id());
        // It blocks, and uses another local.
        let guard = OnDrop(move || {
            Thread::sleep(BRIEFLY).unwrap();
            log.note(NUMBER.with(Cell::get) + usize::from(Thread::current_id() == me));
        });
        GUARD.with(|slot| slot.set(Some(Box::new(guard))));
    });
    runtime.spawn(body.clone()).join().unwrap();
    runtime
        .builder()
        .platform()
        .spawn(body.clone())
        .join()
        .unwrap();
    std::thread::spawn(body).join().unwrap();
    assert_eq!(log.entries(), [1; 3]);

    let exploding = || GUARD.with(|slot| slot.set(Some(Box::new(OnDrop(fail)))));
    join_all([runtime.spawn(exploding), runtime.spawn(exploding)]);
}

#[test]
fn a_binding_nests_and_ends_with_its_call() {
    USER.bind("outer", || {
        assert_eq!(USER.bind("inner", || USER.get()), Some("inner"));
        panic::catch_unwind(|| USER.bind("inner", fail)).unwrap_err();
        assert_eq!(USER.get(), Some("outer"));
    });
    assert_eq!(USER.get(), None);
}

#[test]
fn a_scope_s_children_inherit_scoped_values_and_nothing_else_does() {
    let look = || Ok::<_, ()>((USER.get(), NUMBER.with(Cell::get)));
    let runtime = one_carrier();
    let owner = runtime.spawn(move || {
        USER.bind("duke", || {
            NUMBER.with(|number| number.set(7));
            Scope::run(|scope| {
                let child = scope.fork(look);
                let grandchild =
                    scope.fork(move || Scope::run(|inner| inner.fork(look).join()).or(Err(())));
                Ok([
                    child.join()?,
                    grandchild.join()?,
                    Thread::spawn(look).join().unwrap().unwrap(),
                ])
            })
        })
    });
    assert_eq!(
        owner.join().unwrap().unwrap(),
        [(Some("duke"), 0), (Some("duke"), 0), (None, 0)]
    );
}

#[test]
fn a_scope_waits_for_children_that_nobody_joins() {
    let (runtime, log) = (one_carrier(), Log::default());
    let outcome = Scope::<Interrupted>::run(|scope| {
        for n in 0..200 {
            scope.fork_with(
                runtime.builder(),
                with!(log => Thread::sleep(BRIEFLY).map(|()| log.note(n))),
            );
        }
        Ok(7)
    });
    assert_eq!((outcome.unwrap(), log.entries().len()), (7, 200));
}

type Words = Failure<&'static str>;

/// Runs a scope in which one child sleeps until it is interrupted, and `rest` does the rest.
/// Returns how the scope ended, once that child has.
fn beside_a_sleeper(
    rest: impl FnOnce(&Scope<&'static str>) -> Result<(), Words> + Send + 'static,
) -> Result<Result<(), Words>, JoinError> {
    let (runtime, log) = (one_carrier(), Log::default());
    let owner = runtime.spawn(with!(log => Scope::run(|scope| {
        scope.fork(move || {
            assert_eq!(Thread::sleep(AGES), Err(Interrupted));
            Thread::sleep(BRIEFLY).unwrap();
            log.note(1);
            Err::<(), _>("cancelled")
        });
        rest(scope)
    })));
    let outcome = owner.join();
    assert_eq!(log.entries(), [1]);
    outcome
}

#[test]
fn the_first_failure_of_any_kind_cancels_the_rest_and_is_the_result() {
    let error = beside_a_sleeper(|scope| scope.fork(|| Err("sold out")).join());
    assert!(matches!(error, Ok(Err(Failure::Failed("sold out")))));

    let panic = beside_a_sleeper(|scope| scope.fork(|| Ok::<fn(), _>(fail).map(|it| it())).join());
    assert!(matches!(
        panic,
        Ok(Err(Failure::Died(JoinError::Panicked(_))))
    ));

    let own_error = beside_a_sleeper(|_| Err(Failure::Failed("changed my mind")));
    assert!(matches!(
        own_error,
        Ok(Err(Failure::Failed("changed my mind")))
    ));

    let own_panic = beside_a_sleeper(|_| Ok::<fn(), _>(fail).map(|it| it()));
    assert!(matches!(own_panic, Err(JoinError::Panicked(_))));

    let interrupt = beside_a_sleeper(|_| {
        let owner = Thread::current();
        Thread::spawn(move || owner.interrupt());
        Ok(())
    });
    assert!(matches!(interrupt, Ok(Err(Failure::Interrupted))));
}

#[test]
fn a_fork_after_a_failure_never_runs() {
    let log = Log::default();
    let late = with!(log => Ok::<_, &str>(1).map(|n| log.note(n)));
    let outcome = beside_a_sleeper(|scope| {
        let _: Result<(), Words> = scope.fork(|| Err("sold out")).join();
        assert!(matches!(scope.fork(late).join(), Err(Words::Cancelled)));
        Ok(())
    });
    assert!(matches!(outcome, Ok(Err(Failure::Failed("sold out")))));
    assert_eq!(log.entries(), []);
}

#[test]
fn cancellation_goes_down_through_nested_scopes() {
    fn nest(depth: u32, bottom: Latch) -> Result<(), Failure<()>> {
        if depth == 0 {
            bottom.count_down();
            return Ok(Thread::sleep(AGES)?);
        }
        Scope::run(|scope| {
            scope
                .fork(move || nest(depth - 1, bottom).or(Err(())))
                .join()
        })
    }
    let (runtime, bottom) = (one_carrier(), Latch::new(1));
    let owner = asleep(&runtime, runtime.spawn(with!(bottom => nest(50, bottom))));
    bottom.wait().unwrap();
    owner.thread().interrupt();
    assert!(matches!(owner.join(), Ok(Err(Failure::Interrupted))));
    until(|| runtime.dump().threads.is_empty());
}
