//! Runs one program under both checkers: as it ships, and broken.

use std::{env, sync::Arc};

use pinproof_proofs::{
    Cause, Check, Outcome, Policy, Queue, Runtime, Sabotage, Search, Verdict, Weakening,
};

/// shuttle's schedules for a program that should pass, and the most for one that should not.
const SCHEDULES: usize = 400;
const SCHEDULES_FOR_A_FAULT: usize = 8_000;

/// What `PINPROOF_WEAKEN` asks for: `list`, or a [`Weakening`]. `.ci/seeded-bugs orderings` sets it.
fn fault_of_the_sweep() -> Option<Sabotage> {
    Some(match env::var("PINPROOF_WEAKEN").ok()?.as_str() {
        "list" => Sabotage::ListOrderings,
        text => Sabotage::Weaken(Weakening::parse(text).expect("FILE:LINE:COLUMN OLD to NEW")),
    })
}

#[must_use]
pub struct Proof {
    check: Check,
    /// loom's preemption bounds, with stale loads and with loads as writes; unless the program is
    /// too large for loom.
    bounds: Option<[usize; 2]>,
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
            bounds: Some([3, 3]),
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
    pub fn bound(self, bound: usize) -> Self {
        self.bounds(bound, bound)
    }

    pub fn bounds(mut self, with_stale_loads: usize, with_loads_as_writes: usize) -> Self {
        self.bounds = Some([with_stale_loads, with_loads_as_writes]);
        self
    }

    pub fn shuttle_only(mut self) -> Self {
        self.bounds = None;
        self
    }

    /// The passes of loom. `PINPROOF_BOUND=4`, or `=2,4` for the two passes, replaces every bound.
    fn loom(&self) -> Vec<Search> {
        let asked = env::var("PINPROOF_BOUND").ok();
        let pass = |(index, &bound): (usize, &usize)| {
            let asked = asked
                .as_ref()
                .and_then(|it| it.split(',').cycle().nth(index));
            let bound = asked.map_or(bound, |it| it.parse().expect("a bound is a number"));
            Search::loom(bound)[index]
        };
        self.bounds.iter().flatten().enumerate().map(pass).collect()
    }

    fn run(&self, check: &Check, passes: &[Search]) -> Outcome {
        let program = self.program.clone();
        check.run_threads(passes, move |runtime| program(runtime))
    }

    /// Nothing fails, and each of `cases` is reached: in each pass of loom, and by shuttle.
    #[track_caller]
    pub fn holds(self, cases: &[&str]) {
        if let Some(fault) = fault_of_the_sweep() {
            return self.withstands(fault);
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

    /// loom finds nothing with `fault` underneath.
    fn withstands(self, fault: Sabotage) {
        if self.bounds.is_none() {
            return;
        }
        let proof = self.broken_by(fault);
        let outcome = proof.run(&proof.check.clone().max_executions(u64::MAX), &proof.loom());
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

    /// With `fault` underneath, loom finds `verdict`; and so does shuttle, if it can see the fault.
    #[track_caller]
    pub fn breaks(self, fault: Sabotage, verdict: Verdict) {
        let only_loom = fault.only_reorders();
        let twin = self.broken_by(fault);
        match only_loom {
            true => twin.finds(&twin.loom(), verdict),
            false => twin.fails(verdict),
        }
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
