import static org.junit.Assert.assertEquals;

import java.util.Collections;
import java.util.concurrent.*;
import org.junit.Test;

public class CounterTest {
    final ExecutorService executor;
    int count;

    // By reflection, so that the class is old enough for Debian's JaCoCo.
    public CounterTest() throws Exception {
        executor = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    synchronized int next() throws Exception {
        return count += executor.submit(() -> {
            Thread.sleep(5);
            return 1;
        }).get();
    }

    @Test
    public void countsEveryCall() throws Exception {
        executor.invokeAll(Collections.<Callable<Integer>>nCopies(4, this::next));
        assertEquals(4, count);
    }
}
