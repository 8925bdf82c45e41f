//! Runs one program under both checkers: as it ships, and broken.

use std::{
    env,
    sync::{Arc, atomic::Ordering::*},
};

use pinproof_proofs::{
    Cause, Check, OrderingSite, Outcome, Policy, Queue, Runtime, Sabotage, Search, Verdict,
    Weakening,
};

/// shuttle's schedules for a program that should pass, and the most for one that should not.
const SCHEDULES: usize = 400;
const SCHEDULES_FOR_A_FAULT: usize = 8_000;

/// Reads `runtime/src/thread/park_word.rs:103:26 AcqRel to Acquire`.
fn weakening(text: &'static str) -> Option<Weakening> {
    let named = |name| {
        [Relaxed, Acquire, Release, AcqRel, SeqCst]
            .into_iter()
            .find(|it| format!("{it:?}") == name)
    };
    let words = Vec::from_iter(text.split([':', ' ']));
    let [file, line, column, order, .., "to", to] = words[..] else {
        return None;
    };
    let of = OrderingSite {
        file,
        line: line.parse().ok()?,
        column: column.parse().ok()?,
        method: "",
        order: named(order)?,
        on_failure: words.contains(&"failure"),
    };
    Some(Weakening { of, to: named(to)? })
}

#[must_use]
pub struct Proof {
    check: Check,
    /// loom's preemption bound, unless the program is too large for loom.
    bound: Option<usize>,
    program: Arc<dyn Fn(&Runtime) + Send + Sync>,
}

impl Proof {
    /// `program` on two carriers of JDK 25, with up to three preemptions.
    pub fn of(program: impl Fn(&Runtime) + Send + Sync + 'static) -> Self {
        Self::on(Policy::JDK25, program)
    }

    pub fn on(policy: Policy, program: impl Fn(&Runtime) + Send + Sync + 'static) -> Self {
        Self {
            // SAFETY: no proof lends a pointer into a thread's stack.
            check: unsafe { Check::new(policy).allow_freezing() },
            bound: Some(3),
            program: Arc::new(program),
        }
    }

    fn with(mut self, change: impl FnOnce(Check) -> Check) -> Self {
        self.check = change(self.check);
        self
    }

    pub fn carriers(self, carriers: usize) -> Self {
        self.with(|check| check.carriers(carriers))
    }

    pub fn max_pool(self, max_pool: usize) -> Self {
        self.with(|check| check.max_pool(max_pool))
    }

    pub fn queue(self, queue: Queue) -> Self {
        self.with(|check| check.queue(queue))
    }

    pub fn eager_freeze(self) -> Self {
        // SAFETY: no program here lends a pointer into a stack.
        self.with(|check| unsafe { check.eager_freeze() })
    }

    /// A lower bound, for a search that would take too long.
    pub fn bound(mut self, bound: usize) -> Self {
        self.bound = Some(bound);
        self
    }

    pub fn shuttle_only(mut self) -> Self {
        self.bound = None;
        self
    }

    /// The pass of loom. `PINPROOF_BOUND=4` replaces every bound.
    fn loom(&self) -> Vec<Search> {
        let asked = env::var("PINPROOF_BOUND").map(|it| it.parse().expect("a bound is a number"));
        (self.bound.iter())
            .flat_map(|&bound| Search::loom(asked.clone().unwrap_or(bound)))
            .collect()
    }

    fn run(&self, check: &Check, passes: &[Search]) -> Outcome {
        let program = self.program.clone();
        check.run_threads(passes, move |runtime| program(runtime))
    }

    /// Nothing fails, and each of `cases` is reached: by loom, and by shuttle.
    #[track_caller]
    pub fn holds(self, cases: &[&str]) {
        // `.ci/seeded-bugs orderings` sets it, to `list` or to a weakening.
        if let Ok(asked) = env::var("PINPROOF_WEAKEN") {
            return self.withstands(asked.leak());
        }
        let check = self.check.clone().max_executions(u64::MAX);
        let passed = |pass: &Search| {
            let outcome = self.run(&check, &[*pass]);
            outcome.assert_passed();
            outcome
        };
        let loom: Vec<_> = self.loom().iter().map(passed).collect();
        let shuttle: Vec<_> = Search::shuttle(SCHEDULES).iter().map(passed).collect();
        for case in cases {
            let reached = |outcome: &Outcome| outcome.witnessed(case) > 0;
            assert!(loom.iter().all(reached), "loom never reached: {case}");
            assert!(shuttle.iter().any(reached), "shuttle never reached: {case}");
        }
    }

    /// loom finds nothing under the weakening that is `asked` for.
    fn withstands(self, asked: &'static str) {
        if self.bound.is_none() {
            return;
        }
        let proof = match asked {
            "list" => self.with(Check::list_orderings),
            _ => self.broken_by(Sabotage::Weaken(
                weakening(asked).expect("FILE:LINE:COLUMN OLD to NEW"),
            )),
        };
        let outcome = proof.run(&proof.check.clone().max_executions(u64::MAX), &proof.loom());
        for ordering in outcome.orderings_of_the_runtime() {
            eprintln!("reached: {ordering}");
        }
        if outcome.verdict().is_violation() {
            println!("\nweakened: {}", outcome.verdict());
        }
        outcome.assert_passed();
    }

    /// Both checkers find a deadlock with this cause, as the JDK has one.
    #[track_caller]
    pub fn hangs(self, cause: Cause) {
        for passes in [&self.loom()[..], &Search::shuttle(SCHEDULES_FOR_A_FAULT)] {
            (self.run(&self.check, passes)).assert_found(Verdict::Deadlock, Some(cause));
        }
    }

    /// Both checkers find `verdict`.
    #[track_caller]
    pub fn fails(self, verdict: Verdict) {
        self.finds(&self.loom(), verdict);
        self.finds(&Search::shuttle(SCHEDULES_FOR_A_FAULT), verdict);
    }

    /// With `fault` underneath, both checkers find `verdict`.
    #[track_caller]
    pub fn breaks(self, fault: Sabotage, verdict: Verdict) {
        self.broken_by(fault).fails(verdict);
    }

    /// The same, where the fault is that the one call of `method` in `file` is `Relaxed`.
    #[track_caller]
    pub fn breaks_if_relaxed(self, file: &str, method: &str, verdict: Verdict) {
        let listed = self.run(&self.check.clone().list_orderings(), &Search::loom(0));
        let mut sites = listed.orderings_of_the_runtime().into_iter();
        let of = sites.find(|it| it.file.ends_with(file) && it.method == method);
        let of = of.expect("the program reaches that call");
        self.breaks(Sabotage::Weaken(Weakening { of, to: Relaxed }), verdict);
    }

    fn broken_by(self, fault: Sabotage) -> Self {
        // SAFETY: `unsafe` code relies on the runtime's words only for the right to a cell, such as
        // a thread's stack, and for what a ring's slot holds. The checker refuses a second borrower
        // of the one, and a word that was not put in the other.
        self.with(|check| unsafe { check.sabotage(fault) })
    }

    /// One fault can show in several ways, so the search goes on if another comes first.
    #[track_caller]
    fn finds(&self, passes: &[Search], verdict: Verdict) {
        let mut outcome = self.run(&self.check, passes);
        if outcome.verdict().is_violation() && outcome.verdict() != verdict {
            outcome = self.run(&self.check.clone().all().max_executions(300), passes);
        }
        let found = outcome.findings().iter().any(|it| it.verdict == verdict);
        assert!(found, "expected {verdict}, but:\n{outcome}");
        println!("{outcome}");
    }
}
