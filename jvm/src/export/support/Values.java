/** A shared int. Its guard is a spin lock, because one that parks would unmount or pin. */
final class Int {
    private static final AtomicReference<Thread> guard = new AtomicReference<>();
    private volatile int value;

    Int(int value) {
        this.value = value;
        Loop.watch(this::get);
    }

    int get() { return value; }
    void set(int next) { exclusively(() -> value = next); }
    int add(int amount) { return exclusively(() -> value += amount); }

    boolean compareAndSet(int expected, int next) {
        // A failure needs no guard, so a busy wait cannot keep it from others.
        return value == expected && exclusively(() -> {
            if (value != expected) return 0;
            value = next;
            return 1;
        }) != 0;
    }

    static int exclusively(IntSupplier step) {
        Thread self = Thread.currentThread();
        if (guard.get() == self) return step.getAsInt();
        while (!guard.compareAndSet(null, self)) Thread.onSpinWait();
        try {
            return step.getAsInt();
        } finally {
            guard.set(null);
        }
    }
}

/** An `ArrayBlockingQueue`, with a count that can be read without taking its lock. */
final class BoundedQueue {
    private final ArrayBlockingQueue<Object> items;
    private final AtomicInteger count = new AtomicInteger();

    BoundedQueue(int capacity) {
        items = new ArrayBlockingQueue<>(capacity);
        Loop.watch(count::get);
    }

    void put() throws InterruptedException { items.put(this); count.incrementAndGet(); }
    void take() throws InterruptedException { items.take(); count.decrementAndGet(); }
    boolean offer() { return counted(items.offer(this), 1); }
    boolean poll() { return counted(items.poll() != null, -1); }
    boolean offer(int time, TimeUnit unit) throws InterruptedException { return counted(items.offer(this, time, unit), 1); }
    boolean poll(int time, TimeUnit unit) throws InterruptedException { return counted(items.poll(time, unit) != null, -1); }

    private boolean counted(boolean succeeded, int change) {
        if (succeeded) count.addAndGet(change);
        return succeeded;
    }
}
