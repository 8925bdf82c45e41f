import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Passes on JDK 25. With more customers than carriers, it can hang JDK 21. */
public class Checkout {
    static final ReentrantLock journal = new ReentrantLock(true);

    static void log() throws InterruptedException {
        journal.lock();
        try {
            Thread.sleep(1);
        } finally {
            journal.unlock();
        }
    }

    synchronized void pay() throws InterruptedException {
        log();
    }

    static Void shop() throws InterruptedException {
        log();
        new Checkout().pay();
        return null;
    }

    public static void main(String[] args) {
        try (var customers = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < Integer.getInteger("customers", 4); i++) customers.submit(Checkout::shop);
        }
    }
}
