//! Bad input gets an error that names the place and the cause.

use pinproof_models::catalogue;
use pinproof_models::{Error, Overrides, Program, Scenario};

fn read(bytes: &[u8]) -> Result<Program, Error> {
    Scenario::read("test.pin", bytes)?.program(&Overrides::default())
}

/// Each text has `^` where its error is, and the words that the error must have.
#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    const OBJECTS: &str =
        "monitor mon  lock guard  rwlock rw  int count = 0  queue jobs = 1  lock many[2]";
    for (marked, words) in cases {
        let text = format!(
            "{}\n{OBJECTS}  virtual worker {{ }}",
            marked.replace('^', "")
        );
        let error = read(text.as_bytes()).expect_err(marked);
        let column = marked.chars().position(|it| it == '^').unwrap() + 1;
        assert_eq!(error.position(), Some((1, column)), "{error}");
        let said = format!("{} {}", error.message(), error.help().unwrap_or(""));
        assert!(said.contains(words), "{error}");
    }
}

#[test]
fn an_error_looks_like_a_compilers() {
    let error = read(b"lock reporter\n\nvirtual t {\n    reprter.lock()\n}\n").unwrap_err();
    let expected = "\
error: `reprter` is not declared
 --> test.pin:4:5
  |
4 |     reprter.lock()
  |     ^^^^^^^
  |
  = help: did you mean `reporter`?";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_slip_gets_the_near_name() {
    assert_refused(&[
        ("^virtaul t { }", "did you mean `virtual`?"),
        (
            "virtual t { ^synchronised (mon) { } }",
            "did you mean `synchronized`?",
        ),
        ("virtual t { guard.^unLock() }", "did you mean `unlock`?"),
        ("virtual t { ^socketIO() }", "did you mean `socketIo`?"),
        (
            "class Driver { }  virtual t { init(^driver) }",
            "did you mean `Driver`?",
        ),
        (
            "virtual t { mon.^lock() }",
            "a monitor has `wait`, `notify`, `notifyAll`",
        ),
        ("expect ^jdk12 safe", "jdk21"),
    ]);
}

#[test]
fn a_java_habit_is_explained() {
    assert_refused(&[
        (
            "virtual t { try { } ^catch (Exception e) { } }",
            "no exceptions",
        ),
        ("virtual t { assert (count^++) }", "getAndIncrement"),
        ("virtual t { ^lock l }", "only an `int` can be local"),
        ("fn f(l) { ^l.lock() }", "pass the index"),
        ("virtual t { if (guard.^lock()) { } }", "gives no value"),
        ("virtual t { ^Thread.sleep(5) }", "no `Thread.`"),
        ("virtual t { sleep(^5L) }", "no suffix"),
        ("virtual t { sleep(^010) }", "octal"),
        ("virtual t { synchronized (^guard) { } }", "guard.lock()"),
        ("virtual t { rw.readLock()^.lock() }", "r.readUnlock()"),
        (
            "virtual t { if (guard.tryLock(5, ^MILLISECONDS)) { } }",
            "milliseconds",
        ),
        ("virtual t { if (count) ^sleep() }", "needs braces"),
        ("virtual t { if (count ^= 1) { } }", "`==`"),
        ("virtual t { jobs.put(^1) }", "only counts its items"),
        ("virtual t { ^wait() }", "m.wait()"),
        ("virtual t { assert (count) ^: \"why\" }", "messages"),
        ("^ReentrantLock l = new ReentrantLock();", "`lock l`"),
        ("lock l ^= new ReentrantLock()", "makes the object"),
        ("^static int x = 0", "modifiers"),
    ]);
}

