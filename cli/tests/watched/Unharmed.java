import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Prints all that rewriting could disturb. Its output must be the same with the agent as without. */
class Unharmed implements java.io.Serializable {
    static final String SECRET = new StringBuilder("drowssap-eht").reverse().toString();

    static class Broken {
        static final int VALUE = Integer.parseInt("x");
    }

    synchronized int branches(int n) {
        while (n > 100) n /= 2;
        switch (n) {
            case 1, 2, 3: synchronized (this) { if (n == 2) break; n++; } return n;
            case 4: throw new IllegalStateException("four");
            default:
        }
        switch (n) {
            case 10: return new StringBuilder(n > 5 ? "ten" : "other").length();
            case 100: try { synchronized (SECRET) { return 1 / (n - 100); } } finally { notifyAll(); }
            default: return -1;
        }
    }

    static void show(Load.Task task) {
        try {
            task.run();
        } catch (Throwable e) {
            System.out.println(e + " at " + Arrays.stream(e.getStackTrace()).limit(3).toList());
        }
    }

    static synchronized int recurse(int depth) {
        return recurse(depth + 1);
    }

    public static void main(String[] args) throws Exception {
        for (int n : new int[] {1, 2, 4, 10, 100, 800}) show(() -> System.out.println(new Unharmed().branches(n)));
        Object nothing = args.length > 9 ? args : null;
        ReentrantLock lock = new ReentrantLock();
        show(() -> { synchronized (nothing) {} });
        show(() -> nothing.notify());
        show(() -> System.out.println(Broken.VALUE));
        show(lock::unlock);
        show(() -> lock.tryLock(1, null));
        show(() -> new Object().wait());
        show(() -> new Semaphore(1).acquire(-1));
        show(() -> Thread.sleep(-1));
        show(() -> { Thread.currentThread().interrupt(); lock.lockInterruptibly(); });
        show(() -> { try { recurse(0); } catch (StackOverflowError e) { System.out.println("overflow"); } });
        System.out.println(java.io.ObjectStreamClass.lookup(Unharmed.class).getSerialVersionUID());
        Thread.currentThread().setName(SECRET);
        Map<String, String> cache = new ConcurrentHashMap<>();
        Load.run(() -> cache.compute(SECRET, (key, old) -> key));
        System.out.println(new String(System.in.readAllBytes()));
        System.exit(7);
    }
}

/** Does some work, writes its process id to a file, and waits to be killed. */
class AwaitsItsEnd {
    public static void main(String[] args) throws Exception {
        FutureBehindFuture.main(args);
        java.nio.file.Files.writeString(java.nio.file.Path.of(args[0]), ProcessHandle.current().pid() + "\n");
        new CountDownLatch(1).await();
    }
}
