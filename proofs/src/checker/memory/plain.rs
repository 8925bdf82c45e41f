//! Plain memory. Two accesses that happens-before does not order, one a write, are a data race.

use super::{Memory, Origin, seq_cst::What, vector_clock::Epoch};

#[derive(Clone, Copy)]
pub struct PlainId(usize);

/// The earlier access of a data race.
#[derive(Clone, Copy)]
pub struct Race {
    pub origin: Origin,
    pub write: bool,
}

/// The latest write, and each task's latest read since.
pub(super) struct Location(Vec<(Epoch, Race)>);

impl Memory {
    /// Making it is a write.
    pub fn new_plain(&mut self, task: usize, origin: Origin) -> PlainId {
        let made = Race {
            origin,
            write: true,
        };
        self.plain.push(Location(vec![(self.next(task), made)]));
        PlainId(self.plain.len() - 1)
    }

    pub fn access_plain(
        &mut self,
        task: usize,
        id: PlainId,
        write: bool,
        origin: Origin,
    ) -> Option<Race> {
        let race = self.touch(task, id, write, origin);
        self.push(task, What::Other, None);
        race
    }

    /// The same as a part of the task's next event, and not as one of its own.
    pub fn touch(&mut self, task: usize, id: PlainId, write: bool, origin: Origin) -> Option<Race> {
        let mut earlier = self.plain[id.0].0.iter().rev();
        let race =
            earlier.find(|(epoch, it)| (write || it.write) && !self.is_ordered(*epoch, task));
        let (race, now) = (race.map(|&(_, it)| it), self.next(task));
        let accesses = &mut self.plain[id.0].0;
        accesses.retain(|(epoch, it)| !write && (it.write || epoch.task != task));
        accesses.push((now, Race { origin, write }));
        race
    }

    pub(super) fn is_ordered(&self, earlier: Epoch, task: usize) -> bool {
        earlier.task == task || self.views[task].past.happens_before.includes(earlier)
    }
}
