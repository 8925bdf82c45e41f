//! A class, its members and their attributes.

use std::ops::Range;

use crate::{Code, Damage, Lines, Pool, Reader};

/// The access flags of a class or a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access(pub u16);

#[expect(missing_docs, reason = "the flags are those of JVMS 4.1 and 4.6")]
impl Access {
    pub const PUBLIC: Self = Self(0x1);
    pub const PRIVATE: Self = Self(0x2);
    pub const PROTECTED: Self = Self(0x4);
    pub const STATIC: Self = Self(0x8);
    pub const FINAL: Self = Self(0x10);
    pub const SYNCHRONIZED: Self = Self(0x20);
    pub const BRIDGE: Self = Self(0x40);
    pub const NATIVE: Self = Self(0x100);
    pub const INTERFACE: Self = Self(0x200);
    pub const ABSTRACT: Self = Self(0x400);
    pub const SYNTHETIC: Self = Self(0x1000);

    /// Whether `flag` is set.
    pub const fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

/// An attribute, not yet decoded.
#[derive(Clone, Debug)]
pub struct Attribute<'a> {
    /// The constant that names it.
    pub name: u16,
    /// What follows its six-byte header.
    pub data: &'a [u8],
    /// Where it is in the file, header included.
    pub range: Range<usize>,
}

impl<'a> Attribute<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Damage> {
        let start = reader.offset();
        let name = reader.u16()?;
        let length = reader.u32()?;
        let data = reader.take(length as usize)?;
        Ok(Self {
            name,
            data,
            range: start..reader.offset(),
        })
    }

    /// A cursor at the start of its data.
    pub fn reader(&self) -> Reader<'a> {
        Reader::new(self.data, self.range.end - self.data.len())
    }
}

/// A field or a method.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    /// Its flags.
    pub access: Access,
    /// The constant that names it.
    pub name: u16,
    /// The constant that gives its type.
    pub descriptor: u16,
    /// Its attributes.
    pub attributes: Vec<Attribute<'a>>,
    /// Where it is in the file.
    pub range: Range<usize>,
}

impl<'a> Member<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Damage> {
        let start = reader.offset();
        Ok(Self {
            access: Access(reader.u16()?),
            name: reader.u16()?,
            descriptor: reader.u16()?,
            attributes: reader.list(Attribute::read)?,
            range: start..reader.offset(),
        })
    }
}

/// The method that links an `invokedynamic`, such as the one that makes a lambda.
#[derive(Clone, Debug)]
pub struct Bootstrap {
    /// The constant that is a handle on the method.
    pub handle: u16,
    /// The constants that it is given.
    pub arguments: Vec<u16>,
}

/// One class file.
#[derive(Clone, Debug)]
pub struct Class<'a> {
    /// The class version: 65 for Java 21.
    pub major: u16,
    /// Its constants.
    pub pool: Pool<'a>,
    /// The offset just past the last constant.
    pub pool_end: usize,
    /// Its flags.
    pub access: Access,
    /// The constant that is the class itself.
    pub this: u16,
    superclass: u16,
    interfaces: Vec<u16>,
    /// Its fields.
    pub fields: Vec<Member<'a>>,
    /// Its methods.
    pub methods: Vec<Member<'a>>,
    /// Its own attributes.
    pub attributes: Vec<Attribute<'a>>,
}

