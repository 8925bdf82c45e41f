//! The `pinproof` command.

#![forbid(unsafe_code)]

fn main() {}
