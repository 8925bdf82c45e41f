//! Vector clocks over the tasks of one execution.

/// So many tasks need no allocation.
const INLINE: usize = 6;

/// One event: its task, and its number there, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch {
    pub task: usize,
    pub time: u32,
}

/// An event of each task, or 0. Mostly it stands for all up to that one.
///
/// This is the checker's hottest code, and tests are built with little optimisation, so the usual
/// case has plain loops and no call.
#[derive(Default)]
pub struct VectorClock {
    first: [u32; INLINE],
    rest: Option<Box<[u32]>>,
}

impl Clone for VectorClock {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self {
            first: self.first,
            rest: if self.rest.is_none() {
                None
            } else {
                self.rest.clone()
            },
        }
    }
}

impl VectorClock {
    #[inline]
    pub fn get(&self, task: usize) -> u32 {
        match task < INLINE {
            true => self.first[task],
            false => self.rest().get(task - INLINE).copied().unwrap_or(0),
        }
    }

    #[inline]
    pub fn set(&mut self, Epoch { task, time }: Epoch) {
        match task < INLINE {
            true => self.first[task] = time,
            false => self.grow(task - INLINE + 1)[task - INLINE] = time,
        }
    }

    /// Sets its task's event, unless it has one.
    #[inline]
    pub fn keep_first(&mut self, epoch: Epoch) {
        if self.get(epoch.task) == 0 {
            self.set(epoch);
        }
    }

    #[inline]
    pub fn includes(&self, epoch: Epoch) -> bool {
        epoch.time <= self.get(epoch.task)
    }

    /// Whether `later` includes any of its events.
    #[inline]
    pub fn reaches(&self, later: &Self) -> bool {
        let (mut task, mut any) = (0, false);
        while task < INLINE {
            any |= self.first[task].wrapping_sub(1) < later.first[task];
            task += 1;
        }
        let reaches = |(own, later): (&u32, &u32)| own.wrapping_sub(1) < *later;
        any || self.rest.is_some() && self.rest().iter().zip(later.rest()).any(reaches)
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        let mut task = 0;
        while task < INLINE {
            self.first[task] = self.first[task].max(other.first[task]);
            task += 1;
        }
        if let Some(others) = &other.rest {
            for (own, other) in self.grow(others.len()).iter_mut().zip(others) {
                *own = (*own).max(*other);
            }
        }
    }

    fn rest(&self) -> &[u32] {
        self.rest.as_deref().unwrap_or_default()
    }

    #[cold]
    fn grow(&mut self, length: usize) -> &mut [u32] {
        let mut rest = self.rest.take().unwrap_or_default().into_vec();
        rest.resize(rest.len().max(length.next_power_of_two()), 0);
        self.rest.insert(rest.into())
    }
}
