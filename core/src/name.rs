//! The names of threads and objects.

use std::{
    borrow::Borrow,
    fmt,
    hash::{Hash, Hasher},
    ops::Deref,
    sync::LazyLock,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// What a thread or an object is called: `flusher`, `request[0]` or `q.notEmpty`. It reads as that
/// text, is saved as that text, and knows its parts.
#[derive(Clone, Default)]
pub struct Name {
    text: Box<str>,
    /// Where in `text` the declaration's name ends, and where the index after it does.
    family_end: u32,
    index_end: u32,
}

impl Name {
    /// That of no object.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<Name> = LazyLock::new(Name::default);
        &NONE
    }

    /// The element at `index` of the array `family`.
    pub fn element(family: &str, index: usize) -> Self {
        Self {
            family_end: family.len() as u32,
            ..format!("{family}[{index}]").into()
        }
    }

    /// The lock or a condition inside this queue.
    #[must_use]
    pub fn part(self, part: &str) -> Self {
        Self {
            text: format!("{self}.{part}").into(),
            ..self
        }
    }

    /// Finds the parts of a name that comes as text: from a saved result, or as a label of the runtime.
    pub fn read(text: &str) -> Self {
        let mut parts = ["lock", "notEmpty", "notFull"].into_iter();
        let as_part =
            |part| Some(Self::read_whole(text.strip_suffix(part)?.strip_suffix('.')?).part(part));
        parts
            .find_map(as_part)
            .unwrap_or_else(|| Self::read_whole(text))
    }

    fn read_whole(text: &str) -> Self {
        let parts = text.strip_suffix(']').and_then(|it| it.rsplit_once('['));
        let element =
            parts.and_then(|(family, index)| Some(Self::element(family, index.parse().ok()?)));
        element
            .filter(|it| it == text)
            .unwrap_or_else(|| text.into())
    }

    /// The declaration that it comes from: `request` for `request[0]`, and `q` for `q.lock`.
    pub fn family(&self) -> &str {
        &self.text[..self.family_end as usize]
    }

    /// The digits of its index; none if it is in no array.
    pub fn index(&self) -> &str {
        let inside = self.family_end as usize + 1..(self.index_end as usize).saturating_sub(1);
        self.text.get(inside).unwrap_or_default()
    }

    /// All that follows its family: `[0]`, or nothing.
    pub fn suffix(&self) -> &str {
        &self.text[self.family_end as usize..]
    }

    /// What all the elements of its array have in common: `q.lock` for `q[1].lock`.
    #[must_use]
    pub fn without_index(&self) -> Self {
        let (family, part) = (self.family(), &self.text[self.index_end as usize..]);
        Self {
            text: format!("{family}{part}").into(),
            ..family.into()
        }
    }

    /// Whether it is inside a queue.
    pub const fn is_part(&self) -> bool {
        (self.index_end as usize) < self.text.len()
    }
}

impl From<String> for Name {
    /// A name that is no element and no part.
    fn from(text: String) -> Self {
        let end = text.len() as u32;
        Self {
            text: text.into(),
            family_end: end,
            index_end: end,
        }
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|it| Self::read(&it))
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.text.into()
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl<T: AsRef<str> + ?Sized> PartialEq<T> for Name {
    fn eq(&self, other: &T) -> bool {
        *self.text == *other.as_ref()
    }
}

impl Eq for Name {}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.text.cmp(&other.text)
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_read_keeps_its_text_and_finds_its_parts() {
        for (text, family, index, is_part) in [
            ("q[12].notFull", "q", "12", true),
            ("request[0]", "request", "0", false),
            ("a.b", "a.b", "", false),
            ("t[01]", "t[01]", "", false),
        ] {
            let name = Name::read(text);
            assert_eq!(
                (&*name, name.family(), name.index(), name.is_part()),
                (text, family, index, is_part)
            );
        }
        assert_eq!(Name::read("q[1].lock").without_index(), "q.lock");
    }
}
