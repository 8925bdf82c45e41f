//! What to write instead of the Java that the language lacks.

/// For a symbol.
pub(super) fn symbol(written: &str) -> Option<&'static str> {
    Some(match written {
        "->" => {
            "a lambda is a block, as in `e.submit { ... }`; or declare a thread, as in `virtual t { ... }`"
        }
        "\"" | "'" => "there are no strings: a scenario keeps only what locks, waits and counts",
        "&" | "|" | "^" | "~" | "<<" | ">>" => "there are no bit operators; `&&` and `||` exist",
        "?" | ":" => "there are no labels, messages or `? :`; use `if` and `else`",
        "#" => "comments start with `//`",
        "@" => "there are no annotations",
        "\u{1b}" => "this is a terminal's colour code: copy the scenario as plain text",
        "\0" => "save the scenario as plain text, with the encoding UTF-8",
        _ => return None,
    })
}

/// For a word at the start of a declaration or a statement, or a name that is not declared.
pub(super) fn word(written: &str) -> Option<&'static str> {
    Some(match written {
        "catch" | "throw" | "throws" => "there are no exceptions: `try` takes only a `finally`",
        "do" => "write `while (true) { ... }` with a `break`",
        "++" | "--" => "`++` and `--` are statements; in an expression, use `getAndIncrement()`",
        "switch" | "case" => "use `if` and `else if`",
        "new" => "a declaration makes its object, as in `lock l` or `semaphore s = 2`",
        "null" => "there are no references: keep the state in an `int`",
        "void" => "declare a method as `fn name() { ... }`",
        "public" | "private" | "protected" | "static" | "final" | "volatile" => {
            "leave out modifiers: everything is shared, and every `int` is volatile"
        }
        "import" => "only files of types are imported, as in `import \"pool.pin\"`",
        "package" => "leave it out: a scenario is only its declarations",
        "boolean" | "long" | "var" | "AtomicInteger" | "AtomicBoolean" | "AtomicLong" => {
            "every variable is an `int`: shared if it is declared outside the threads, else local"
        }
        "Object" => "declare it as `monitor m`",
        "Lock" | "ReentrantLock" | "mutex" => "declare it as `lock l` or `fair lock l`",
        "Condition" => "declare it as `condition c on l`",
        "ReadWriteLock" | "ReentrantReadWriteLock" => "declare it as `rwlock r`",
        "Semaphore" => "declare it as `semaphore s = PERMITS`",
        "CountDownLatch" => "declare it as `latch l = COUNT`",
        "BlockingQueue" | "ArrayBlockingQueue" => "declare it as `queue q = CAPACITY`",
        "LinkedBlockingQueue" => "declare it as `queue q`",
        "SynchronousQueue" => "declare it as `queue q = 0`",
        "CyclicBarrier" => "declare it as `barrier b = PARTIES`",
        "Future" | "CompletableFuture" => "declare it as `future f`",
        "Map" | "ConcurrentHashMap" => "declare it as `map m`",
        "Executor" | "ExecutorService" | "Executors" => {
            "declare it as `executor e = THREADS` or `virtual executor e`"
        }
        "Thread" | "thread" => {
            "declare threads as `virtual t { ... }` or `platform t { ... }`, and write \
             `sleep()` and `yield()` with no `Thread.`"
        }
        "TimeUnit" => "times are in milliseconds, with no unit",
        "System" | "println" => "there is no output: the trace shows every step",
        "LockSupport" => "use a semaphore: `acquire()` to park and `release()` to unpark",
        _ => return None,
    })
}

/// For a method that the object lacks.
pub(super) fn method(written: &str) -> Option<&'static str> {
    Some(match written {
        "interrupt" | "isInterrupted" => "there are no interrupts: use an int as a flag",
        "lockInterruptibly" => "there are no interrupts: write `lock()`",
        "acquireUninterruptibly" => "there are no interrupts: write `acquire()`",
        "awaitUninterruptibly" | "awaitNanos" => "write `await()` or `await(MS)`",
        "isDone" => "write `get(1)`, which gives whether it is done",
        "size" | "isEmpty" => "count the items in an `int`, or use what `poll()` gives",
        "execute" => "write `submit { ... }`",
        "newCondition" => "declare it as `condition c on l`",
        "setDaemon" => "declare the thread as `daemon virtual t { ... }`",
        _ => return None,
    })
}

/// For a built-in method that is given arguments which it does not take.
pub(super) fn arguments(method: &str) -> Option<&'static str> {
    Some(match method {
        "put" => "a queue only counts its items",
        "acquire" | "release" => "permits move one at a time; `repeat` moves several",
        "join" => "there is no timed join: use a future, and `f.get(MS)`",
        "complete" => "a future holds no value: keep it in an `int`",
        "compareAndSet" => "they are the expected value and the new one",
        _ => return None,
    })
}
