package java.lang;

import java.lang.ref.WeakReference;
import java.util.concurrent.TimeUnit;
import jdk.internal.misc.CarrierThread;
import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.ForceInline;

/**
 * What rewritten code calls. It is in java.lang, which every module and class loader can see.
 *
 * <p>The agent decides everything. This class only remembers its answers: an instance is one edge
 * of the tree, "in this context, this event on this object leads to that context". It takes no
 * lock, and keeps none of the program's objects alive.
 */
public final class PinproofHook extends WeakReference<Object> {
    // As in table.rs and event.rs; a test compares them.
    private static final int SLOTS = 1 << 16, SLOT_BYTES = 64, STRIDE = 17, FIRST_SLOT = 128;
    private static final int FIRST_NODE = FIRST_SLOT + SLOTS * SLOT_BYTES;
    private static final int LEAVE = 0, WAKE = 1, PERMITS = 2;
    private static final int LONG = 1 << 5, SHORT = 2 << 5, USES_CALLER = 1 << 7, BOUNDED = 1 << 8;
    private static final int IGNORED = 0, VIRTUAL = 1, PLATFORM = 2;

    private static final long CONTEXT = -1L << 32, SECOND = 1_000_000_000;
    private static final int EDGE_BITS = 15, CHAIN = 8;
    private static final PinproofHook[] EDGES = new PinproofHook[1 << EDGE_BITS];
    /** The object of an event that has none, or has a number instead. */
    private static final Object NOTHING = CarrierThread.class;
    private static final Unsafe U = Unsafe.getUnsafe();
    private static final long TABLE = table();
    /** Keeps an edge, which all threads read, off the cache lines of what its maker writes. */
    private static volatile Object spacer;

    private final long key, next;
    private final int number, node;
    private final boolean fitsAnyObject;
    /** Another edge with the same key. */
    private final PinproofHook older;
    /**
     * The time at which its node was last brought up to date, and in the high half the only thread
     * that has been there, if there is one. Until either changes, the node has nothing to learn.
     */
    private long settled;

    private PinproofHook(long key, Object object, int number, long answer, PinproofHook older) {
        super(object);
        this.key = key;
        this.number = number;
        this.older = older;
        node = (int) (answer >>> 32);
        next = (long) ((int) answer >>> 1) << 32;
        fitsAnyObject = (answer & 1) != 0;
    }

    /** Names the call that leads to the next event, which may be deep in the JDK. */
    public static void at(int caller) {
        long thread = Thread.currentThread().threadId(), slot = slot(thread);
        if (U.getLong(slot) == thread) {
            U.putLong(slot + 8, U.getLong(slot + 8) & CONTEXT | caller & ~CONTEXT);
        }
    }

    @ForceInline
    public static void event(Object object, int place) {
        // `monitorenter` is about to throw for a null.
        if (object != null && !repeats(object, place)) follow(object, 0, place);
    }

    @ForceInline
    public static void leave() {
        if (!repeats(null, LEAVE)) follow(NOTHING, 0, LEAVE);
    }

    public static void timed(Object object, long nanos, int place) {
        // A wait of an hour is as good as one for ever, and is often meant as one.
        event(object, place | (nanos < SECOND ? SHORT : nanos < 3600 * SECOND ? LONG : 0));
    }

    public static void timed(Object object, long time, TimeUnit unit, int place) {
        timed(object, unit == null ? 0 : unit.toNanos(time), place);
    }

    public static void waits(Object object, long millis, int place) {
        timed(object, millis == 0 ? Long.MAX_VALUE : millis, TimeUnit.MILLISECONDS, place);
    }

    public static void tried(boolean succeeded, Object object, int release) {
        if (!succeeded) event(object, release);
    }

    public static void permits(Object semaphore, int permits) {
        event(semaphore, Math.clamp(permits, 0, 1 << 20) << 8 | PERMITS);
    }

    public static void queued(Object queue, int capacity, int place) {
        event(queue, capacity < Integer.MAX_VALUE ? place | BOUNDED : place);
    }

    /** Parks differ by the class of their blocker, whose instances come and go. */
    public static Object kind(Object blocker) {
        return blocker == null ? NOTHING : blocker.getClass();
    }

    public static void wakes(Thread target) {
        if (target == null) return;
        long slot = slot(target.threadId());
        if (U.getLong(slot) == target.threadId()) {
            follow(NOTHING, (int) (U.getLong(slot + 8) >>> 32), WAKE | USES_CALLER);
        }
    }

    /** One end's reads and the other end's writes get the same number, which hides the ports. */
    public static void socket(int from, int to, int place) {
        follow(NOTHING, (int) ((from * 65_537L + to + TABLE) * 0x9E3779B97F4A7C15L >>> 33) | 1, place);
    }

    public static void starts(Thread thread) {
        // The agent counts the ignored threads that start, as carriers.
        if (thread.isVirtual() && root(thread) == IGNORED) return;
        start(Thread.currentThread().threadId(), thread.threadId(), root(thread));
    }

    public static void ends(Thread thread) {
        end(thread.threadId());
    }

    public static void orders(Object object, int order) {
        order(Thread.currentThread().threadId(), order, System.identityHashCode(object));
    }

