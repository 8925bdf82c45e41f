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

    private final boolean serves;

    Loop(boolean serves) {
        this.serves = serves;
        actor.loop = this;
        if (serves) actor.serve();
    }

    @Override public void close() { actor.loop = outer; }

    static void watch(IntSupplier value) { values.add(value); }
    static void forget() { values.clear(); }

    boolean lap(int line, int... locals) {
        actor.line = line;
        if (serves || actor.daemon) actor.laps++;
        long state = 0;
        for (int local : locals) state = mix(state, local);
        for (IntSupplier each : values) state = mix(state, each.getAsInt());
        repeating = seen.size() < MOST_REMEMBERED ? !seen.add(state) : seen.contains(state);
        if (!repeats()) Watchdog.progress();
        long current = Watchdog.epoch.get();
        laps = current == epoch ? laps + 1 : 0;
        epoch = current;
        return true;
    }

    /** A daemon that counts for ever is a heartbeat too, once it has left the checker's range. */
    private long mix(long state, int value) {
        return (state + (actor.daemon || actor.serves ? Math.clamp(value, -129, 128) : value)) * 0x9E3779B97F4A7C15L;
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
