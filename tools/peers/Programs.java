import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** The whole programs of README.md on JDK virtual threads. */
class Programs {
    interface Work {
        void run() throws Exception;
    }

    interface Member {
        void run(int index) throws Exception;
    }

    /** Each runs once, and returns nanoseconds for an operation. */
    static final Map<String, Callable<Double>> ALL = Map.of(
        "tree", () -> timed(1_111_110, () -> Peers.check(tree(6) == 1_000_000)),
        "permits", () -> timed(1_000_000, Programs::permits),
        "queue", () -> timed(1_000_000, Programs::queue),
        "burst", () -> timed(100_000, () -> heldAtAGate().run()),
        "echo", Programs::echo,
        "timers", () -> timed(1_000_000, Programs::timers),
        "cold", Programs::cold,
        "pipeline", () -> timed(1_000_000, Programs::pipeline),
        "deadlines", () -> timed(1_000_000, Programs::deadlines),
        "barrier", () -> timed(200_000, Programs::barrier));

    static double measure(Callable<Double> program) throws Exception {
        program.call();
        double[] times = {program.call(), program.call(), program.call()};
        Arrays.sort(times);
        return times[1];
    }

    static double timed(int operations, Work work) throws Exception {
        long start = System.nanoTime();
        work.run();
        return (double) (System.nanoTime() - start) / operations;
    }

    static List<Thread> spawn(int threads, Member body) {
        var all = new ArrayList<Thread>(threads);
        for (int i = 0; i < threads; i++) {
            int index = i;
            all.add(Thread.startVirtualThread(() -> {
                try {
                    body.run(index);
                } catch (Exception e) {
                    throw new RuntimeException(e);
                }
            }));
        }
        return all;
    }

    static void join(List<Thread> all) throws Exception {
        for (Thread one : all) one.join();
    }

    static long tree(int depth) throws Exception {
        if (depth == 0) return 1;
        long[] sums = new long[10];
        join(spawn(10, index -> sums[index] = tree(depth - 1)));
        long sum = 0;
        for (long part : sums) sum += part;
        return sum;
    }

    static void permits() throws Exception {
        var permits = new Semaphore(10);
        join(spawn(10_000, index -> {
            for (int i = 0; i < 100; i++) {
                permits.acquire();
                Thread.yield();
                permits.release();
            }
        }));
    }

    static void queue() throws Exception {
        var queue = new ArrayBlockingQueue<Integer>(64);
        join(spawn(200, index -> {
            for (int item = 0; item < 10_000; item++) {
                if (index % 2 == 0) queue.put(item);
                else queue.take();
            }
        }));
    }

    /** Returns what opens the gate and joins them. */
    static Work heldAtAGate() throws Exception {
        CountDownLatch arrived = new CountDownLatch(100_000), gate = new CountDownLatch(1);
        var all = spawn(100_000, index -> {
            arrived.countDown();
            gate.await();
        });
        arrived.await();
        return () -> {
            gate.countDown();
            join(all);
        };
    }

    static double cold() throws Exception {
        Work open = heldAtAGate();
        Thread.sleep(3000);
        return timed(100_000, open);
    }

    static double echo() throws Exception {
        var ends = new ArrayList<Socket>();
        try (var listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            for (int i = 0; i < 400; i++) {
                ends.add(new Socket(listener.getInetAddress(), listener.getLocalPort()));
                ends.add(listener.accept());
            }
        }
        return timed(100_000, () -> join(spawn(ends.size(), index -> {
            try (Socket end = ends.get(index)) {
                byte[] message = new byte[64];
                for (int step = 0; step < 500; step++) {
                    if (step % 2 == index % 2) end.getOutputStream().write(message);
                    else Peers.check(end.getInputStream().readNBytes(message, 0, 64) == 64);
                }
            }
        })));
    }

    static void timers() throws Exception {
        join(spawn(50_000, index -> {
            for (int i = 0; i < 20; i++) Thread.sleep(1);
        }));
    }

    static void pipeline() throws Exception {
        var queues = IntStream.range(0, 100).mapToObj(i -> new ArrayBlockingQueue<Integer>(16)).toList();
        join(spawn(101, stage -> {
            for (int item = 0; item < 10_000; item++) {
                if (stage > 0) Peers.check(queues.get(stage - 1).take() == item);
                if (stage < 100) queues.get(stage).put(item);
            }
        }));
    }

    static void deadlines() throws Exception {
        var turns = IntStream.range(0, 2000).mapToObj(index -> new Semaphore(index % 2)).toList();
        join(spawn(2000, index -> {
            for (int i = 0; i < 500; i++) {
                Peers.check(turns.get(index).tryAcquire(60, TimeUnit.SECONDS));
                turns.get(index ^ 1).release();
            }
        }));
    }

    static void barrier() throws Exception {
        int[] arrivals = {0};
        join(spawn(100, index -> {
            for (int phase = 1; phase <= 2000; phase++) {
                synchronized (arrivals) {
                    if (++arrivals[0] == phase * 100) arrivals.notifyAll();
                    while (arrivals[0] < phase * 100) arrivals.wait();
                }
            }
        }));
    }
}
