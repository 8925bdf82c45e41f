//! What a step touches.

use crate::{Action, Name};

impl Action {
    /// The objects and threads that it names, the one that it is about first.
    pub fn objects(&self) -> impl Iterator<Item = &Name> + Clone {
        use Action::*;
        let (named, reads) = match self {
            Read { reads } | Assert { reads } => ([None, None], &reads[..]),
            Await { object, lock, .. } | Signal { object, lock, .. } => {
                ([Some(object), Some(lock)], &[][..])
            }
            Enter { object }
            | Exit { object }
            | Lock { object }
            | Unlock { object }
            | ReadLock { object }
            | ReadUnlock { object }
            | WriteLock { object }
            | WriteUnlock { object }
            | Acquire { object }
            | Release { object }
            | CountDown { object }
            | Put { object }
            | Take { object }
            | Start { object }
            | Join { object }
            | Init { object }
            | Initialised { object }
            | Write { object }
            | Unpark { object }
            | Interrupt { object }
            | Acquired { object }
            | Released { object }
            | Wait { object, .. }
            | Notify { object, .. }
            | TryLock { object, .. }
            | TryAcquire { object, .. }
            | AwaitLatch { object, .. }
            | Add { object, .. }
            | CompareAndSet { object, .. }
            | Atomic { object, .. }
            | Access { object, .. }
            | Call { object, .. } => ([Some(object), None], &[][..]),
            Mount { .. }
            | End
            | Retry
            | Timeout
            | Resume
            | LoseFavour
            | Sleep
            | Yield
            | SocketIo
            | FileIo
            | SystemIo
            | Maybe
            | Park { .. }
            | Fence { .. }
            | Spin
            | Note { .. }
            | Fail => ([None, None], &[][..]),
        };
        let read = reads.iter().map(|it| &it.object);
        named.into_iter().flatten().chain(read)
    }

    /// Whether it goes on with what its thread's step before began.
    pub const fn continues(&self) -> bool {
        matches!(
            self,
            Self::Mount { .. } | Self::Retry | Self::Timeout | Self::Resume | Self::LoseFavour
        )
    }
}
