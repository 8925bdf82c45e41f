//! Virtual threads on real stacks, with the pinning rules of JDK 21 and JDK 25.

pub mod policy;
