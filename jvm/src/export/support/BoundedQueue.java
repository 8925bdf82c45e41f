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
