import com.sun.net.httpserver.HttpServer;
import java.io.FileInputStream;
import java.net.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** The programs behind the dumps in this folder. The argument is the name of a method. */
public class Cases {
    interface Job { void run() throws Exception; }

    static final ReentrantLock lock = new ReentrantLock(), other = new ReentrantLock();
    static final Object a = new Object(), b = new Object();
    static volatile boolean flag;
    static volatile long sink;
    static Job first, second;

    static class First { static { run(first); } static void use() {} }
    static class Second { static { run(second); } static void use() {} }

    static void run(Job job) {
        try { job.run(); } catch (Exception e) { throw new IllegalStateException(e); }
    }
    static void nap(long ms) { run(() -> Thread.sleep(ms)); }
    static Thread virtual(String name, Job job) { return Thread.ofVirtual().name(name).start(() -> run(job)); }
    static Thread platform(String name, Job job) { return Thread.ofPlatform().name(name).start(() -> run(job)); }
    static void many(int count, String name, Job job) { for (int i = 0; i < count; i++) { virtual(name + i, job); nap(20); } }
    static void guarded(Job job) { synchronized (new Object()) { run(job); } }
    static void locked(Lock it, Job job) { it.lock(); try { run(job); } finally { it.unlock(); } }
    static void both(Object outer, Object inner) {
        synchronized (outer) {
            nap(200);
            synchronized (inner) { sink++; }
        }
    }
    static void compute() {
        long x = sink;
        for (int i = 0; i < 3_000_000; i++) x = x * 31 + i;
        sink = x;
    }
    static void upcall(Job job) throws Exception {
        // Reflection on a native accessor leaves a native frame on the stack.
        Job.class.getDeclaredMethod("run").invoke(job);
    }
    static Socket silentPeer() throws Exception {
        var server = new ServerSocket(0, 9, InetAddress.getLoopbackAddress());
        var client = new Socket(server.getInetAddress(), server.getLocalPort());
        peers.add(server.accept());
        return client;
    }
    static final List<Socket> peers = new CopyOnWriteArrayList<>();

