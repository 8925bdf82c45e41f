import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongConsumer;
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;

/** The workloads of README.md on JDK virtual threads. */
public class Peers {
    /** Runs one round of size n; returns its length in nanoseconds. */
    interface Round {
        long run(long n) throws Exception;
    }

    static final ContinuationScope SCOPE = new ContinuationScope("peers");
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static long counter;

    static void check(boolean ok) {
        if (!ok) throw new AssertionError("wrong result");
    }

    static double measure(long n, long opsPerN, Round round) throws Exception {
        // Warm up in quarter seconds until the JIT has gone quiet.
        var jit = ManagementFactory.getCompilationMXBean();
        long ns = 0;
        for (int i = 0; i < 12; i++) {
            long start = System.nanoTime(), compiled = jit.getTotalCompilationTime();
            do ns = round.run(n); while (System.nanoTime() - start < 250_000_000);
            if (i > 0 && jit.getTotalCompilationTime() - compiled < 5) break;
        }
        while (ns < 50_000_000) ns = round.run(n *= 2);
        long[] times = new long[5];
        for (int i = 0; i < times.length; i++) times[i] = round.run(n);
        Arrays.sort(times);
        return (double) times[2] / (n * opsPerN);
    }

    static long descend(int depth, long suspends) {
        if (depth > 1) return descend(depth - 1, suspends) + 1;
        for (long i = 0; i < suspends; i++) Continuation.yield(SCOPE);
        return 1;
    }

    static long bare(int depth, long dives, long suspends) {
        Continuation c = new Continuation(SCOPE, () -> {
            for (long i = 0; i < dives; i++) check(descend(depth, suspends) == depth);
        });
        long start = System.nanoTime(), seen = 0;
        for (c.run(); !c.isDone(); c.run()) seen++;
        long ns = System.nanoTime() - start;
        check(seen == dives * suspends);
        return ns;
    }

    static final class Gate {
        final AtomicInteger arrived = new AtomicInteger(), finished = new AtomicInteger();
        volatile long start, end;
    }

    static long crowd(int threads, long n, LongConsumer body) throws Exception {
        Gate gate = new Gate();
        Thread[] all = new Thread[threads];
        for (int i = 0; i < threads; i++) {
            all[i] = Thread.startVirtualThread(() -> {
                if (gate.arrived.incrementAndGet() == threads) gate.start = System.nanoTime();
                while (gate.start == 0) Thread.yield();
                body.accept(n);
                if (gate.finished.incrementAndGet() == threads) gate.end = System.nanoTime();
            });
        }
        for (Thread t : all) t.join();
        return gate.end - gate.start;
    }

    static void yields(long n) {
        for (long i = 0; i < n; i++) Thread.yield();
    }

    static void withMonitor(long n, boolean yielding) {
        for (long i = 0; i < n; i++) {
            synchronized (MONITOR) {
                counter++;
                if (yielding) Thread.yield();
            }
        }
    }

    static void withLock(long n, boolean yielding) {
        for (long i = 0; i < n; i++) {
            LOCK.lock();
            try {
                counter++;
                if (yielding) Thread.yield();
            } finally {
                LOCK.unlock();
            }
        }
    }

    static double locks(int threads, int kind, boolean yielding) throws Exception {
        if (yielding && kind == 0 && Runtime.version().feature() < 24) {
            unsupported("a thread that holds a monitor is pinned, so its yield does nothing");
        }
        LongConsumer body = kind == 0 ? n -> withMonitor(n, yielding) : n -> withLock(n, yielding);
        return measure(16, threads, n -> {
            counter = 0;
            long ns = crowd(threads, n, body);
            check(counter == n * threads);
            return ns;
        });
    }

    static volatile int turn;

    static void play(int me, Thread other, long n) {
        for (long i = 0; i < n; i++) {
            while (turn != me) LockSupport.park();
            turn = 1 - me;
            LockSupport.unpark(other);
        }
    }

    static long pingpong(long n) throws Exception {
        turn = 0;
        Thread[] pair = new Thread[2];
        pair[0] = Thread.ofVirtual().unstarted(() -> play(0, pair[1], n));
        pair[1] = Thread.ofVirtual().unstarted(() -> play(1, pair[0], n));
        long start = System.nanoTime();
        for (Thread t : pair) t.start();
        for (Thread t : pair) t.join();
        return System.nanoTime() - start;
    }

