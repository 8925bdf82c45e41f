/** Tells a hang from a long wait: nothing new for a while, with no sleep or timeout still to come. */
final class Watchdog {
    private record Failure(Actor actor, int line, Throwable thrown) {}

    private static final int QUIET = 2500, MOST_LISTED = 40;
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
            if (quiet >= QUIET) reportHang();
        }
    }

    private static boolean isExpected(Actor actor, long since) {
        Loop loop = actor.loop;
        return actor.due >= since && actor.thread.isAlive() && (loop == null || !loop.isIdle());
    }

    /** A short pause of the main thread, and its chores. */
    static void tick() throws IOException {
        LockSupport.parkNanos(200_000);
        Io.answer();
        Failure failed = failure.get();
        if (failed == null) return;
        Throwable thrown = failed.thrown;
        System.out.println(Director.whereItIs());
        System.out.println(failed.actor.thread.getName() + " failed at line " + failed.line + ": " + thrown);
        if (thrown instanceof AssertionError) exit("assertion-failed", 1);
        if (thrown instanceof IllegalMonitorStateException || thrown instanceof IllegalArgumentException
            || thrown instanceof ArithmeticException || thrown instanceof IndexOutOfBoundsException) exit("misuse", 1);
        exit("error", 2);
    }

    private static void reportHang() {
        System.out.println(Director.whereItIs());
        System.out.println("Nothing new has happened for " + QUIET + " ms. Stuck:");
        List<Actor> stuck = Actor.all.stream().filter(actor -> actor.thread.isAlive()).toList();
        stuck.stream().limit(MOST_LISTED).forEach(actor -> System.out.println("  " + describe(actor)));
        if (stuck.size() > MOST_LISTED) System.out.println("  and " + (stuck.size() - MOST_LISTED) + " more");
        exit("hang", 1);
    }

    private static String describe(Actor actor) {
        Thread thread = actor.thread;
        Loop loop = actor.loop;
        return thread.getName() + (actor.daemon ? " (daemon)" : "")
            + (actor.line == 0 ? " before its first statement: " : " at line " + actor.line + ": ") + thread.getState()
            + (!thread.isVirtual() ? ", a platform thread" : thread.toString().contains("@") ? ", on a carrier" : ", with no carrier")
            + (loop != null && loop.isIdle() ? ", going round a loop" : "");
    }

    static void exit(String result, int status) {
        System.out.println("result: " + result);
        System.out.flush();
        Runtime.getRuntime().halt(status);
    }
}
