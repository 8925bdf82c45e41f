//! Names for a scenario, made from those in a dump.

use pinproof_models::{
    Overrides, Scenario,
    program::{Block, Program, Thread},
};
use rustc_hash::FxHashSet;

use crate::diagnose::frame::{Frame, unqualified};

const LETTERS: usize = 40;

/// Those that are taken.
#[derive(Default)]
pub struct Names(FxHashSet<String>);

impl Names {
    /// `wish` in camel case and then `role`, or `role` alone.
    pub fn with_role(&mut self, wish: &str, role: &str) -> String {
        let suffixed = match camel_case(wish) {
            stem if stem.is_empty() => stem,
            stem => recased(&stem, char::to_lowercase) + &recased(role, char::to_uppercase),
        };
        self.claim(suffixed, role)
    }

    /// `wish` in camel case, or `fallback`.
    pub fn or(&mut self, wish: &str, fallback: &str) -> String {
        self.claim(camel_case(wish), fallback)
    }

    fn claim(&mut self, wish: String, fallback: &str) -> String {
        let stem = if is_legal(&wish) { &wish } else { fallback };
        let mut names = [stem.to_owned()]
            .into_iter()
            .chain((2..).map(|it| format!("{stem}{it}")));
        names
            .find(|it| self.0.insert(it.clone()))
            .expect("numbers never run out")
    }
}

/// The language itself says what a name is: a program that has it must be read back from its text.
fn is_legal(name: &str) -> bool {
    let mut probe = Program::new(1);
    probe
        .threads
        .declare(name, None, Thread::of_virtual(Block::default()));
    let read =
        Scenario::parse("", &probe.to_string()).and_then(|it| it.program(&Overrides::default()));
    probe.validate().is_ok() && read.is_ok()
}

fn camel_case(text: &str) -> String {
    let mut words = text
        .split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty());
    let first = words.next().unwrap_or_default().to_owned();
    let joined = words.fold(first, |all, word| all + &recased(word, char::to_uppercase));
    joined.chars().take(LETTERS).collect()
}

/// `word`, with its first letter put into another `case`.
fn recased<L: Iterator<Item = char>>(word: &str, case: fn(char) -> L) -> String {
    let mut letters = word.chars();
    let first = letters.next().into_iter().flat_map(case);
    first.chain(letters).collect()
}

/// The name of a method as its author wrote it: `report` for `lambda$report$0`, the class for `<init>`.
pub fn method_name(frame: Option<&Frame>) -> &str {
    match frame.map(|it| (it, it.name())) {
        Some((frame, name)) if name.starts_with('<') => class_name(frame.class()),
        Some((_, name)) => name
            .strip_prefix("lambda$")
            .and_then(|it| it.split('$').next())
            .unwrap_or(name),
        None => "",
    }
}

/// `Account` for `a.Bank$Account`.
pub fn class_name(class: &str) -> &str {
    let mut parts = unqualified(class).rsplit('$');
    parts
        .find(|it| it.starts_with(char::is_alphabetic))
        .unwrap_or_default()
}

/// Where a frame is, for a comment.
pub fn place(frame: Option<&Frame>) -> &str {
    frame.map_or("the JDK's code", Frame::short)
}
