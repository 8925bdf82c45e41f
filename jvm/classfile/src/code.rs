//! The code of a method, and its instructions.

use std::{iter, ops::Range};

use crate::{Attribute, Damage, op};

/// One row of a method's exception table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    /// The first offset that it covers.
    pub start: u16,
    /// The first offset past those.
    pub end: u16,
    /// Where it goes.
    pub target: u16,
    /// The class that it catches, or 0 for all.
    pub catch_type: u16,
}

/// A `Code` attribute.
#[derive(Clone, Debug)]
pub struct Code<'a> {
    /// The most slots that its operand stack holds.
    pub max_stack: u16,
    /// The slots of its local variables.
    pub max_locals: u16,
    /// Its instructions.
    pub bytes: &'a [u8],
    /// Its exception table, in the order in which the JVM tries it.
    pub handlers: Vec<Handler>,
    /// Its own attributes.
    pub attributes: Vec<Attribute<'a>>,
    /// Where the attribute is in the file, header included.
    pub range: Range<usize>,
}

impl<'a> Code<'a> {
    pub(crate) fn read(attribute: &Attribute<'a>) -> Result<Self, Damage> {
        let reader = &mut attribute.reader();
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        if !(1..=u32::from(u16::MAX)).contains(&length) {
            return Err(Damage::BadCode(0));
        }
        Ok(Self {
            max_stack,
            max_locals,
            bytes: reader.take(length as usize)?,
            handlers: reader.list(|reader| {
                Ok(Handler {
                    start: reader.u16()?,
                    end: reader.u16()?,
                    target: reader.u16()?,
                    catch_type: reader.u16()?,
                })
            })?,
            attributes: reader.list(Attribute::read)?,
            range: attribute.range.clone(),
        })
    }

    /// The instruction that starts at `pc`.
    #[inline]
    pub fn instruction(&self, pc: usize) -> Result<Instruction<'a>, Damage> {
        let bytes = length(self.bytes, pc).and_then(|length| self.bytes.get(pc..)?.get(..length));
        let bytes = bytes.ok_or(Damage::BadCode(pc))?;
        Ok(Instruction {
            pc,
            opcode: bytes[0],
            bytes,
        })
    }

    /// Its instructions in order. The first error is the last item.
    pub fn instructions(&self) -> impl Iterator<Item = Result<Instruction<'a>, Damage>> {
        let mut pc = 0;
        iter::from_fn(move || {
            let next = (pc < self.bytes.len()).then(|| self.instruction(pc))?;
            pc = next.map_or(usize::MAX, |it| it.end());
            Some(next)
        })
    }
}

/// The offset of a switch's operands, which are aligned to four bytes.
const fn switch_operands(pc: usize) -> usize {
    (pc + 4) & !3
}

