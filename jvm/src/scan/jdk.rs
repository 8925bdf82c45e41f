//! What calls into the JDK do with objects and threads. The JDK's own code is never read.

use pinproof_classfile::{
    Reference,
    calls::{Call, Family, Waiting},
    descriptor,
};

pub const THREAD: &str = "java/lang/Thread";
pub const THREAD_LOCAL: &str = "java/lang/ThreadLocal";
pub const CONDITION: &str = "java/util/concurrent/locks/Condition";
const EXECUTOR: &str = "java/util/concurrent/ExecutorService";
const FUNCTION: &str = "java/util/function/Function";
const VIRTUAL_BUILDER: &str = "java/lang/Thread$Builder$OfVirtual";
const PLATFORM_BUILDER: &str = "java/lang/Thread$Builder$OfPlatform";
pub const ARRAY: &str = "java/util/Arrays$ArrayList";
pub const LOG_HANDLER: &str = "java/util/logging/Handler";
pub const CONSOLE: &str = "java/io/Console";
pub const DONE_FUTURE: &str = "java/util/concurrent/ForkJoinTask$Done";
pub const FUTURE: &str = "java/util/concurrent/CompletableFuture";
pub const READ_LOCK: &str = "java/util/concurrent/locks/ReentrantReadWriteLock$ReadLock";
pub const WRITE_LOCK: &str = "java/util/concurrent/locks/ReentrantReadWriteLock$WriteLock";
pub const SOCKET_STREAM: &str = "java/net/Socket$SocketInputStream";
const SYNCHRONIZED: &str = "java/util/Collections$SynchronizedCollection";
pub const VIRTUAL_THREAD: &str = "java/lang/VirtualThread";
pub const VIRTUAL_EXECUTOR: &str = "java/util/concurrent/ThreadPerTaskExecutor";
pub const SERIAL_EXECUTOR: &str =
    "java/util/concurrent/Executors$AutoShutdownDelegatedExecutorService";

/// The classes given to objects that the JDK makes.
pub const STAND_INS: &[&str] = &[
    ARRAY,
    CONSOLE,
    DONE_FUTURE,
    FUTURE,
    READ_LOCK,
    WRITE_LOCK,
    SOCKET_STREAM,
    SYNCHRONIZED,
    VIRTUAL_THREAD,
    VIRTUAL_EXECUTOR,
    SERIAL_EXECUTOR,
    THREAD,
    THREAD_LOCAL,
    CONDITION,
    EXECUTOR,
    VIRTUAL_BUILDER,
    PLATFORM_BUILDER,
    FUNCTION,
];

