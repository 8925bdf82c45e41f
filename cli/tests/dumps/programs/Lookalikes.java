import static java.util.concurrent.TimeUnit.*;

import com.sun.net.httpserver.HttpServer;
import java.net.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

/** Hung services that look busy or idle, and working ones that look hung. */
public class Lookalikes {
    static final InetAddress HERE = InetAddress.getLoopbackAddress();
    static final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    static final List<Object> open = Collections.synchronizedList(new ArrayList<>());
    static volatile boolean ready;

    public static void main(String[] arguments) throws Exception {
        Lookalikes.class.getDeclaredMethod(arguments[0]).invoke(null);
        System.out.println("ready");
        Thread.currentThread().join();
    }

    /** Hung: each new thread waits for a pool that is an empty queue. */
    static void pile() {
        var pool = new ArrayBlockingQueue<Object>(1);
        every(400, () -> Thread.startVirtualThread(task(pool::take)));
    }

    /** Hung: requests wait for a lost result, while a task sleeps in a loop. */
    static void heartbeat() throws Exception {
        Executors.newSingleThreadExecutor().execute(task(() -> { while (true) Thread.sleep(500); }));
        var lost = new CompletableFuture<String>();
        serve(() -> lost.get());
    }

    /** Hung: every request retries for ever. */
    static void retry() throws Exception {
        serve(() -> { while (!ready) Thread.sleep(200); });
    }

    /** Hung: every request spins for ever. */
    static void spinning() throws Exception {
        serve(() -> { while (!ready) { } });
    }

    /** Working: all but one of the acceptors wait for the socket's lock. */
    static void acceptors() throws Exception {
        var socket = new ServerSocket(0, 50, HERE);
        for (int i = 0; i < 3; i++) new Thread(task(() -> { while (true) socket.accept().close(); })).start();
    }

    /** Working: every worker waits for one reply after another. */
    static void replies() {
        var pool = Executors.newFixedThreadPool(4);
        for (int i = 0; i < 10_000; i++) pool.execute(task(() -> reply().get(5, SECONDS)));
    }

    /** Working: a timer hands out permits. */
    static void rateLimit() throws Exception {
        var permits = new Semaphore(0, true);
        every(200, permits::release);
        serve(() -> permits.tryAcquire(30, SECONDS));
    }

    /** Working: the holder of a lock waits for a reply, and then takes the lock again. */
    static void sender() {
        var lock = new ReentrantLock();
        Work send = () -> {
            lock.lock();
            try { reply().get(); } finally { lock.unlock(); }
        };
        for (int i = 0; i < 4; i++) new Thread(task(() -> { while (true) send.run(); })).start();
    }

    interface Work { void run() throws Exception; }

    static Runnable task(Work work) {
        return () -> {
            try { work.run(); } catch (Exception error) { throw new IllegalStateException(error); }
        };
    }

    static void every(int millis, Work work) { timer.scheduleAtFixedRate(task(work), 0, millis, MILLISECONDS); }

    static Future<String> reply() {
        var reply = new CompletableFuture<String>();
        timer.schedule(() -> reply.complete(""), 50, MILLISECONDS);
        return reply;
    }

    /** Starts a server with four threads, and a client of it. */
    static void serve(Work handler) throws Exception {
        var server = HttpServer.create(new InetSocketAddress(HERE, 0), 500);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.createContext("/", exchange -> {
            task(handler).run();
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.start();
        every(100, () -> {
            var socket = new Socket(HERE, server.getAddress().getPort());
            socket.getOutputStream().write("GET / HTTP/1.1\r\nHost: here\r\n\r\n".getBytes());
            open.add(socket);
        });
    }
}
