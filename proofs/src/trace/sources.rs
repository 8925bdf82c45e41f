//! The Rust files that steps point into, and the names that they give to atomics.

use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use pinproof_runtime::{event::Site, platform::Mutex as _};

/// The text of a file, by the compiler's name for it.
pub fn text(name: &str) -> Option<Arc<str>> {
    static READ: Mutex<BTreeMap<String, Option<Arc<str>>>> = Mutex::new(BTreeMap::new());
    let read = || {
        crate::zoo::source(name)
            .map(Arc::from)
            .or_else(|| find(name))
    };
    READ.with(|files| files.entry(name.to_owned()).or_insert_with(read).clone())
}

/// The compiler names a file from the root of its workspace, and a test runs in its package.
fn find(name: &str) -> Option<Arc<str>> {
    let read = |folder: &Path| fs::read_to_string(folder.join(name)).ok();
    let text = std::env::current_dir().ok()?.ancestors().find_map(read)?;
    Some(text.into())
}

/// What an object is called where it is made, or else where it is first used.
pub fn name(made_at: Site, used_at: Option<Site>) -> String {
    let name_at = |site: Site, find: fn(&str) -> Option<&str>| {
        let text = text(site.file())?;
        let line = text.lines().nth(site.line() as usize - 1)?;
        let before: String = line.chars().take(site.column() as usize - 1).collect();
        find(&before).map(str::to_owned)
    };
    let named = name_at(made_at, name_before).or_else(|| name_at(used_at?, receiver));
    named.unwrap_or_else(|| format!("unnamed@{}", made_at.line()))
}

fn in_word(it: char) -> bool {
    it.is_alphanumeric() || it == '_'
}

/// The variable or the field whose method, or whose element's, a line is about to call.
fn receiver(code: &str) -> Option<&str> {
    let mut code = code.strip_suffix('.')?;
    if code.ends_with(']') {
        code = code.rsplit_once('[')?.0;
    }
    (code.rsplit(|it| !in_word(it)).next()).filter(|it| it.starts_with(char::is_alphabetic))
}

/// The variable or the field that a line is giving a value to.
fn name_before(code: &str) -> Option<&str> {
    let word_at = |end: usize| code[..end].rsplit(|it| !in_word(it)).next();
    let variable = code.trim_start().strip_prefix("let ").map(|rest| {
        let rest = rest.strip_prefix("mut ").unwrap_or(rest);
        rest.split(|it| !in_word(it)).next().unwrap_or(rest)
    });
    let value_starts = code.find('=').unwrap_or(0);
    let field = code.rfind(": ").filter(|&at| at > value_starts);
    (field.and_then(word_at).or(variable)).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::name_before;

    #[test]
    fn a_field_or_a_variable_names_an_atomic() {
        for (code, name) in [
            ("    state: ", Some("state")),
            ("Self { next: Atomic::new(0), serving: ", Some("serving")),
            ("    let größe = Arc::new(", Some("größe")),
            ("    let mut flag: Arc<Atomic> = Arc::new(", Some("flag")),
            ("    let node = Node { locked: ", Some("locked")),
            ("    let (a, b) = (", None),
            ("    Self(", None),
        ] {
            assert_eq!(name_before(code), name, "{code}");
        }
    }
}