/// Where a call sends its receiver, its arguments and its result. An object of the JDK has two
/// slots: its *contents*, and the *sources* that it wraps or depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    /// It calls the functions that it is given, and its result is unknown.
    Opaque,
    /// It puts into and takes from a collection, a stream, an `Optional` or the like.
    Container,
    /// It copies the contents of its first argument to its third.
    Copies,
    /// It returns its receiver.
    Itself,
    /// It makes an object of this class, whose sources are its operands.
    Makes(&'static str),
    /// A constructor, whose arguments become the object's sources.
    Wraps,
    /// It runs a task on another thread.
    Starts,
    /// It makes a future that completes after others.
    Stage,
    /// It calls the method of this name on its sources.
    Forwards(&'static str),
    /// It asks each JDBC driver for a connection.
    Connects,
    /// It gives a record to each of the application's own handlers.
    Publishes,
}

/// What a call means for threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Act {
    Sync(Family, Call),
    /// It reads or writes a stream, which blocks if a socket or the console is among its sources.
    Stream,
    Socket,
    /// It uses a socket channel, which blocks unless it was told not to.
    Channel,
    Unblocks,
    /// It opens a URL, which may as well be a file's.
    Fetch,
    /// It waits for work that the JDK's own platform threads report: a process, or an HTTP exchange.
    Remote,
    /// A JDBC call that goes to the database.
    Database,
    Log,
    /// It calls the function that it is given inside a monitor.
    Locked,
    Reflects,
    MakesUnbounded,
    /// A constructor whose last argument says whether the lock is fair.
    SetsFairness,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Model {
    pub flow: Flow,
    pub act: Option<Act>,
}

pub fn is_jdk(class: &str) -> bool {
    const JAVAX: &[&str] = &[
        "accessibility/",
        "annotation/processing/",
        "crypto/",
        "imageio/",
        "lang/",
        "management/",
        "naming/",
        "net/",
        "print/",
        "rmi/",
        "script/",
        "security/",
        "smartcardio/",
        "sound/",
        "sql/",
        "swing/",
        "tools/",
        "transaction/xa/",
        "xml/",
    ];
    const OTHERS: &[&str] = &[
        "java/",
        "[",
        "jdk/",
        "sun/",
        "com/sun/",
        "org/w3c/",
        "org/xml/",
        "org/ietf/",
    ];
    match class.strip_prefix("javax/") {
        Some(rest) => JAVAX.iter().any(|it| rest.starts_with(it)),
        None => OTHERS.iter().any(|it| class.starts_with(it)),
    }
}

/// Whether so much implements this type that a guess at an unknown object's class is worthless.
pub fn is_general(class: &str) -> bool {
    class.starts_with('[') || (class.starts_with("java/") && !class.starts_with("java/sql/"))
}

pub fn is_container(class: &str) -> bool {
    ["[", "java/util/", "java/lang/ref/", "java/lang/ScopedValue"]
        .iter()
        .any(|it| class.starts_with(it))
        || matches!(
            class,
            "java/lang/Iterable" | "java/lang/ThreadLocal" | "java/lang/InheritableThreadLocal"
        )
}

fn family(class: &str) -> Option<Family> {
    match class {
        VIRTUAL_EXECUTOR | SERIAL_EXECUTOR => Some(Family::Executor),
        DONE_FUTURE
        | "java/util/concurrent/CompletionStage"
        | "java/util/concurrent/RecursiveTask"
        | "java/util/concurrent/RecursiveAction" => Some(Family::Future),
        _ => Family::of(class),
    }
}

/// Whether one of the JDK's types may extend another, judged by what each is for.
pub fn may_extend(class: &str, wanted: &str) -> bool {
    let is_collection =
        || is_container(class) && matches!(family(class), None | Some(Family::Queue));
    match family(wanted) {
        Some(Family::Object) => true,
        Some(wanted) => family(class) == Some(wanted),
        None if function(wanted).is_some() => function(class).is_some() || !is_collection(),
        None if is_container(wanted) => is_collection() || class == wanted,
        None => wanted.starts_with("java/lang/") || !is_collection(),
    }
}

/// Whether this class of stream has a `ReentrantLock` up to JDK 23.
pub fn is_locked_stream(class: &str) -> bool {
    let name = class.strip_prefix("java/io/").unwrap_or_default();
    name.starts_with("Print") || name.starts_with("Buffered")
}

pub fn is_future(class: &str) -> bool {
    family(class) == Some(Family::Future)
}

pub fn makes_virtual_threads(class: &str) -> bool {
    matches!(class, VIRTUAL_THREAD | VIRTUAL_EXECUTOR | VIRTUAL_BUILDER)
        || class.starts_with("java/util/concurrent/StructuredTaskScope")
}

/// The one method of a functional interface.
pub fn function(interface: &str) -> Option<&'static str> {
    Some(match interface {
        "java/lang/Runnable"
        | "java/util/TimerTask"
        | "java/security/PrivilegedAction"
        | "java/security/PrivilegedExceptionAction" => "run",
        "java/util/concurrent/Callable" | "java/lang/ScopedValue$CallableOp" => "call",
        "java/util/concurrent/ForkJoinTask" => "compute",
        "java/util/concurrent/ThreadFactory" => "newThread",
        "java/util/Comparator" => "compare",
        _ => {
            let name = interface.strip_prefix("java/util/function/")?;
            let by_shape = [
                ("Consumer", "accept"),
                ("Predicate", "test"),
                ("BooleanSupplier", "getAsBoolean"),
                ("IntSupplier", "getAsInt"),
                ("LongSupplier", "getAsLong"),
                ("DoubleSupplier", "getAsDouble"),
                ("Supplier", "get"),
            ];
            let by_result = [
                ("Int", "applyAsInt"),
                ("Long", "applyAsLong"),
                ("Double", "applyAsDouble"),
            ];
            let result = name
                .split_once("To")
                .map(|it| it.1)
                .or(name.strip_suffix("Operator"))
                .unwrap_or_default();
            let shaped = by_shape.iter().find(|it| name.ends_with(it.0));
            shaped
                .or(by_result.iter().find(|it| result.starts_with(it.0)))
                .map_or("apply", |it| it.1)
        }
    })
}