    static void ownerSleeps() {
        virtual("owner", () -> locked(lock, () -> nap(400)));
        nap(50);
        many(5, "request-", () -> guarded(() -> locked(lock, () -> {})));
    }
    static void ownerReads() throws Exception {
        var socket = silentPeer();
        virtual("owner", () -> locked(lock, () -> socket.getInputStream().read()));
        nap(100);
        many(2, "request-", () -> guarded(() -> locked(lock, () -> {})));
        peers.get(0).getOutputStream().write(1);
    }
    static void monitorBehindLock() {
        lock.lock();
        virtual("background", () -> locked(lock, () -> {}));
        nap(50);
        many(4, "request-", () -> {
            synchronized (a) {
                locked(lock, () -> {});
            }
        });
        lock.unlock();
    }
    static void pool() {
        var permits = new Semaphore(1);
        virtual("query", () -> { permits.acquire(); nap(400); permits.release(); });
        nap(50);
        many(3, "lease-", () -> guarded(() -> { permits.acquire(); permits.release(); }));
    }
    static void futures() {
        var tasks = Executors.newVirtualThreadPerTaskExecutor();
        var cache = new ConcurrentHashMap<Long, Long>();
        for (long i = 0; i < 2; i++) {
            long key = i;
            tasks.submit(() -> cache.computeIfAbsent(key, it -> {
                nap(200);
                return CompletableFuture.supplyAsync(() -> it, tasks).join();
            }));
        }
    }
    static void queue() {
        var jobs = new LinkedBlockingQueue<Integer>();
        many(2, "consumer-", () -> guarded(jobs::take));
        many(2, "producer-", () -> jobs.put(1));
    }
    static void readers() {
        var table = new ReentrantReadWriteLock();
        virtual("writer", () -> locked(table.writeLock(), () -> nap(400)));
        nap(50);
        many(2, "reader-", () -> guarded(() -> locked(table.readLock(), () -> {})));
    }
    static void nativeFrames() {
        virtual("owner", () -> locked(lock, () -> nap(500)));
        nap(50);
        many(3, "callback-", () -> upcall(() -> locked(lock, () -> {})));
    }
    static void nativeMonitor() {
        virtual("owner", () -> { synchronized (a) { nap(500); } });
        nap(50);
        many(3, "callback-", () -> upcall(() -> {
            synchronized (a) { sink++; }
        }));
    }
    static void waitWithoutSpare() {
        var done = new CountDownLatch(1);
        virtual("waiter", () -> { synchronized (a) { a.wait(); } });
        nap(100);
        virtual("pinned", () -> guarded(done::await));
        nap(100);
        virtual("waker", () -> { synchronized (a) { a.notifyAll(); } done.countDown(); });
    }
    static void waitAtMaxPool() {
        many(4, "waiter-", () -> { synchronized (a) { while (!flag) a.wait(); } });
        virtual("waker", () -> { synchronized (a) { flag = true; a.notifyAll(); } });
    }
    static void platformCycle() {
        platform("left", () -> both(a, b));
        platform("right", () -> both(b, a));
    }
    static void virtualCycle() {
        virtual("left", () -> both(a, b));
        virtual("right", () -> both(b, a));
    }
    static void mixedCycle() {
        virtual("left", () -> both(a, b));
        platform("right", () -> both(b, a));
    }
    static void ringOfFive() {
        Object[] forks = { a, b, new Object(), new Object(), new Object() };
        for (int i = 0; i < 5; i++) { int seat = i; virtual("diner-" + i, () -> both(forks[seat], forks[(seat + 1) % 5])); }
    }
    static void forward() { locked(lock, () -> { nap(200); locked(other, () -> {}); }); }
    static void backward() { locked(other, () -> { nap(200); locked(lock, () -> {}); }); }
    static void lockCycle() { virtual("left", Cases::forward); virtual("right", Cases::backward); }
    static void platformLockCycle() { platform("left", Cases::forward); platform("right", Cases::backward); }
    static void monitorAndLock() {
        virtual("left", () -> { synchronized (a) { nap(200); locked(lock, () -> {}); } });
        virtual("right", () -> locked(lock, () -> { nap(200); synchronized (a) { sink++; } }));
    }
    static void classCycle() {
        first = () -> { nap(200); Second.use(); };
        second = () -> { nap(200); First.use(); };
        virtual("left", () -> First.use());
        virtual("right", () -> Second.use());
    }
    static void classJoinsChild() {
        first = () -> virtual("child", () -> nap(400)).join();
        many(4, "request-", () -> First.use());
    }
    static void slowInitialiser() {
        first = () -> nap(60_000);
        many(3, "request-", () -> First.use());
    }
    static void spin() {
        many(2, "spinner-", () -> { while (!flag) { } });
        virtual("setter", () -> flag = true);
    }
    static void spinOnSleeper() {
        virtual("setter", () -> { nap(400); flag = true; });
        nap(50);
        many(2, "spinner-", () -> { while (!flag) Thread.onSpinWait(); });
    }
    static void yielding() {
        virtual("setter", () -> { nap(400); flag = true; });
        nap(50);
        many(2, "spinner-", () -> guarded(() -> { while (!flag) Thread.yield(); }));
    }
    static void sleepers() { many(6, "request-", () -> guarded(() -> nap(60_000))); }
    static void oneSleeper() { virtual("request", () -> guarded(() -> nap(60_000))); many(3, "idle-", () -> nap(60_000)); }
    static void sleeperInSharedMonitor() {
        many(4, "request-", () -> {
            synchronized (a) {
                nap(60_000);
            }
        });
    }
    static void socketReads() throws Exception {
        for (int i = 0; i < 3; i++) { var socket = silentPeer(); virtual("query-" + i, () -> guarded(() -> socket.getInputStream().read())); }
    }
    static void nativeSocketReads() throws Exception {
        for (int i = 0; i < 2; i++) { var socket = silentPeer(); virtual("query-" + i, () -> upcall(() -> socket.getInputStream().read())); }
        nap(300);
        for (var peer : peers) peer.getOutputStream().write(1);
    }
    static void platformOwner() {
        platform("batch", () -> locked(lock, () -> nap(60_000)));
        nap(50);
        many(3, "request-", () -> guarded(() -> locked(lock, () -> {})));
    }
    static void timedWaits() {
        var permits = new Semaphore(0);
        many(3, "request-", () -> guarded(() -> permits.tryAcquire(60, TimeUnit.SECONDS)));
    }
    static void fileReads() { many(2, "reader-", () -> new FileInputStream("/dev/stdin").read()); }
    static void waitWithSpares() { many(4, "waiter-", () -> { synchronized (a) { a.wait(); } }); virtual("ticker", () -> { while (true) nap(50); }); }
    static void idleServer() throws Exception {
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.start();
        var jobs = new LinkedBlockingQueue<Integer>();
        many(4, "worker-", jobs::take);
        var socket = silentPeer();
        virtual("connection", () -> socket.getInputStream().read());
        Executors.newScheduledThreadPool(1).scheduleAtFixedRate(() -> {}, 1, 1, TimeUnit.SECONDS);
        ForkJoinPool.commonPool().submit(() -> {});
        new ForkJoinPool(2).submit(() -> {});
    }
    static void busy() { many(8, "worker-", () -> { while (true) { compute(); nap(1); } }); }
    static void backlog() {
        var tasks = Executors.newVirtualThreadPerTaskExecutor();
        for (int i = 0; i < 60; i++) tasks.execute(() -> { for (int j = 0; j < 100; j++) compute(); });
    }
    static void contended() { many(6, "worker-", () -> { while (true) locked(lock, () -> nap(20)); }); }
    static void contendedMonitor() {
        many(4, "worker-", () -> {
            while (true) {
                synchronized (a) {
                    compute();
                }
                nap(1);
            }
        });
    }
    static void spinLock() {
        var taken = new java.util.concurrent.atomic.AtomicBoolean();
        many(3, "request-", () -> {
            while (!taken.compareAndSet(false, true)) { }
            nap(400);
            taken.set(false);
        });
    }
    static void leakedLock() { virtual("careless", lock::lock); nap(50); many(3, "request-", () -> locked(lock, () -> {})); }
    static void nestedWait() {
        platform("consumer", () -> { synchronized (a) { synchronized (b) { b.wait(); } } });
        nap(50);
        platform("producer", () -> { synchronized (a) { synchronized (b) { b.notify(); } } });
    }
    static void slowPins() { for (int i = 0; i < 200; i++) virtual("request-" + i, () -> guarded(() -> nap(300))); }
    static void platformFuture() {
        var pool = Executors.newFixedThreadPool(2);
        many(4, "request-", () -> guarded(() -> pool.submit(() -> nap(60_000)).get()));
    }
    static void condition() {
        var ready = lock.newCondition();
        many(2, "waiter-", () -> guarded(() -> locked(lock, ready::await)));
        virtual("signaller", () -> locked(lock, ready::signalAll));
    }
    static void fullQueue() {
        var jobs = new ArrayBlockingQueue<Integer>(1);
        many(3, "producer-", () -> guarded(() -> { jobs.put(1); jobs.put(2); }));
        virtual("consumer", () -> { while (true) jobs.take(); });
    }
    static void wide() {
        virtual("", () -> locked(lock, () -> nap(600)));
        nap(50);
        for (int i = 0; i < 300; i++) virtual("", () -> guarded(() -> locked(lock, () -> {})));
    }
    static void platformInitialiser() {
        first = () -> virtual("loader", () -> nap(400)).join();
        platform("starter", () -> First.use());
        nap(100);
        many(3, "request-", () -> First.use());
    }
    static void loadedServer() throws Exception {
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.createContext("/", it -> { nap(30); it.sendResponseHeaders(204, -1); it.close(); });
        server.start();
        var client = java.net.http.HttpClient.newBuilder().proxy(java.net.http.HttpClient.Builder.NO_PROXY).build();
        var request = java.net.http.HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.getAddress().getPort())).build();
        many(8, "client-", () -> { while (true) client.send(request, java.net.http.HttpResponse.BodyHandlers.discarding()); });
    }
    static void pipeline() {
        var jobs = new ArrayBlockingQueue<Integer>(4);
        many(4, "producer-", () -> { while (true) { compute(); jobs.put(1); } });
        many(8, "consumer-", () -> { while (true) { jobs.take(); nap(20); compute(); } });
    }
    static void cycleBesideTicker() { lockCycle(); virtual("ticker", () -> { while (true) nap(100); }); }
    static void cycleWithBacklog() { virtualCycle(); nap(400); virtual("auditor", () -> { synchronized (a) { sink++; } }); }
    static void upgrade() {
        var table = new ReentrantReadWriteLock();
        virtual("reader", () -> locked(table.readLock(), () -> locked(table.writeLock(), () -> {})));
    }
    static void deep(int levels) {
        if (levels > 0) deep(levels - 1); else guarded(() -> locked(lock, () -> {}));
    }
    static void deepStacks() { virtual("owner", () -> locked(lock, () -> nap(400))); nap(50); many(3, "request-", () -> deep(1200)); }
    static void lostNotify() {
        synchronized (a) { a.notify(); }
        platform("consumer", () -> { synchronized (a) { a.wait(); } });
    }
    static void leakedPermit() { many(3, "request-", new Semaphore(1)::acquire); }
    static void noVirtualThreads() { platform("worker", () -> nap(60_000)); }
    static void names() {
        virtual("\u001b[2J\u202e\" virtual\n\n#9 \"x */ }", () -> both(a, b));
        virtual("\u8acb\u6c42-\u0661 \ud83d\ude00", () -> both(b, a));
        for (var name : List.of("", "while", "\ud800", "a\"b\\", "Full thread dump x")) platform(name, () -> both(a, b));
    }

    public static void main(String[] args) throws Exception {
        Cases.class.getDeclaredMethod(args[0]).invoke(null);
        nap(700);
        System.out.println("ready");
        new CountDownLatch(1).await();
    }
}
