//! Scenarios on the runtime.
