//! The constant pool.

use std::borrow::Cow;

use crate::{Damage, Reader};

/// One constant. Its numbers are indices of other constants, unless said otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are those of JVMS 4.4")]
pub enum Constant<'a> {
    /// Index 0, the second half of a `Wide`, or an index past the end.
    Unusable,
    /// Text. A lone surrogate, which Rust cannot hold, becomes U+FFFD.
    Utf8(Cow<'a, str>),
    /// An `int`, with its value.
    Integer(i32),
    /// A `float`.
    Float,
    /// A `long` or a `double`.
    Wide,
    /// A class or an array type.
    Class(u16),
    /// A string literal.
    String(u16),
    /// A field, a method, or a method of an interface.
    Member { class: u16, name_and_type: u16 },
    /// The name and descriptor of a member.
    NameAndType { name: u16, descriptor: u16 },
    /// A handle on a `Member`; `kind` is from JVMS table 5.4.3.5-A.
    MethodHandle { kind: u8, member: u16 },
    /// A method's descriptor.
    MethodType(u16),
    /// A call site or constant that is made at run time; `bootstrap` indexes the class's
    /// bootstrap methods.
    Dynamic { bootstrap: u16, name_and_type: u16 },
    /// A module or a package.
    Module(u16),
}

/// A field or a method, as code names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference<'a> {
    /// Its class, as in `java/lang/Object`.
    pub class: &'a str,
    /// Its name.
    pub name: &'a str,
    /// Its type, as in `(J)V`.
    pub descriptor: &'a str,
}

/// The constants of one class.
#[derive(Clone, Debug)]
pub struct Pool<'a>(Vec<Constant<'a>>);

impl<'a> Pool<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Damage> {
        let count = usize::from(reader.u16()?);
        let mut constants = Vec::with_capacity(count);
        constants.push(Constant::Unusable);
        while constants.len() < count {
            let at = reader.offset();
            let constant = match reader.u8()? {
                1 => {
                    let length = reader.u16()?;
                    Constant::Utf8(text(reader.take(length.into())?))
                }
                3 => Constant::Integer(reader.u32()?.cast_signed()),
                4 => reader.take(4).map(|_| Constant::Float)?,
                5 | 6 => {
                    reader.take(8)?;
                    constants.push(Constant::Wide);
                    Constant::Unusable
                }
                7 => Constant::Class(reader.u16()?),
                8 => Constant::String(reader.u16()?),
                9..=11 => Constant::Member {
                    class: reader.u16()?,
                    name_and_type: reader.u16()?,
                },
                12 => Constant::NameAndType {
                    name: reader.u16()?,
                    descriptor: reader.u16()?,
                },
                15 => Constant::MethodHandle {
                    kind: reader.u8()?,
                    member: reader.u16()?,
                },
                16 => Constant::MethodType(reader.u16()?),
                17 | 18 => Constant::Dynamic {
                    bootstrap: reader.u16()?,
                    name_and_type: reader.u16()?,
                },
                19 | 20 => Constant::Module(reader.u16()?),
                _ => return Err(Damage::BadConstant(at)),
            };
            constants.push(constant);
        }
        if constants.len() > count {
            return Err(Damage::BadConstant(reader.offset()));
        }
        Ok(Self(constants))
    }

    /// The file's `constant_pool_count`: the index that one more constant would get.
    pub fn count(&self) -> u16 {
        self.0.len() as u16
    }

    /// The constant at `index`.
    #[inline]
    pub fn get(&self, index: u16) -> &Constant<'a> {
        self.0
            .get(usize::from(index))
            .unwrap_or(&Constant::Unusable)
    }

    /// The text at `index`.
    #[inline]
    pub fn utf8(&self, index: u16) -> Result<&str, Damage> {
        match self.get(index) {
            Constant::Utf8(text) => Ok(text),
            _ => Err(Damage::BadIndex(index)),
        }
    }

    /// The name of the class at `index`.
    #[inline]
    pub fn class(&self, index: u16) -> Result<&str, Damage> {
        match *self.get(index) {
            Constant::Class(name) => self.utf8(name),
            _ => Err(Damage::BadIndex(index)),
        }
    }

    /// The name and the descriptor at `index`.
    #[inline]
    pub fn name_and_type(&self, index: u16) -> Result<(&str, &str), Damage> {
        match *self.get(index) {
            Constant::NameAndType { name, descriptor } => {
                Ok((self.utf8(name)?, self.utf8(descriptor)?))
            }
            _ => Err(Damage::BadIndex(index)),
        }
    }

    /// The field or method at `index`.
    #[inline]
    pub fn reference(&self, index: u16) -> Result<Reference<'_>, Damage> {
        let Constant::Member {
            class,
            name_and_type,
        } = *self.get(index)
        else {
            return Err(Damage::BadIndex(index));
        };
        let (name, descriptor) = self.name_and_type(name_and_type)?;
        Ok(Reference {
            class: self.class(class)?,
            name,
            descriptor,
        })
    }
}

/// Decodes modified UTF-8, which spells each UTF-16 unit by itself. By hand, since the agent's
/// build has only `std`.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let unit = |bytes: &[u8]| {
        let first = bytes[0] & 0x7F_u8.unbounded_shr(bytes[0].leading_ones());
        let append = |unit: u16, byte: &u8| unit << 6 | u16::from(byte & 0x3F);
        bytes[1..].iter().fold(first.into(), append)
    };
    let units = bytes.chunk_by(|_, next| next & 0xC0 == 0x80).map(unit);
    String::from_utf16_lossy(&Vec::from_iter(units)).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn modified_utf8_is_decoded() {
        let bytes = b"a\xC0\x80\xC3\xA9\xED\xA0\xBD\xED\xB8\x80\xED\xA0\xBD";
        assert_eq!(super::text(bytes), "a\0é😀\u{fffd}");
    }
}
