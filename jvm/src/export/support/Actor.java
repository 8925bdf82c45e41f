/** One thread of the scenario. */
final class Actor {
    /** In place of a line: it waits at no gate, or at the one before its end. */
    static final int NO_GATE = 0, END = -1;
    static final List<Actor> all = new ArrayList<>();
    /** The started threads that must end, and have neither done so nor come to a service loop. */
    static final AtomicInteger unfinished = new AtomicInteger();
    /** Some thread that has ended. */
    static Thread ended;
    private static final ThreadLocal<Actor> CURRENT = new ThreadLocal<>();

    final String name;
    /** That of a task is an executor's, for as long as the task runs. */
    volatile Thread thread;
    final int id;
    boolean daemon, unstarted;
    private final AtomicBoolean launched = new AtomicBoolean();

    // For the watchdog: where it is, when its sleep or timeout ends, and its innermost `while`.
    volatile int line;
    volatile long due;
    volatile Loop loop;
    // Also whether it is in a service loop, how often it has gone round, and what kind of wait it is in.
    volatile boolean serves, awaitsWork, waitsLong;
    volatile long laps;
    // For the director: the line at which it waits, leave to pass, the way that the schedule goes
    // there, and whether its sleep or read must last.
    volatile int gate;
    volatile boolean mayPass, choice, resting, reading;
    // Whom it lets through their gate as soon as it has taken its step, and whether it is such a one.
    volatile Actor successor;
    volatile boolean eager;
    // For `NativeFrame`.
    Harness.Body callback;

    Actor(String name, int id, boolean virtual, Harness.Body body) {
        this.id = id;
        this.name = name;
        Thread.Builder builder = virtual ? Thread.ofVirtual() : Thread.ofPlatform();
        thread = builder.name(name).unstarted(() -> live(body));
        all.add(this);
    }

    private void live(Harness.Body body) {
        CURRENT.set(this);
        perform(body);
        handOver();
        awaitTurn(END);
        Watchdog.progress();
        if (!daemon) unfinished.decrementAndGet();
    }

    /** Runs as a task of `pool`, and not on a thread of its own. */
    void runOn(Executor pool, Harness.Block block) {
        if (!daemon) unfinished.incrementAndGet();
        pool.execute(() -> {
            thread = Thread.currentThread();
            live(id -> block.run());
            if (thread == Thread.currentThread()) thread = ended;
        });
    }

    static Actor current() { return CURRENT.get(); }
    Actor daemon() { daemon = true; return this; }
    Actor unstarted() { unstarted = true; return this; }

    /** A failure stops the thread here: no exception may cross a native frame. */
    void perform(Harness.Body body) {
        try {
            body.run(id);
        } catch (Throwable thrown) {
            Watchdog.fail(this, thrown);
            while (true) LockSupport.park();
        }
    }

    /** A thread that the scenario starts at once may be held back, but never looks unstarted. */
    void launch() {
        if (unstarted) return;
        if (launched.compareAndSet(false, true)) begin();
        while (thread.getState() == Thread.State.NEW) Thread.onSpinWait();
    }

    private void begin() {
        if (!daemon) unfinished.incrementAndGet();
        thread.start();
    }

    void startEach(Actor[] targets) {
        for (Actor target : targets) {
            if (target != targets[0]) reach(line);
            target.launch();
            target.begin();
        }
    }

    static void joinEach(Actor[] targets) throws InterruptedException {
        for (Actor target : targets) {
            target.launch();
            target.thread.join();
        }
    }

    void reach(int next) {
        handOver();
        line = next;
        awaitsWork = waitsLong = false;
        long now = Watchdog.now();
        if (due > now) due = now;
        if (loop == null || loop.meetsFirst(next) || !loop.repeats()) Watchdog.progress();
        awaitTurn(next);
        if (Director.meetings && ThreadLocalRandom.current().nextInt(8) > 0) Meeting.attend();
        Director.dawdle();
    }

    /** A virtual thread spins, so to the scheduler it is only slow: it neither unmounts nor pins. */
    private void awaitTurn(int place) {
        if (!Director.steering) return;
        gate = place;
        while (Director.steering && !mayPass) {
            if (thread.isVirtual() || eager) Thread.onSpinWait();
            else LockSupport.parkNanos(200_000);
        }
        gate = NO_GATE;
        mayPass = eager = false;
    }

    private void handOver() {
        Actor next = successor;
        if (next == null) return;
        next.mayPass = true;
        successor = null;
    }

    /** It has come to a service loop. */
    void serve() {
        if (!serves && !daemon) unfinished.decrementAndGet();
        serves = true;
    }

    int expectTimeout(int millis, int least) {
        awaitsWork = millis == 0;
        waitsLong = millis >= Watchdog.LONG;
        return expectWait(millis, least);
    }

    private int expectWait(int millis, int least) {
        if (millis < least) throw new IllegalArgumentException("a time of " + millis + " ms is too short");
        due = Watchdog.now() + millis;
        if (loop != null && loop.meetsFirst(-millis)) Watchdog.progress();
        return millis;
    }

    /** A schedule can make a sleep longer, never shorter. */
    void sleep(int millis) throws InterruptedException {
        if (expectWait(millis, 0) == 0) giveWay();
        else if (rest()) Thread.sleep(Math.max(due - Watchdog.now(), 1));
        else Thread.sleep(millis);
    }

    /** Where the schedule has a yield give up its carrier, the thread stays away until its turn. */
    void giveWay() {
        if (!(choice && rest())) Thread.yield();
    }

    /** Parks, which unmounts or pins exactly where a sleep would. */
    private boolean rest() {
        if (!Director.steering) return false;
        resting = true;
        if (!Director.steering) resting = false;
        while (resting) LockSupport.park();
        return true;
    }

    void wake() {
        reading = false;
        if (!resting) return;
        resting = false;
        LockSupport.unpark(thread);
    }

    boolean choose() {
        if (loop != null) loop.dependsOnChance();
        return Director.steering ? choice : ThreadLocalRandom.current().nextBoolean();
    }
}
