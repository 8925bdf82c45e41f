//! The operand stack and local variables of a method, as far as they hold objects.

use std::num::NonZeroU8;

use pinproof_classfile::{Class, Constant, Damage, Instruction, descriptor, op};

use super::Number;

/// What one slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    Other,
    Number(Number),
    /// A number that may be an object's rank: it came from the field or the method with this
    /// constant, or from one of several parameters if that is 0.
    Rank(u16),
    Parameter(u16),
    /// The result of the instruction at this offset.
    Made(u16),
    /// One of several objects, where branches meet.
    Merged(u32),
}

impl Slot {
    pub fn is_object(self) -> bool {
        self >= Self::Parameter(0)
    }

    /// What it has in common with other numbers of its kind.
    pub fn blurred(self) -> Self {
        match self {
            Self::Number(Number::Literal(_)) => Self::Number(Number::Literal(None)),
            Self::Number(Number::Passed(_)) => Self::Rank(0),
            _ => self,
        }
    }
}

/// Whether objects of this class can never lead to a lock, a thread or a socket.
pub fn is_inert(class: &str) -> bool {
    let Some(rest) = class.strip_prefix("java/") else {
        return class == "kotlin/jvm/internal/Intrinsics";
    };
    match rest.strip_prefix("lang/") {
        Some(name) => {
            matches!(
                name,
                "String"
                    | "StringBuilder"
                    | "StringBuffer"
                    | "CharSequence"
                    | "Integer"
                    | "Long"
                    | "Boolean"
                    | "Double"
                    | "Float"
                    | "Short"
                    | "Byte"
                    | "Character"
                    | "Number"
                    | "Math"
                    | "Throwable"
                    | "Void"
            ) || name.ends_with("Exception")
                || name.ends_with("Error")
        }
        None => [
            "math/",
            "time/",
            "text/",
            "util/regex/",
            "nio/Byte",
            "nio/charset/",
        ]
        .iter()
        .any(|it| rest.starts_with(it)),
    }
}

/// Whether values of this type are followed.
pub fn is_followed(field_type: &str) -> bool {
    descriptor::class(field_type.trim_start_matches('[')).is_some_and(|it| !is_inert(it))
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The local variables, and then the operand stack.
    pub slots: Vec<Slot>,
    pub locals: usize,
    /// The offset of the `monitorenter` of the innermost monitor held.
    pub monitor: Option<u16>,
}

impl Frame {
    /// Applies an instruction. `taken` gets one slot for each value that it takes from the stack,
    /// if it is one that can become a step or compare two ranks.
    pub fn apply(
        &mut self,
        class: &Class<'_>,
        it: &Instruction<'_>,
        taken: &mut Vec<Slot>,
    ) -> Result<(), Damage> {
        taken.clear();
        let bad = Damage::BadCode(it.pc);
        if let Some((opcode, local)) = it.local() {
            return self.move_local(opcode, local.into()).ok_or(bad);
        }
        let made = Slot::Made(it.pc as u16);
        let typed = |field_type: &str| match descriptor::slots(field_type) {
            width if is_followed(field_type) => (made, width),
            width => (Slot::Rank(it.index()), width),
        };
        let (result, width) = match it.opcode {
            op::GETSTATIC..=op::PUTFIELD => {
                let field_type = class.pool.reference(it.index())?.descriptor;
                let object = (it.opcode >= op::GETFIELD).then_some(1);
                let puts = matches!(it.opcode, op::PUTSTATIC | op::PUTFIELD);
                let value = puts.then(|| descriptor::slots(field_type));
                self.take(object.into_iter().chain(value), taken)
                    .ok_or(bad)?;
                typed(if puts { "V" } else { field_type })
            }
            op::INVOKEVIRTUAL..=op::INVOKEDYNAMIC => {
                let (Constant::Member { name_and_type, .. }
                | Constant::Dynamic { name_and_type, .. }) = *class.pool.get(it.index())
                else {
                    return Err(Damage::BadIndex(it.index()));
                };
                let (name, signature) = class.pool.name_and_type(name_and_type)?;
                let receiver =
                    (!matches!(it.opcode, op::INVOKESTATIC | op::INVOKEDYNAMIC)).then_some(1);
                let widths = descriptor::parameters(signature).map(descriptor::slots);
                self.take(receiver.into_iter().chain(widths), taken)
                    .ok_or(bad)?;
                let (result, width) = typed(descriptor::result(signature)?);
                match taken.first() {
                    Some(&checked) if name == "requireNonNull" && result == made => {
                        (checked, width)
                    }
                    _ => (result, width),
                }
            }
            op::NEW => (
                if is_inert(class.pool.class(it.index())?) {
                    Slot::Other
                } else {
                    made
                },
                1,
            ),
            op::ANEWARRAY | op::CHECKCAST => {
                self.take([1], taken).ok_or(bad)?;
                let empty = it.opcode == op::CHECKCAST && !taken[0].is_object();
                (
                    if empty || is_inert(class.pool.class(it.index())?) {
                        Slot::Other
                    } else {
                        made
                    },
                    1,
                )
            }
            op::MULTIANEWARRAY => {
                self.take((0..it.bytes[3]).map(|_| 1), taken).ok_or(bad)?;
                (made, 1)
            }
            op::AALOAD => {
                self.take([1, 1], taken).ok_or(bad)?;
                (
                    if taken[0].is_object() {
                        made
                    } else {
                        Slot::Other
                    },
                    1,
                )
            }
            op::LDC | op::LDC_W if matches!(class.pool.get(it.index()), Constant::Class(_)) => {
                (made, 1)
            }
            op::DUP..=op::SWAP => return self.shuffle(it.opcode).ok_or(bad),
            opcode => {
                let (widths, width) = effect(opcode);
                self.take(widths.iter().copied(), taken).ok_or(bad)?;
                let literal = |value| Slot::Number(Number::Literal(NonZeroU8::new(value)));
                let slot = match *it.bytes {
                    [4..=op::ICONST_5] => literal(opcode - op::ICONST_0),
                    [op::BIPUSH, value @ ..128] | [op::SIPUSH, 0, value] => literal(value),
                    // `lconst_1`, and larger numbers.
                    [10 | op::BIPUSH..=op::LDC2_W, ..] => literal(0),
                    _ => Slot::Other,
                };
                (slot, width)
            }
        };
        self.slots
            .extend([result, Slot::Other].into_iter().take(width));
        Ok(())
    }

