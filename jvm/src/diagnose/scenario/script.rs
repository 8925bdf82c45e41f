//! The text of a scenario. The dump's text gets in only as a checked name or an escaped comment.

use pinproof_models::{Overrides, Scenario, report::text::printable};
use rustc_hash::FxHashSet;

use crate::diagnose::frame::{Frame, unqualified};

const NAME_LETTERS: usize = 40;
const COMMENT_LETTERS: usize = 300;

/// Lines of code, indented among themselves.
pub type Code = Vec<String>;

#[derive(Default)]
pub struct Script {
    head: String,
    objects: String,
    bodies: String,
    names: FxHashSet<String>,
}

impl Script {
    pub fn head(&mut self, text: &str) {
        self.head += &format!("{}\n", remark("", text));
    }

    pub fn setting(&mut self, line: &str) {
        self.head += &format!("{line}\n");
    }

    pub fn declare(&mut self, line: &str) {
        self.objects += &format!("{line}\n");
    }

    /// A thread or a class.
    pub fn define(&mut self, comment: &str, opening: &str, body: Code) {
        self.bodies += &format!(
            "\n{}\n{}\n",
            remark("", comment),
            block(opening, body).join("\n")
        );
    }

    /// A name that is legal and not yet taken: `wish` in camel case and then `role`, or `role` alone.
    pub fn name(&mut self, wish: &str, role: &str) -> String {
        let suffixed = match camel_case(wish) {
            stem if stem.is_empty() => stem,
            stem => recased(&stem, char::to_lowercase) + &recased(role, char::to_uppercase),
        };
        self.claim(suffixed, role)
    }

    /// `wish` in camel case, or `fallback`.
    pub fn name_or(&mut self, wish: &str, fallback: &str) -> String {
        self.claim(camel_case(wish), fallback)
    }

    fn claim(&mut self, wish: String, fallback: &str) -> String {
        let stem = if is_legal(&wish) { &wish } else { fallback };
        let mut names = [stem.to_owned()]
            .into_iter()
            .chain((2..).map(|it| format!("{stem}{it}")));
        names
            .find(|it| self.names.insert(it.clone()))
            .expect("numbers never run out")
    }

    pub fn finish(self) -> String {
        let gap = if self.objects.is_empty() { "" } else { "\n" };
        format!("{}{gap}{}{}", self.head, self.objects, self.bodies)
    }
}

/// The language itself says what a name is.
fn is_legal(name: &str) -> bool {
    let probe = format!("class {name} {{ }} virtual {name} {{ init({name}) {name}.join() }}");
    let program = Scenario::parse("", &probe).and_then(|it| it.program(&Overrides::default()));
    !name.is_empty() && program.is_ok()
}

fn camel_case(text: &str) -> String {
    let mut words = text
        .split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty());
    let first = words.next().unwrap_or_default().to_owned();
    let joined = words.fold(first, |all, word| all + &recased(word, char::to_uppercase));
    joined.chars().take(NAME_LETTERS).collect()
}

/// `word`, with its first letter put into another `case`.
fn recased<L: Iterator<Item = char>>(word: &str, case: fn(char) -> L) -> String {
    let mut letters = word.chars();
    let first = letters.next().into_iter().flat_map(case);
    first.chain(letters).collect()
}

/// `code`, with a comment.
pub fn remark(code: &str, comment: &str) -> String {
    let comment = printable(&comment.chars().take(COMMENT_LETTERS).collect::<String>());
    format!("{code} // {comment}").trim().to_owned()
}

pub fn block(opening: &str, body: Code) -> Code {
    let inside = body.into_iter().map(|it| format!("    {it}"));
    [format!("{opening} {{")]
        .into_iter()
        .chain(inside)
        .chain(["}".to_owned()])
        .collect()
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
