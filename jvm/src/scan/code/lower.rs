//! Turns a method's bytecode into a [`Body`], and each of its lambdas into a class.

use std::iter;

use itertools::Itertools;
use pinproof_classfile::{
    Access, Bootstrap, Class, Code, Constant, Damage, Instruction, Reference, descriptor, op,
};
use rustc_hash::FxHashMap;

use super::{
    Body, Dispatch, Member, MemberId, Name, Names, Number, Op, Position, Value,
    blocks::Blocks,
    frame::{Frame, Slot, is_followed, is_inert},
};

/// The class that the JVM would make for a lambda or a method reference.
pub struct Lambda {
    pub class: Name,
    pub interface: Name,
    pub captured: Vec<Name>,
    pub name: Name,
    pub descriptor: Name,
    pub body: Body,
}

/// Lowers the methods of one class.
pub struct Lowering<'a> {
    class: &'a Class<'a>,
    pub names: &'a mut Names,
    bootstraps: Vec<Bootstrap>,
    /// The members already looked up, by constant.
    members: Vec<Option<MemberId>>,
    pub lambdas: Vec<Lambda>,
}

/// A body whose operands are still slots, since a loop can use a value before the step that makes it.
#[derive(Default)]
struct Draft {
    body: Body,
    operands: Vec<Slot>,
    /// The value that the instruction at each offset makes.
    made: Vec<Value>,
}

impl Draft {
    fn push(&mut self, op: Op, operands: &[Slot], at: Position) -> Value {
        self.operands.extend(operands);
        self.body.push(op, operands.iter().map(|_| Value::NONE), at)
    }

    /// Adds a step for each merge that is used, and numbers the operands.
    fn finish(mut self, merges: &[Vec<Slot>]) -> Body {
        let mut merged = FxHashMap::default();
        let mut next = 0;
        while let Some(&slot) = self.operands.get(next) {
            self.body.operands[next] = match slot {
                Slot::Other | Slot::Rank(_) => Value::NONE,
                Slot::Number(number) => Value::of_number(number),
                Slot::Parameter(number) => Value(number.into()),
                Slot::Made(pc) => self.made[usize::from(pc)],
                Slot::Merged(merge) => *merged.entry(merge as usize).or_insert_with(|| {
                    self.push(Op::Merge, &merges[merge as usize], Position::default())
                }),
            };
            next += 1;
        }
        // As in `first = c ? a : b; second = c ? b : a`.
        let pairs = merged
            .keys()
            .filter_map(|&it| merges[it].iter().copied().collect_tuple());
        let pairs: rustc_hash::FxHashSet<(Slot, Slot)> = pairs.collect();
        self.body.orders |= pairs.iter().any(|&(a, b)| pairs.contains(&(b, a)));
        self.body.steps.shrink_to_fit();
        self.body.operands.shrink_to_fit();
        self.body
    }
}

impl<'a> Lowering<'a> {
    pub fn new(class: &'a Class<'a>, names: &'a mut Names) -> Result<Self, Damage> {
        let (bootstraps, members) = (
            class.bootstrap_methods()?,
            vec![None; class.pool.count().into()],
        );
        Ok(Self {
            class,
            names,
            bootstraps,
            members,
            lambdas: Vec::new(),
        })
    }

