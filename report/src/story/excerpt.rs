//! Which statement of a scenario's line a step belongs to, since one line often has several.

use itertools::Itertools;
use pinproof_core::analysis::root;

use crate::Action;

/// Words that the statement is likely to have: its object, and its keywords or methods.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clue<'a>(&'a str, &'static [&'static str]);

impl<'a> Clue<'a> {
    /// None if `action` goes on with the statement of its thread's step before.
    pub fn of(action: &'a Action) -> Option<Self> {
        let (object, words): (&str, &[&str]) = match action {
            Action::Mount { .. }
            | Action::Retry
            | Action::Timeout
            | Action::Resume
            | Action::LoseFavour => return None,
            Action::Enter { object } | Action::Exit { object } => (object, &["synchronized"]),
            Action::Wait { object, .. } => (object, &["wait"]),
            Action::Notify { object, .. } => (object, &["notify", "notifyAll"]),
            Action::Lock { object } => (object, &["lock"]),
            Action::TryLock { object, .. } => (object, &["tryLock"]),
            Action::Unlock { object } => (object, &["unlock"]),
            Action::Await { object, .. } | Action::AwaitLatch { object, .. } => {
                (object, &["await"])
            }
            Action::Signal { object, .. } => (object, &["signal", "signalAll"]),
            Action::ReadLock { object } => (object, &["readLock"]),
            Action::ReadUnlock { object } => (object, &["readUnlock"]),
            Action::WriteLock { object } => (object, &["writeLock"]),
            Action::WriteUnlock { object } => (object, &["writeUnlock"]),
            Action::Acquire { object } => (object, &["acquire"]),
            Action::TryAcquire { object, .. } => (object, &["tryAcquire"]),
            Action::Release { object } => (object, &["release"]),
            Action::CountDown { object } => (object, &["countDown"]),
            Action::Put { object } => (object, &["put", "offer"]),
            Action::Take { object } => (object, &["take", "poll"]),
            Action::Start { object } => (object, &["start"]),
            Action::Join { object } => (object, &["join"]),
            Action::Init { object } => (object, &["init"]),
            Action::CompareAndSet { object, .. } => (object, &["compareAndSet"]),
            Action::Write { object } | Action::Add { object, .. } => (object, &[]),
            Action::Read { reads } => (reads.first().map_or("", |it| &it.object), &[]),
            Action::Assert { .. } => ("", &["assert"]),
            Action::Maybe => ("", &["maybe"]),
            Action::Sleep => ("", &["sleep"]),
            Action::Yield => ("", &["yield", "sleep"]),
            Action::SocketIo => ("", &["socketIo"]),
            Action::FileIo => ("", &["fileIo"]),
            _ => ("", &[]),
        };
        Some(Self(root(object), words))
    }

    /// The one part of `line` that fits best, or all of it if that is in doubt.
    pub fn excerpt(self, line: &str) -> &str {
        let fit = |part: &&str| {
            let words = part.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '$');
            let words = words.filter(|word| !word.is_empty()).collect_vec();
            usize::from(words.contains(&self.0))
                + usize::from(self.1.iter().any(|it| words.contains(it)))
        };
        let code = line.split("//").next().unwrap_or(line);
        match code.split(['{', '}', ';']).max_set_by_key(fit)[..] {
            [best] if fit(&best) > 0 => best.trim(),
            _ => line,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_is_picked_only_if_no_other_fits_as_well() {
        let excerpt = |action: Action, line| Clue::of(&action).unwrap().excerpt(line);
        let line = "synchronized (m[id]) { l.lock(); sleep(); sleep(5); l.unlock() } // l.lock()";
        assert_eq!(
            excerpt(
                Action::Enter {
                    object: "m[1]".into()
                },
                line
            ),
            "synchronized (m[id])"
        );
        assert_eq!(
            excerpt(Action::Lock { object: "l".into() }, line),
            "l.lock()"
        );
        assert_eq!(
            excerpt(Action::Unlock { object: "l".into() }, line),
            "l.unlock()"
        );
        assert_eq!(excerpt(Action::Sleep, line), line);
        assert_eq!(excerpt(Action::FileIo, line), line);
    }
}
