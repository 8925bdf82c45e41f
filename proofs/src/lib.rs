//! Checks virtual threads, scenarios and lock designs under loom and shuttle.
