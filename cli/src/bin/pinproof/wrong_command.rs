//! Sends a file that one command could not read to the command that reads its kind.

use std::{fs::File, io::Read, path::Path};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{failure::Failure, input};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scenario,
    SavedResult,
    Dump,
    Classes,
    JavaSource,
    Record,
}

/// What to say when a command that reads `wanted` has failed on `path`.
pub fn or(path: &Path, wanted: Kind, failure: impl Into<Failure>) -> Failure {
    let (what, command) = match kind_of(path).filter(|&it| it != wanted) {
        None => return failure.into(),
        Some(Kind::Scenario) => ("a scenario", "check"),
        Some(Kind::SavedResult) => ("a saved result", "replay"),
        Some(Kind::Dump) => ("a record of a JVM's threads", "diagnose"),
        Some(Kind::Classes) => ("compiled Java", "scan"),
        Some(Kind::JavaSource) => ("Java source", "watch -- java"),
        Some(Kind::Record) => ("a record of a run", "watch --from"),
    };
    let word = input::shell_word(path);
    Failure::new(format!(
        "{path:?} is {what}, which this command does not read. Try:"
    ))
    .quoting([format!("pinproof {command} {word}").as_str()].into_iter())
}

fn kind_of(path: &Path) -> Option<Kind> {
    let file = File::open(input::can_be_read_again(path).then_some(path)?).ok()?;
    let mut head = Vec::new();
    let decoder = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    decoder.take(1 << 16).read_to_end(&mut head).ok()?;
    let text = String::from_utf8_lossy(&head);
    let has = |words: &[&str]| words.iter().all(|it| text.contains(it));
    let extension = path.extension().unwrap_or_default();
    Some(match head[..] {
        [b'P', b'K', 3, 4, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => Kind::Classes,
        _ if head.starts_with(b"pinproof record ") => Kind::Record,
        [b'F', b'L', b'R', 0, ..] => Kind::Dump,
        [b'{', ..] if has(&["\"threadDump\""]) => Kind::Dump,
        [b'{', ..] if has(&["\"version\"", "\"scenario\""]) => Kind::SavedResult,
        _ if extension == "pin" && str::from_utf8(&head).is_ok() && !has(&["java.lang.Thread"]) => {
            Kind::Scenario
        }
        _ if extension == "java" => Kind::JavaSource,
        _ if has(&["Full thread dump"]) || has(&["\n#", " \"", "java.base/"]) => Kind::Dump,
        _ => return None,
    })
}
