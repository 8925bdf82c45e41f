import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.http.*;
import java.net.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.StampedLock;
import javax.sql.DataSource;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.threads.VirtualThreadExecutor;

/** A service on Tomcat, Hikari and H2. The argument says what a request does. It prints its port. */
public class Shop {
    interface Job { void run(int request) throws Exception; }

    static DataSource pool(long timeout) throws Exception {
        var pool = new HikariDataSource();
        pool.setJdbcUrl("jdbc:h2:mem:shop");
        pool.setMaximumPoolSize(2);
        pool.setConnectionTimeout(timeout);
        pool.getConnection().close();
        return pool;
    }
    static void query(DataSource pool, long ms) throws Exception {
        try (var connection = pool.getConnection()) { Thread.sleep(ms); }
    }
    static void audit(DataSource pool) throws Exception {
        try (var connection = pool.getConnection()) {
            Thread.sleep(300);
            query(pool, 0);
        }
    }
    static class Cart {
        synchronized void save(DataSource pool) throws Exception { query(pool, 0); }
    }
    static final StampedLock rates = new StampedLock();
    static void rate() { rates.unlockRead(rates.readLock()); }
    static void refresh() { rates.writeLock(); rate(); }

    static Job job(String name) throws Exception {
        var pool = name.startsWith("pool") ? pool(name.equals("poolLeak") ? 1500 : 60_000) : null;
        var workers = Executors.newFixedThreadPool(2);
        var news = new LinkedBlockingQueue<Integer>();
        var peer = new ServerSocket(0, 99, InetAddress.getLoopbackAddress());
        return switch (name) {
            case "poolBusy" -> n -> query(pool, 150);
            case "poolLeak" -> n -> pool.getConnection();
            case "poolNested" -> n -> audit(pool);
            case "poolInMonitor" -> n -> { if (n % 2 == 0) query(pool, 300); else new Cart().save(pool); };
            case "executorBusy" -> n -> { synchronized (new Object()) { workers.submit(() -> { Thread.sleep(150); return 0; }).get(); } };
            case "executorBlocked" -> n -> workers.submit(() -> { Thread.sleep(300); return workers.submit(() -> 0).get(); }).get();
            case "lostFuture" -> n -> { if (n < 3) new CompletableFuture<>().join(); else Thread.sleep(600); };
            case "longPoll" -> n -> { if (n < 3) news.poll(60, TimeUnit.SECONDS); else Thread.sleep(600); };
            case "deadPeer" -> n -> new Socket(peer.getInetAddress(), peer.getLocalPort()).getInputStream().read();
            case "stamped" -> n -> { if (n == 9) refresh(); else rate(); };
            default -> throw new IllegalArgumentException(name);
        };
    }

    public static void main(String[] args) throws Exception {
        Job job = job(args[0]);
        var requests = new AtomicInteger();
        Thread.ofPlatform().name("heartbeat").start(() -> { while (true) Cases.nap(1000); });
        var tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().getProtocolHandler().setExecutor(new VirtualThreadExecutor("web-"));
        var context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "shop", new HttpServlet() {
            protected void doGet(HttpServletRequest request, HttpServletResponse response) {
                try { job.run(requests.incrementAndGet()); } catch (Exception e) { response.setStatus(500); }
            }
        });
        context.addServletMappingDecoded("/", "shop");
        tomcat.start();
        System.out.println(tomcat.getConnector().getLocalPort());
        tomcat.getServer().await();
    }
}
