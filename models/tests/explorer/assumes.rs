//! A `safe` lists what it assumes, where that applies and only there.

use pinproof_models::catalogue::EXAMPLES;
use pinproof_models::explorer::Options;
use pinproof_models::report::Assumption::{self, ShortWaits, Timeouts};
use pinproof_models::report::{Profile, Verdict};

use crate::support::{check, program};

#[track_caller]
fn assumes(profile: Profile, text: &str) -> Vec<Assumption> {
    let result = check(&program(text), profile, &Options::default());
    assert_eq!(result.verdict, Verdict::Safe);
    result.assumes
}

#[test]
fn timeouts_are_assumed_only_if_it_would_hang_without_them() {
    let waiter = "latch go = 1  virtual a { if (go.await(5)) { } }";
    assert_eq!(assumes(Profile::Jdk25, waiter), [Timeouts]);
    assert_eq!(
        assumes(
            Profile::Jdk25,
            &format!("{waiter}  virtual b {{ go.countDown() }}")
        ),
        []
    );
}

#[test]
fn short_waits_are_assumed_only_if_it_would_hang_without_a_spare() {
    let handshake = "monitor m  unstarted virtual b { synchronized (m) { m.notify() } }
        virtual a { synchronized (m) { b.start() m.wait() } }";
    let with = |carriers| format!("carriers {carriers}  {handshake}");
    assert_eq!(assumes(Profile::Jdk21, &with(1)), [ShortWaits]);
    assert_eq!(assumes(Profile::Jdk21, &with(2)), []);
    assert_eq!(assumes(Profile::Jdk25, &with(1)), []);
    assert_eq!(
        assumes(Profile::Jdk21, "carriers 1  virtual t[2] { fileIo() }"),
        []
    );
}

#[test]
fn both_can_be_assumed_at_once() {
    let text = "carriers 1  monitor m  latch never = 1
        unstarted virtual b { if (!never.await(5)) { synchronized (m) { m.notify() } } }
        virtual a { synchronized (m) { b.start() m.wait() } }";
    assert_eq!(assumes(Profile::Jdk21, text), [Timeouts, ShortWaits]);
}

#[test]
fn in_the_catalogue_timeouts_are_assumed_exactly_where_no_timeouts_hangs() {
    for example in EXAMPLES {
        for &profile in Profile::USUAL {
            let with = |no_timeouts| {
                check(
                    &program(example.text),
                    profile,
                    &Options {
                        no_timeouts,
                        ..Options::default()
                    },
                )
            };
            let result = with(false);
            let applies = result.verdict == Verdict::Safe && with(true).verdict != Verdict::Safe;
            assert_eq!(
                result.assumes.contains(&Timeouts),
                applies,
                "{} on {profile}",
                example.name
            );
        }
    }
}
