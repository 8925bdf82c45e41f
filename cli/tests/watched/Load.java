import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.Lock;

/** What the programs in this folder share. Each is a light run unless -Dthreads makes it a heavy one. */
final class Load {
    static final int THREADS = Integer.getInteger("threads", 4), ROUNDS = Integer.getInteger("rounds", 10);

    interface Task {
        void run() throws Exception;
    }

    /** Runs each task on THREADS virtual threads, ROUNDS times on each, and waits for them. */
    static void run(Task... tasks) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            for (Task task : tasks) {
                threads.add(virtual(() -> {
                    for (int round = 0; round < ROUNDS; round++) task.run();
                }));
            }
        }
        for (Thread thread : threads) thread.join();
    }

    static Thread virtual(Task task) {
        return Thread.ofVirtual().start(() -> unchecked(task));
    }

    static Thread platform(Task task) {
        return Thread.ofPlatform().daemon().start(() -> unchecked(task));
    }

    static ExecutorService platformPool(int threads) {
        return Executors.newFixedThreadPool(threads, Thread.ofPlatform().daemon().factory());
    }

    static void holding(Lock lock, Task task) throws Exception {
        lock.lock();
        try {
            task.run();
        } finally {
            lock.unlock();
        }
    }

    static Integer pause() throws InterruptedException {
        Thread.sleep(1);
        return 1;
    }

    static void unchecked(Task task) {
        try {
            task.run();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
