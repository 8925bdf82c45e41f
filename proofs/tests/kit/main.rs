//! The lock kit and the closure harness, as their users meet them. The zoo is tested beside its list.

mod closures;
mod loops;
mod netflix;
mod properties;
