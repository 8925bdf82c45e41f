//! Keeps each thread's steps together, where nobody could tell the difference.

use pinproof_models::report::{Action, Step};

/// Mounts each thread as late as it can be, and ends it as early. Its carrier is its own meanwhile.
pub fn tidy(trace: &mut [Step]) {
    for at in (0..trace.len()).rev() {
        let (step, later) = (&trace[at], &trace[at + 1..]);
        if matches!(step.action, Action::Mount { .. })
            && let Some(gap) = later.iter().position(|it| it.thread == step.thread)
        {
            trace[at..=at + gap].rotate_left(1);
        }
    }
    for at in 0..trace.len() {
        let step = &trace[at];
        let comes_first = |it: &Step| {
            it.thread == step.thread
                || matches!(&it.action, Action::Join { object } if *object == step.thread)
        };
        if step.action == Action::End
            && let Some(before) = trace[..at].iter().rposition(comes_first)
        {
            trace[before + 1..=at].rotate_right(1);
        }
    }
}
