import java.util.concurrent.ConcurrentHashMap;

/** Pins that end: many short ones in a monitor, and longer ones in a map and an initialiser. */
public class Pins {
    static class Rates {
        static final int ALL = pause(400);
    }

    static class Cart {
        synchronized void save() {
            pause(30);
        }
    }

    static int pause(long ms) {
        try {
            Thread.sleep(ms);
            return 0;
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 3; i++) {
            Thread.startVirtualThread(() -> new Cart().save()).join();
        }
        Thread.startVirtualThread(() -> new ConcurrentHashMap<>().computeIfAbsent(1, it -> pause(1200))).join();
        Thread.startVirtualThread(() -> pause(Rates.ALL)).join();
    }
}
