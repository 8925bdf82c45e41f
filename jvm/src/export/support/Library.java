/** The JDK's classes, each under the name and with the methods of the scenario's type. */
final class Library {
    private static final List<ExecutorService> pools = new ArrayList<>();

    static void endRound() {
        pools.forEach(ExecutorService::shutdown);
        pools.clear();
    }

    static final class future {
        private final CompletableFuture<Object> real = new CompletableFuture<>();

        future() { Loop.watch(() -> real.isDone() ? 1 : 0); }

        void complete() { real.complete(this); }
        void get() { real.join(); }

        boolean get(int time, TimeUnit unit) throws Exception {
            try {
                return real.get(time, unit) == this;
            } catch (TimeoutException late) {
                return false;
            }
        }
    }

    /** It has a count that can be read without taking its lock. */
    static class queue {
        private final BlockingQueue<Object> real;
        private final AtomicInteger count = new AtomicInteger();

        queue(int capacity) { this(new ArrayBlockingQueue<>(capacity)); }

        queue(BlockingQueue<Object> real) {
            this.real = real;
            Loop.watch(count::get);
        }

        void put() throws InterruptedException { Harness.forWork(real).put(this); count.incrementAndGet(); }
        void take() throws InterruptedException { Harness.forWork(real).take(); count.decrementAndGet(); }
        boolean offer() { return counted(real.offer(this), 1); }
        boolean poll() { return counted(real.poll() != null, -1); }
        boolean offer(int time) throws InterruptedException { return offer(Harness.timeout(time), MILLISECONDS); }
        boolean poll(int time) throws InterruptedException { return poll(Harness.timeout(time), MILLISECONDS); }
        boolean offer(int time, TimeUnit unit) throws InterruptedException { return counted(real.offer(this, time, unit), 1); }
        boolean poll(int time, TimeUnit unit) throws InterruptedException { return counted(real.poll(time, unit) != null, -1); }

        private boolean counted(boolean succeeded, int change) {
            if (succeeded) count.addAndGet(change);
            return succeeded;
        }
    }

    static final class synchronous_queue extends queue {
        synchronous_queue() { super(new SynchronousQueue<>()); }
    }

    static final class unbounded_queue extends queue {
        unbounded_queue() { super(new LinkedBlockingQueue<>()); }
    }

    static final class barrier {
        private final CyclicBarrier real;

        barrier(int parties) { real = new CyclicBarrier(parties); }

        void await() throws Exception { Harness.forWork(real).await(); }
    }

    /** The table is the smallest in which each key has a bin of its own. */
    static final class map {
        private final ConcurrentHashMap<Integer, Object> real;
        private final int keys;

        map(int keys) {
            this.keys = keys;
            int bins = Math.max(16, Integer.highestOneBit(2 * keys - 1));
            real = new ConcurrentHashMap<>(bins * 3 / 4 - 1);
            Loop.watch(real::size);
        }

        void computeIfAbsent(int key, Harness.Block load) { real.computeIfAbsent(checked(key), it -> loaded(load)); }
        void compute(int key, Harness.Block load) { real.compute(checked(key), (it, old) -> loaded(load)); }
        void put(int key) { real.put(checked(key), this); }
        void remove(int key) { real.remove(checked(key)); }
        boolean containsKey(int key) { return real.containsKey(checked(key)); }

        private int checked(int key) { return Objects.checkIndex(key, keys); }

        private Object loaded(Harness.Block load) {
            Actor.current().perform(id -> load.run());
            return this;
        }
    }

    static class executor {
        private final ExecutorService real;

        executor(int workers) { this(Executors.newFixedThreadPool(workers)); }

        executor(ExecutorService real) {
            this.real = real;
            pools.add(real);
        }

        void submit(Actor task, Harness.Block block) { task.runOn(real, block); }
    }

    static final class virtual_executor extends executor {
        virtual_executor() { super(Executors.newVirtualThreadPerTaskExecutor()); }
    }
}
