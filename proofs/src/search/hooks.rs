//! The process's panic hook. A panic inside an execution becomes part of a finding, so it is not
//! printed; any other panic is printed as before.

use std::{panic, sync::Once};

use shuttle::scheduler::RoundRobinScheduler;

use super::under_shuttle;
use crate::checker::execution;

pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // shuttle's first run installs a hook that decorates every later panic, so it is made to
        // install it now, and that is dropped.
        let plain = panic::take_hook();
        shuttle::Runner::new(RoundRobinScheduler::new(1), under_shuttle::config()).run(|| ());
        drop(panic::take_hook());
        panic::set_hook(Box::new(move |info| {
            let place = info.location().map(Into::into);
            if execution::try_with(|it| it.log.began_to_panic(it.current, place)).is_none() {
                plain(info);
            }
        }));
    });
}
