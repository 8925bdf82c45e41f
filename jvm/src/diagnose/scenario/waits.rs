//! Each kind of wait as code, with the code that ends it.

use super::script::{Code, Script, block, method_name, place, remark};
use crate::diagnose::known::Need;
use crate::diagnose::snapshot::{Group, activity::Activity};

pub struct Wait {
    /// What the waiting threads do.
    pub waits: Code,
    /// What another thread does to let them go on, if they need one.
    pub ends: Code,
}

fn lines<const N: usize>(lines: [&str; N], name: &str) -> Code {
    lines.iter().map(|it| it.replace('@', name)).collect()
}

/// Declares what `group` waits on. `times` is how often its code will run, as an expression.
pub fn declare(script: &mut Script, group: &Group<'_>, activity: Activity, times: &str) -> Wait {
    let method = method_name(group.site());
    let object = |script: &mut Script, role: &str, declaration: &str| {
        let name = script.name(method, role);
        script.declare(&declaration.replace('@', &name));
        name
    };
    let hold = remark(
        "sleep()",
        "GUESS: it blocks, and so unmounts, before it lets go",
    );
    let (mut waits, ends) = match activity.need() {
        Some(Need::Lock) => {
            let it = object(script, "lock", "lock @");
            (
                lines(["@.lock()", "@.unlock()"], &it),
                lines(["@.lock()", &hold, "@.unlock()"], &it),
            )
        }
        Some(need @ (Need::ReadLock | Need::WriteLock)) => {
            let it = object(script, "lock", "rwlock @");
            let waits = match need {
                Need::ReadLock => ["@.readLock()", "@.readUnlock()"],
                _ => ["@.writeLock()", "@.writeUnlock()"],
            };
            (
                lines(waits, &it),
                lines(["@.writeLock()", &hold, "@.writeUnlock()"], &it),
            )
        }
        Some(need @ (Need::Permit | Need::Pooled)) => {
            let it = object(
                script,
                if need == Need::Pooled {
                    "pool"
                } else {
                    "permits"
                },
                "semaphore @ = 1 // GUESS: the number of permits",
            );
            (
                lines(["@.acquire()", "@.release()"], &it),
                lines(["@.acquire()", &hold, "@.release()"], &it),
            )
        }
        Some(Need::Monitor) => {
            let enter = format!("synchronized ({})", object(script, "monitor", "monitor @"));
            (vec![format!("{enter} {{ }}")], block(&enter, vec![hold]))
        }
        Some(Need::Notify) => {
            let monitor = object(script, "monitor", "monitor @");
            let (enter, ready) = (
                format!("synchronized ({monitor})"),
                object(script, "ready", "int @ = 0"),
            );
            let waits = block(
                &enter,
                vec![format!("while ({ready} == 0) {{ {monitor}.wait() }}")],
            );
            (
                waits,
                block(
                    &enter,
                    vec![format!("{ready} = 1"), format!("{monitor}.notifyAll()")],
                ),
            )
        }
        Some(Need::Condition) => {
            let lock = object(script, "lock", "lock @");
            let changed = object(script, "changed", &format!("condition @ on {lock}"));
            let ready = object(script, "ready", "int @ = 0");
            let waits = format!("while ({ready} == 0) {{ {changed}.await() }}");
            let signals = format!("{ready} = 1; {changed}.signalAll()");
            (
                lines(["@.lock()", &waits, "@.unlock()"], &lock),
                lines(["@.lock()", &signals, "@.unlock()"], &lock),
            )
        }
        Some(Need::Item) => {
            let it = object(script, "queue", "queue @ = 1 // GUESS: the capacity");
            (
                lines(["@.take()"], &it),
                vec![format!("repeat ({times}) {{ {it}.put() }}")],
            )
        }
        Some(Need::Room) => {
            let it = object(script, "queue", "queue @ = 1 // GUESS: the capacity");
            (
                lines(["repeat (2) { @.put() }"], &it),
                vec![format!("repeat (2 * ({times})) {{ {it}.take() }}")],
            )
        }
        Some(Need::Latch | Need::Future | Need::Join | Need::Unpark | Need::Class) => {
            let it = object(script, "done", "latch @ = 1");
            (lines(["@.await()"], &it), lines(["@.countDown()"], &it))
        }
        None if activity == Activity::Spinning || activity == Activity::Unclear => {
            let it = object(
                script,
                "flag",
                "int @ = 0 // GUESS: what the loop waits for",
            );
            let lap = if group.activity == Activity::Spinning && group.calls("yield") {
                "yield() "
            } else {
                ""
            };
            (
                vec![format!("while ({it} == 0) {{ {lap}}}")],
                lines(["@ = 1"], &it),
            )
        }
        None => {
            let call = match activity {
                Activity::Socket | Activity::Selecting => "socketIo()",
                Activity::Native => "fileIo()",
                Activity::Sleeping => "sleep()",
                _ => "yield()",
            };
            (vec![call.to_owned()], Vec::new())
        }
    };
    let timeout = match activity {
        Activity::TimedWaiting(_) => "; without its timeout, to show what that hides",
        _ => "",
    };
    waits[0] = remark(&waits[0], &format!("{}{timeout}", place(group.site())));
    Wait { waits, ends }
}