#[test]
fn the_rules_of_the_language_page_are_enforced() {
    assert_refused(&[
        ("fn f() { g() }  fn g() { ^f() }", "recursive"),
        (
            "fn f() { if (g()) { return 1 } return 0 }  fn g() { ^return f() }",
            "recursive",
        ),
        (
            "fn f() { if (count) { return 1 } ^}",
            "without returning a value",
        ),
        (
            "fn f() { if (count) { ^return } return 1 }",
            "needs a value",
        ),
        ("fn f(a, b) { }  virtual u { ^f(1) }", "takes 2 arguments"),
        ("fn f(a) { int ^a = 1 }", "already has a meaning"),
        ("virtual t { ^return 1 }", "only a method"),
        (
            "virtual t { if (1) { int a = 1 } assert (^a) }",
            "not declared",
        ),
        ("condition c[3] on ^many", "as many locks"),
        ("expect ^jdk99 safe", "newer than any"),
        ("const A = B  const B = ^A", "depends on itself"),
        ("lock twice  monitor ^twice", "already declared"),
        ("carriers 1  ^carriers 2", "set twice"),
        ("carriers ^0", "from 1 to"),
        ("int x = ^128", "from -128 to 127"),
        ("latch go = ^-1", "at least 0"),
        ("queue q = ^-1", "at least 0"),
        ("monitor m[^-1]", "at least 0"),
        ("monitor m[^count]", "shared int"),
        ("monitor m[^id]", "inside a body"),
        ("monitor m[^1 / 0]", "division by zero"),
        ("condition c on ^mon", "is a monitor, not a lock"),
        ("condition c on ^many[2]", "out of bounds"),
        ("virtual t { ^many.lock() }", "is an array"),
        ("virtual t { ^guard[0].lock() }", "not an array"),
        ("virtual t { sleep(^-1) }", "at least 0"),
        ("virtual t { if (guard.tryLock(^0)) { } }", "at least 1"),
        ("virtual t[2] { ^sleep(-id) }", "when `id` is 1"),
        ("virtual t { ^break }", "not inside a loop"),
        ("const N = 1  virtual t { ^N = 2 }", "is a constant"),
        ("const N = ^2147483648", "does not fit"),
        ("^/* open", "never closed"),
    ]);
}

#[test]
fn an_override_must_name_a_constant() {
    let scenario = Scenario::parse("test.pin", "const WORKERS = 1  virtual t { }").unwrap();
    let error = scenario
        .program(&Overrides::default().set("workers", 2))
        .unwrap_err();
    assert_eq!(error.help(), Some("did you mean `WORKERS`?"));
    assert!(
        scenario
            .program(&Overrides::default().set("carriers", 0))
            .is_err()
    );
}

#[test]
fn a_file_saved_another_way_is_the_same_program() {
    let text = catalogue::find("netflix").unwrap().text;
    let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16());
    let variants = [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.replace("    ", "\t").into_bytes(),
        text.replace(' ', "\u{a0}").into_bytes(),
        text.replace("unlock()", "unlock();;").trim_end().into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
    ];
    for variant in variants {
        let [variant, clean] = [&variant, text.as_bytes()].map(|it| read(it).unwrap());
        let lines = |it: &Program| Vec::from_iter(it.statements().map(|it| it.span.line));
        assert_eq!(lines(&variant), lines(&clean));
        assert_eq!(variant.without_source(), clean.without_source());
    }
}

#[test]
fn names_may_use_any_of_javas_letters_and_most_keywords() {
    let text = "lock 锁  lock queue  int $é_1 = 0  int repeat = 0  fn init() { repeat = 1 }
        virtual поток { 锁.lock() queue.lock() $é_1 += 1 init() }";
    assert_eq!(read(text.as_bytes()).unwrap().threads.name(0), "поток");
}

#[test]
fn bytes_that_are_not_text_are_named_and_never_printed() {
    let error = read(b"virtual t { }\r\n// caf\xe9").unwrap_err();
    assert_eq!(
        (error.message(), error.position()),
        ("this is not UTF-8 text", Some((2, 7)))
    );
    let error = read("virtual t { \u{1b}[2J \u{9b} \u{202e} }".as_bytes()).unwrap_err();
    assert_eq!(error.message(), "unexpected character U+001B");
    assert!(!error.to_string().contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    assert!(
        read(b" // nothing\n")
            .unwrap_err()
            .message()
            .contains("declares no thread")
    );
}

#[test]
fn a_lambda_or_a_block_in_the_wrong_place_is_told_where_it_goes() {
    assert_refused(&[
        (
            "executor e = 1  virtual t { e.submit((^) -> { }) }",
            "a lambda is a block",
        ),
        ("fn retry(work^()) { }", "only a method of a `type`"),
        (
            "type gate { fn lift() { ^notify() } }  gate g  synchronized fn f() { g.lift() }",
            "name the monitor",
        ),
    ]);
}
