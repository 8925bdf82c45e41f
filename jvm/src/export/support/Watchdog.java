/** Tells a hang from a long wait: nothing new for a while, with no sleep or timeout still to come. */
final class Watchdog {
    private record Failure(Actor actor, int line, Throwable thrown) {}

    private static final int QUIET = 2500, MOST_LISTED = 40;
    /** In milliseconds: a timeout that is long, and how long carriers must be held for one to be stalled. */
    static final int LONG = 1000, STALLED = 850;
    static final List<ReentrantLock> locks = new ArrayList<>();
    /** The schedule leads to a stall, so there is no need to wait for what comes after one. */
    static boolean expectsStall;
    static boolean sawStall;
    /** It has been quiet for a while. */
    static volatile boolean isInDoubt;
    private static long stalledSince = -1, lookedForStall;
    private static final long START = System.nanoTime();
    private static final AtomicReference<Failure> failure = new AtomicReference<>();
    /** Grows with each statement that is not a repetition. */
    static final AtomicLong epoch = new AtomicLong();

    static long now() { return (System.nanoTime() - START) / 1_000_000; }
    static void progress() { epoch.incrementAndGet(); }
    static void fail(Actor actor, Throwable thrown) { failure.compareAndSet(null, new Failure(actor, actor.line, thrown)); }

    /** Returns when every thread that must end has done so. */
    static void watch() throws IOException {
        long seen = -1, quiet = 0, looked = now();
        while (Actor.unfinished.get() > 0) {
            tick();
            long now = now();
            if (now - looked < 20) continue;
            // A pause of the whole process counts for little.
            quiet += Math.min(now - looked, 50);
            long before = looked;
            if (seen != epoch.get() || Actor.all.stream().anyMatch(actor -> isExpected(actor, before))) quiet = 0;
            seen = epoch.get();
            looked = now;
            judge(quiet);
        }
        isInDoubt = false;
    }

    /** Returns when each daemon and service loop has gone round again or is idle, or a thread has begun that must end. */
    static void watchTheRest() throws IOException {
        Map<Actor, Long> doubtful = new HashMap<>();
        Actor.all.forEach(actor -> doubtful.put(actor, actor.laps));
        long quiet = 0, looked = now();
        while (!doubtful.isEmpty() && Actor.unfinished.get() == 0) {
            tick();
            long now = now(), before = looked;
            if (now - looked < 20) continue;
            quiet += Math.min(now - looked, 50);
            looked = now;
            boolean isNews = doubtful.entrySet().removeIf(it -> it.getKey().laps > it.getValue() || isAtRest(it.getKey()));
            if (isNews || doubtful.keySet().stream().anyMatch(actor -> isExpected(actor, before))) quiet = 0;
            judge(quiet);
        }
        isInDoubt = false;
    }

    private static void judge(long quiet) {
        isInDoubt = quiet >= QUIET / 5;
        if (quiet >= QUIET) report("Nothing new has happened for " + QUIET + " ms. Stuck:", "hang");
    }

    /** It has ended, is in a sleep too long to wait for, or is a daemon that waits for work and not for its lock. */
    private static boolean isAtRest(Actor actor) {
        Thread thread = actor.thread;
        return !thread.isAlive() || actor.due > now() + QUIET && (actor.daemon || !actor.waitsLong)
            || actor.daemon && actor.awaitsWork && thread.getState() == Thread.State.WAITING
                && locks.stream().noneMatch(lock -> lock.hasQueuedThread(thread));
    }

    /** Every carrier is held by a thread that waits for another, one of them for long, and a thread has none. */
    private static boolean isStalled() {
        if (Actor.all.stream().noneMatch(actor -> actor.waitsLong)) return false;
        int held = 0;
        boolean isStarved = false;
        for (Actor actor : Actor.all) {
            Thread thread = actor.thread;
            if (!thread.isVirtual() || !thread.isAlive()) continue;
            boolean runs = thread.getState() == Thread.State.RUNNABLE, sleeps = actor.resting || actor.due > now() && !actor.waitsLong;
            if (!isMounted(thread)) isStarved |= runs || actor.due < now() && thread.getState() == Thread.State.TIMED_WAITING;
            else if (runs || sleeps) return false;
            else held++;
        }
        return isStarved && held >= Director.parallelism;
    }

    private static void lookForStall() {
        long now = now();
        if (now - lookedForStall < 20) return;
        lookedForStall = now;
        stalledSince = !isStalled() ? -1 : stalledSince < 0 ? now : stalledSince;
        sawStall |= stalledSince >= 0 && now - stalledSince >= STALLED;
        if (sawStall && expectsStall) report("Every carrier has been held for " + STALLED + " ms, until a timeout:", "stall");
    }

    private static boolean isMounted(Thread thread) { return thread.toString().contains("@"); }

    private static boolean isExpected(Actor actor, long since) {
        Loop loop = actor.loop;
        return actor.due >= since && actor.thread.isAlive() && (loop == null || !loop.isIdle());
    }

    /** A short pause of the main thread, and its chores. */
    static void tick() throws IOException {
        LockSupport.parkNanos(200_000);
        Io.answer();
        lookForStall();
        Failure failed = failure.get();
        if (failed == null) return;
        Throwable thrown = failed.thrown;
        System.out.println(Director.whereItIs());
        System.out.println(failed.actor.name + " failed at line " + failed.line + ": " + thrown);
        if (thrown instanceof AssertionError || "Recursive update".equals(thrown.getMessage())) exit("assertion-failed", 1);
        if (thrown instanceof IllegalMonitorStateException || thrown instanceof IllegalArgumentException
            || thrown instanceof ArithmeticException || thrown instanceof IndexOutOfBoundsException) exit("misuse", 1);
        exit("error", 2);
    }

    private static void report(String heading, String result) {
        System.out.println(Director.whereItIs());
        System.out.println(heading);
        List<Actor> stuck = Actor.all.stream().filter(actor -> actor.thread.isAlive()).toList();
        stuck.stream().limit(MOST_LISTED).forEach(actor -> System.out.println("  " + describe(actor)));
        if (stuck.size() > MOST_LISTED) System.out.println("  and " + (stuck.size() - MOST_LISTED) + " more");
        exit(result, 1);
    }

    private static String describe(Actor actor) {
        Thread thread = actor.thread;
        Loop loop = actor.loop;
        return actor.name + (actor.daemon ? " (daemon)" : "")
            + (actor.line == 0 ? " before its first statement: " : " at line " + actor.line + ": ") + thread.getState()
            + (!thread.isVirtual() ? ", a platform thread" : isMounted(thread) ? ", on a carrier" : ", with no carrier")
            + (loop != null && loop.isIdle() ? ", going round a loop" : "");
    }

    static void exit(String result, int status) {
        System.out.println("result: " + result);
        System.out.flush();
        Runtime.getRuntime().halt(status);
    }
}