    /** Follows the first edge of a place, if it fits and is settled. Most events end here. */
    @ForceInline
    private static boolean repeats(Object object, int place) {
        long thread = Thread.currentThread().threadId(), slot = slot(thread), word = U.getLong(slot + 8);
        if ((place & USES_CALLER) != 0) place ^= (int) word;
        PinproofHook edge = EDGES[first((int) (word >>> 32), place)];
        if (U.getLong(slot) != thread || edge == null || edge.key != (word & CONTEXT | place & ~CONTEXT)) return false;
        long change = edge.settled ^ U.getLong(TABLE);
        if (change != 0 && change != thread << 32) return false;
        if (object != null && !edge.fitsAnyObject && edge.get() != object) return false;
        U.putLong(slot + 8, edge.next);
        return true;
    }

    @DontInline
    private static void follow(Object object, int number, int place) {
        long thread = Thread.currentThread().threadId(), slot = slot(thread);
        if (U.getLong(slot) != thread) {
            ask(object, number, place);
            return;
        }
        long word = U.getLong(slot + 8);
        long key = ((place & USES_CALLER) == 0 ? word & CONTEXT : word) ^ place & ~CONTEXT;
        PinproofHook edge = EDGES[first(key)];
        if (!fits(edge, key, object, number)) {
            edge = search(key, thread, object, number, place);
            if (edge == null) return;
        }
        long node = TABLE + FIRST_NODE + edge.node * 16L, onlyThread = U.getLong(node);
        if (onlyThread != 0 && onlyThread != thread) {
            ask(object, number, place);
            return;
        }
        long clock = U.getLong(TABLE);
        if (U.getLong(node + 8) < clock) U.putLong(node + 8, clock);
        long settled = clock ^ onlyThread << 32;
        if (edge.settled != settled) edge.settled = settled;
        U.putLong(slot + 8, edge.next);
    }

    /**
     * The edge for a place that sees several objects, or null once the agent has had the event.
     * The object's hash comes last, since to get it under its monitor is a call into the JVM.
     */
    @DontInline
    private static PinproofHook search(long key, long thread, Object object, int number, int place) {
        int mine = index(key - thread);
        PinproofHook edge = EDGES[mine];
        if (fits(edge, key, object, number)) return edge;
        PinproofHook first = EDGES[first(key)];
        if (first != null && first.key != key) first = null;
        int chained = 0;
        for (edge = first; edge != null; edge = edge.older, chained++) {
            if (fits(edge, key, object, number)) return edge;
        }
        int hashed = index(key + identity(object, number));
        edge = EDGES[hashed];
        if (fits(edge, key, object, number)) return edge;

        long answer = ask(object, number, place);
        boolean leads = chained < CHAIN || (answer & 1) != 0 || first.get() == null;
        spacer = new long[16];
        edge = new PinproofHook(key, object, number, answer, chained < CHAIN ? first : null);
        spacer = new long[16];
        EDGES[leads ? first(key) : mine] = EDGES[hashed] = edge;
        return null;
    }

    @DontInline
    private static long ask(Object object, int number, int place) {
        Thread thread = Thread.currentThread();
        return step(thread.threadId(), root(thread), place, identity(object, number), object);
    }

    @ForceInline
    private static boolean fits(PinproofHook edge, long key, Object object, int number) {
        return edge != null && edge.key == key
                && (edge.fitsAnyObject || edge.get() == object && edge.number == number);
    }

    @ForceInline
    private static int identity(Object object, int number) {
        return object == NOTHING ? number : System.identityHashCode(object);
    }

    /** The context is only added, since each event has to wait for the one before it to give that. */
    @ForceInline
    private static int first(int context, int place) {
        return context + (place * 0x9E3779B9 >>> 32 - EDGE_BITS) & (1 << EDGE_BITS) - 1;
    }

    @ForceInline
    private static int first(long key) {
        return first((int) (key >>> 32), (int) key);
    }

    @ForceInline
    private static int index(long key) {
        return (int) (key * 0x9E3779B97F4A7C15L >>> 64 - EDGE_BITS);
    }

    @ForceInline
    private static long slot(long thread) {
        return TABLE + FIRST_SLOT + (thread * STRIDE & SLOTS - 1) * SLOT_BYTES;
    }

    /** The scheduler's carriers and the socket pollers are no threads of the program. */
    private static int root(Thread thread) {
        if (thread.isVirtual()) return thread.getName().startsWith("SubPoller-") ? IGNORED : VIRTUAL;
        return thread instanceof CarrierThread ? IGNORED : PLATFORM;
    }

    /** Links all that the hook needs, before any rewritten code can call it at an awkward time. */
    private static long begin() {
        Thread main = Thread.currentThread();
        leave();
        leave();
        leave();
        starts(main);
        orders(null, -1);
        end(-1);
        TimeUnit.SECONDS.toNanos(0);
        return main.threadId();
    }

    private static native long table();

    private static native long step(long thread, int root, int place, int identity, Object object);

    private static native void start(long starter, long thread, int root);

    private static native void end(long thread);

    private static native void order(long thread, int order, int identity);
}
