/** The calls that a scenario makes. None blocks a virtual thread, unless the statement itself does. */
class Harness {
    interface Body { void run(int id) throws Exception; }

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
    static void join(Actor... actors) throws InterruptedException { Actor.joinEach(actors); }
    static void initialiser(Body body) { Actor.current().perform(body); }

    static void sleep() throws InterruptedException { sleep(1); }
    static void sleep(int millis) throws InterruptedException { Actor.current().sleep(millis); }
    static void threadYield() { Actor.current().giveWay(); }
    static void socketIo() throws IOException { Io.awaitPeer(); }
    static void fileIo() throws IOException { Io.readFile(); }
    static boolean maybe() { return Actor.current().choose(); }

    /** A timeout, which the watchdog must know of. Only `Object.wait` allows 0. */
    static int timeout(int millis) { return Actor.current().expectWait(millis, 1); }
    static int waitTimeout(int millis) { return Actor.current().expectWait(millis, 0); }

    static void check(boolean holds) {
        if (!holds) throw new AssertionError();
    }

    /** An expression of a scenario reads all its ints in one step. */
    static int inOneStep(IntSupplier expression) { return Int.exclusively(expression); }
    static boolean testInOneStep(BooleanSupplier expression) {
        return inOneStep(() -> expression.getAsBoolean() ? 1 : 0) != 0;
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
