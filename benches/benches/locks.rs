//! Times each right design of the zoo. An argument keeps only those with it in their name.

use pinproof_proofs::{kit::Timings, zoo::DESIGNS};

fn main() {
    let filter = std::env::args().skip(1).find(|it| !it.starts_with('-'));
    let filter = filter.unwrap_or_default();
    println!("{}", Timings::heading());
    for design in DESIGNS.iter().filter(|it| it.name().contains(&filter)) {
        if let Some(timings) = design.bench() {
            println!("{timings}");
        }
    }
}
