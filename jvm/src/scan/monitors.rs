//! Which monitors a stack frame holds, for thread dumps that do not say.

use std::path::PathBuf;

use pinproof_core::Site;

use super::{
    InputError,
    code::{Code, MethodId, Op, Step},
    load::load,
};

/// The `synchronized` methods and blocks of some classes.
pub struct Monitors(Code);

impl Monitors {
    /// Reads a class path as the JDK with the feature version `release` does.
    pub fn read(class_path: &[PathBuf], release: u32) -> Result<Self, InputError> {
        let (code, inventory) = load(&[], class_path, release)?;
        if code.classes.is_empty() {
            return Err(inventory.nothing_in(class_path));
        }
        Ok(Self(code))
    }

    /// Where a frame entered each monitor that it holds while it calls another, the innermost first.
    ///
    /// A line can have calls both inside and outside a block, and a frame with no line can be in any
    /// overload, so this gives only what all the possible calls agree on.
    pub fn held_by(&self, class: &str, method: &str, line: Option<u32>) -> Vec<Site> {
        let code = &self.0;
        let (Some(class), Some(name)) = (
            code.class_named(&class.replace('.', "/")),
            code.names.find(method),
        ) else {
            return Vec::new();
        };
        let calls = |method: MethodId| {
            let body = &code.methods[method].body;
            let on_line = move |it: &&Step| line.is_none_or(|line| line == u32::from(it.at.line));
            let has_call = body
                .steps
                .iter()
                .filter(on_line)
                .any(|it| matches!(it.op, Op::Call(..)));
            // With no call on the line, the frame waits for a monitor or a class.
            let can_wait = move |op| {
                if has_call {
                    matches!(op, Op::Call(..))
                } else {
                    matches!(
                        op,
                        Op::Enter | Op::New(_) | Op::GetStatic(_) | Op::PutStatic(_)
                    )
                }
            };
            let is_here = move |it: &(&Step, u32)| on_line(&it.0) && can_wait(it.0.op);
            let entered = move |step: u32| code.site(method, body.steps[step as usize].at.line);
            body.steps
                .iter()
                .zip(0..)
                .filter(is_here)
                .map(move |(_, step)| Vec::from_iter(body.monitors(step).map(entered)))
        };
        let agreed = |mut all: Vec<Site>, one: Vec<Site>| {
            all.retain(|it| one.contains(it));
            all
        };
        code.overloads(class, name)
            .flat_map(calls)
            .reduce(agreed)
            .unwrap_or_default()
    }
}
