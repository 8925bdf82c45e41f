//! Sets of objects that only grow, and tell their listeners of each newcomer once.

use std::collections::VecDeque;

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::ObjectId;

index_vec::define_index_type! {
    /// The objects that a variable, a field or a result may hold.
    pub struct SetId = u32;
}

impl SetId {
    /// Always empty: the set of each value that nothing uses or nothing makes.
    pub const VOID: Self = Self::from_raw_unchecked(0);
}

const END: u32 = u32::MAX;

pub type Objects = SmallVec<[ObjectId; 4]>;

#[derive(Clone)]
struct Set {
    objects: Objects,
    /// The head of a list in `Sets::listeners`.
    listeners: u32,
    /// How many of the objects its listeners have heard of.
    told: u16,
    /// It overflowed, and [`ObjectId::UNKNOWN`] stands for the rest.
    full: bool,
}

pub struct Sets<L> {
    sets: IndexVec<SetId, Set>,
    listeners: Vec<(L, u32)>,
    pub capacity: usize,
    grown: VecDeque<SetId>,
    /// Listeners that came late, and how many objects they missed.
    late: Vec<(L, SetId, u16)>,
}

impl<L: Copy> Sets<L> {
    pub fn new(capacity: usize) -> Self {
        let (sets, listeners, grown, late) = Default::default();
        let mut this = Self {
            sets,
            listeners,
            capacity,
            grown,
            late,
        };
        assert_eq!(this.make(), SetId::VOID);
        this
    }

    pub fn make(&mut self) -> SetId {
        self.sets.push(Set {
            objects: Objects::new(),
            listeners: END,
            told: 0,
            full: false,
        })
    }

    pub fn objects(&self, set: SetId) -> &[ObjectId] {
        &self.sets[set].objects
    }

    pub fn add(&mut self, id: SetId, mut object: ObjectId) {
        let set = &mut self.sets[id];
        if id == SetId::VOID || (set.full && object.is_known()) || set.objects.contains(&object) {
            return;
        }
        let was_quiet = usize::from(set.told) == set.objects.len();
        if object.is_known() && set.objects.len() >= self.capacity {
            set.full = true;
            object = ObjectId::UNKNOWN;
            if set.objects.contains(&object) {
                return;
            }
        }
        set.objects.push(object);
        if was_quiet {
            self.grown.push_back(id);
        }
    }

    pub fn listen(&mut self, id: SetId, listener: L) {
        if id == SetId::VOID {
            return;
        }
        let set = &mut self.sets[id];
        self.listeners.push((listener, set.listeners));
        set.listeners = self.listeners.len() as u32 - 1;
        if set.told > 0 {
            self.late.push((listener, id, set.told));
        }
    }

    /// Fills the buffers with some listeners, and objects that are news to all of them.
    pub fn news(&mut self, listeners: &mut Vec<L>, objects: &mut Vec<ObjectId>) -> Option<SetId> {
        listeners.clear();
        objects.clear();
        if let Some((listener, id, missed)) = self.late.pop() {
            listeners.push(listener);
            objects.extend(&self.sets[id].objects[..missed.into()]);
            return Some(id);
        }
        let id = self.grown.pop_front()?;
        let set = &mut self.sets[id];
        objects.extend(&set.objects[set.told.into()..]);
        set.told = set.objects.len() as u16;
        let mut next = set.listeners;
        while let Some(&(listener, after)) = self.listeners.get(next as usize) {
            listeners.push(listener);
            next = after;
        }
        Some(id)
    }

    /// Frees what only growing needs.
    pub fn settle(&mut self) {
        self.listeners = Vec::new();
    }
}
