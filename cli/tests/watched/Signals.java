import java.io.*;
import java.net.*;
import java.util.concurrent.*;
import java.util.function.Function;

class HandOff {
    static final BlockingQueue<Integer> queue = new SynchronousQueue<>();

    static synchronized void send() throws Exception {
        queue.put(1);
    }

    public static void main(String[] args) throws Exception {
        Load.virtual(() -> {
            while (Load.pause() > 0) queue.take();
        });
        Load.run(HandOff::send);
    }
}

/** Each producer passes the queue's signal on to the next, though only the consumer makes room. */
class RelayedSignal {
    static final BlockingQueue<Integer> queue = new LinkedBlockingQueue<>(2);

    synchronized void send() throws Exception {
        queue.put(1);
    }

    public static void main(String[] args) throws Exception {
        Load.platform(() -> {
            while (Load.pause() > 0) queue.drainTo(new java.util.ArrayList<>());
        });
        Load.run(() -> new RelayedSignal().send());
    }
}

class BarrierInMonitor {
    static final CyclicBarrier barrier = new CyclicBarrier(Load.THREADS);

    synchronized void step() throws Exception {
        barrier.await();
    }

    public static void main(String[] args) throws Exception {
        Load.run(() -> new BarrierInMonitor().step());
    }
}

/** A platform thread opens the latch, but its first waiter needs a carrier to wake the rest. */
class BehindAnUnmountedWaiter {
    static final CountDownLatch ready = new CountDownLatch(1);

    static synchronized void serve() throws Exception {
        ready.await();
    }

    public static void main(String[] args) throws Exception {
        Load.virtual(ready::await);
        Thread.sleep(200);
        Load.platform(() -> {
            Thread.sleep(500);
            ready.countDown();
        });
        Load.run(BehindAnUnmountedWaiter::serve);
    }
}

class WaitingPool {
    int free = 1;

    synchronized void lease() throws Exception {
        while (free == 0) wait();
        free--;
    }

    synchronized void giveBack() {
        free++;
        notifyAll();
    }

    public static void main(String[] args) throws Exception {
        WaitingPool pool = new WaitingPool();
        Load.run(() -> {
            pool.lease();
            Load.pause();
            pool.giveBack();
        });
    }
}

class SemaphoreAsSignal {
    static final Semaphore tickets = new Semaphore(0);

    static synchronized void admit() throws Exception {
        tickets.acquire();
    }

    public static void main(String[] args) throws Exception {
        Load.virtual(() -> {
            while (Load.pause() > 0) if (tickets.hasQueuedThreads()) tickets.release();
        });
        Load.run(SemaphoreAsSignal::admit);
    }
}

class VirtualServer {
    static Socket connect(Function<Load.Task, Thread> starter) throws IOException {
        ServerSocket server = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        starter.apply(() -> {
            try (server; Socket peer = server.accept()) {
                while (peer.getInputStream().read() >= 0 && Load.pause() > 0) peer.getOutputStream().write('\n');
            }
        });
        return new Socket(server.getInetAddress(), server.getLocalPort());
    }

    static synchronized void ask(Socket socket) throws IOException {
        socket.getOutputStream().write(1);
        socket.getInputStream().read();
    }

    public static void main(String[] args) throws Exception {
        Socket socket = connect(Load::virtual);
        Load.run(() -> ask(socket));
    }
}

/** JDK 25's reader blocks inside a monitor, and JDK 21's inside a lock. */
class BufferedSocket {
    public static void main(String[] args) throws Exception {
        Load.run(() -> {
            try (Socket socket = VirtualServer.connect(Load::platform)) {
                socket.getOutputStream().write(1);
                new BufferedReader(new InputStreamReader(socket.getInputStream())).readLine();
            }
        });
    }
}

class PrintsInMonitor {
    static final PrintStream log = new PrintStream(OutputStream.nullOutputStream());

    static synchronized void audit() {
        log.println("inside");
    }

    public static void main(String[] args) throws Exception {
        Load.run(PrintsInMonitor::audit, () -> log.println("outside"));
    }
}

/** A light run never fills the queue. */
class RoomToSpare {
    synchronized void post(BlockingQueue<Integer> audit) throws Exception {
        audit.put(1);
    }

    static void run(BlockingQueue<Integer> audit, Function<Load.Task, Thread> starter) throws Exception {
        starter.apply(() -> {
            while (Load.pause() > 0) audit.take();
        });
        Load.run(() -> {
            Load.pause();
            new RoomToSpare().post(audit);
        });
    }

    public static void main(String[] args) throws Exception {
        run(new LinkedBlockingQueue<>(64), Load::virtual);
    }
}

class RoomInAnArray {
    public static void main(String[] args) throws Exception {
        RoomToSpare.run(new ArrayBlockingQueue<>(64), Load::virtual);
    }
}

class RetriesATimeout {
    synchronized void await(CountDownLatch done) throws Exception {
        while (!done.await(20, TimeUnit.MILLISECONDS)) {}
    }

    static CountDownLatch call() {
        CountDownLatch done = new CountDownLatch(1);
        Load.virtual(() -> {
            Thread.sleep(5);
            done.countDown();
        });
        return done;
    }

    public static void main(String[] args) throws Exception {
        Load.run(() -> new RetriesATimeout().await(call()));
    }
}

class ThreeAttempts {
    synchronized void await(CountDownLatch done) throws Exception {
        for (int attempt = 0; attempt < 3 && !done.await(20, TimeUnit.MILLISECONDS); attempt++) {}
    }

    public static void main(String[] args) throws Exception {
        Load.run(() -> new ThreeAttempts().await(RetriesATimeout.call()));
    }
}

/** Really hangs, before the server has answered once. */
class StarvesItsServer {
    public static void main(String[] args) throws Exception {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "2");
        ServerSocket server = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        Socket socket = new Socket(server.getInetAddress(), server.getLocalPort()), peer = server.accept();
        Load.virtual(() -> {
            while (peer.getInputStream().read() >= 0 && Load.pause() > 0) peer.getOutputStream().write('\n');
        });
        Thread.sleep(50);
        Load.run(() -> VirtualServer.ask(socket));
    }
}

class TwiceThroughAWrapper {
    static final Semaphore connections = new Semaphore(8);

    static void query(Load.Task work) throws Exception {
        connections.acquire();
        try {
            work.run();
        } finally {
            connections.release();
        }
    }

    static void report() throws Exception {
        query(() -> query(Load::pause));
    }

    public static void main(String[] args) throws Exception {
        Load.run(TwiceThroughAWrapper::report);
    }
}
