import java.util.concurrent.*;
import java.util.concurrent.locks.*;

class TwoPermits {
    static final Semaphore pool = new Semaphore(8);

    static void copy() throws Exception {
        pool.acquire();
        Load.pause();
        pool.acquire();
        pool.release();
        pool.release();
    }

    public static void main(String[] args) throws Exception {
        Load.run(TwoPermits::copy);
    }
}

class TwoPermitsBehindAGate {
    static final Semaphore copiers = new Semaphore(7);

    public static void main(String[] args) throws Exception {
        Load.run(() -> {
            copiers.acquire();
            TwoPermits.copy();
            copiers.release();
        });
    }
}

class BoundedBuffer {
    static final Semaphore room = new Semaphore(2), items = new Semaphore(0);

    public static void main(String[] args) throws Exception {
        Load.run(() -> {
            room.acquire();
            items.release();
        }, () -> {
            items.acquire();
            room.release();
        });
    }
}

class OneAtATime {
    static final ExecutorService backend = Executors.newVirtualThreadPerTaskExecutor();

    static synchronized void fetch() throws Exception {
        backend.submit(Load::pause).get();
    }

    static void limitedTo(int permits) throws Exception {
        Semaphore throttle = new Semaphore(permits);
        Load.run(() -> {
            throttle.acquire();
            fetch();
            throttle.release();
        });
    }

    public static void main(String[] args) throws Exception {
        limitedTo(1);
    }
}

class TenAtATime {
    public static void main(String[] args) throws Exception {
        OneAtATime.limitedTo(10);
    }
}

/** Each connection's lock is taken in and out of its monitor, but only by the thread that leased it. */
class HandedOver {
    final Lock lock = new ReentrantLock();

    synchronized void commit() throws Exception {
        Load.holding(lock, () -> {});
    }

    public static void main(String[] args) throws Exception {
        BlockingQueue<HandedOver> pool = new LinkedBlockingQueue<>(java.util.List.of(new HandedOver(), new HandedOver()));
        Load.run(() -> {
            HandedOver connection = pool.take();
            Load.holding(connection.lock, Load::pause);
            connection.commit();
            pool.put(connection);
        });
    }
}

/** Whoever has the connection has a carrier too. */
class LeasedInsideMonitors {
    static final BlockingQueue<String> pool = new LinkedBlockingQueue<>(java.util.List.of("connection"));

    static void use() throws Exception {
        String connection = pool.take();
        Load.pause();
        pool.put(connection);
    }

    synchronized void query() throws Exception {
        use();
    }

    public static void main(String[] args) throws Exception {
        Load.run(() -> new LeasedInsideMonitors().query());
    }
}

class LeasedOutsideToo {
    public static void main(String[] args) throws Exception {
        Load.run(() -> new LeasedInsideMonitors().query(), LeasedInsideMonitors::use);
    }
}
