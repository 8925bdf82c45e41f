//! A scenario's text as Java identifiers, strings and comments, none of which can become code.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::HARNESS;
use pinproof_report::text::printable;

/// Java's keywords, the methods of `Object`, and the names that generated code uses unqualified.
const RESERVED: &str = "_ abstract assert boolean break byte case catch char class const continue \
    default do double else enum extends false final finally float for goto if implements import \
    instanceof int interface long native new null package permits private protected public record \
    return sealed short static strictfp super switch synchronized this throw throws transient true \
    try var void volatile while yield \
    clone equals finalize getClass hashCode notify notifyAll toString wait \
    Condition Director Exception IllegalStateException Left Library Loader Loop System MILLISECONDS NativeFrame Object ReentrantLock \
    ReentrantReadWriteLock SCHEDULE Scenario String Throwable Watchdog declare main use";

/// A class file has no room for a name of any length.
const LONGEST: usize = 100;

/// Java's one name for each of a scenario's. A class may share its name with a variable in a
/// scenario, where Java would let one obscure the other, so all kinds share one space.
pub(super) struct Names {
    taken: HashSet<String>,
    clashes: HashMap<String, usize>,
}

impl Names {
    pub fn new() -> Self {
        let is_code = |line: &&str| !line.trim_start().starts_with("/*");
        let code = HARNESS.lines().filter(is_code).chain([RESERVED]);
        let words = code.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && it != '_'));
        Self {
            taken: words.map(str::to_owned).collect(),
            clashes: HashMap::new(),
        }
    }

    /// An identifier like `name` that nothing else has. It has no `$`, which is kept for locals.
    pub fn fresh(&mut self, name: &str) -> String {
        let mut stem = String::new();
        for letter in name.chars().take(LONGEST) {
            match is_known_to_every_jdk(letter) {
                true => stem.push(letter),
                false if letter == '.' => stem.push('_'),
                false => write!(stem, "_{:x}", u32::from(letter)).expect("a string has room"),
            }
        }
        let mut identifier = stem.clone();
        while !self.taken.insert(identifier.clone()) {
            let clashes = self.clashes.entry(stem.clone()).or_default();
            *clashes += 1;
            identifier = format!("{stem}_{clashes}");
        }
        identifier
    }
}

/// A JDK refuses the letters that Unicode added after its release. These blocks are long complete.
fn is_known_to_every_jdk(letter: char) -> bool {
    matches!(letter, '0'..='9' | 'A'..='Z' | 'a'..='z' | '_' | 'À'..='ɏ' | 'Α'..='ώ' | 'Ѐ'..='џ')
        || matches!(letter, 'ぁ'..='ん' | 'ァ'..='ヶ' | 'ー' | '一'..='龥' | '가'..='힣')
}

/// A name as the inside of a string literal. The language allows no quote or backslash in one.
pub(super) fn quoted(name: &str) -> String {
    name.chars().take(LONGEST).collect()
}

/// Text for a `//` comment. Java reads `\u000a` as a line break even there, but not `\\u000a`.
pub(super) fn commented(text: &str) -> String {
    printable(&text.replace('\t', "    ")).replace('\\', r"\\")
}
