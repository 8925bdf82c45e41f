import java.lang.management.ManagementFactory;

/** Two platform threads in a cycle of locks, as ThreadMXBean shows them. */
public class Managed {
    public static void main(String[] args) {
        Cases.platformLockCycle();
        Cases.nap(1500);
        for (var thread : ManagementFactory.getThreadMXBean().dumpAllThreads(true, true)) {
            System.out.print(thread);
        }
    }
}
