//! Reads JVM class files, and knows which JDK calls block.
//!
//! Every part borrows the input and knows its byte range, so that the agent can splice new code
//! into a class, which a reader that hides offsets would not allow. Nothing here depends on the
//! class version, and no input causes a panic.

#![forbid(unsafe_code)]

pub mod calls;
mod class;
mod code;
pub mod descriptor;
pub mod op;
mod pool;
mod reader;
mod retry;

pub use class::{Access, Attribute, Bootstrap, Class, Member};
pub use code::{Code, Handler, Instruction, Lines};
pub use pool::{Constant, Pool, Reference};
pub use reader::{Damage, Reader};

/// The folder of this crate, from which the agent's build script compiles it once more.
#[doc(hidden)]
pub const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
