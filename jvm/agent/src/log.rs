//! The entries of a JVM's log, and their bytes. They hold names of code, thread ids, identity
//! hashes and counts, and nothing else.

use pinproof_classfile::{Damage, Reader};

/// The most threads of a node that are logged while each comes after the last.
pub const ORDERED_VISITS: u8 = 5;

/// Something that can be a field of an [`Entry`].
trait Field: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(reader: &mut Reader<'_>) -> Result<Self, Damage>;
}

/// Seven bits to a byte, the lowest first.
impl Field for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Damage> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = reader.u8()?;
            value |= Self::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Ok(value)
    }
}

impl Field for u32 {
    fn write(&self, out: &mut Vec<u8>) {
        u64::from(*self).write(out);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Damage> {
        u64::read(reader).map(|it| it as Self)
    }
}

impl Field for bool {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Damage> {
        reader.u8().map(|it| it != 0)
    }
}

impl Field for String {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u32).write(out);
        out.extend(self.bytes());
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Damage> {
        let length = u32::read(reader)?;
        Ok(Self::from_utf8_lossy(reader.take(length as usize)?).into())
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u32).write(out);
        self.iter().for_each(|it| it.write(out));
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Damage> {
        (0..u32::read(reader)?).map(|_| T::read(reader)).collect()
    }
}

macro_rules! entries {
    ($($(#[$doc:meta])* $tag:literal $variant:ident { $($field:ident: $type:ty),* },)+) => {
        /// One fact. Nodes, frames and stacks are numbered in the order of their entries.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[expect(missing_docs, reason = "each variant describes its fields")]
        pub enum Entry {
            $($(#[$doc])* $variant { $($field: $type),* },)+
        }

        impl Entry {
            /// Appends its bytes.
            pub fn write(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant { $($field),* } => {
                        out.push($tag);
                        $($field.write(out);)*
                    })+
                }
            }

            /// The next entry, unless it is cut short or of no known kind.
            pub fn read(reader: &mut Reader<'_>) -> Option<Self> {
                Some(match reader.u8().ok()? {
                    $($tag => Self::$variant { $($field: Field::read(reader).ok()?),* },)+
                    _ => return None,
                })
            }
        }
    };
}

entries! {
    /// The first of a JVM's entries, with its feature version.
    1 Jvm { jdk: u32 },
    /// The JDK's classes are rewritten, and the `main` thread goes on to the program.
    2 Watching { main: u64 },
    /// The next node. Nodes of one `shape` differ only in their own and their ancestors' objects.
    /// An `object` of 0 stands for all past the first few thousand. One that is kept has the stack
    /// of its `origin`.
    3 Node { parent: u32, place: u32, role: u32, shape: u32, object: u32, origin: u32 },
    /// A thread came to a `node`. It is `unordered` with the one that was there until `previous`,
    /// or not. All that was done before `since` comes before this, and so does all that its
    /// `starter` did before it was `born`. Only the first [`ORDERED_VISITS`] and the first that is
    /// unordered are logged.
    4 Visit { node: u32, thread: u64, previous: u64, since: u64, born: u64, starter: u64, unordered: bool },
    /// The next frame. A `line` of 0 is unknown.
    5 Frame { class: String, method: String, file: String, line: u32, native: bool },
    /// The next stack, innermost frame first, and the class of the object that it works on.
    6 Stack { frames: Vec<u32>, class: String },
    /// The `stack` with which a `node` was first reached.
    7 Reached { node: u32, stack: u32 },
    /// A class of the program was loaded. Its initialiser, and its other methods, name the classes
    /// with these hashes in ways that would initialise them.
    8 Class { name: String, time: u64, by_initialiser: Vec<u32>, by_others: Vec<u32> },
    /// This `class`, or some of its methods, could not be rewritten.
    9 Skipped { class: String },
    /// The JVM is shutting down.
    10 Exits {},
    /// A `thread` was still at `node` when the table was read. A virtual one has a `cohort`.
    11 Alive { thread: u64, node: u32, cohort: u32 },
    /// The table's counts, and the `last` time at which a thread was at each node but the roots.
    12 Totals { virtual_threads: u64, carriers: u64, unwatched: u64, full: bool, last: Vec<u64> },
    /// `pinproof watch` or its user stopped the JVM.
    13 Stopped {},
}
