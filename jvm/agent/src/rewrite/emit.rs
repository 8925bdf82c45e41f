//! New constants, and the short runs of instructions that use them.

use std::collections::HashMap;

use pinproof_classfile::op;

use super::Refusal;
use crate::{HOOK_NAME, event::Place};

/// The constants that go after a class's own.
pub struct Constants {
    next: usize,
    bytes: Vec<u8>,
    known: HashMap<Vec<u8>, u16>,
}

impl Constants {
    pub fn after(count: u16) -> Self {
        Self {
            next: count.into(),
            bytes: Vec::new(),
            known: HashMap::new(),
        }
    }

    /// The new `constant_pool_count`. If there is none, the indices given out are worthless.
    pub fn count(&self) -> Result<u16, Refusal> {
        Ok(self.next.try_into()?)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn utf8(&mut self, ascii: &str) -> u16 {
        let length = (ascii.len() as u16).to_be_bytes();
        self.add([&[1], &length[..], ascii.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.pointing(7, &[name])
    }

    fn pointing(&mut self, tag: u8, at: &[u16]) -> u16 {
        let indices = at.iter().flat_map(|it| it.to_be_bytes());
        self.add([tag].into_iter().chain(indices).collect())
    }

    fn member(&mut self, tag: u8, class: u16, name: &str, descriptor: &str) -> u16 {
        let name_and_type = [self.utf8(name), self.utf8(descriptor)];
        let name_and_type = self.pointing(12, &name_and_type);
        self.pointing(tag, &[class, name_and_type])
    }

    fn add(&mut self, constant: Vec<u8>) -> u16 {
        *self.known.entry(constant).or_insert_with_key(|constant| {
            self.bytes.extend(constant);
            self.next += 1;
            (self.next - 1) as u16
        })
    }
}

/// Straight-line code that needs at most [`Emitter::STACK`] slots, and leaves the stack as it was.
pub struct Emitter<'a> {
    constants: &'a mut Constants,
    code: Vec<u8>,
}

impl<'a> Emitter<'a> {
    pub const STACK: u16 = 5;

    pub const fn new(constants: &'a mut Constants) -> Self {
        Self {
            constants,
            code: Vec::new(),
        }
    }

    pub fn op(mut self, opcode: u8) -> Self {
        self.code.push(opcode);
        self
    }

    pub fn load(self, opcode: u8, local: u8) -> Self {
        self.op(opcode).op(local)
    }

    pub fn this(self) -> Self {
        self.op(op::ALOAD_0)
    }

    pub fn constant(self, index: u16) -> Self {
        self.indexed(op::LDC_W, index)
    }

    /// The string whose text is the constant `utf8`.
    pub fn string(self, utf8: u16) -> Self {
        let index = self.constants.pointing(8, &[utf8]);
        self.constant(index)
    }

    pub fn int(self, value: u32) -> Self {
        let index = self
            .constants
            .add([&[3], &value.to_be_bytes()[..]].concat());
        self.constant(index)
    }

    pub fn place(self, place: Place) -> Self {
        self.int(place.0)
    }

    /// A field of `this`, which is of `class`.
    pub fn field(self, class: u16, name: &str, descriptor: &str) -> Self {
        let index = self.constants.member(9, class, name, descriptor);
        self.this().indexed(op::GETFIELD, index)
    }

    pub fn call(self, name: &str, descriptor: &str) -> Self {
        let hook = self.constants.class(HOOK_NAME);
        let index = self.constants.member(10, hook, name, descriptor);
        self.indexed(op::INVOKESTATIC, index)
    }

    /// Calls a method of the hook that returns nothing, and ends the run.
    pub fn hook(self, name: &str, parameters: &str) -> Vec<u8> {
        self.call(name, &format!("({parameters})V")).code
    }

    /// An event on the object at the top of the stack.
    pub fn event(self, place: Place) -> Vec<u8> {
        self.place(place).hook("event", "Ljava/lang/Object;I")
    }

    fn indexed(mut self, opcode: u8, index: u16) -> Self {
        self.code.push(opcode);
        self.code.extend(index.to_be_bytes());
        self
    }
}
