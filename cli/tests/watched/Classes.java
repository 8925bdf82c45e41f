import java.io.InputStream;
import java.net.Socket;
import java.util.concurrent.*;

class PluginLoader extends ClassLoader {
    final ExecutorService downloads;

    PluginLoader(ExecutorService downloads) {
        super(null);
        this.downloads = downloads;
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        try (InputStream in = PluginLoader.class.getResourceAsStream(name + ".class")) {
            downloads.submit(Load::pause).get();
            byte[] bytes = in.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (Exception e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    static void load(ExecutorService downloads) throws Exception {
        Load.run(() -> Class.forName("Pair", false, new PluginLoader(downloads)));
    }

    public static void main(String[] args) throws Exception {
        load(Executors.newVirtualThreadPerTaskExecutor());
    }
}

class PluginsFromAPlatformPool {
    public static void main(String[] args) throws Exception {
        PluginLoader.load(Load.platformPool(2));
    }
}

/** Passes, since the second thread is late. */
class LateSubclass {
    static class Shape {
        static final Shape UNIT = new Square();
    }

    static class Square extends Shape {}

    static void race() throws Exception {
        Thread late = Load.virtual(() -> {
            Thread.sleep(100);
            new Square();
        });
        Load.virtual(() -> Shape.UNIT.hashCode()).join();
        late.join();
    }

    public static void main(String[] args) throws Exception {
        race();
    }
}

class InitialisedFirst {
    public static void main(String[] args) throws Exception {
        LateSubclass.Shape.UNIT.hashCode();
        LateSubclass.race();
    }
}

class SocketInInitialiser {
    static class Settings {
        static {
            Load.unchecked(Settings::fetch);
        }

        static void fetch() throws Exception {
            try (Socket socket = VirtualServer.connect(Load::platform)) {
                socket.getOutputStream().write(1);
                socket.getInputStream().read();
            }
        }

        static void use() {}
    }

    public static void main(String[] args) throws Exception {
        Load.run(() -> Settings.use());
    }
}

/** Really hangs: one thread has the lock and wants the class, and the other the reverse. */
class ClassAndMonitor {
    static final CyclicBarrier both = new CyclicBarrier(2);

    static class Plugin {
        static {
            Load.unchecked(both::await);
            register();
        }

        static void use() {}
    }

    static synchronized void register() {}

    static synchronized void list() throws Exception {
        both.await();
        Plugin.use();
    }

    public static void main(String[] args) throws Exception {
        Load.platform(() -> Plugin.use());
        Load.platform(ClassAndMonitor::list).join();
    }
}

/** Really hangs: a lambda is a method of the class that is being initialised. */
class JoinsItsOwnLambda {
    static class Codes {
        static {
            try {
                Load.platform(() -> {}).join();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }

        static void use() {}
    }

    public static void main(String[] args) {
        Codes.use();
    }
}

/** Two threads hang, and the program gives up on them and exits, as a test with a timeout does. */
class LeavesACycleBehind {
    static final CountDownLatch both = new CountDownLatch(2), met = new CountDownLatch(2);

    static void meet() throws Exception {
        both.countDown();
        both.await();
        met.countDown();
    }

    static class Units {
        static {
            Load.unchecked(LeavesACycleBehind::meet);
            Formats.use();
        }

        static void use() {}
    }

    static class Formats {
        static {
            Load.unchecked(LeavesACycleBehind::meet);
            Units.use();
        }

        static void use() {}
    }

    public static void main(String[] args) throws Exception {
        Load.virtual(() -> Units.use());
        Load.virtual(() -> Formats.use());
        met.await();
        Thread.sleep(100);
    }
}

class LocksBeforeItLoads extends ClassLoader {
    static final java.util.concurrent.locks.Lock index = new java.util.concurrent.locks.ReentrantLock();

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        index.lock();
        index.unlock();
        return super.loadClass(name, resolve);
    }

    public static void main(String[] args) throws Exception {
        ClassLoader loader = new LocksBeforeItLoads();
        Load.run(() -> loader.loadClass("java.util.BitSet"), () -> Load.holding(index, Load::pause));
    }
}
