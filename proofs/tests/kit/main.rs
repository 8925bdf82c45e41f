//! The lock kit and the closure harness, as their users meet them. The zoo is tested beside its list.

mod blind_spots;
mod closures;
mod loops;
mod monitors;
mod netflix;
mod other_kinds;
mod properties;
mod suites;
mod twins;