/// Whether this class belongs to a logging facade or backend.
pub fn is_logging(class: &str) -> bool {
    const PACKAGES: &[&str] = &[
        "org/slf4j/",
        "ch/qos/logback/",
        "org/apache/logging/log4j/",
        "org/apache/log4j/",
        "org/apache/commons/logging/",
        "org/apache/juli/logging/",
        "org/jboss/logging/",
        "java/util/logging/",
        "java/lang/System$Logger",
        "com/mchange/v2/log/",
        "io/netty/util/internal/logging/",
        "org/eclipse/jetty/util/log/",
    ];
    PACKAGES.iter().any(|it| class.starts_with(it))
}

/// The model of a call of a logger. Nearly everything logs, so such calls are not followed.
pub fn logging(call: Reference<'_>) -> Option<Model> {
    let facade = [
        "Logger",
        "Log",
        "Factory",
        "LogManager",
        "MDC",
        "EventBuilder",
        "LogBuilder",
    ]
    .iter()
    .any(|it| call.class.ends_with(it));
    let writes = matches!(
        call.name,
        "info" | "warn" | "warning" | "error" | "severe" | "fatal" | "log"
    );
    (facade && is_logging(call.class)).then_some(Model {
        flow: match writes && call.class.starts_with("java/") {
            true => Flow::Publishes,
            false => Flow::Opaque,
        },
        act: writes.then_some(Act::Log),
    })
}

/// The model of `call` where it runs code of the JDK's class `owner`.
pub fn model(owner: &str, call: Reference<'_>) -> Model {
    let family = family(owner);
    let sync =
        family.and_then(|family| Some(Act::Sync(family, family.call(call.name, call.descriptor)?)));
    let (flow, act) = threads(owner, family, call)
        .or_else(|| input_output(owner, call))
        .unwrap_or_else(|| others(owner, call));
    Model {
        flow,
        act: act.or(sync),
    }
}

type Row = (Flow, Option<Act>);

