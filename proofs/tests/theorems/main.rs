//! Three theorems about monitors and pinning, checked on the real runtime. Read them in order:
//!
//! 1. `exclusion.rs`: the monitors of JDK 21 and of JDK 25 both exclude.
//! 2. `naive.rs`: the shortcut between the two does not.
//! 3. `pinning.rs`: JDK 21's way can deadlock a correct program.
//!
//! `cargo test --test theorems -- --show-output` prints each claim, and under it what was searched
//! and any counterexample.

mod exclusion;
mod naive;
mod pinning;
mod workers;

/// Prints what a test is about to show, above its searches and counterexamples.
fn claim(theorem: &str, case: &str) {
    println!("{theorem}\nClaim: {case}\n");
}
