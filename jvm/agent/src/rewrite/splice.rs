//! Inserts code into a method, and moves everything that holds an offset.
//!
//! What is inserted has no branch and leaves the stack as it was, so the stack map needs no new
//! frame but that of one handler. Each piece is padded to four bytes, which keeps switches aligned.

use std::collections::BTreeMap;

use pinproof_classfile::{Attribute, Class, Code, Damage, Instruction, Reader, op};

use super::{
    Refusal,
    emit::{Constants, Emitter},
};

/// What to add to a method.
#[derive(Default)]
pub struct Plan {
    /// Runs first. No jump or handler of the method's own reaches it.
    pub entry: Vec<u8>,
    /// Runs before each return.
    pub exit: Vec<u8>,
    /// Runs when an exception leaves the method.
    pub unwind: Option<Unwind>,
    /// Runs before the instruction at each offset, also when that is jumped to.
    pub before: BTreeMap<usize, Vec<u8>>,
    /// Runs after it, and outside any `try` that ends with it.
    pub after: BTreeMap<usize, Vec<u8>>,
}

#[derive(Default)]
pub struct Unwind {
    pub code: Vec<u8>,
    /// Only for a method that is known never to store to local 0.
    pub needs_this: bool,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.entry.is_empty()
            && self.exit.is_empty()
            && self.before.is_empty()
            && self.after.is_empty()
    }
}

/// Where an instruction has gone.
#[derive(Clone, Copy)]
struct Moved {
    /// The end of the instruction before it.
    gap: u16,
    /// The start of what was inserted before it.
    label: u16,
    itself: u16,
}

/// For each old offset at which an instruction starts, and for the end.
struct Moves(Vec<Option<Moved>>);

impl Moves {
    fn of(&self, pc: impl Into<usize>) -> Result<Moved, Damage> {
        let pc = pc.into();
        self.0.get(pc).copied().flatten().ok_or(Damage::BadCode(pc))
    }

    /// The entry code counts as part of the first line, and has the parameters in scope.
    fn debug_start(&self, pc: u16) -> Result<u16, Damage> {
        Ok(if pc == 0 { 0 } else { self.of(pc)?.label })
    }
}

fn put(out: &mut Vec<u8>, values: &[u16]) {
    out.extend(values.iter().flat_map(|it| it.to_be_bytes()));
}

fn insert(out: &mut Vec<u8>, code: &[u8]) {
    out.extend(code);
    out.resize(out.len() + code.len().wrapping_neg() % 4, op::NOP);
}

/// The contents of the new `Code` attribute.
pub fn splice(
    class: &Class<'_>,
    code: &Code<'_>,
    plan: &Plan,
    constants: &mut Constants,
) -> Result<Vec<u8>, Refusal> {
    let (mut bytes, moves) = lay_out(code, plan)?;
    let mut handlers = Vec::new();
    for it in &code.handlers {
        let (start, target) = (moves.of(it.start)?.label, moves.of(it.target)?.label);
        handlers.push([start, moves.of(it.end)?.gap, target, it.catch_type]);
    }
    let mut last_frame = None;
    if let Some(unwind) = &plan.unwind {
        let end = moves.of(code.bytes.len())?.label;
        handlers.push([moves.of(0u16)?.label, end, end, 0]);
        bytes.extend(unwind.code.iter().chain(&[op::ATHROW]));
        last_frame = (class.major >= 50).then(|| {
            let this = [&[0, 1, OBJECT][..], &class.this.to_be_bytes()].concat();
            let mut frame = if unwind.needs_this { this } else { vec![0, 0] };
            frame.extend([0, 1, OBJECT]);
            put(&mut frame, &[constants.class("java/lang/Throwable")]);
            (end, frame)
        });
    }

    let mut attributes = Vec::new();
    let stack_map = class.named(&code.attributes, "StackMapTable").next();
    if stack_map.is_some() || last_frame.is_some() {
        let name = constants.utf8("StackMapTable");
        attributes.push((name, move_frames(stack_map, &moves, last_frame)?));
    }
    for attribute in &code.attributes {
        let moved = match class.pool.utf8(attribute.name)? {
            "LineNumberTable" => move_lines(attribute, &moves)?,
            "LocalVariableTable" | "LocalVariableTypeTable" => move_locals(attribute, &moves)?,
            // The JVM reads no other, and their offsets would be wrong.
            _ => continue,
        };
        attributes.push((attribute.name, moved));
    }

    let mut out = Vec::new();
    let max_stack = code.max_stack.checked_add(Emitter::STACK + 1);
    put(
        &mut out,
        &[max_stack.ok_or(Refusal::TooLarge)?, code.max_locals],
    );
    put(&mut out, &[0, bytes.len().try_into()?]);
    out.extend(bytes);
    put(&mut out, &[handlers.len().try_into()?]);
    put(&mut out, handlers.as_flattened());
    put(&mut out, &[attributes.len().try_into()?]);
    for (name, data) in attributes {
        put(&mut out, &[name]);
        out.extend(u32::try_from(data.len())?.to_be_bytes());
        out.extend(data);
    }
    Ok(out)
}

