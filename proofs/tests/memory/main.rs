//! The checker's model of memory, against the axioms; and what designs are built from.

mod axioms;
mod litmus;
mod program;
