import java.sql.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** What `cargo bench --bench watch` times. The argument names a workload. */
public class Workloads {
    interface Step {
        void run(int round) throws Exception;
    }

    static void onVirtualThreads(int threads, int rounds, Step step) throws Exception {
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (var done : executor.<Void>invokeAll(Collections.nCopies(threads, () -> {
                for (int round = 0; round < rounds; round++) step.run(round);
                return null;
            }))) {
                done.get();
            }
        }
    }

    /** A tracer's span: a new object for each request, entered several times, and a shared queue. */
    static final class Span {
        static final Lock lock = new ReentrantLock();
        static final Queue<Span> finished = new ArrayDeque<>();
        final Map<String, String> tags = new HashMap<>();
        long began;

        synchronized void start() {
            began = System.nanoTime();
        }

        synchronized void tag(String key, String value) {
            tags.put(key, value);
        }

        synchronized void finish() {
            began = System.nanoTime() - began;
            lock.lock();
            try {
                finished.add(this);
                if (finished.size() > 100) finished.remove();
            } finally {
                lock.unlock();
            }
        }
    }

    static final class Counter {
        final Lock lock = new ReentrantLock();
        long count;

        synchronized void add() {
            lock.lock();
            count++;
            lock.unlock();
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "start" -> {}
            case "database" -> {
                var settings = new com.zaxxer.hikari.HikariConfig();
                settings.setJdbcUrl("jdbc:h2:mem:shop");
                try (var pool = new com.zaxxer.hikari.HikariDataSource(settings)) {
                    pool.getConnection().createStatement().execute("create table orders(id identity primary key, amount int)");
                    onVirtualThreads(4, 5_000, round -> {
                        try (Connection connection = pool.getConnection(); Statement statement = connection.createStatement()) {
                            statement.execute("insert into orders(amount) values (" + round + ")");
                            statement.executeQuery("select amount from orders where id = " + round).next();
                        }
                    });
                }
            }
            case "requests" -> {
                Map<Integer, Integer> hits = new ConcurrentHashMap<>();
                for (int wave = 0; wave < 100; wave++) {
                    onVirtualThreads(1_000, 1, round -> {
                        Thread.sleep(1);
                        var random = ThreadLocalRandom.current();
                        String page = Arrays.toString(random.ints(100).sorted().toArray());
                        hits.merge(page.length(), 1, Integer::sum);
                    });
                }
            }
            case "spans" -> onVirtualThreads(8, 1_000_000, round -> {
                Span span = new Span();
                span.start();
                span.tag("path", "/orders/" + round);
                span.finish();
            });
            case "queue" -> {
                BlockingQueue<Integer> queue = new ArrayBlockingQueue<>(256);
                Thread consumer = Thread.ofVirtual().start(() -> {
                    try {
                        for (int left = 8_000_000; left > 0; left--) queue.take();
                    } catch (InterruptedException e) {
                        throw new IllegalStateException(e);
                    }
                });
                onVirtualThreads(4, 2_000_000, queue::put);
                consumer.join();
            }
            case "bare" -> {
                ThreadLocal<Counter> counters = ThreadLocal.withInitial(Counter::new);
                onVirtualThreads(2, 25_000_000, round -> counters.get().add());
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
