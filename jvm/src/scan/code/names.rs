//! Each name and each reference to a member, stored once.

use std::ops::Index;

use indexmap::IndexSet;
use pinproof_classfile::Reference;
use rustc_hash::FxBuildHasher;

index_vec::define_index_type! {
    /// A class's or a member's name, or a descriptor.
    pub struct Name = u32;
}

index_vec::define_index_type! {
    /// A [`Member`].
    pub struct MemberId = u32;
}

/// A field or a method as code names it, which may be by a subclass of the one that declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub class: Name,
    pub name: Name,
    pub descriptor: Name,
}

#[derive(Default)]
pub struct Names {
    texts: IndexSet<Box<str>, FxBuildHasher>,
    members: IndexSet<Member, FxBuildHasher>,
}

impl Names {
    pub fn name(&mut self, text: &str) -> Name {
        self.find(text)
            .unwrap_or_else(|| Name::new(self.texts.insert_full(text.into()).0))
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.texts.get_index_of(text).map(Name::new)
    }

    pub fn member(&mut self, member: Member) -> MemberId {
        MemberId::new(self.members.insert_full(member).0)
    }

    /// In the order of their numbers.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(AsRef::as_ref)
    }

    /// In the order of their numbers.
    pub fn members(&self) -> impl Iterator<Item = Member> {
        self.members.iter().copied()
    }

    pub fn reference(&self, id: MemberId) -> Reference<'_> {
        let Member {
            class,
            name,
            descriptor,
        } = self[id];
        Reference {
            class: &self[class],
            name: &self[name],
            descriptor: &self[descriptor],
        }
    }
}

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.texts[name.index()]
    }
}

impl Index<MemberId> for Names {
    type Output = Member;

    fn index(&self, id: MemberId) -> &Member {
        &self.members[id.index()]
    }
}
