//! Tells a build tool's own JVM from those that run the user's code.

use super::record::Jvm;

/// How the names of classes start that only the tool's launcher or its compiler loads.
const LAUNCHERS: [&str; 4] = [
    "org/apache/maven/cli",
    "org/gradle/launcher/",
    "org/gradle/workers/internal/WorkerDaemonServer",
    "org/jetbrains/kotlin/daemon/KotlinCompileDaemon",
];

impl Jvm {
    /// A tool can run the user's code itself, as `mvn exec:java` does. A virtual thread shows that.
    pub(super) fn is_only_a_build_tool(&self) -> bool {
        let is_launcher = |name: &str| LAUNCHERS.iter().any(|it| name.starts_with(it));
        self.virtual_threads == 0 && self.classes.iter().any(|it| is_launcher(&it.name))
    }
}
