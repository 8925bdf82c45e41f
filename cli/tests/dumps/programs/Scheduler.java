import java.nio.channels.Selector;
import java.util.concurrent.locks.ReentrantLock;

/** Two more ways to lose every carrier. The argument is `selectors` or `classLoading`. */
public class Scheduler {
    public static void main(String[] args) throws Exception {
        var jar = new ReentrantLock();
        var plugins = new ClassLoader(null) {
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                Cases.locked(jar, () -> {});
                throw new ClassNotFoundException(name);
            }
        };
        if (args[0].equals("selectors")) {
            Cases.many(4, "listener-", () -> Selector.open().select());
        } else {
            Cases.virtual("scanner", () -> Cases.locked(jar, () -> Cases.nap(600)));
            Cases.nap(100);
            Cases.virtual("request", () -> Class.forName("Invoice", true, plugins));
        }
        Cases.nap(60_000);
    }
}