    /// `first` is a step to put before all others.
    pub fn body(
        &mut self,
        access: Access,
        signature: &str,
        code: &Code<'a>,
        first: Option<Op>,
    ) -> Result<Body, Damage> {
        let mut draft = Draft {
            made: vec![Value::NONE; code.bytes.len()],
            ..Draft::default()
        };
        let is_static = access.has(Access::STATIC);
        let mut slots = Vec::new();
        for parameter in (!is_static)
            .then_some("Lthis;")
            .into_iter()
            .chain(descriptor::parameters(signature))
        {
            let slot = if is_followed(parameter) {
                Slot::Parameter(draft.body.parameters as u16)
            } else {
                Slot::Number(Number::Passed(draft.body.parameters as u8))
            };
            slots.extend(
                [slot, Slot::Other]
                    .into_iter()
                    .take(descriptor::slots(parameter)),
            );
            draft.body.parameters += 1;
        }
        let locals = usize::from(code.max_locals);
        slots.resize(locals, Slot::Other);
        let mut blocks = Blocks::new(
            self.class,
            code,
            Frame {
                slots,
                locals,
                monitor: None,
            },
        )?;
        let lines = self.class.lines(code)?;

        let start = Position {
            line: lines.at(0).unwrap_or(0),
            ..Position::default()
        };
        if let Some(op) = first {
            draft.push(op, &[], start);
        }
        let mut own_monitor = None;
        if access.has(Access::SYNCHRONIZED) {
            let mut object = Slot::Parameter(0);
            if is_static {
                object = Slot::Made(draft.made.len() as u16);
                let literal = draft.push(
                    Op::ClassLiteral(self.names.name(self.class.name()?)),
                    &[],
                    start,
                );
                draft.made.push(literal);
            }
            own_monitor = Some(draft.body.steps.len() as u16);
            draft.push(Op::Enter, &[object], start);
        }

        let (mut taken, mut extremes) = (Vec::new(), 0);
        for number in 0..blocks.blocks.len() {
            let block = &mut blocks.blocks[number];
            let Some(mut frame) = block.entry.take() else {
                continue;
            };
            let (range, in_loop) = (block.instructions.clone(), block.in_loop);
            let failing = block.handles || blocks.instructions[range.end - 1].opcode == op::ATHROW;
            for number in range {
                let it = blocks.instructions[number];
                let entered = frame
                    .monitor
                    .and_then(|pc| draft.body.maker(draft.made[usize::from(pc)]));
                let monitor = entered.map(|step| step as u16).or(own_monitor);
                blocks.apply(self.class, &it, &mut frame, &mut taken)?;
                draft.body.orders |= self.orders(&it, &taken, &mut extremes)?;
                let at = || Position {
                    line: lines.at(it.pc).unwrap_or(0),
                    monitor,
                    in_loop,
                    failing,
                    is_retried: in_loop != 0
                        && matches!(it.opcode, op::INVOKEVIRTUAL | op::INVOKEINTERFACE)
                        && code.retries(&self.class.pool, &it),
                };
                let makes = frame.slots.last() == Some(&Slot::Made(it.pc as u16));
                if it.opcode == op::INVOKEDYNAMIC {
                    self.lambda(&it, &taken, at(), &mut draft)?;
                } else if let Some(op) = self.op(&it, &mut taken, makes)? {
                    draft.made[it.pc] = draft.push(op, &taken, at());
                }
            }
        }
        Ok(draft.finish(&blocks.merges))
    }

