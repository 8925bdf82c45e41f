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
