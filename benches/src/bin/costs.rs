//! Prints what a switch, a freeze and a thaw cost: `cargo run -r --bin costs`.

fn main() {
    if cfg!(debug_assertions) {
        eprintln!("This build is not optimised. For true figures: cargo run -r --bin costs");
    }
    print!("{}", pinproof_benches::costs::table(51));
}