    fn take(
        &mut self,
        widths: impl IntoIterator<Item = usize>,
        taken: &mut Vec<Slot>,
    ) -> Option<()> {
        let mut offsets = smallvec::SmallVec::<[usize; 8]>::new();
        let total = widths.into_iter().fold(0, |offset, width| {
            offsets.push(offset);
            offset + width
        });
        let start = self.below(total)?;
        for offset in offsets {
            taken.push(*self.slots.get(start + offset)?);
        }
        self.slots.truncate(start);
        Some(())
    }

    /// The index of the slot that is `depth` below the top of the stack.
    fn below(&self, depth: usize) -> Option<usize> {
        self.slots
            .len()
            .checked_sub(depth)
            .filter(|&it| it >= self.locals)
    }

    fn move_local(&mut self, opcode: u8, local: usize) -> Option<()> {
        let width = if matches!(opcode, op::LLOAD | op::DLOAD | op::LSTORE | op::DSTORE) {
            2
        } else {
            1
        };
        if local + width > self.locals {
            return None;
        }
        match opcode {
            op::ILOAD..=op::ALOAD => self.slots.extend_from_within(local..local + width),
            op::ISTORE..=op::ASTORE => {
                let start = self.below(width)?;
                self.slots.copy_within(start.., local);
                self.slots.truncate(start);
            }
            _ => self.slots[local] = Slot::Other,
        }
        Some(())
    }

    /// The forms of `dup`, and `swap`.
    fn shuffle(&mut self, opcode: u8) -> Option<()> {
        if opcode == op::SWAP {
            let start = self.below(2)?;
            self.slots.swap(start, start + 1);
            return Some(());
        }
        let form = usize::from(opcode - op::DUP);
        let (copied, passed) = (form / 3 + 1, form % 3);
        let start = self.below(copied + passed)?;
        self.slots.extend_from_within(start + passed..);
        self.slots[start..].rotate_right(copied);
        Some(())
    }
}

/// The width of each value that a plain instruction takes, and of the one that it leaves.
fn effect(opcode: u8) -> (&'static [usize], usize) {
    // Arithmetic alternates between one-slot and two-slot types.
    let wide = opcode % 2 == 1;
    match opcode {
        9 | 10 | 14 | 15 | op::LDC2_W => (&[], 2),
        op::ACONST_NULL..=op::LDC_W | op::JSR | op::JSR_W => (&[], 1),
        // Loads from arrays, and stores to them.
        47 | 49 => (&[1, 1], 2),
        46..=53 => (&[1, 1], 1),
        80 | 82 => (&[1, 1, 2], 0),
        79..=86 => (&[1, 1, 1], 0),
        // Binary operations, negations and shifts.
        96..=115 | 126..=131 if wide => (&[2, 2], 2),
        116..=119 if wide => (&[2], 2),
        120..=125 if wide => (&[2, 1], 2),
        96..=115 | 120..=131 => (&[1, 1], 1),
        // Conversions and comparisons.
        133 | 135 | 140 | 141 => (&[1], 2),
        136 | 137 | 142 | 144 => (&[2], 1),
        138 | 143 => (&[2], 2),
        116..=119 | 134 | 139 | 145..=147 | op::NEWARRAY | op::ARRAYLENGTH | op::INSTANCEOF => {
            (&[1], 1)
        }
        op::LCMP | 151 | 152 => (&[2, 2], 1),
        149 | 150 => (&[1, 1], 1),
        op::IF_ICMPEQ..=op::IF_ACMPNE => (&[1, 1], 0),
        // `lreturn` and `dreturn`.
        op::POP2 | 173 | 175 => (&[2], 0),
        op::POP
        | op::IFEQ..op::IF_ICMPEQ
        | op::TABLESWITCH..=op::ARETURN
        | op::ATHROW
        | op::MONITORENTER
        | op::MONITOREXIT
        | op::IFNULL
        | op::IFNONNULL => (&[1], 0),
        _ => (&[], 0),
    }
}
