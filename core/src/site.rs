//! A place in Java code.

use serde::{Deserialize, Serialize};

/// A line of a Java method.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The binary name, as in `com.example.Outer$Inner`.
    pub class: String,
    /// Its name, without its parameters.
    pub method: String,
    /// The source file, without its folder, if the class names one.
    pub file: Option<String>,
    /// Counted from 1, if the class has line numbers.
    pub line: Option<u32>,
}

/// As in a stack trace: `com.example.Pool.lease(Pool.java:12)`.
impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.class, self.method)?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "({file}:{line})"),
            (Some(file), None) => write!(f, "({file})"),
            (None, _) => Ok(()),
        }
    }
}