fn threads(owner: &str, family: Option<Family>, call: Reference<'_>) -> Option<Row> {
    use Family::{Executor, Future, Lock, Queue, Semaphore, Thread};
    let result = descriptor::result(call.descriptor)
        .ok()
        .and_then(descriptor::class)
        .unwrap_or_default();
    let simple = owner.rsplit('/').next()?;
    let awaits = Act::Sync(Future, Call::Await(Waiting::Forever));
    let flow = match (family, call.name) {
        (Some(Lock | Semaphore), "<init>") => return Some((Flow::Opaque, Some(Act::SetsFairness))),
        (Some(Queue), "<init>") => {
            let bounded = matches!(simple, "ArrayBlockingQueue" | "SynchronousQueue")
                || (simple.starts_with("LinkedBlocking") && call.descriptor == "(I)V");
            return Some((Flow::Container, (!bounded).then_some(Act::MakesUnbounded)));
        }
        (Some(Lock), "newCondition") => Flow::Makes(CONDITION),
        (_, "readLock" | "asReadLock") if result.ends_with("Lock") => Flow::Makes(READ_LOCK),
        (_, "writeLock" | "asWriteLock") if result.ends_with("Lock") => Flow::Makes(WRITE_LOCK),

        (Some(Thread), "ofVirtual") => Flow::Makes(VIRTUAL_BUILDER),
        (Some(Thread), "ofPlatform") => Flow::Makes(PLATFORM_BUILDER),
        (Some(Thread), "<init>") if call.descriptor.contains("Runnable;") => Flow::Starts,
        (Some(Thread), "start" | "startVirtualThread") => Flow::Starts,
        (Some(Executor), "<init>") | (Some(Future), "<init>") => Flow::Wraps,
        (Some(Executor), "open") => Flow::Makes(VIRTUAL_EXECUTOR),
        (Some(Executor), "execute" | "submit" | "fork" | "invoke" | "invokeAll" | "invokeAny") => {
            Flow::Starts
        }
        (Some(Executor), name) if name.starts_with("schedule") => Flow::Starts,
        (Some(Executor), "take" | "poll") => Flow::Container,
        (Some(Future), "supplyAsync" | "runAsync" | "completeAsync" | "fork") => Flow::Starts,
        (Some(Future), "invoke") => return Some((Flow::Starts, Some(awaits))),
        (Some(Future), "run") => {
            return Some((Flow::Forwards("run"), Some(Act::Sync(Future, Call::Signal))));
        }
        (Some(Future), "isDone") => {
            return Some((
                Flow::Opaque,
                Some(Act::Sync(Future, Call::Await(Waiting::Never))),
            ));
        }
        (Some(Future), "completedFuture" | "failedFuture") => Flow::Makes(DONE_FUTURE),
        (Some(Future), "toCompletableFuture") => Flow::Itself,
        _ if result == FUTURE && is_container(owner) || result.ends_with("/CompletionStage") => {
            Flow::Stage
        }

        _ if owner.starts_with("java/lang/Thread$Builder") || simple == "ThreadFactory" => {
            if result == THREAD {
                Flow::Starts
            } else {
                Flow::Itself
            }
        }
        (_, name) if owner == "java/util/Timer" && name.starts_with("schedule") => Flow::Starts,
        (_, "newVirtualThreadPerTaskExecutor") => Flow::Makes(VIRTUAL_EXECUTOR),
        (_, "newSingleThreadExecutor" | "newSingleThreadScheduledExecutor") => {
            Flow::Makes(SERIAL_EXECUTOR)
        }
        (_, "defaultThreadFactory") => Flow::Makes(PLATFORM_BUILDER),
        _ if owner == "java/util/concurrent/Executors" && result.ends_with("Service") => {
            Flow::Makes(EXECUTOR)
        }
        _ => return None,
    };
    Some((flow, None))
}

