//! A scenario on the runtime, with a user's design as each of its monitors.

use std::{sync::Arc, time::Duration};

use pinproof_models::{Overrides, Scenario};
use pinproof_report::Source;

use super::{
    Suite,
    guarded::{Guarded, Watch},
    suite::MAX_STEPS,
    trial::Shares,
};
use crate::{
    Outcome,
    scenario::{OwnMonitor, on_monitors},
    session::Session,
};

const NAME: &str = "scenario";
const SHARES: Shares = Shares {
    loom: 5,
    shuttle: 10,
};

impl Suite {
    /// Checks the scenario `text` under loom and shuttle, with this design as every monitor in it.
    /// All else follows the design's [`POLICY`](super::Lock::POLICY). For a scenario that waits or
    /// notifies, make the suite with [`condition`](Self::condition).
    ///
    /// # Panics
    ///
    /// With the error, if `text` is not a scenario.
    #[track_caller]
    pub fn under_scenario(&self, text: &str) -> Outcome {
        let program = Scenario::parse(NAME, text).and_then(|it| it.program(&Overrides::default()));
        let program = match program {
            Ok(program) => program,
            Err(error) => panic!("{error}"),
        };
        let runner = self.runner();
        let subject = runner.subject;
        let make = move |name: &str| Box::new(Guarded::new(subject, Watch::ALL, name, 1)) as _;
        let (check, set_up) = on_monitors(program, subject.policy, Arc::new(make));
        let check = check.max_steps(MAX_STEPS);
        let mut outcome = Session::new(&check, Arc::default(), set_up).explore(runner.buy(SHARES));
        outcome.scenario = Some(Source {
            name: NAME.to_owned(),
            text: text.to_owned(),
        });
        outcome
    }
}

impl OwnMonitor for Guarded {
    fn is_held_by_caller(&self) -> bool {
        self.holds() > 0
    }

    fn enter(&self) {
        self.lock();
    }

    fn exit(&self) {
        self.unlock();
    }

    fn wait(&self, timeout: Option<Duration>) {
        Guarded::wait(self, timeout);
    }

    fn notify(&self, all: bool) {
        match all {
            true => self.notify_all(),
            false => self.notify_one(),
        }
    }
}
