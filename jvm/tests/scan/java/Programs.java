import java.io.*;
import java.net.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.function.*;

/**
 * Whole programs. The comment above each gives what it does on JDK 21 and on JDK 25, with two
 * carriers, and the methods to blame. Most have a twin that differs in one point.
 */
class Programs {
    interface Work { void run() throws Exception; }

    static void nap(long millis) {
        try { Thread.sleep(millis); } catch (InterruptedException e) { throw new IllegalStateException(e); }
    }

    static void each(int times, Work first, Work second) {
        try (var tasks = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < times; i++) {
                tasks.submit(() -> { first.run(); return null; });
                tasks.submit(() -> { second.run(); return null; });
            }
        }
    }

    static void locked(Lock lock, Runnable body) {
        lock.lock();
        try { body.run(); } finally { lock.unlock(); }
    }

    // hangs clean: SharedHelper.save
    static class SharedHelper {
        final Lock lock = new ReentrantLock();
        synchronized void save() { locked(lock, () -> {}); }
        public static void main(String[] args) {
            var it = new SharedHelper();
            each(60, () -> locked(it.lock, () -> nap(2)), it::save);
        }
    }

    // clean clean
    static class TwoLocksOneHelper {
        final Lock inner = new ReentrantLock(), outer = new ReentrantLock();
        synchronized void save() { locked(inner, () -> {}); }
        public static void main(String[] args) {
            var it = new TwoLocksOneHelper();
            each(60, () -> locked(it.outer, () -> nap(2)), it::save);
        }
    }

    // clean clean
    static class LockPerRequest {
        final Lock lock = new ReentrantLock();
        synchronized void save() { locked(lock, () -> {}); }
        static void serve() {
            var it = new LockPerRequest();
            locked(it.lock, () -> nap(2));
            it.save();
        }
        public static void main(String[] args) { each(60, LockPerRequest::serve, () -> {}); }
    }

    // hangs clean: StripedLocks.save
    static class StripedLocks {
        final Map<Integer, Lock> stripes = new ConcurrentHashMap<>();
        Lock stripe(int key) { return stripes.computeIfAbsent(key % 2, it -> new ReentrantLock()); }
        synchronized void save(int key) { locked(stripe(key), () -> {}); }
        public static void main(String[] args) {
            var it = new StripedLocks();
            each(60, () -> locked(it.stripe(0), () -> nap(2)), () -> it.save(2));
        }
    }

    // hangs clean: FutureBehindFuture.load
    static class FutureBehindFuture {
        static final ExecutorService POOL = Executors.newFixedThreadPool(2);
        static final ExecutorService VIRTUAL = Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("v").factory());
        synchronized int load() throws Exception { return POOL.submit(() -> VIRTUAL.submit(() -> 1).get()).get(); }
        public static void main(String[] args) {
            var it = new FutureBehindFuture();
            each(60, it::load, it::load);
            POOL.shutdown();
        }
    }

    // hangs clean: Stages.total
    static class Stages {
        synchronized int total(Executor executor) {
            var parts = List.of(1, 2).stream().map(it -> CompletableFuture.supplyAsync(() -> it, executor).thenApply(n -> n * 2)).toList();
            CompletableFuture.allOf(parts.toArray(CompletableFuture[]::new)).join();
            return parts.size();
        }
        public static void main(String[] args) {
            var it = new Stages();
            each(60, () -> it.total(task -> Thread.ofVirtual().start(task)), () -> {});
        }
    }

    // pins clean: PlatformWorker.ask
    static class PlatformWorker {
        record Job(CompletableFuture<Integer> reply) {}
        final BlockingQueue<Job> jobs = new LinkedBlockingQueue<>();
        synchronized int ask() throws Exception {
            var job = new Job(new CompletableFuture<>());
            jobs.put(job);
            return job.reply().get();
        }
        void work() {
            try { while (true) jobs.take().reply().complete(1); } catch (InterruptedException e) {}
        }
        public static void main(String[] args) {
            var it = new PlatformWorker();
            Thread.ofPlatform().daemon().start(it::work);
            each(60, it::ask, () -> {});
        }
    }

    // clean clean
    static class UnboundedPut {
        final BlockingQueue<String> lines = new LinkedBlockingQueue<>();
        synchronized void log() throws Exception { lines.put("x"); }
        public static void main(String[] args) {
            var it = new UnboundedPut();
            each(60, it::log, () -> {});
        }
    }

    // clean clean
    static class OpenedBefore {
        final CountDownLatch ready = new CountDownLatch(1);
        synchronized void use() throws Exception { ready.await(); }
        public static void main(String[] args) throws Exception {
            var it = new OpenedBefore();
            Thread.ofVirtual().start(it.ready::countDown).join();
            each(60, it::use, () -> {});
        }
    }

    // hangs clean: Barrier.meet
    static class Barrier {
        static final CyclicBarrier ALL = new CyclicBarrier(4);
        synchronized void meet() throws Exception { ALL.await(); }
        public static void main(String[] args) { each(4, () -> new Barrier().meet(), () -> {}); }
    }

    // hangs clean: ManyWaiters.take
    static class ManyWaiters {
        boolean open;
        synchronized void take() throws Exception { while (!open) wait(); }
        synchronized void open() { open = true; notifyAll(); }
        public static void main(String[] args) {
            var it = new ManyWaiters();
            Thread.ofVirtual().start(() -> { nap(1500); it.open(); });
            each(300, it::take, it::take);
        }
    }

    // hangs clean: LazyTask.get
    static class LazyTask {
        private static Integer value;
        static Integer get() throws Exception {
            synchronized (LazyTask.class) {
                if (value == null) {
                    var task = new FutureTask<>(() -> { nap(50); return 1; });
                    Thread.startVirtualThread(task);
                    value = task.get();
                }
                return value;
            }
        }
        public static void main(String[] args) { each(60, LazyTask::get, () -> {}); }
    }

    // hangs clean: InHandler.retry
    static class InHandler {
        static final Semaphore SLOTS = new Semaphore(1);
        static void call() throws Exception {
            SLOTS.acquire();
            try { nap(2); } finally { SLOTS.release(); }
        }
        void retry() throws Exception {
            synchronized (this) {
                try { Integer.parseInt("x"); } catch (NumberFormatException e) { call(); }
            }
        }
        public static void main(String[] args) { each(60, InHandler::call, () -> new InHandler().retry()); }
    }

    // clean clean
    static class HandlerOutside {
        void retry() {
            try {
                synchronized (this) { Integer.parseInt("x"); }
            } catch (NumberFormatException e) {
                nap(1);
            }
        }
        public static void main(String[] args) { each(60, new HandlerOutside()::retry, () -> {}); }
    }

    // hangs hangs: JoinsWhileHolding.flush
    static class JoinsWhileHolding {
        synchronized void count() {}
        synchronized void flush() throws Exception {
            var helper = new Thread(this::count);
            helper.start();
            helper.join();
        }
        public static void main(String[] args) { each(1, new JoinsWhileHolding()::flush, () -> {}); }
    }

    // hangs hangs: InitialiserJoins$Table.<clinit>
    static class InitialiserJoins {
        static class Table {
            static int size = CompletableFuture.supplyAsync(() -> fill(), task -> new Thread(task).start()).join();
            static int fill() { return 1; }
        }
        public static void main(String[] args) { each(1, () -> Math.abs(Table.size), () -> {}); }
    }

    // hangs hangs: Subclass$Shape.<clinit>
    static class Subclass {
        static class Shape {
            static { nap(200); }
            static final Shape UNIT = new Square();
        }
        static class Square extends Shape {}
        public static void main(String[] args) { each(1, () -> Shape.UNIT.hashCode(), () -> { nap(50); new Square(); }); }
    }

    // pins pins: OneDoor$A.<clinit>
    static class OneDoor {
        static class A { static int a; static { nap(20); a = B.b; } }
        static class B { static int b = A.a + 1; }
        public static void main(String[] args) { each(9, () -> Math.abs(A.a), () -> {}); }
    }

    // hangs hangs: Philosophers.eat
    static class Philosophers {
        static void eat(Lock[] forks, int seat) {
            forks[seat].lock();
            try {
                nap(100);
                forks[(seat + 1) % forks.length].lock();
                forks[(seat + 1) % forks.length].unlock();
            } finally { forks[seat].unlock(); }
        }
        public static void main(String[] args) {
            var forks = new Lock[3];
            Arrays.setAll(forks, it -> new ReentrantLock());
            var seats = new AtomicInteger();
            each(3, () -> eat(forks, seats.getAndIncrement()), () -> {});
        }
    }

    // clean clean
    static class OrderedByHash {
        static void swap(Object a, Object b) {
            if (System.identityHashCode(a) < System.identityHashCode(b)) {
                synchronized (a) { synchronized (b) {} }
            } else {
                synchronized (b) { synchronized (a) {} }
            }
        }
        public static void main(String[] args) {
            Object a = new Object(), b = new Object();
            each(60, () -> swap(a, b), () -> swap(b, a));
        }
    }

    // clean clean
    static class Tree {
        final List<Tree> children = new ArrayList<>();
        synchronized int own() { return 1; }
        synchronized int size() {
            int size = own();
            for (Tree child : children) size += child.size();
            return size;
        }
        static Tree grow(int depth) {
            var tree = new Tree();
            for (int i = 0; i < depth; i++) tree.children.add(grow(depth - 1));
            return tree;
        }
        public static void main(String[] args) { each(60, grow(3)::size, () -> {}); }
    }

    // hangs hangs: ThreeLocks.nest
    static class ThreeLocks {
        static final Lock A = new ReentrantLock(), B = new ReentrantLock(), C = new ReentrantLock();
        static void nest(Lock outer, Lock inner) {
            outer.lock();
            try { nap(100); locked(inner, () -> {}); } finally { outer.unlock(); }
        }
        public static void main(String[] args) {
            Thread.startVirtualThread(() -> nest(C, A));
            each(1, () -> nest(A, B), () -> nest(B, C));
        }
    }

    // clean clean
    static class Phases {
        static final Object A = new Object(), B = new Object();
        public static void main(String[] args) {
            each(60, () -> { synchronized (A) { synchronized (B) {} } }, () -> {});
            each(60, () -> { synchronized (B) { synchronized (A) {} } }, () -> {});
        }
    }

    // clean clean
    static class BacksOff {
        static final Lock A = new ReentrantLock(), B = new ReentrantLock();
        public static void main(String[] args) {
            each(60, () -> locked(A, () -> locked(B, () -> {})), () -> locked(B, () -> { if (A.tryLock()) A.unlock(); }));
        }
    }

    // hangs hangs: Loader$Slow.findClass
    static class Loader {
        static class Slow extends ClassLoader {
            @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
                CompletableFuture.runAsync(() -> nap(50), Executors.newVirtualThreadPerTaskExecutor()).join();
                throw new ClassNotFoundException(name);
            }
        }
        public static void main(String[] args) { each(9, () -> Class.forName("Plugin", true, new Slow()), () -> {}); }
    }

    // pins clean: Buffered.send
    static class Buffered {
        static synchronized void send(PrintWriter out, BufferedReader in) throws IOException {
            out.println("x");
            in.readLine();
        }
        public static void main(String[] args) throws Exception {
            try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                 var client = new Socket(server.getInetAddress(), server.getLocalPort());
                 var peer = server.accept()) {
                peer.getOutputStream().write("a\n".repeat(9).getBytes());
                var out = new PrintWriter(new OutputStreamWriter(client.getOutputStream()), true);
                var in = new BufferedReader(new InputStreamReader(client.getInputStream()));
                each(9, () -> send(out, in), () -> {});
            }
        }
    }

    // hangs clean: OwnServer.ask
    static class OwnServer {
        static synchronized void ask(ServerSocket server) throws IOException {
            try (var socket = new Socket(server.getInetAddress(), server.getLocalPort())) { socket.getInputStream().read(); }
        }
        public static void main(String[] args) throws Exception {
            var server = new ServerSocket(0, 99, InetAddress.getLoopbackAddress());
            Thread.startVirtualThread(() -> {
                try { while (true) server.accept().close(); } catch (IOException e) {}
            });
            each(30, () -> ask(server), () -> {});
        }
    }

    // hangs clean: EnumStrategy.apply
    static class EnumStrategy {
        static final StampedLock LOCK = new StampedLock();
        enum Mode {
            FAST { void run() {} },
            SAFE { void run() { LOCK.unlockRead(LOCK.readLock()); } };
            abstract void run();
        }
        synchronized void apply(String mode) { Optional.of(mode).map(Mode::valueOf).ifPresent(Mode::run); }
        public static void main(String[] args) {
            each(60, () -> { long stamp = LOCK.writeLock(); nap(2); LOCK.unlockWrite(stamp); }, () -> new EnumStrategy().apply("SAFE"));
        }
    }

    // clean clean
    static class OtherFunction {
        static <T> T timed(Supplier<T> work) { return work.get(); }
        synchronized int size() { return timed(() -> 1); }
        public static void main(String[] args) {
            each(60, new OtherFunction()::size, () -> timed(() -> { nap(1); return 2; }));
        }
    }

    // hangs clean: ClosesExecutor.fanOut
    static class ClosesExecutor {
        synchronized void fanOut() { each(2, () -> nap(1), () -> {}); }
        public static void main(String[] args) { each(60, new ClosesExecutor()::fanOut, () -> {}); }
    }

    // pins clean: ThreadSubclass.start
    static class ThreadSubclass {
        static class Worker extends Thread {
            @Override public void run() { nap(1); }
        }
        synchronized void start() throws Exception {
            var worker = new Worker();
            worker.start();
            worker.join();
        }
        public static void main(String[] args) { each(9, new ThreadSubclass()::start, () -> {}); }
    }

    // hangs hangs: TwoPermits.order
    static class TwoPermits {
        static final Semaphore pool = new Semaphore(8);
        static void audit() throws Exception {
            pool.acquire();
            try { nap(1); } finally { pool.release(); }
        }
        static void order() throws Exception {
            pool.acquire();
            try { nap(1); audit(); } finally { pool.release(); }
        }
        public static void main(String[] args) { each(60, TwoPermits::order, () -> {}); }
    }

    // clean clean
    static class TwoPermitsBehindAGate {
        static final Semaphore pool = new Semaphore(8), gate = new Semaphore(7);
        static void audit() throws Exception {
            pool.acquire();
            try { nap(1); } finally { pool.release(); }
        }
        static void order() throws Exception {
            pool.acquire();
            try { nap(1); audit(); } finally { pool.release(); }
        }
        public static void main(String[] args) { each(60, () -> { gate.acquire(); order(); gate.release(); }, () -> {}); }
    }

    // hangs hangs: TwoLeases.order
    static class TwoLeases {
        static final BlockingQueue<Object> pool = new LinkedBlockingQueue<>(List.of(1, 2, 3));
        static void order() throws Exception {
            Object first = pool.take();
            nap(1);
            pool.put(pool.take());
            pool.put(first);
        }
        public static void main(String[] args) { each(60, TwoLeases::order, () -> {}); }
    }

    // pins clean: OneAtATime.fetch
    static class OneAtATime {
        static synchronized void fetch() throws Exception { Thread.startVirtualThread(() -> nap(1)).join(); }
        static void limitedTo(int permits) {
            var gate = new Semaphore(permits);
            each(60, () -> { gate.acquire(); fetch(); gate.release(); }, () -> {});
        }
        public static void main(String[] args) { limitedTo(1); }
    }

    // hangs clean: TwoAtATime.fetch
    static class TwoAtATime {
        static synchronized void fetch() throws Exception { Thread.startVirtualThread(() -> nap(1)).join(); }
        static void limitedTo(int permits) {
            var gate = new Semaphore(permits);
            each(60, () -> { gate.acquire(); fetch(); gate.release(); }, () -> {});
        }
        public static void main(String[] args) { limitedTo(2); }
    }

    // hangs hangs: Upgrades.get
    static class Upgrades {
        static final ReadWriteLock lock = new ReentrantReadWriteLock();
        static void put() {
            lock.writeLock().lock();
            lock.writeLock().unlock();
        }
        static void get() {
            lock.readLock().lock();
            try { put(); } finally { lock.readLock().unlock(); }
        }
        public static void main(String[] args) { each(9, Upgrades::get, () -> {}); }
    }

    // clean clean
    static class GivesUpTheReadLock {
        static final ReadWriteLock lock = new ReentrantReadWriteLock();
        static void put() {
            lock.readLock().unlock();
            lock.writeLock().lock();
            lock.readLock().lock();
            lock.writeLock().unlock();
        }
        static void get() {
            lock.readLock().lock();
            try { put(); } finally { lock.readLock().unlock(); }
        }
        public static void main(String[] args) { each(9, GivesUpTheReadLock::get, () -> {}); }
    }

    // hangs hangs: OwnPool.report
    static class OwnPool {
        static final ExecutorService pool = Executors.newFixedThreadPool(4);
        static Object report() throws Exception { return pool.submit(() -> nap(1)).get(); }
        public static void main(String[] args) {
            each(60, () -> pool.submit(OwnPool::report).get(), () -> {});
            pool.close();
        }
    }

    // clean clean
    static class PoolThatGrows {
        static final ExecutorService pool = Executors.newCachedThreadPool();
        static Object report() throws Exception { return pool.submit(() -> nap(1)).get(); }
        public static void main(String[] args) {
            each(60, () -> pool.submit(PoolThatGrows::report).get(), () -> {});
            pool.close();
        }
    }

    // clean clean
    static class BarrierEachHalf {
        static final Object left = new Object(), right = new Object();
        static final CyclicBarrier barrier = new CyclicBarrier(4);
        static void forward() { synchronized (left) { synchronized (right) {} } }
        static void backward() { synchronized (right) { synchronized (left) {} } }
        static void work() throws Exception {
            for (int round = 0; round < 100_000; round++) { forward(); barrier.await(); backward(); barrier.await(); }
        }
        public static void main(String[] args) { each(4, BarrierEachHalf::work, () -> {}); }
    }

    // hangs hangs: BarrierEachRound.forward
    static class BarrierEachRound {
        static final Object left = new Object(), right = new Object();
        static final CyclicBarrier barrier = new CyclicBarrier(4);
        static void forward() { synchronized (left) { synchronized (right) {} } }
        static void backward() { synchronized (right) { synchronized (left) {} } }
        static void work() throws Exception {
            for (int round = 0; round < 100_000; round++) { forward(); barrier.await(); backward(); }
        }
        public static void main(String[] args) { each(4, BarrierEachRound::work, () -> {}); }
    }

    // hangs clean: RetriesATimeout.next
    static class RetriesATimeout {
        static final BlockingQueue<Integer> ids = new LinkedBlockingQueue<>();
        static synchronized void next() throws Exception { while (ids.poll(5, TimeUnit.MILLISECONDS) == null) {} }
        public static void main(String[] args) { each(60, RetriesATimeout::next, () -> { nap(1); ids.add(1); }); }
    }

    // pins clean: DrainsUntilATimeout.next
    static class DrainsUntilATimeout {
        static final BlockingQueue<Integer> ids = new LinkedBlockingQueue<>();
        static synchronized void next() throws Exception { while (ids.poll(5, TimeUnit.MILLISECONDS) != null) {} }
        public static void main(String[] args) { each(60, DrainsUntilATimeout::next, () -> { nap(1); ids.add(1); }); }
    }

    // pins clean: ThreeAttempts.next
    static class ThreeAttempts {
        static final BlockingQueue<Integer> ids = new LinkedBlockingQueue<>();
        static synchronized void next() throws Exception { for (int i = 0; i < 3 && ids.poll(5, TimeUnit.MILLISECONDS) == null; i++) {} }
        public static void main(String[] args) { each(60, ThreeAttempts::next, () -> { nap(1); ids.add(1); }); }
    }

    // clean clean
    static class LeasedWithItsLock {
        final Lock lock = new ReentrantLock();
        synchronized void commit() { locked(lock, () -> {}); }
        public static void main(String[] args) {
            var pool = new LinkedBlockingQueue<>(List.of(new LeasedWithItsLock(), new LeasedWithItsLock()));
            each(60, () -> {
                var it = pool.take();
                locked(it.lock, () -> nap(1));
                it.commit();
                pool.put(it);
            }, () -> {});
        }
    }

    // hangs clean: PushesItBack.borrow
    static class PushesItBack {
        static final BlockingDeque<Object> idle = new LinkedBlockingDeque<>(List.of(new Object()));
        static synchronized Object borrow() throws Exception { return idle.takeFirst(); }
        public static void main(String[] args) { each(60, () -> { var it = borrow(); nap(1); idle.push(it); }, () -> {}); }
    }

    // hangs clean: OwnHandler.take
    static class OwnHandler extends java.util.logging.Handler {
        static final java.util.logging.Logger log = java.util.logging.Logger.getLogger("stock");
        final Lock lock = new ReentrantLock();
        public void publish(java.util.logging.LogRecord record) { locked(lock, () -> nap(1)); }
        public void flush() {}
        public void close() {}
        static synchronized void take() { log.info("inside"); }
        public static void main(String[] args) { log.addHandler(new OwnHandler()); each(60, OwnHandler::take, () -> log.info("outside")); }
    }

    // pins clean: RunsItsOwnTask.get
    static class RunsItsOwnTask {
        static synchronized void get() throws Exception {
            var task = new FutureTask<>(() -> nap(1), null);
            task.run();
            task.get();
        }
        public static void main(String[] args) { each(60, RunsItsOwnTask::get, () -> {}); }
    }

    // clean clean
    static class StagesThatAreDone {
        static synchronized void get() { CompletableFuture.completedFuture(1).thenCompose(CompletableFuture::completedFuture).thenApply(it -> it).join(); }
        public static void main(String[] args) { each(60, StagesThatAreDone::get, () -> {}); }
    }

    // hangs hangs: TwiceThroughAWrapper.report
    static class TwiceThroughAWrapper {
        static final Semaphore connections = new Semaphore(2);
        static void query(Work work) throws Exception { connections.acquire(); try { nap(1); work.run(); } finally { connections.release(); } }
        static void report() throws Exception { query(() -> query(() -> {})); }
        public static void main(String[] args) { each(60, TwiceThroughAWrapper::report, () -> {}); }
    }

    // pins clean: CopiesOnWrite.refresh
    static class CopiesOnWrite {
        static final List<Integer> mirrors = new CopyOnWriteArrayList<>(List.of(1));
        static void refresh() { mirrors.replaceAll(it -> { nap(1); return it; }); }
        static void list() { mirrors.forEach(it -> nap(1)); }
        public static void main(String[] args) { each(60, CopiesOnWrite::refresh, CopiesOnWrite::list); }
    }

    // clean clean
    static class HasTheLockAlready {
        static final Lock lock = new ReentrantLock();
        synchronized void commit() { locked(lock, () -> {}); }
        public static void main(String[] args) { each(60, () -> locked(lock, new HasTheLockAlready()::commit), () -> locked(lock, () -> nap(1))); }
    }

    // pins clean: SwapsWithAPlatformThread.flip
    static class SwapsWithAPlatformThread {
        static final Exchanger<Object> pages = new Exchanger<>();
        static synchronized void flip() throws Exception { pages.exchange(1); }
        public static void main(String[] args) {
            Thread.ofPlatform().daemon().start(() -> { try { while (true) pages.exchange(2); } catch (InterruptedException e) {} });
            each(60, SwapsWithAPlatformThread::flip, () -> {});
        }
    }
}
