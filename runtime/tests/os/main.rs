//! The runtime on real OS threads. Its races are the business of `pinproof-proofs`.

mod allocation;
mod freeze;
mod threads;

use pinproof_runtime::{Config, Runtime};

fn runtime(config: Config) -> Runtime {
    // SAFETY: no test here keeps anything of an OS thread across a wait, or lends from its stack.
    unsafe { Runtime::new(config) }.expect("the system can start a runtime")
}
