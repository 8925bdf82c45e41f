//! What a scenario may not exceed. An engine may have lower limits of its own.

/// The size of its text.
pub const FILE_BYTES: usize = 1 << 20;

/// Blocks inside blocks. Each call and each `else if` counts as one more.
pub const NESTING: usize = 100;

/// Operators and parentheses inside each other. `1 + 1 + 1` is two deep.
pub const EXPRESSION_DEPTH: usize = 200;

/// Threads, and objects of each kind, counting every element of an array.
pub const OBJECTS: usize = 10_000_000;

/// Declarations and calls of types, counting those inside other types once for each use.
pub const EXPANSIONS: usize = 10_000;

/// Classes. One thread may be inside all their initialisers at once.
pub const CLASSES: usize = 64;

/// `carriers` and `max_pool`. It is the limit of the JDK's `ForkJoinPool`.
pub const CARRIERS: usize = 32_767;
