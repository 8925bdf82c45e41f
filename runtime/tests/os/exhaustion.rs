//! Running out of stack, of address space and of guard pages, each in a process of its own.

use std::{
    env,
    hint::black_box,
    os::unix::process::ExitStatusExt,
    process::{Command, Output},
};

use pinproof_runtime::{Config, Continuation, Runtime, Thread};

use crate::{blocked, one_carrier, runtime};

/// Runs the calling test again in a child process, where this runs `body` and exits.
pub fn in_child(body: impl FnOnce()) -> (Output, String) {
    const CHILD: &str = "PINPROOF_TEST_CHILD";
    if env::var_os(CHILD).is_some() {
        rlimit::Resource::CORE.set(0, 0).unwrap();
        body();
        std::process::exit(0);
    }
    // Under an emulator, the child needs one too.
    let mut words = env::var_os("PINPROOF_TEST_RUNNER")
        .into_iter()
        .chain([env::current_exe().unwrap().into()]);
    let mut child = Command::new(words.next().unwrap());
    child.args(words);
    child.args([
        "--exact",
        "--nocapture",
        std::thread::current().name().unwrap(),
    ]);
    let output = child.env(CHILD, "").output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, errors)
}

#[track_caller]
fn aborts_with(message: &str, body: impl FnOnce()) {
    let (output, errors) = in_child(body);
    assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{errors}");
    assert!(errors.contains(message), "{errors}");
}

fn recurse(depth: u64) -> u64 {
    match black_box(depth) {
        u64::MAX => 0,
        _ => black_box(recurse(depth + 1)) + 1,
    }
}

#[test]
fn an_overflow_names_the_thread_and_the_size() {
    aborts_with(
        "stack overflow: virtual thread \"parser\" has used up a stack of 256 KiB",
        || {
            let runtime = one_carrier();
            let _ = runtime.builder().name("parser").spawn(|| recurse(0)).join();
        },
    );
}

#[test]
fn a_frame_larger_than_the_stack_cannot_jump_the_guard() {
    aborts_with(
        "stack overflow: a continuation has used up a stack of 64 KiB",
        || {
            #[inline(never)]
            fn huge() {
                black_box(&mut [0_u8; 200 << 10]);
            }
            // SAFETY: the bodies use no thread-local, and lend nothing.
            let make = |_| unsafe { Continuation::<(), ()>::with_stack_size(0, |_, ()| huge()) };
            let mut neighbours: Vec<_> = (0..8).flat_map(make).collect();
            neighbours[7].resume(());
        },
    );
}

fn overflow_after_a_thaw() {
    let runtime = one_carrier();
    let sleeper = |_| {
        blocked(&runtime, || {
            Thread::park();
            recurse(0)
        })
    };
    let last = (0..20).map(sleeper).reduce(|_, later| later).unwrap();
    runtime.trim();
    last.thread().unpark();
    let _ = last.join();
}

#[test]
fn a_thawed_thread_has_its_guard_again() {
    aborts_with("stack overflow: virtual#", overflow_after_a_thaw);
}

#[test]
fn an_os_thread_s_overflow_is_still_reported_by_std() {
    aborts_with("has overflowed its stack", || {
        let runtime = one_carrier();
        let _ = runtime.builder().platform().spawn(|| recurse(0)).join();
    });
}

