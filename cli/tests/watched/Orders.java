import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.*;
import java.util.stream.Stream;

final class Pair {
    static final Object left = new Object(), right = new Object();

    static Void forward() {
        synchronized (left) {
            synchronized (right) {
                return null;
            }
        }
    }

    static Void backward() {
        synchronized (right) {
            synchronized (left) {
                return null;
            }
        }
    }
}

/** Only luck keeps these apart. */
class StartGate {
    public static void main(String[] args) throws Exception {
        CountDownLatch start = new CountDownLatch(1), done = new CountDownLatch(2);
        Load.virtual(() -> {
            start.await();
            Pair.forward();
            done.countDown();
        });
        Load.virtual(() -> {
            Thread.sleep(100);
            start.await();
            Pair.backward();
            done.countDown();
        });
        start.countDown();
        done.await();
    }
}

class JoinedPhases {
    public static void main(String[] args) throws Exception {
        Pair.backward();
        Load.run(Pair::forward);
        Load.run(Pair::backward);
    }
}

class ClosedPhases {
    public static void main(String[] args) {
        for (Callable<Void> phase : List.<Callable<Void>>of(Pair::forward, Pair::backward)) {
            try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
                for (int i = 0; i < 50; i++) executor.submit(phase);
            }
        }
    }
}

class PoolPhases {
    public static void main(String[] args) throws Exception {
        try (var pool = Executors.newFixedThreadPool(3, Thread.ofVirtual().factory())) {
            pool.invokeAll(Collections.nCopies(20, Pair::forward));
            pool.invokeAll(Collections.nCopies(20, Pair::backward));
        }
    }
}

class BarrierPhases {
    public static void main(String[] args) throws Exception {
        CyclicBarrier barrier = new CyclicBarrier(4);
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            executor.invokeAll(Collections.nCopies(4, () -> {
                Pair.forward();
                barrier.await();
                return Pair.backward();
            }));
        }
    }
}

class PhaserPhases {
    public static void main(String[] args) throws Exception {
        Phaser phaser = new Phaser(4);
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            executor.invokeAll(Collections.nCopies(4, () -> {
                Pair.forward();
                phaser.arriveAndAwaitAdvance();
                return Pair.backward();
            }));
        }
    }
}

/** Threads take the lock unpinned only before any takes it pinned. */
class WarmUp {
    static final Lock lock = new ReentrantLock();

    static synchronized void serve() throws Exception {
        Load.holding(lock, Load::pause);
    }

    public static void main(String[] args) throws Exception {
        Load.run(() -> Load.holding(lock, Load::pause));
        Load.run(WarmUp::serve);
    }
}

class Philosophers {
    static final List<Lock> forks = Stream.<Lock>generate(ReentrantLock::new).limit(7).toList();

    static void eat(Lock first, Lock second) {
        first.lock();
        second.lock();
        second.unlock();
        first.unlock();
    }

    static void dine(Semaphore seats) throws Exception {
        try (var table = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < forks.size(); i++) {
                Lock first = forks.get(i), second = forks.get((i + 1) % forks.size());
                table.submit(() -> {
                    seats.acquire();
                    eat(first, second);
                    seats.release();
                    return null;
                });
            }
        }
    }

    public static void main(String[] args) throws Exception {
        dine(new Semaphore(7));
    }
}

class PhilosophersWithASeatShort {
    public static void main(String[] args) throws Exception {
        Philosophers.dine(new Semaphore(6));
    }
}

class Bank {
    static final Object[] accounts = Stream.generate(Object::new).limit(200).toArray();

    static void transfer(int from, int to) {
        synchronized (accounts[from]) {
            synchronized (accounts[to]) {}
        }
    }

    static void trade(boolean inOrder) throws Exception {
        AtomicInteger seeds = new AtomicInteger();
        Load.run(() -> {
            Random random = new Random(seeds.incrementAndGet());
            for (int i = 0; i < 200; i++) {
                int from = random.nextInt(accounts.length), to = random.nextInt(accounts.length);
                transfer(inOrder ? Math.min(from, to) : from, inOrder ? Math.max(from, to) : to);
            }
        });
    }

    public static void main(String[] args) throws Exception {
        trade(false);
    }
}

class OrderedBank {
    public static void main(String[] args) throws Exception {
        Bank.trade(true);
    }
}

class BacksOff {
    static final Lock left = new ReentrantLock(), right = new ReentrantLock();

    public static void main(String[] args) throws Exception {
        Load.run(() -> Load.holding(left, () -> Load.holding(right, () -> {})), () -> Load.holding(right, () -> {
            if (left.tryLock()) left.unlock();
        }));
    }
}

class HandOverHand {
    static final List<Lock> list = Stream.<Lock>generate(ReentrantLock::new).limit(50).toList();

    public static void main(String[] args) throws Exception {
        Load.run(() -> {
            list.getFirst().lock();
            for (int i = 1; i < list.size(); i++) {
                list.get(i).lock();
                list.get(i - 1).unlock();
            }
            list.getLast().unlock();
        });
    }
}

class ReadersInAnyOrder {
    static final Lock left = new ReentrantReadWriteLock().readLock(), right = new ReentrantReadWriteLock().readLock();

    public static void main(String[] args) throws Exception {
        Load.run(() -> Load.holding(left, () -> Load.holding(right, () -> {})), () -> Load.holding(right, () -> Load.holding(left, () -> {})));
    }
}

/** Really hangs, at once, at the start of a synchronized method. */
class Bowing {
    static final CyclicBarrier both = new CyclicBarrier(2);

    synchronized void bow(Bowing other) throws Exception {
        both.await();
        other.bowBack();
    }

    synchronized void bowBack() {}

    public static void main(String[] args) throws Exception {
        Bowing one = new Bowing(), other = new Bowing();
        Load.platform(() -> one.bow(other));
        Load.platform(() -> other.bow(one)).join();
    }
}

/** Really hangs. */
class Upgrade {
    static void update(ReadWriteLock lock) {
        lock.readLock().lock();
        lock.writeLock().lock();
    }

    public static void main(String[] args) throws Exception {
        Load.virtual(() -> update(new ReentrantReadWriteLock())).join();
    }
}

/** Really hangs, in a way that nothing here predicts. */
class LeaksALock {
    public static void main(String[] args) throws Exception {
        Lock lock = new ReentrantLock();
        Load.run(lock::lock);
    }
}

class OneThread {
    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 10; i++) Load.virtual(i % 2 == 0 ? Pair::forward : Pair::backward).join();
    }
}
