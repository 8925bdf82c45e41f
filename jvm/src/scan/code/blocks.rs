//! A method's basic blocks, and the frame at the start of each.

use std::{cmp::Reverse, collections::BTreeSet, ops::Range};

use pinproof_classfile::{Class, Code, Damage, Instruction, op};
use rustc_hash::FxHashMap;

use super::frame::{Frame, Slot};

/// Slots that one method may copy and compare for each byte of its code. The JVM's own limits
/// would allow a small file to ask for billions.
const WORK_PER_BYTE: usize = 4096;

pub struct Block {
    /// Its instructions, by number.
    pub instructions: Range<usize>,
    /// `None` if nothing reaches it.
    pub entry: Option<Frame>,
    pub in_loop: u16,
    /// Only an exception leads here.
    pub handles: bool,
}

pub struct Blocks<'a> {
    pub instructions: Vec<Instruction<'a>>,
    pub blocks: Vec<Block>,
    /// What meets in each [`Slot::Merged`].
    pub merges: Vec<Vec<Slot>>,
    /// For each `monitorenter`, the monitor that was innermost before it.
    outer: FxHashMap<u16, Option<u16>>,
    merge_at: FxHashMap<(usize, usize), u32>,
    starts: Vec<usize>,
    changed: BTreeSet<usize>,
    work_left: usize,
}

impl<'a> Blocks<'a> {
    pub fn new(class: &Class<'a>, code: &Code<'a>, entry: Frame) -> Result<Self, Damage> {
        let mut this = Self::split(code)?;
        this.spend(entry.slots.len())?;
        this.blocks[0].entry = Some(entry);
        this.blocks[0].handles = false;
        if this.blocks.len() > 1 {
            this.mark_loops()?;
            this.changed.insert(0);
            while let Some(block) = this.changed.pop_first() {
                this.run(class, code, block)?;
            }
        }
        Ok(this)
    }

    fn split(code: &Code<'a>) -> Result<Self, Damage> {
        let mut instructions = Vec::with_capacity(code.bytes.len() / 2 + 1);
        let mut starts = vec![0];
        for it in code.instructions() {
            let it = it?;
            let before = starts.len();
            starts.extend(it.targets());
            if starts.len() > before || !it.falls_through() {
                starts.push(it.end());
            }
            instructions.push(it);
        }
        starts.extend(
            code.handlers
                .iter()
                .flat_map(|it| [it.start, it.end, it.target])
                .map(usize::from),
        );
        starts.retain(|&it| it != code.bytes.len());
        starts.sort_unstable();
        starts.dedup();
        let number = |&pc: &usize| {
            instructions
                .binary_search_by_key(&pc, |it| it.pc)
                .or(Err(Damage::BadCode(pc)))
        };
        let mut blocks = Vec::with_capacity(starts.len());
        for (index, start) in starts.iter().enumerate() {
            let end = starts
                .get(index + 1)
                .map_or(Ok(instructions.len()), number)?;
            blocks.push(Block {
                instructions: number(start)?..end,
                entry: None,
                in_loop: 0,
                handles: true,
            });
        }
        let (merges, outer, merge_at, changed) = Default::default();
        let work_left = WORK_PER_BYTE * code.bytes.len();
        Ok(Self {
            instructions,
            blocks,
            merges,
            outer,
            merge_at,
            starts,
            changed,
            work_left,
        })
    }

    fn spend(&mut self, work: usize) -> Result<(), Damage> {
        self.work_left = self
            .work_left
            .checked_sub(work + 1)
            .ok_or(Damage::TooIntricate)?;
        Ok(())
    }

    fn block_at(&self, pc: usize) -> Result<usize, Damage> {
        self.starts.binary_search(&pc).or(Err(Damage::BadCode(pc)))
    }