#[test]
fn impossible_settings_are_refused_at_once() {
    for (config, reason) in [
        (Config::default().stack_size(usize::MAX), "over the limit"),
        (Config::default().carriers(0), "from 1 to 32767 carriers"),
        (
            Config::default().carriers(40_000),
            "from 1 to 32767 carriers",
        ),
        (Config::default().max_pool(0), "from 1 to 32767 carriers"),
    ] {
        // SAFETY: nothing runs on it.
        let error = unsafe { Runtime::new(config) }.err().unwrap();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn a_larger_stack_holds_a_deeper_call() {
    let runtime = runtime(Config::default().carriers(1).stack_size(8 << 20));
    let deep = runtime.spawn(|| black_box(&mut [7_u8; 1 << 20]).len());
    assert_eq!(deep.join().unwrap(), 1 << 20);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::{Read, Write};

    use pinproof_runtime::{JoinError, Scope, scope::Failure};

    use super::*;
    use crate::{Log, OnDrop, io::connection, join_all, with};

    /// Starts `count` threads that park. Those with no stack must fail with `reason`, and the others
    /// and the runtime must go on. Returns how many had one.
    fn exhaust(runtime: &Runtime, count: usize, reason: &str) -> usize {
        let mut threads: Vec<_> = (0..count).map(|_| runtime.spawn(Thread::park)).collect();
        let child = Scope::<()>::run(|scope| scope.fork_with(runtime.builder(), || Ok(())).join());
        assert!(matches!(
            child,
            Err(Failure::Died(JoinError::NotStarted(_)))
        ));
        for refused in threads.extract_if(.., |it| !it.thread().is_alive()) {
            let error = refused.join().unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
        runtime.trim();
        threads.iter().for_each(|it| it.thread().unpark());
        let started = join_all(threads).len();
        assert_eq!(runtime.spawn(|| 7).join().unwrap(), 7);
        started
    }

    #[track_caller]
    fn succeeds(body: impl FnOnce()) {
        let (output, errors) = in_child(body);
        assert!(output.status.success(), "{errors}");
    }

    fn with_room_for_a_few_stacks(carriers: usize) -> Runtime {
        const GIB: u64 = 1 << 30;
        rlimit::Resource::AS.set(8 * GIB, 8 * GIB).unwrap();
        runtime(
            Config::default()
                .carriers(carriers)
                .stack_size(GIB as usize),
        )
    }

    #[test]
    fn with_no_stack_left_destructors_still_run_and_a_pinned_read_still_ends() {
        succeeds(|| {
            let (runtime, [mut near, mut far]) = (with_room_for_a_few_stacks(2), connection());
            let reader = blocked(&runtime, move || Thread::native(|| near.read(&mut [0])));
            let ids = Log::default();
            let spawn = |_| {
                let guard = OnDrop(with!(ids => ids.note(Thread::current_id().get() as usize)));
                runtime.spawn(move || (Thread::park(), guard))
            };
            let mut threads: Vec<_> = (0..20).map(spawn).collect();
            assert!(threads.pop().unwrap().join().is_err());
            // The carrier stands in for them all as one platform thread, and not as a new one each.
            assert!(matches!(ids.entries()[..], [first, .., last] if first == last));
            far.write_all(&[7]).unwrap();
            assert_eq!(reader.join().unwrap().unwrap(), 1);
        });
    }

    #[test]
    fn with_no_address_space_a_thread_fails_to_start_and_the_rest_go_on() {
        succeeds(|| {
            let runtime = with_room_for_a_few_stacks(1);
            let reason = "the thread could not start: no address space is left for another stack";
            assert!((1..8).contains(&exhaust(&runtime, 20, reason)));
        });
    }

    #[test]
    fn under_a_limit_stacks_leave_room_for_the_heap() {
        succeeds(|| {
            let runtime = one_carrier();
            let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
            let mapped = 4096 * statm.split(' ').next().unwrap().parse::<u64>().unwrap();
            let limit = mapped + (1 << 30);
            rlimit::Resource::AS.set(limit, limit).unwrap();
            let started = exhaust(
                &runtime,
                10_000,
                "no address space is left for another stack",
            );
            assert!((1000..10_000).contains(&started), "{started}");
            assert!(Vec::<u8>::new().try_reserve(256 << 20).is_ok());
        });
    }

    /// Makes this process's `madvise(_, _, MADV_GUARD_INSTALL)` fail, as it does before Linux 6.13.
    fn act_as_an_older_linux() {
        use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, seccomp_data};
        let step = |code: u32, k: u32, jf| libc::sock_filter {
            code: code as u16,
            jt: 0,
            jf,
            k,
        };
        let advice = std::mem::offset_of!(seccomp_data, args) as u32 + 2 * 8;
        let mut steps = [
            step(
                BPF_LD | BPF_ABS,
                std::mem::offset_of!(seccomp_data, nr) as u32,
                0,
            ),
            step(BPF_JMP | BPF_JEQ, libc::SYS_madvise as u32, 3),
            step(BPF_LD | BPF_ABS, advice, 0),
            step(BPF_JMP | BPF_JEQ, 102, 1),
            step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EINVAL as u32, 0),
            step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
        ];
        let filter = libc::sock_fprog {
            len: steps.len() as u16,
            filter: steps.as_mut_ptr(),
        };
        // SAFETY: the filter outlives the call that copies it.
        unsafe {
            assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
            assert_eq!(
                libc::prctl(
                    libc::PR_SET_SECCOMP,
                    libc::SECCOMP_MODE_FILTER,
                    &raw const filter
                ),
                0
            );
        }
    }

    #[test]
    fn with_no_guard_page_a_thread_fails_to_start_and_the_rest_go_on() {
        let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap();
        let most = limit.trim().parse::<usize>().unwrap() / 2;
        if most > 600_000 {
            return eprintln!("skipped: {most} stacks would need gigabytes");
        }
        succeeds(|| {
            act_as_an_older_linux();
            let runtime = one_carrier();
            assert!((most * 9 / 10..most).contains(&exhaust(
                &runtime,
                most,
                "raise vm.max_map_count"
            )));
        });
    }

    #[test]
    fn an_ordinary_guard_page_catches_an_overflow_after_a_thaw_too() {
        aborts_with("stack overflow: virtual#", || {
            act_as_an_older_linux();
            overflow_after_a_thaw();
        });
    }
}
