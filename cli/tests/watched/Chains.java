import java.util.concurrent.*;
import java.util.concurrent.locks.*;

class FutureBehindFuture {
    final ExecutorService outer = Load.platformPool(2), inner;

    FutureBehindFuture(ExecutorService inner) {
        this.inner = inner;
    }

    synchronized void refresh() throws Exception {
        outer.submit(() -> inner.submit(Load::pause).get()).get();
    }

    public static void main(String[] args) throws Exception {
        Load.run(new FutureBehindFuture(Executors.newVirtualThreadPerTaskExecutor())::refresh);
    }
}

class FutureBehindPlatformFuture {
    public static void main(String[] args) throws Exception {
        Load.run(new FutureBehindFuture(Load.platformPool(2))::refresh);
    }
}

/** The request's lock is shared only with a platform thread, which takes a second under it. */
class LockBehindLock {
    static final Lock index = new ReentrantLock(), disk = new ReentrantLock();

    static synchronized void search() throws Exception {
        Load.holding(index, () -> {});
    }

    public static void main(String[] args) throws Exception {
        Load.platform(() -> {
            while (Load.pause() > 0) Load.holding(index, () -> Load.holding(disk, () -> {}));
        });
        Load.run(() -> {
            Load.holding(disk, Load::pause);
            search();
        });
    }
}

class LockBehindFuture {
    static final Lock disk = new ReentrantLock();
    static final ExecutorService pool = Load.platformPool(2);

    static synchronized void save() throws Exception {
        CompletableFuture.runAsync(() -> Load.unchecked(() -> Load.holding(disk, Load::pause)), pool).join();
    }

    public static void main(String[] args) throws Exception {
        Load.run(LockBehindFuture::save, () -> Load.holding(disk, Load::pause));
    }
}

/** The worker waits for virtual threads, but only for the request that is then answered. */
class OwnWorker {
    static final BlockingQueue<CompletableFuture<Integer>> requests = new LinkedTransferQueue<>();

    synchronized void await(Future<Integer> answer) throws Exception {
        answer.get();
    }

    public static void main(String[] args) throws Exception {
        Load.platform(() -> {
            while (true) {
                CompletableFuture<Integer> request = requests.take();
                request.complete(Load.pause());
            }
        });
        Load.run(() -> {
            Load.pause();
            CompletableFuture<Integer> answer = new CompletableFuture<>();
            requests.put(answer);
            new OwnWorker().await(answer);
        });
    }
}

class JoinsAPlatformThread {
    static synchronized void convert() throws Exception {
        Load.platform(Load::pause).join();
    }

    public static void main(String[] args) throws Exception {
        Load.run(JoinsAPlatformThread::convert);
    }
}

class JoinBehindJoin {
    static synchronized void convert() throws Exception {
        Load.platform(() -> Load.virtual(Load::pause).join()).join();
    }

    public static void main(String[] args) throws Exception {
        Load.run(JoinBehindJoin::convert);
    }
}

class ClosesAnExecutor {
    synchronized void gather() {
        try (var parts = Executors.newVirtualThreadPerTaskExecutor()) {
            parts.submit(Load::pause);
        }
    }

    public static void main(String[] args) throws Exception {
        Load.run(() -> new ClosesAnExecutor().gather());
    }
}

class LongTimeout {
    static final ExecutorService backend = Executors.newVirtualThreadPerTaskExecutor();

    static synchronized void fetch(long millis) throws Exception {
        try {
            backend.submit(Load::pause).get(millis, TimeUnit.MILLISECONDS);
        } catch (TimeoutException expected) {
            // The caller tries again later.
        }
    }

    public static void main(String[] args) throws Exception {
        Load.run(() -> fetch(30_000));
    }
}

class ShortTimeout {
    public static void main(String[] args) throws Exception {
        Load.run(() -> LongTimeout.fetch(20));
    }
}

/** A platform thread completes the future, but only once a virtual thread has set its stage off. */
class StageBehindStage {
    static final ExecutorService last = Load.platformPool(2);

    static synchronized void price(Executor first) {
        CompletableFuture.runAsync(() -> Load.unchecked(Load::pause), first).thenRunAsync(() -> Load.unchecked(Load::pause), last).join();
    }

    public static void main(String[] args) throws Exception {
        Executor first = Executors.newVirtualThreadPerTaskExecutor();
        Load.run(() -> price(first));
    }
}

class StagesOnAPlatformPool {
    public static void main(String[] args) throws Exception {
        Executor first = Load.platformPool(2);
        Load.run(() -> StageBehindStage.price(first));
    }
}

class TaskBehindItsOwnPool {
    static void report(ExecutorService parts) throws Exception {
        parts.submit(Load::pause).get();
    }

    static void serve(ExecutorService reports, ExecutorService parts) throws Exception {
        Load.run(() -> reports.submit(() -> Load.unchecked(() -> report(parts))).get());
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Load.platformPool(8);
        serve(pool, pool);
    }
}

class TaskBehindAnotherPool {
    public static void main(String[] args) throws Exception {
        TaskBehindItsOwnPool.serve(Load.platformPool(8), Load.platformPool(2));
    }
}

class TaskInAPoolThatGrows {
    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());
        TaskBehindItsOwnPool.serve(pool, pool);
    }
}

/** Really hangs. */
class JoinsUnderALock {
    static final Lock lock = new ReentrantLock();

    static void stop() throws Exception {
        lock.lock();
        Load.virtual(lock::lock).join();
    }

    public static void main(String[] args) throws Exception {
        Load.virtual(JoinsUnderALock::stop).join();
    }
}