    /// Takes the code between a jump backwards and its target for a loop.
    fn mark_loops(&mut self) -> Result<(), Damage> {
        let mut loops = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let last = self.instructions[block.instructions.end - 1];
            for target in last.targets().filter(|&it| it <= last.pc) {
                loops.push(self.block_at(target)?..index + 1);
            }
        }
        loops.sort_by_key(|it| Reverse(it.len()));
        for blocks in loops {
            self.spend(blocks.len())?;
            let number = blocks.start as u16 + 1;
            self.blocks[blocks]
                .iter_mut()
                .for_each(|it| it.in_loop = number);
        }
        Ok(())
    }

    fn run(&mut self, class: &Class<'a>, code: &Code<'a>, block: usize) -> Result<(), Damage> {
        let Block {
            instructions,
            entry,
            handles,
            ..
        } = &self.blocks[block];
        let (instructions, handles) = (instructions.clone(), *handles);
        let mut frame = entry.clone().unwrap_or_default();
        self.spend(instructions.len())?;
        let monitor = frame.monitor;
        self.throw(code, block, &frame, monitor)?;
        let mut taken = Vec::new();
        for number in instructions.clone() {
            let it = self.instructions[number];
            self.apply(class, &it, &mut frame, &mut taken)?;
        }
        self.throw(code, block, &frame, monitor)?;
        let last = self.instructions[instructions.end - 1];
        for target in last.targets() {
            self.join(self.block_at(target)?, &frame, handles)?;
        }
        if matches!(last.opcode, op::JSR | op::JSR_W) {
            frame.slots.pop();
        }
        if last.falls_through() {
            self.join(self.block_at(last.end())?, &frame, handles)?;
        }
        Ok(())
    }

    /// Applies an instruction to `frame`, and to the monitors that it holds.
    pub fn apply(
        &mut self,
        class: &Class<'a>,
        it: &Instruction<'a>,
        frame: &mut Frame,
        taken: &mut Vec<Slot>,
    ) -> Result<(), Damage> {
        match it.opcode {
            op::MONITORENTER => {
                _ = self
                    .outer
                    .insert(it.pc as u16, frame.monitor.replace(it.pc as u16))
            }
            op::MONITOREXIT => frame.monitor = frame.monitor.and_then(|it| self.outer[&it]),
            _ => {}
        }
        frame.apply(class, it, taken)
    }

    fn throw(
        &mut self,
        code: &Code<'a>,
        block: usize,
        frame: &Frame,
        monitor: Option<u16>,
    ) -> Result<(), Damage> {
        self.spend(code.handlers.len())?;
        let pc = self.starts[block] as u16;
        for handler in code
            .handlers
            .iter()
            .filter(|it| (it.start..it.end).contains(&pc))
        {
            let slots = [&frame.slots[..frame.locals], &[Slot::Other]].concat();
            let caught = Frame {
                slots,
                locals: frame.locals,
                monitor,
            };
            self.join(self.block_at(handler.target.into())?, &caught, true)?;
            // The handler that exits a monitor catches everything, so none beyond sees it held.
            if handler.catch_type == 0 {
                break;
            }
        }
        Ok(())
    }

    fn join(&mut self, block: usize, frame: &Frame, handles: bool) -> Result<(), Damage> {
        self.spend(frame.slots.len())?;
        let target = &mut self.blocks[block];
        let mut changed = target.entry.is_none() || (target.handles && !handles);
        target.handles &= handles;
        let entry = target.entry.get_or_insert_with(|| frame.clone());
        if entry.slots.len() != frame.slots.len() {
            return Err(Damage::BadCode(self.starts[block]));
        }
        for (index, (old, &new)) in entry.slots.iter_mut().zip(&frame.slots).enumerate() {
            let joined = match (old.is_object(), new.is_object()) {
                _ if *old == new => continue,
                (true, false) => continue,
                (false, true) => new,
                (false, false) if old.blurred() == new.blurred() => new.blurred(),
                (false, false) => Slot::Other,
                (true, true) => {
                    let merge = *self.merge_at.entry((block, index)).or_insert_with(|| {
                        self.merges.push(vec![*old]);
                        self.merges.len() as u32 - 1
                    });
                    let inputs = &mut self.merges[merge as usize];
                    if !inputs.contains(&new) {
                        inputs.push(new);
                    }
                    Slot::Merged(merge)
                }
            };
            changed |= std::mem::replace(old, joined) != joined;
        }
        if changed {
            self.changed.insert(block);
        }
        Ok(())
    }
}