impl<'a> Class<'a> {
    /// Reads the outline of a class. Code and other attributes are decoded when asked for.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Damage> {
        let reader = &mut Reader::new(bytes, 0);
        if reader.u32() != Ok(0xCAFE_BABE) {
            return Err(Damage::NotAClass);
        }
        let _minor = reader.u16()?;
        Ok(Self {
            major: reader.u16()?,
            pool: Pool::read(reader)?,
            pool_end: reader.offset(),
            access: Access(reader.u16()?),
            this: reader.u16()?,
            superclass: reader.u16()?,
            interfaces: reader.list(Reader::u16)?,
            fields: reader.list(Member::read)?,
            methods: reader.list(Member::read)?,
            attributes: reader.list(Attribute::read)?,
        })
    }

    /// Its name, as in `com/example/Outer$Inner`.
    pub fn name(&self) -> Result<&str, Damage> {
        self.pool.class(self.this)
    }

    /// The class that it extends. `Object` and `module-info` have none.
    pub fn super_name(&self) -> Result<Option<&str>, Damage> {
        (self.superclass != 0)
            .then(|| self.pool.class(self.superclass))
            .transpose()
    }

    /// The interfaces that it names.
    pub fn interfaces(&self) -> impl Iterator<Item = Result<&str, Damage>> {
        self.interfaces.iter().map(|&it| self.pool.class(it))
    }

    /// Those of `attributes` that have this `name`.
    pub fn named<'s>(
        &'s self,
        attributes: &'s [Attribute<'a>],
        name: &'s str,
    ) -> impl Iterator<Item = &'s Attribute<'a>> {
        attributes
            .iter()
            .filter(move |it| self.pool.utf8(it.name) == Ok(name))
    }

    /// The name of its source file, if the compiler kept it.
    pub fn source_file(&self) -> Result<Option<&str>, Damage> {
        let found = self.named(&self.attributes, "SourceFile").next();
        found
            .map(|it| self.pool.utf8(it.reader().u16()?))
            .transpose()
    }

    /// The methods that link its `invokedynamic` instructions.
    pub fn bootstrap_methods(&self) -> Result<Vec<Bootstrap>, Damage> {
        let Some(attribute) = self.named(&self.attributes, "BootstrapMethods").next() else {
            return Ok(Vec::new());
        };
        attribute.reader().list(|reader| {
            Ok(Bootstrap {
                handle: reader.u16()?,
                arguments: reader.list(Reader::u16)?,
            })
        })
    }

    /// The code of a method, unless it is abstract or native.
    pub fn code(&self, method: &Member<'a>) -> Result<Option<Code<'a>>, Damage> {
        self.named(&method.attributes, "Code")
            .next()
            .map(Code::read)
            .transpose()
    }

    /// The source lines of some code, if the compiler kept them.
    pub fn lines(&self, code: &Code<'a>) -> Result<Lines, Damage> {
        let mut starts = Vec::new();
        for table in self.named(&code.attributes, "LineNumberTable") {
            starts.extend(
                table
                    .reader()
                    .list(|reader| Ok((reader.u16()?, reader.u16()?)))?,
            );
        }
        Ok(Lines::new(starts))
    }

    /// The types of the annotations among `attributes` that reflection can see, as descriptors.
    pub fn annotations(&self, attributes: &[Attribute<'a>]) -> Result<Vec<&str>, Damage> {
        let Some(attribute) = self.named(attributes, "RuntimeVisibleAnnotations").next() else {
            return Ok(Vec::new());
        };
        attribute.reader().list(|reader| {
            let descriptor = self.pool.utf8(reader.u16()?)?;
            skip_elements(reader)?;
            Ok(descriptor)
        })
    }
}

/// Skips an annotation's elements, which nest to any depth, without recursion.
fn skip_elements(reader: &mut Reader<'_>) -> Result<(), Damage> {
    // For each open level: the values left in it, and whether each has a name.
    let mut open = vec![(reader.u16()?, true)];
    while let Some((left, named)) = open.pop() {
        if left == 0 {
            continue;
        }
        open.push((left - 1, named));
        if named {
            reader.u16()?;
        }
        match reader.u8()? {
            b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => {
                _ = reader.u16()?
            }
            b'e' => _ = reader.u32()?,
            b'[' => open.push((reader.u16()?, false)),
            b'@' => {
                reader.u16()?;
                open.push((reader.u16()?, true));
            }
            _ => return Err(Damage::BadAnnotation),
        }
    }
    Ok(())
}