    static long spawn(int batch, long n) throws Exception {
        Thread[] all = new Thread[batch];
        long[] results = new long[batch];
        long start = System.nanoTime(), sum = 0;
        for (long b = 0; b < n; b++) {
            for (int i = 0; i < batch; i++) {
                int index = i;
                all[i] = Thread.startVirtualThread(() -> results[index] = index);
            }
            for (int i = 0; i < batch; i++) {
                all[i].join();
                sum += results[i];
            }
        }
        long ns = System.nanoTime() - start;
        check(sum == n * batch * (batch - 1) / 2);
        return ns;
    }

    static long footprint() throws Exception {
        System.gc();
        Thread.sleep(1000); // The collector gives memory back in the background.
        long kib = 0;
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmRSS:") || line.startsWith("VmPTE:")) {
                kib += Long.parseLong(line.replaceAll("\\D", ""));
            }
        }
        return kib * 1024;
    }

    static Thread[] sleepers;

    static double parked(int threads) throws Exception {
        AtomicInteger arrived = new AtomicInteger();
        long before = footprint();
        sleepers = new Thread[threads];
        for (int i = 0; i < threads; i++) {
            sleepers[i] = Thread.startVirtualThread(() -> {
                arrived.incrementAndGet();
                while (true) LockSupport.park();
            });
        }
        while (arrived.get() < threads) Thread.sleep(10);
        return (double) (footprint() - before) / threads;
    }

    static void unsupported(String why) {
        System.err.println(why);
        System.exit(3);
    }

    static double run(String workload, int arg) throws Exception {
        if (Programs.ALL.containsKey(workload)) return Programs.measure(Programs.ALL.get(workload));
        return switch (workload) {
            case "switch" -> measure(16, 1, n -> bare(arg, 1, n));
            case "dive" -> measure(16, 1, n -> bare(arg, n, 1));
            case "yield", "yield-many" -> measure(16, arg, n -> crowd(arg, n, Peers::yields));
            case "pingpong" -> measure(16, 2, Peers::pingpong);
            case "spawn" -> measure(1, arg, n -> spawn(arg, n));
            case "lock-free" -> locks(1, arg, false);
            case "lock" -> locks(1000, arg, false);
            case "lock-yield" -> locks(1000, arg, true);
            case "parked" -> parked(arg);
            default -> throw new IllegalArgumentException("unknown workload " + workload);
        };
    }

    public static void main(String[] args) throws Exception {
        if (args.length < 3 || args.length > 4 || !args[args.length - 2].equals("--carriers")) {
            System.err.println("usage: Peers WORKLOAD [ARG] --carriers N");
            System.exit(2);
        }
        String workload = args[0];
        int carriers = Integer.parseInt(args[args.length - 1]);
        int arg = args.length == 4 ? Integer.parseInt(args[1]) : switch (workload) {
            case "switch", "dive" -> 1;
            case "yield" -> 1000;
            case "yield-many", "spawn" -> 100_000;
            case "parked" -> 1_000_000;
            default -> 0;
        };
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "" + carriers);
        // On JDK 21 a program that waits on a monitor needs its spare carriers.
        if (!Programs.ALL.containsKey(workload)) {
            System.setProperty("jdk.virtualThreadScheduler.maxPoolSize", "" + carriers);
        }
        Thread.setDefaultUncaughtExceptionHandler((t, e) -> {
            e.printStackTrace();
            System.exit(1);
        });
        Runnable driver = () -> {
            try {
                System.out.printf(Locale.ROOT,
                    "{\"peer\":\"jdk%d\",\"workload\":\"%s\",\"arg\":%d,\"carriers\":%d,\"%s\":%.2f}%n",
                    Runtime.version().feature(), workload, arg, carriers,
                    workload.equals("parked") ? "bytes_per_thread" : "ns_per_op", run(workload, arg));
            } catch (Exception e) {
                throw new RuntimeException(e);
            }
        };
        if (workload.equals("switch") || workload.equals("dive")) driver.run();
        else Thread.startVirtualThread(driver).join();
    }
}