fn input_output(owner: &str, call: Reference<'_>) -> Option<Row> {
    let (package, simple) = owner.rsplit_once('/')?;
    let name = call.name;
    let is_stream = owner == CONSOLE
        || owner == "java/util/Scanner"
        || (is_jdk(owner)
            && [
                "InputStream",
                "OutputStream",
                "PrintStream",
                "Reader",
                "Writer",
                "Input",
                "Output",
            ]
            .iter()
            .any(|it| simple.ends_with(it)));
    if is_stream {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
        return Some(match name {
            "<init>" => (Flow::Wraps, None),
            "flush" => (Flow::Forwards("flush"), Some(Act::Stream)),
            "ready" => return None,
            _ if starts(&["read", "next", "hasNext", "skip", "transferTo", "lines"]) => {
                (Flow::Forwards("read"), Some(Act::Stream))
            }
            _ if starts(&["write", "print", "append", "format"]) => {
                (Flow::Forwards("write"), Some(Act::Stream))
            }
            _ => return None,
        });
    }
    let act = match (package, simple, name) {
        (_, "Socket" | "SSLSocket", "getInputStream" | "getOutputStream") if is_jdk(owner) => {
            return Some((Flow::Makes(SOCKET_STREAM), None));
        }
        ("java/net", "Socket", "<init>") if call.descriptor.contains(";I") => Act::Socket,
        ("javax/net" | "javax/net/ssl", _, "createSocket") if call.descriptor.contains(";I") => {
            Act::Socket
        }
        (
            "java/net" | "javax/net/ssl",
            "Socket" | "SSLSocket" | "ServerSocket" | "SSLServerSocket",
            "connect" | "accept" | "startHandshake",
        )
        | ("java/net", "DatagramSocket" | "MulticastSocket", "receive")
        | (
            _,
            "HttpURLConnection" | "HttpsURLConnection",
            "connect" | "getInputStream" | "getOutputStream" | "getResponseCode",
        ) => Act::Socket,
        (
            "java/net",
            "URL" | "URLConnection",
            "openStream" | "getContent" | "connect" | "getInputStream",
        ) => Act::Fetch,
        (
            "java/nio/channels",
            "SocketChannel" | "ServerSocketChannel",
            "read" | "write" | "connect" | "accept",
        ) => Act::Channel,
        ("java/nio/channels", _, "configureBlocking") => Act::Unblocks,
        ("java/net/http", "HttpClient", "send") | ("java/lang", "Process", "waitFor") => {
            Act::Remote
        }
        ("java/sql", "DriverManager", "getConnection") => {
            return Some((Flow::Connects, Some(Act::Database)));
        }
        ("java/sql" | "javax/sql", _, _) if name.starts_with("execute") => Act::Database,
        ("java/sql", "Driver", "connect")
        | (
            "javax/sql",
            "DataSource" | "ConnectionPoolDataSource" | "XADataSource",
            "getConnection" | "getPooledConnection" | "getXAConnection",
        )
        | (
            "java/sql",
            "ResultSet",
            "next" | "updateRow" | "insertRow" | "deleteRow" | "refreshRow",
        )
        | (
            "java/sql",
            "Connection",
            "commit"
            | "rollback"
            | "isValid"
            | "setAutoCommit"
            | "getTransactionIsolation"
            | "setTransactionIsolation"
            | "setSavepoint"
            | "releaseSavepoint"
            | "getSchema"
            | "setSchema",
        ) => Act::Database,
        _ => return None,
    };
    Some((Flow::Opaque, Some(act)))
}

fn others(owner: &str, call: Reference<'_>) -> Row {
    let result = descriptor::result(call.descriptor)
        .ok()
        .and_then(descriptor::class);
    let flow = match (owner, call.name) {
        ("java/lang/reflect/Method", "invoke")
        | ("java/lang/reflect/Constructor" | "java/lang/Class", "newInstance")
        | ("java/lang/reflect/Proxy", "newProxyInstance")
        | ("java/lang/invoke/MethodHandle", "invoke" | "invokeExact" | "invokeWithArguments")
        | ("java/util/ServiceLoader", "load") => return (Flow::Opaque, Some(Act::Reflects)),
        ("java/lang/System", "arraycopy") => Flow::Copies,
        (_, "clone") => Flow::Itself,
        (_, "toString" | "equals" | "hashCode" | "getClass") => Flow::Opaque,
        ("java/util/Collections", name) if name.starts_with("synchronized") => {
            Flow::Makes(SYNCHRONIZED)
        }
        _ if result.and_then(function).is_some() => Flow::Makes(FUNCTION),
        _ => match function(call.class) {
            Some(method) if method == call.name => Flow::Forwards(method),
            _ if is_container(owner) => Flow::Container,
            _ => Flow::Opaque,
        },
    };
    let locks = match owner {
        "java/util/concurrent/ConcurrentHashMap" | "java/util/concurrent/ConcurrentMap" => {
            call.name.starts_with("compute") || call.name == "merge"
        }
        "java/util/concurrent/CopyOnWriteArrayList"
        | "java/util/concurrent/CopyOnWriteArraySet" => {
            matches!(call.name, "replaceAll" | "removeIf" | "sort")
        }
        SYNCHRONIZED
        | "java/util/Hashtable"
        | "java/util/Vector"
        | "java/util/Stack"
        | "java/util/Properties" => {
            let is_view = call.class.starts_with("java/util/stream/")
                || call.class.ends_with("Iterator")
                || call.class == "java/util/Optional";
            !is_view
                && descriptor::parameters(call.descriptor)
                    .filter_map(descriptor::class)
                    .any(|it| function(it).is_some())
        }
        _ => false,
    };
    (flow, locks.then_some(Act::Locked))
}
