//! One line of a stack, the same whichever form of dump it came from.

const JDK: [&str; 5] = ["java.", "javax.", "jdk.", "sun.", "com.sun."];
/// Common libraries. A report points past them, to the code that the user can change.
const LIBRARIES: &str = "brave. ch.qos. com.fasterxml. com.github.benmanes. com.google.common. \
    com.mongodb. com.mysql. com.zaxxer. io.grpc. io.helidon. io.lettuce. io.micrometer. io.netty. \
    io.opentelemetry. io.quarkus. io.undertow. io.vertx. jakarta. kotlin. kotlinx. okhttp3. okio. \
    oracle. org.apache. org.eclipse. org.glassfish. org.hibernate. org.jboss. org.postgresql. \
    org.slf4j. org.springframework. reactor. redis.clients. scala. software.amazon. zipkin2.";

/// Whose code a frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Jdk,
    Library,
    Own,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Frame {
    /// `a.B.c(B.java:1)`, with no module or class loader.
    text: Box<str>,
    method_end: usize,
    pub origin: Origin,
}

impl Frame {
    /// Takes `module/a.B.c(B.java:1)` and `a.B.c(module/B.java:1)`. Gives nothing for a frame of a
    /// hidden class, which only `Thread.print` shows.
    pub fn parse(written: &str) -> Option<Self> {
        let (method, place) = written.rsplit_once('(').unwrap_or((written, ")"));
        if method.contains("/0x") {
            return None;
        }
        let [method, place] = [method, place].map(|it| it.rsplit('/').next().unwrap_or(it));
        let origin = if JDK.iter().any(|it| method.starts_with(it)) {
            Origin::Jdk
        } else if LIBRARIES.split(' ').any(|it| method.starts_with(it)) {
            Origin::Library
        } else {
            Origin::Own
        };
        Some(Self {
            text: format!("{method}({place}").into(),
            method_end: method.len(),
            origin,
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// `a.B.c`
    pub fn method(&self) -> &str {
        &self.text[..self.method_end]
    }

    /// `a.B`
    pub fn class(&self) -> &str {
        self.method().rsplit_once('.').map_or("", |it| it.0)
    }

    /// `c`
    pub fn name(&self) -> &str {
        unqualified(self.method())
    }

    /// `B.c(B.java:1)`
    pub fn short(&self) -> &str {
        &self.text[self.class().len() - unqualified(self.class()).len()..]
    }

    pub fn line(&self) -> Option<u32> {
        let (_, line) = self.text.strip_suffix(')')?.rsplit_once(':')?;
        line.parse().ok()
    }

    pub fn is_jdk(&self) -> bool {
        self.origin == Origin::Jdk
    }

    pub fn is_native(&self) -> bool {
        self.text.ends_with("(Native Method)")
    }

    pub fn is_initialiser(&self) -> bool {
        self.method().ends_with(".<clinit>")
    }
}

/// What follows the last dot.
pub fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
