//! Layers above the runtime. No theorem depends on them.

pub mod dump;
pub mod fs;
pub mod local;
pub mod net;
pub(crate) mod pins;
pub mod scope;
