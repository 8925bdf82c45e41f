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

/** One run of a `while`. A lap that begins with values that it has seen before is no progress. */
final class Loop implements AutoCloseable {
    private static final int MOST_REMEMBERED = 100_000;
    private static final List<IntSupplier> values = new ArrayList<>();

    private final Actor actor = Actor.current();
    private final Loop outer = actor.loop;
    private final Set<Long> seen = new HashSet<>();
    /** Its lines and, negated, the lengths of its waits. */
    private final Set<Integer> met = outer == null ? new HashSet<>() : outer.met;
    private volatile boolean repeating;
    /** How many laps it has made since the watchdog's epoch last changed, and how many make it idle. */
    private volatile long epoch = -1, laps, enough = 1;

    Loop() { actor.loop = this; }
    @Override public void close() { actor.loop = outer; }

    static void watch(IntSupplier value) { values.add(value); }
    static void forget() { values.clear(); }

    boolean lap(int line) {
        actor.line = line;
        long state = 0;
        for (IntSupplier each : values) {
            // A daemon that counts for ever is a heartbeat too, once it has left the checker's range.
            int value = actor.daemon ? Math.clamp(each.getAsInt(), -129, 128) : each.getAsInt();
            state = (state + value) * 0x9E3779B97F4A7C15L;
        }
        repeating = seen.size() < MOST_REMEMBERED ? !seen.add(state) : seen.contains(state);
        if (!repeats()) Watchdog.progress();
        long current = Watchdog.epoch.get();
        laps = current == epoch ? laps + 1 : 0;
        epoch = current;
        return true;
    }

    /** A lap may begin like the last and go another way, as when a `tryLock` succeeds. */
    boolean meetsFirst(int landmark) { return met.add(landmark); }

    boolean repeats() { return repeating || outer != null && outer.repeats(); }

    /** It has been all the way round since anything new happened, so its sleeps are not worth waiting for. */
    boolean isIdle() { return epoch == Watchdog.epoch.get() && laps >= enough || outer != null && outer.isIdle(); }

    void dependsOnChance() {
        enough = 30;
        if (outer != null) outer.dependsOnChance();
    }
}
