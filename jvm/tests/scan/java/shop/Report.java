package shop;

public class Report implements pool.Job {
    @Override
    public synchronized void work() throws Exception {
        Thread.sleep(1);
    }

    public synchronized void unused() throws Exception {
        Thread.sleep(1);
    }
}
