//! The language, the machine and the explorer, through their public interface.

mod catalogue;
mod reductions;
mod support;
