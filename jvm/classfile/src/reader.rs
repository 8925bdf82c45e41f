//! Big-endian reading that knows where it is.

use std::{error::Error, fmt};

/// Why some bytes are not a class file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    /// It does not start with `0xCAFEBABE`.
    NotAClass,
    /// The part that starts at this offset runs past the end of what holds it.
    CutShort(usize),
    /// The constant at this offset has an unknown tag, or does not fit in the pool.
    BadConstant(usize),
    /// This index is not that of the kind of constant that its place needs.
    BadIndex(u16),
    /// The code at this offset in a method is no instruction, or breaks the rules of bytecode.
    BadCode(usize),
    /// A field's or method's descriptor is malformed.
    BadDescriptor,
    /// An annotation has an element of no known kind.
    BadAnnotation,
    /// A method's branches, handlers and variables would take too long to follow.
    TooIntricate,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAClass => write!(f, "it does not start as a class file does"),
            Self::CutShort(at) => write!(f, "it is cut short at byte {at}"),
            Self::BadConstant(at) => write!(f, "the constant at byte {at} is malformed"),
            Self::BadIndex(index) => write!(f, "constant {index} is missing or of the wrong kind"),
            Self::BadCode(pc) => write!(f, "a method's code is malformed at offset {pc}"),
            Self::BadDescriptor => write!(f, "a descriptor is malformed"),
            Self::TooIntricate => write!(f, "a method is too intricate to follow"),
            Self::BadAnnotation => write!(f, "an annotation is malformed"),
        }
    }
}

impl Error for Damage {}

/// A cursor over part of a class file.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    offset: usize,
}

impl<'a> Reader<'a> {
    /// Reads `bytes`, which start at `offset` in their file.
    pub fn new(bytes: &'a [u8], offset: usize) -> Self {
        Self {
            rest: bytes,
            offset,
        }
    }

    /// The offset of the next byte.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The next `length` bytes.
    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Damage> {
        let taken = self
            .rest
            .split_off(..length)
            .ok_or(Damage::CutShort(self.offset))?;
        self.offset += length;
        Ok(taken)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Damage> {
        let bytes = *self
            .rest
            .first_chunk()
            .ok_or(Damage::CutShort(self.offset))?;
        self.take(N)?;
        Ok(bytes)
    }

    /// The next byte.
    #[inline]
    pub fn u8(&mut self) -> Result<u8, Damage> {
        self.array().map(u8::from_be_bytes)
    }

    /// The next two bytes.
    #[inline]
    pub fn u16(&mut self) -> Result<u16, Damage> {
        self.array().map(u16::from_be_bytes)
    }

    /// The next four bytes.
    #[inline]
    pub fn u32(&mut self) -> Result<u32, Damage> {
        self.array().map(u32::from_be_bytes)
    }

    /// A two-byte count, and then that many items.
    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Damage>,
    ) -> Result<Vec<T>, Damage> {
        let count = usize::from(self.u16()?);
        let mut items = Vec::with_capacity(count.min(self.rest.len()));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
