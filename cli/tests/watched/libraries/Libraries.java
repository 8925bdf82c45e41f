import com.sun.net.httpserver.HttpServer;
import java.net.*;
import java.sql.*;
import javax.sql.DataSource;

/** Ordinary use of real libraries, with a server or a database in the same JVM. */
final class Libraries {
    static final String DATABASE = "jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1";

    interface Connections {
        Connection get() throws SQLException;
    }

    static String serve() throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 1000);
        server.createContext("/", exchange -> {
            Load.unchecked(Load::pause);
            exchange.sendResponseHeaders(200, 2);
            exchange.getResponseBody().write(new byte[2]);
            exchange.close();
        });
        server.start();
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    static void query(Connections connections) throws Exception {
        try (Connection connection = DriverManager.getConnection(DATABASE)) {
            connection.createStatement().execute("create table orders(id identity primary key, amount int)");
        }
        Load.run(() -> {
            try (Connection connection = connections.get(); Statement statement = connection.createStatement()) {
                statement.execute("insert into orders(amount) values (5)");
                Load.pause();
                statement.executeQuery("select amount from orders where id = 1").next();
            }
        });
        System.exit(0);
    }
}

class UsesHttpClient {
    public static void main(String[] args) throws Exception {
        String url = Libraries.serve();
        var client = org.apache.http.impl.client.HttpClients.createDefault();
        Load.run(() -> {
            try (var response = client.execute(new org.apache.http.client.methods.HttpGet(url))) {
                org.apache.http.util.EntityUtils.toString(response.getEntity());
            }
        });
        System.exit(0);
    }
}

class UsesOkHttp {
    public static void main(String[] args) throws Exception {
        String url = Libraries.serve();
        var client = new okhttp3.OkHttpClient();
        Load.run(() -> {
            try (var response = client.newCall(new okhttp3.Request.Builder().url(url).build()).execute()) {
                response.body().string();
            }
        });
        System.exit(0);
    }
}

class UsesC3p0 {
    public static void main(String[] args) throws Exception {
        var pool = new com.mchange.v2.c3p0.ComboPooledDataSource();
        pool.setJdbcUrl(Libraries.DATABASE);
        Libraries.query(pool::getConnection);
    }
}

class UsesHikari {
    public static void main(String[] args) throws Exception {
        var settings = new com.zaxxer.hikari.HikariConfig();
        settings.setJdbcUrl(Libraries.DATABASE);
        DataSource pool = new com.zaxxer.hikari.HikariDataSource(settings);
        Libraries.query(pool::getConnection);
    }
}

class UsesH2 {
    public static void main(String[] args) throws Exception {
        Libraries.query(() -> DriverManager.getConnection(Libraries.DATABASE));
    }
}

class UsesLogback {
    static final org.slf4j.Logger log = org.slf4j.LoggerFactory.getLogger(UsesLogback.class);

    synchronized void checkOut() {
        log.info("checked out");
    }

    public static void main(String[] args) throws Exception {
        Load.platform(() -> {
            do log.info("healthy"); while (Load.THREADS > 4 || Load.pause() > 0);
        });
        Load.run(() -> {
            log.info("request");
            new UsesLogback().checkOut();
            Load.pause();
        });
    }
}