    /// The step that an instruction becomes. `taken` is left as its operands.
    fn op(
        &mut self,
        it: &Instruction<'_>,
        taken: &mut Vec<Slot>,
        makes: bool,
    ) -> Result<Option<Op>, Damage> {
        let pool = &self.class.pool;
        let gives = taken.last().is_some_and(|it| it.is_object());
        let mut class = || pool.class(it.index()).map(|it| self.names.name(it));
        Ok(Some(match it.opcode {
            op::NEW if makes => Op::New(class()?),
            op::LDC | op::LDC_W if makes => Op::ClassLiteral(class()?),
            op::CHECKCAST if makes => Op::Cast(class()?),
            op::ANEWARRAY | op::MULTIANEWARRAY if makes => Op::NewArray,
            op::AALOAD if makes => Op::GetElement,
            op::AASTORE if gives => {
                taken.remove(1);
                Op::PutElement
            }
            op::ARETURN if gives => Op::Return,
            op::MONITORENTER => Op::Enter,
            op::GETFIELD if makes => Op::Get(self.member(it.index())?),
            op::PUTFIELD if gives => Op::Put(self.member(it.index())?),
            op::GETSTATIC => Op::GetStatic(self.member(it.index())?),
            op::PUTSTATIC => Op::PutStatic(self.member(it.index())?),
            op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                let Reference { class, name, .. } = pool.reference(it.index())?;
                if is_inert(class) || (class, name) == ("java/lang/Object", "<init>") {
                    return Ok(None);
                }
                let dispatch = match it.opcode {
                    op::INVOKESTATIC => Dispatch::Static,
                    op::INVOKESPECIAL => Dispatch::Exact,
                    _ => Dispatch::Virtual,
                };
                Op::Call(dispatch, self.member(it.index())?)
            }
            _ => return Ok(None),
        }))
    }

    /// Whether an instruction compares two ranks, sorts, or completes a pair of `min` and `max`.
    fn orders(
        &self,
        it: &Instruction<'_>,
        taken: &[Slot],
        extremes: &mut u8,
    ) -> Result<bool, Damage> {
        Ok(match it.opcode {
            op::LCMP | op::IF_ICMPLT..=op::IF_ICMPLE => {
                matches!(taken, [a, b] if matches!(a.blurred(), Slot::Rank(_)) && a.blurred() == b.blurred())
            }
            op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                match self.class.pool.reference(it.index())?.name {
                    "compare" | "compareTo" | "sort" | "sorted" => true,
                    name @ ("min" | "max") => {
                        *extremes |= if name == "min" { 1 } else { 2 };
                        *extremes == 3
                    }
                    _ => false,
                }
            }
            _ => false,
        })
    }

    fn member(&mut self, index: u16) -> Result<MemberId, Damage> {
        if let Some(&Some(known)) = self.members.get(usize::from(index)) {
            return Ok(known);
        }
        let Reference {
            class,
            name,
            descriptor,
        } = self.class.pool.reference(index)?;
        let [class, name, descriptor] = [class, name, descriptor].map(|it| self.names.name(it));
        let member = self.names.member(Member {
            class,
            name,
            descriptor,
        });
        self.members[usize::from(index)] = Some(member);
        Ok(member)
    }

    /// If an `invokedynamic` makes a lambda, makes its class, and an object that holds `captured`.
    fn lambda(
        &mut self,
        it: &Instruction<'_>,
        captured: &[Slot],
        at: Position,
        draft: &mut Draft,
    ) -> Result<(), Damage> {
        let pool = &self.class.pool;
        let bad = Damage::BadIndex(it.index());
        let Constant::Dynamic {
            bootstrap,
            name_and_type,
        } = *pool.get(it.index())
        else {
            return Err(bad);
        };
        let bootstrap = self.bootstraps.get(usize::from(bootstrap)).ok_or(bad)?;
        let Constant::MethodHandle {
            member: factory, ..
        } = *pool.get(bootstrap.handle)
        else {
            return Err(bad);
        };
        if pool.reference(factory)?.class != "java/lang/invoke/LambdaMetafactory" {
            return Ok(());
        }
        let &[erased, target, ..] = &bootstrap.arguments[..] else {
            return Err(bad);
        };
        let (&Constant::MethodType(erased), &Constant::MethodHandle { kind, member }) =
            (pool.get(erased), pool.get(target))
        else {
            return Err(bad);
        };
        let (name, signature) = pool.name_and_type(name_and_type)?;
        let interface = descriptor::class(descriptor::result(signature)?).ok_or(bad)?;
        let class = self.names.name(&format!(
            "{}$$Lambda.{}",
            self.class.name()?,
            self.lambdas.len()
        ));
        draft.made[it.pc] = draft.push(Op::New(class), &[], at);

        let erased = pool.utf8(erased)?;
        let parameters = 1 + descriptor::parameters(erased).count() as u32;
        let mut body = Body {
            parameters,
            ..Body::default()
        };
        let inside = Position {
            line: at.line,
            ..Position::default()
        };
        let (mut fields, mut arguments) = (Vec::new(), Vec::new());
        for (number, &slot) in captured.iter().enumerate() {
            let name = self.names.name(&number.to_string());
            let field = self.names.member(Member {
                class,
                name,
                descriptor: name,
            });
            fields.push(name);
            arguments.push(if slot.is_object() {
                draft.push(Op::Put(field), &[Slot::Made(it.pc as u16), slot], at);
                body.push(Op::Get(field), [Value(0)], inside)
            } else {
                Value::NONE
            });
        }
        arguments.extend((1..parameters).map(Value));
        self.forward(kind, member, &arguments, &mut body, inside)?;
        let [interface, name, descriptor] = [interface, name, erased].map(|it| self.names.name(it));
        self.lambdas.push(Lambda {
            class,
            interface,
            captured: fields,
            name,
            descriptor,
            body,
        });
        Ok(())
    }

    /// Ends a lambda's method with a call of the method handle of this `kind` on `member`.
    fn forward(
        &mut self,
        kind: u8,
        member: u16,
        arguments: &[Value],
        body: &mut Body,
        at: Position,
    ) -> Result<(), Damage> {
        const STATIC: u8 = 6;
        const SPECIAL: u8 = 7;
        const CONSTRUCTOR: u8 = 8;
        let target = self.class.pool.reference(member)?;
        let receiver = (!matches!(kind, STATIC | CONSTRUCTOR)).then_some(Some(target.class));
        let types = receiver
            .into_iter()
            .chain(descriptor::parameters(target.descriptor).map(descriptor::class));
        let created = (kind == CONSTRUCTOR)
            .then(|| body.push(Op::New(self.names.name(target.class)), [], at));
        let mut operands = Vec::from_iter(created);
        for (class, argument) in
            types.zip(arguments.iter().copied().chain(iter::repeat(Value::NONE)))
        {
            operands.push(match class {
                Some(class) if is_inert(class) => Value::NONE,
                Some(class) if argument.0 < body.parameters => {
                    body.push(Op::Cast(self.names.name(class)), [argument], at)
                }
                _ => argument,
            });
        }
        let dispatch = match kind {
            STATIC => Dispatch::Static,
            SPECIAL | CONSTRUCTOR => Dispatch::Exact,
            _ => Dispatch::Virtual,
        };
        let result = body.push(Op::Call(dispatch, self.member(member)?), operands, at);
        body.push(Op::Return, [created.unwrap_or(result)], at);
        Ok(())
    }
}
