//! Tells a wait that gives up at its timeout from one that a loop tries again for ever.

use crate::{
    Code, Instruction, Pool,
    calls::{Call, Family},
    op,
};

/// The most instructions that are looked at for one call.
const MAX_STEPS: usize = 64;

/// Where the failed call's `false` or `null` is.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Failure {
    /// How many copies are on top of the stack.
    on_stack: u8,
    in_local: Option<u16>,
}

impl Code<'_> {
    /// Whether `call` waits, tries or polls, and its failure leads straight back to it. On the way
    /// nothing is counted, timed or given back, and only the JDK is called.
    pub fn retries(&self, pool: &Pool<'_>, call: &Instruction<'_>) -> bool {
        let Ok(callee) = pool.reference(call.index()) else {
            return false;
        };
        let family = Family::of(callee.class);
        let can_fail = match family.and_then(|it| it.call(callee.name, callee.descriptor)) {
            None => family == Some(Family::Future) && callee.name == "isDone",
            // These throw when they time out.
            Some(_) if matches!(family, Some(Family::Future | Family::Barrier)) => false,
            Some(call) => !matches!(call, Call::Signal | Call::Release | Call::Sleep),
        };
        if !can_fail {
            return false;
        }
        let failure = Failure {
            on_stack: u8::from(!callee.descriptor.ends_with('V')),
            in_local: None,
        };
        let (mut found, mut next) = (vec![(call.end(), failure)], 0);
        while let Some(&(pc, failure)) = found.get(next).filter(|_| next < MAX_STEPS) {
            next += 1;
            if pc == call.pc {
                return true;
            }
            let step = self.instruction(pc).ok();
            for after in step.map_or(Vec::new(), |it| failure.after(pool, &it)) {
                found.extend((!found.contains(&after)).then_some(after));
            }
        }
        false
    }
}

impl Failure {
    /// Where the code can go from `it`. Nowhere, if that could bring a loop to its end.
    fn after(self, pool: &Pool<'_>, it: &Instruction<'_>) -> Vec<(usize, Self)> {
        let with = |on_stack| Self { on_stack, ..self };
        let Some(popped) = self.on_stack.checked_sub(1) else {
            let loads = |(opcode, local)| opcode <= op::ALOAD && Some(local) == self.in_local;
            let failure = with(it.local().is_some_and(loads).into());
            let ways = it.targets().chain(it.falls_through().then(|| it.end()));
            return Vec::from_iter(
                ways.filter(|_| !makes_progress(pool, it))
                    .map(|pc| (pc, failure)),
            );
        };
        let failure = match (it.opcode, it.local()) {
            (op::IFEQ | op::IFNULL, _) => {
                return Vec::from_iter(it.targets().map(|pc| (pc, with(popped))));
            }
            (op::IFNE | op::IFNONNULL | op::POP, _) => with(popped),
            (op::CHECKCAST, _) => self,
            (op::DUP, _) => with(self.on_stack + 1),
            (_, Some((op::ISTORE | op::ASTORE, local))) => Self {
                on_stack: popped,
                in_local: Some(local),
            },
            _ => return Vec::new(),
        };
        vec![(it.end(), failure)]
    }
}

fn makes_progress(pool: &Pool<'_>, it: &Instruction<'_>) -> bool {
    const NAMES: [&str; 7] = ["unlock", "release", "next", "add", "And", "Time", "now"];
    match it.opcode {
        op::IADD..=op::IINC | op::LCMP | op::MONITOREXIT | op::WIDE => true,
        op::ISTORE..=op::ASTORE_3 | op::PUTSTATIC | op::PUTFIELD => true,
        op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
            !pool.reference(it.index()).is_ok_and(|callee| {
                callee.class.starts_with("java/")
                    && !NAMES.iter().any(|it| callee.name.contains(it))
            })
        }
        _ => false,
    }
}