fn lay_out(code: &Code<'_>, plan: &Plan) -> Result<(Vec<u8>, Moves), Refusal> {
    let instructions = code.instructions().collect::<Result<Vec<_>, _>>()?;
    let (mut out, mut moves) = (Vec::new(), Moves(vec![None; code.bytes.len() + 1]));
    insert(&mut out, &plan.entry);
    let mut gap = out.len().try_into()?;
    for instruction in &instructions {
        let label = out.len().try_into()?;
        insert(
            &mut out,
            plan.before.get(&instruction.pc).map_or(&[], |it| it),
        );
        if matches!(instruction.opcode, op::IRETURN..=op::RETURN) {
            insert(&mut out, &plan.exit);
        }
        let itself = out.len().try_into()?;
        moves.0[instruction.pc] = Some(Moved { gap, label, itself });
        out.extend(instruction.bytes);
        gap = out.len().try_into()?;
        insert(
            &mut out,
            plan.after.get(&instruction.pc).map_or(&[], |it| it),
        );
    }
    let end = out.len().try_into()?;
    moves.0[code.bytes.len()] = Some(Moved {
        gap,
        label: end,
        itself: end,
    });
    for instruction in &instructions {
        aim(&mut out, instruction, &moves)?;
    }
    Ok((out, moves))
}

/// Points the jumps of an instruction at where their targets have gone.
fn aim(out: &mut [u8], instruction: &Instruction<'_>, moves: &Moves) -> Result<(), Refusal> {
    let at = moves.of(instruction.pc)?.itself;
    let operands = (usize::from(at) + 4) & !3;
    for (index, target) in instruction.targets().enumerate() {
        let offset = i32::from(moves.of(target)?.label) - i32::from(at);
        let operand = match (instruction.opcode, index) {
            (op::TABLESWITCH | op::LOOKUPSWITCH, 0) => operands,
            (op::TABLESWITCH, _) => operands + 8 + 4 * index,
            (op::LOOKUPSWITCH, _) => operands + 4 + 8 * index,
            (op::GOTO_W | op::JSR_W, _) => usize::from(at) + 1,
            _ => {
                let offset = i16::try_from(offset)?.to_be_bytes();
                out[usize::from(at) + 1..][..2].copy_from_slice(&offset);
                continue;
            }
        };
        out[operand..][..4].copy_from_slice(&offset.to_be_bytes());
    }
    Ok(())
}

fn move_lines(table: &Attribute<'_>, moves: &Moves) -> Result<Vec<u8>, Damage> {
    rows(table, |reader| {
        Ok([moves.debug_start(reader.u16()?)?, reader.u16()?])
    })
}

fn move_locals(table: &Attribute<'_>, moves: &Moves) -> Result<Vec<u8>, Damage> {
    rows(table, |reader| {
        let (start, length) = (reader.u16()?, reader.u16()?);
        let end = moves.of(usize::from(start) + usize::from(length))?.label;
        let start = moves.debug_start(start)?;
        Ok([
            start,
            end - start,
            reader.u16()?,
            reader.u16()?,
            reader.u16()?,
        ])
    })
}

fn rows<const N: usize>(
    table: &Attribute<'_>,
    row: impl FnMut(&mut Reader<'_>) -> Result<[u16; N], Damage>,
) -> Result<Vec<u8>, Damage> {
    let (rows, mut out) = (table.reader().list(row)?, Vec::new());
    put(&mut out, &[rows.len() as u16]);
    put(&mut out, rows.as_flattened());
    Ok(out)
}

// Kinds of frame, and of the types in one (JVMS 4.7.4).
const SAME_BUT_ONE_ITEM: u8 = 247;
const SAME: u8 = 251;
const FULL: u8 = 255;
const OBJECT: u8 = 7;
const UNINITIALISED: u8 = 8;

/// The stack map, with each frame in the form that has a two-byte offset, and `last` as a full one.
fn move_frames(
    table: Option<&Attribute<'_>>,
    moves: &Moves,
    last: Option<(u16, Vec<u8>)>,
) -> Result<Vec<u8>, Refusal> {
    let mut next_pc = 0;
    let frame = |reader: &mut Reader<'_>| {
        let (kind, delta) = match reader.u8()? {
            delta @ ..64 => (SAME, delta.into()),
            kind @ 64..128 => (SAME_BUT_ONE_ITEM, u16::from(kind) - 64),
            128..SAME_BUT_ONE_ITEM => return Err(Damage::BadCode(next_pc)),
            kind => (kind, reader.u16()?),
        };
        let pc = next_pc + usize::from(delta);
        next_pc = pc + 1;
        let mut body = Vec::new();
        match kind {
            SAME_BUT_ONE_ITEM => move_types(reader, 1, moves, &mut body)?,
            ..=SAME => {}
            FULL => {
                for _locals_then_stack in 0..2 {
                    let count = reader.u16()?;
                    put(&mut body, &[count]);
                    move_types(reader, count, moves, &mut body)?;
                }
            }
            appends => move_types(reader, (appends - SAME).into(), moves, &mut body)?,
        }
        Ok((kind, moves.of(pc)?.label, body))
    };
    let mut frames = table.map_or(Ok(Vec::new()), |it| it.reader().list(frame))?;
    frames.extend(last.map(|(pc, body)| (FULL, pc, body)));

    let (mut out, mut next_pc) = (Vec::new(), 0);
    put(&mut out, &[frames.len().try_into()?]);
    for (kind, pc, body) in frames {
        out.push(kind);
        put(&mut out, &[u16::try_from(i32::from(pc) - next_pc)?]);
        out.extend(body);
        next_pc = i32::from(pc) + 1;
    }
    Ok(out)
}

fn move_types(
    reader: &mut Reader<'_>,
    count: u16,
    moves: &Moves,
    out: &mut Vec<u8>,
) -> Result<(), Damage> {
    for _ in 0..count {
        let kind = reader.u8()?;
        out.push(kind);
        match kind {
            OBJECT => put(out, &[reader.u16()?]),
            UNINITIALISED => put(out, &[moves.of(reader.u16()?)?.itself]),
            _ => {}
        }
    }
    Ok(())
}
