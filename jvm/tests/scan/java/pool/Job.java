package pool;

public interface Job {
    void work() throws Exception;
}
