/** The calls that a scenario makes. None blocks a virtual thread, unless the statement itself does. */
class Harness {
    interface Body { void run(int id) throws Exception; }
    interface Block { void run() throws Exception; }

    /** Comes before each statement: it notes the line and, while a schedule is followed, waits its turn. */
    static boolean at(int line) {
        Actor.current().reach(line);
        return true;
    }

    /** The same, between the read and the write of an assignment. */
    static int at(int line, int computed) {
        at(line);
        return computed;
    }

    static Actor virtual(String label, int id, Body body) { return new Actor(label, id, true, body); }
    static Actor platform(String label, int id, Body body) { return new Actor(label, id, false, body); }

    static void start(Actor... actors) { Actor.current().startEach(actors); }
    static void join(Actor... actors) throws InterruptedException { Actor.joinEach(forWork(actors)); }
    static void initialiser(Body body) { Actor.current().perform(body); }

    static void sleep() throws InterruptedException { sleep(1); }
    static void sleep(int millis) throws InterruptedException { Actor.current().sleep(millis); }
    static void threadYield() { Actor.current().giveWay(); }
    static void socketIo() throws IOException { Io.awaitPeer(); }
    static void fileIo() throws IOException { Io.readFile(); }
    static void systemIo() throws IOException { Io.force(); }
    static void select() throws IOException { Io.select(); }
    static boolean maybe() { return Actor.current().choose(); }

    /** A timeout, which the watchdog must know of. Only `Object.wait` allows 0. */
    static int timeout(int millis) { return Actor.current().expectTimeout(millis, 1); }
    static int waitTimeout(int millis) { return Actor.current().expectTimeout(millis, 0); }

    static void check(boolean holds) {
        if (!holds) throw new AssertionError();
    }

    /** Marks a wait in which a daemon may stay for ever. */
    static <T> T forWork(T awaited) {
        Actor.current().awaitsWork = true;
        return awaited;
    }

    static AtomicInteger watched(AtomicInteger counted) {
        Loop.watch(counted::get);
        return counted;
    }

    static ReentrantLock watched(ReentrantLock queued) {
        Watchdog.locks.add(queued);
        return queued;
    }

    static Semaphore watched(Semaphore counted) {
        Loop.watch(counted::availablePermits);
        return counted;
    }

    static CountDownLatch watched(CountDownLatch counted) {
        Loop.watch(() -> (int) counted.getCount());
        return counted;
    }

    static <T> T[] fill(T[] elements, IntFunction<T> make) {
        Arrays.setAll(elements, make);
        return elements;
    }
}
