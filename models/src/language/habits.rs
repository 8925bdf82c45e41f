//! What to write instead of the Java that the language lacks.

/// For a symbol.
pub(super) fn symbol(written: &str) -> Option<&'static str> {
    Some(match written {
        "++" => "write `x += 1` for an atomic step, or `x = x + 1` for Java's racy `x++`",
        "--" => "write `x -= 1` for an atomic step, or `x = x - 1` for Java's racy `x--`",
        "*=" | "/=" | "%=" => "write it out, as in `x = x * 2`",
        "->" => "there are no lambdas: declare a thread, as in `virtual worker { ... }`",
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
        "try" | "catch" | "finally" | "throw" | "throws" => {
            "there are no exceptions: write the body, and then what `finally` would do"
        }
        "for" => "write `repeat (N) { ... }` or `while (E) { ... }`",
        "do" => "write `while (true) { ... }` with a `break`",
        "continue" => "put the rest of the loop's body inside an `if`",
        "switch" | "case" => "use `if` and `else if`",
        "new" => "a declaration makes its object, as in `lock l` or `semaphore s = 2`",
        "this" => "declare a monitor, as in `monitor m`, and synchronize on that",
        "null" => "there are no references: keep the state in an `int`",
        "void" => "declare a method as `fn name() { ... }`",
        "synchronized" => "put `synchronized (m) { ... }` inside the body of a `fn` or a thread",
        "public" | "private" | "protected" | "static" | "final" | "volatile" => {
            "leave out modifiers: everything is shared, and every `int` is volatile"
        }
        "import" | "package" => "leave it out: a scenario is only its declarations",
        "boolean" | "long" | "var" | "AtomicInteger" | "AtomicBoolean" | "AtomicLong" => {
            "the only variable is a shared `int x = 0`, declared outside the threads"
        }
        "Object" => "declare it as `monitor m`",
        "Lock" | "ReentrantLock" | "mutex" => "declare it as `lock l` or `fair lock l`",
        "Condition" => "declare it as `condition c on l`",
        "ReadWriteLock" | "ReentrantReadWriteLock" => "declare it as `rwlock r`",
        "Semaphore" => "declare it as `semaphore s = PERMITS`",
        "CountDownLatch" => "declare it as `latch l = COUNT`",
        "BlockingQueue" | "ArrayBlockingQueue" | "LinkedBlockingQueue" => {
            "declare it as `queue q = CAPACITY`"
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
        "incrementAndGet" | "getAndIncrement" | "addAndGet" | "getAndAdd" => "write `x += 1`",
        "decrementAndGet" | "getAndDecrement" => "write `x -= 1`",
        "get" | "set" => "read an int as `x`, and write it as `x = E`",
        "interrupt" | "isInterrupted" => "there are no interrupts: use an int as a flag",
        "lockInterruptibly" => "there are no interrupts: write `lock()`",
        "acquireUninterruptibly" => "there are no interrupts: write `acquire()`",
        "awaitUninterruptibly" | "awaitNanos" => "write `await()` or `await(MS)`",
        "newCondition" => "declare it as `condition c on l`",
        "setDaemon" => "declare the thread as `daemon virtual t { ... }`",
        _ => return None,
    })
}
