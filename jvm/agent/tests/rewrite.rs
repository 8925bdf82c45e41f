//! The rewriter, on what javac 21 makes of `cli/tests/watched/Unharmed.java`. `.ci/watch-test` has a
//! JVM verify and run its work.

use pinproof_agent::rewrite::{Scope, Uses, rewrite};
use pinproof_classfile::{Class, Code, op};

const CLASS: &[u8] = include_bytes!("Unharmed.class");

fn code<'a>(class: &Class<'a>, name: &str) -> Code<'a> {
    let method = class
        .methods
        .iter()
        .find(|it| class.pool.utf8(it.name) == Ok(name));
    class.code(method.unwrap()).unwrap().unwrap()
}

/// For each jump, the opcodes and the line of where it is, and the line of where it goes.
fn jumps(class: &Class<'_>, name: &str) -> Vec<(u8, Option<u16>, Option<u16>)> {
    let code = code(class, name);
    let (lines, mut jumps) = (class.lines(&code).unwrap(), Vec::new());
    let instructions = Vec::from_iter(code.instructions().map(Result::unwrap));
    for from in &instructions {
        for target in from.targets() {
            assert!(instructions.iter().any(|it| it.pc == target));
            jumps.push((from.opcode, lines.at(from.pc), lines.at(target)));
        }
    }
    jumps
}

#[test]
fn jumps_and_lines_move_with_their_code_and_every_monitor_calls_the_hook() {
    let before = Class::parse(CLASS).unwrap();
    let bytes = rewrite(&before, CLASS, Scope::Program)
        .unwrap()
        .bytes
        .unwrap();
    let after = Class::parse(&bytes).unwrap();
    assert_eq!(jumps(&after, "branches"), jumps(&before, "branches"));

    let instructions =
        |class| Vec::from_iter(code(class, "branches").instructions().map(Result::unwrap));
    let (old, new) = (instructions(&before), instructions(&after));
    let count = |opcode| old.iter().filter(|it| it.opcode == opcode).count();
    let calls = new.iter().filter(|it| it.opcode == op::INVOKESTATIC);
    let leaves = calls.filter(|it| after.pool.reference(it.index()).unwrap().name == "leave");
    // The method is synchronized: one for each return, and one for an exception.
    assert_eq!(
        leaves.count(),
        count(op::MONITOREXIT) + count(op::IRETURN) + 1
    );
}

#[test]
fn a_damaged_class_is_refused_or_rewritten_with_no_panic() {
    let mut refused = 0;
    for at in (0..CLASS.len()).step_by(7) {
        let mut bytes = CLASS.to_vec();
        bytes[at] ^= 1 << (at % 8);
        let Ok(class) = Class::parse(&bytes) else {
            continue;
        };
        let (uses, rewritten) = (Uses::of(&class), rewrite(&class, &bytes, Scope::Program));
        refused += usize::from(uses.is_err() || rewritten.is_err());
    }
    assert!(refused > 0);
}

#[test]
fn a_library_s_class_that_is_named_like_one_of_the_jdk_s_gets_none_of_its_probes() {
    let rewritten = |name: &str| {
        // The class's own name is the first of its constants with this text.
        let old = b"\x00\x08Unharmed";
        let at = CLASS.windows(old.len()).position(|it| it == old).unwrap();
        let length = [0, name.len() as u8];
        let bytes = [
            &CLASS[..at],
            &length,
            name.as_bytes(),
            &CLASS[at + old.len()..],
        ]
        .concat();
        let class = Class::parse(&bytes).unwrap();
        let bytes = rewrite(&class, &bytes, Scope::Library).unwrap().bytes;
        String::from_utf8_lossy(&bytes.unwrap()).contains("permits")
    };
    assert!(rewritten("java/util/concurrent/Semaphore"));
    assert!(!rewritten("com/sun/example/Semaphore"));
}