fn int_at(bytes: &[u8], at: usize) -> Option<i64> {
    Some(i32::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

#[inline]
fn length(code: &[u8], pc: usize) -> Option<usize> {
    let operands = switch_operands(pc);
    Some(match *code.get(pc)? {
        op::TABLESWITCH => {
            let last = int_at(code, operands + 8)? - int_at(code, operands + 4)?;
            operands - pc + 16 + 4 * usize::from(u16::try_from(last).ok()?)
        }
        op::LOOKUPSWITCH => {
            operands - pc + 8 + 8 * usize::from(u16::try_from(int_at(code, operands + 4)?).ok()?)
        }
        op::WIDE => match *code.get(pc + 1)? {
            op::IINC => 6,
            op::ILOAD..=op::ALOAD | op::ISTORE..=op::ASTORE | op::RET => 4,
            _ => return None,
        },
        op::BIPUSH
        | op::LDC
        | op::ILOAD..=op::ALOAD
        | op::ISTORE..=op::ASTORE
        | op::RET
        | op::NEWARRAY => 2,
        op::SIPUSH
        | op::LDC_W
        | op::LDC2_W
        | op::IINC
        | op::IFEQ..=op::JSR
        | op::GETSTATIC..=op::INVOKESTATIC
        | op::NEW
        | op::ANEWARRAY
        | op::CHECKCAST
        | op::INSTANCEOF
        | op::IFNULL
        | op::IFNONNULL => 3,
        op::MULTIANEWARRAY => 4,
        op::INVOKEINTERFACE | op::INVOKEDYNAMIC | op::GOTO_W | op::JSR_W => 5,
        ..op::JSR_W => 1,
        _ => return None,
    })
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction<'a> {
    /// Its offset in the code.
    pub pc: usize,
    /// Its first byte.
    pub opcode: u8,
    /// All of its bytes.
    pub bytes: &'a [u8],
}

impl Instruction<'_> {
    /// The offset of the next one.
    pub fn end(&self) -> usize {
        self.pc + self.bytes.len()
    }

    /// Its first operand, unsigned: the constant that it names, if it names one.
    #[inline]
    pub fn index(&self) -> u16 {
        match *self.bytes {
            [_, high, low, ..] => u16::from_be_bytes([high, low]),
            [_, only] => only.into(),
            _ => 0,
        }
    }

    /// For a load, a store, `iinc` or `ret` in any of its forms: the opcode of the general form,
    /// such as [`op::ALOAD`], and the local variable.
    #[inline]
    pub fn local(&self) -> Option<(u8, u16)> {
        let short = |first: u8, general: u8| {
            let offset = self.opcode - first;
            Some((general + offset / 4, (offset % 4).into()))
        };
        match *self.bytes {
            [op::ILOAD_0..=op::ALOAD_3] => short(op::ILOAD_0, op::ILOAD),
            [op::ISTORE_0..=op::ASTORE_3] => short(op::ISTORE_0, op::ISTORE),
            [
                op::ILOAD..=op::ALOAD | op::ISTORE..=op::ASTORE | op::IINC | op::RET,
                local,
                ..,
            ] => Some((self.opcode, local.into())),
            [op::WIDE, opcode, high, low, ..] => Some((opcode, u16::from_be_bytes([high, low]))),
            _ => None,
        }
    }

    /// Where it can jump, a switch's default first. Damaged code can jump outside its method.
    pub fn targets(&self) -> impl Iterator<Item = usize> {
        let operands = switch_operands(self.pc) - self.pc;
        let end = self.bytes.len();
        let (first, cases, stride) = match self.opcode {
            op::IFEQ..=op::JSR | op::IFNULL | op::IFNONNULL => {
                (Some(self.index().cast_signed().into()), end, 1)
            }
            op::GOTO_W | op::JSR_W => (int_at(self.bytes, 1), end, 1),
            op::TABLESWITCH => (int_at(self.bytes, operands), operands + 12, 4),
            op::LOOKUPSWITCH => (int_at(self.bytes, operands), operands + 12, 8),
            _ => (None, end, 1),
        };
        let cases = (cases..end)
            .step_by(stride)
            .filter_map(|at| int_at(self.bytes, at));
        first
            .into_iter()
            .chain(cases)
            .map(|offset| self.pc.wrapping_add_signed(offset as isize))
    }

    /// Whether the next instruction can follow it.
    pub fn falls_through(&self) -> bool {
        !matches!(
            self.bytes,
            [
                op::GOTO | op::RET..=op::RETURN | op::ATHROW | op::GOTO_W,
                ..
            ] | [op::WIDE, op::RET, ..]
        )
    }
}

/// The source line of each offset in a method.
#[derive(Clone, Debug, Default)]
pub struct Lines(Vec<(u16, u16)>);

impl Lines {
    pub(crate) fn new(mut starts: Vec<(u16, u16)>) -> Self {
        starts.sort_by_key(|&(pc, _)| pc);
        Self(starts)
    }

    /// The line of the instruction at `pc`.
    pub fn at(&self, pc: usize) -> Option<u16> {
        let after = self
            .0
            .partition_point(|&(start, _)| usize::from(start) <= pc);
        Some(self.0[after.checked_sub(1)?].1)
    }
}
