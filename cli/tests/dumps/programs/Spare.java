import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

/** Waiting in a monitor first adds spare carriers, which stay idle while the others are pinned. */
public class Spare {
    static final ReentrantLock log = new ReentrantLock();

    static Void warmUp() throws InterruptedException {
        Object monitor = new Object();
        synchronized (monitor) {
            monitor.wait(300);
        }
        return null;
    }

    static void write(long millis) {
        log.lock();
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        } finally {
            log.unlock();
        }
    }

    public static void main(String[] args) throws Exception {
        try (var warmers = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 4; i++) {
                warmers.submit(Spare::warmUp);
            }
        }
        Thread flusher = Thread.ofVirtual().name("flusher").start(() -> write(1500));
        for (int i = 0; i < 8; i++) {
            Thread.sleep(100);
            Thread.ofVirtual().name("request-" + i).start(() -> {
                synchronized (new Object()) {
                    write(0);
                }
            });
        }
        flusher.join();
    }
}
