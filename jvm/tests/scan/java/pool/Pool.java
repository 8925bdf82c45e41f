package pool;

import java.util.concurrent.locks.ReentrantLock;

public class Pool {
    private final ReentrantLock lock = new ReentrantLock();

    public void query() throws InterruptedException {
        lock.lock();
        try {
            Thread.sleep(1);
        } finally {
            lock.unlock();
        }
    }

    public synchronized void drain() throws InterruptedException {
        Thread.sleep(1);
    }
}
