//! What is known of the frames of the JDK and of common libraries. To teach `diagnose` another
//! server, pool or future, add its method here.

use std::sync::LazyLock;

/// Whose code a frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Jdk,
    Library,
    Own,
}

/// What a blocked thread needs from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Monitor,
    Class,
    Lock,
    ReadLock,
    WriteLock,
    Notify,
    Condition,
    Permit,
    /// A connection, or another object that is borrowed from a pool.
    Pooled,
    Latch,
    Item,
    Room,
    Future,
    Join,
    Unpark,
}

impl Need {
    /// Whether one thread must be holding it. Anybody may give a signal, even a thread to come.
    pub fn has_holder(self) -> bool {
        matches!(self, Self::Monitor | Self::Class) || self.is_lock()
    }

    pub fn is_lock(self) -> bool {
        matches!(self, Self::Lock | Self::ReadLock | Self::WriteLock)
    }

    /// Whether it is taken and given back, so that only a thread that has run can supply it.
    pub fn is_borrowed(self) -> bool {
        self.has_holder() || matches!(self, Self::Permit | Self::Pooled)
    }

    /// Whether this is also how a thread waits for work, or for news.
    pub fn may_be_work(self) -> bool {
        matches!(
            self,
            Self::Item | Self::Notify | Self::Condition | Self::Unpark
        )
    }
}

/// What a frame says about the thread whose stack it is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A thread that blocks in it waits for this.
    Waits(Need),
    /// It borrows from the pool of this name.
    Pool(&'static str),
    /// The JDK's platform threads end a wait in it, when a peer answers.
    Peer,
    /// It waits for a child process.
    Process,
    /// It waits for any of several sockets.
    Selector,
    /// It waits for a client to connect.
    Acceptor,
    /// The event loop of a server, which starts requests and answers none of their calls.
    ServerLoop,
    /// The JVM's own upkeep, which starts no work of the program.
    Housekeeping,
    /// It serves a request or a message, so somebody waits for it to end.
    Request,
    /// It waits for the shutdown hooks, and the process cannot end before it does.
    Shutdown,
    /// It runs handlers for many connections in turn, so none of them may block.
    EventLoop,
    /// It runs a task of an executor.
    Task,
    /// It runs one task or request after another on the same thread.
    Worker,
    /// It loads a class. The JVM's own frame below it pins.
    ClassLoader,
    /// It holds a monitor while it calls on, and this is the way round that.
    Synchronized(&'static str),
    /// If a wait inside it does not end, this is what to do.
    Advice(&'static str),
}

const JDK: &str = "java. javax. jdk. sun. com.sun.";

/// A report points past these, to the code that the user can change.
const LIBRARIES: &str = "brave. ch.qos. com.alibaba. com.amazonaws. com.azure. com.datastax. \
    com.fasterxml. com.github.benmanes. com.google.api. com.google.cloud. com.google.common. \
    com.hazelcast. com.lmax. com.mchange. com.microsoft.sqlserver. com.mongodb. com.mysql. \
    com.newrelic. com.rabbitmq. com.zaxxer. datadog. feign. io.agroal. io.github.resilience4j. \
    io.grpc. io.helidon. io.javalin. io.lettuce. io.micrometer. io.micronaut. io.netty. \
    io.opentelemetry. io.prometheus. io.quarkus. io.reactivex. io.smallrye. io.undertow. io.vertx. \
    jakarta. javax.servlet. kotlin. kotlinx. net.bytebuddy. okhttp3. okio. oracle. org.apache. \
    org.aspectj. org.eclipse. org.ehcache. org.glassfish. org.h2. org.hibernate. org.hsqldb. \
    org.infinispan. org.jboss. org.jooq. org.mariadb. org.postgresql. org.quartz. org.redisson. \
    org.slf4j. org.springframework. org.sqlite. org.xnio. reactor. redis.clients. scala. \
    software.amazon. zipkin2.";

const LOAD_OUTSIDE: &str = "It runs the loader inside `synchronized`: keep a future in the map or \
    cache, and do the wait outside the loader.";

/// Each pattern is the start of a qualified method name, in which one `*` stands for any text.
/// The first row that fits a frame decides.
const FRAMES: &[(Meaning, &str)] = {
    use Meaning::*;
    &[
        (Waits(Need::Lock), "java.util.concurrent.locks.ReentrantLock."),
        (
            Waits(Need::ReadLock),
            "java.util.concurrent.locks.ReentrantReadWriteLock$ReadLock.
             java.util.concurrent.locks.StampedLock*Read java.util.concurrent.locks.StampedLock.read",
        ),
        (
            Waits(Need::WriteLock),
            "java.util.concurrent.locks.ReentrantReadWriteLock$WriteLock.
             java.util.concurrent.locks.StampedLock",
        ),
        (Waits(Need::Condition), "java.util.concurrent.locks.*$ConditionObject."),
        (Waits(Need::Permit), "java.util.concurrent.Semaphore."),
        (
            Waits(Need::Latch),
            "java.util.concurrent.CountDownLatch. java.util.concurrent.CyclicBarrier.
             java.util.concurrent.Phaser. java.util.concurrent.Exchanger.",
        ),
        (
            Waits(Need::Future),
            "java.util.concurrent.CompletableFuture.get java.util.concurrent.CompletableFuture.join
             java.util.concurrent.FutureTask.get java.util.concurrent.ForkJoinTask.get
             java.util.concurrent.ForkJoinTask.join java.util.concurrent.ForkJoinTask.invoke
             java.util.concurrent.ExecutorCompletionService.take
             com.google.common.util.concurrent.AbstractFuture*.get
             com.google.common.util.concurrent.AbstractFuture*.blockingGet
             io.grpc.stub.ClientCalls$ThreadlessExecutor.wait io.netty.util.concurrent.DefaultPromise.await
             kotlinx.coroutines.BlockingCoroutine.joinBlocking org.apache.*.concurrent.BasicFuture.get
             reactor.core.publisher.Blocking*.blockingGet",
        ),
        (
            Waits(Need::Join),
            "java.lang.VirtualThread.joinNanos java.lang.Thread.join java.util.concurrent.*.awaitTermination
             jdk.internal.misc.ThreadFlock.awaitAll",
        ),
        (
            Waits(Need::Item),
            "java.util.concurrent.*Queue.take java.util.concurrent.*Queue.poll
             java.util.concurrent.*Deque.take java.util.concurrent.*Deque.poll
             java.util.concurrent.ThreadPoolExecutor.getTask com.lmax.disruptor.*WaitStrategy.waitFor
             org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask
             org.eclipse.jetty.util.BlockingArrayQueue.poll org.eclipse.jetty.util.BlockingArrayQueue.take
             org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.reservedWait
             org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.waitForTask",
        ),
        (
            Waits(Need::Room),
            "java.util.concurrent.*Queue. java.util.concurrent.*Deque. com.lmax.disruptor.*Sequencer.next",
        ),
        (
            Pool("Hikari's connection pool"),
            "com.zaxxer.hikari.util.ConcurrentBag.borrow com.zaxxer.hikari.pool.HikariPool.getConnection",
        ),
        (
            Pool("DBCP's connection pool (GenericObjectPool)"),
            "org.apache.*.PoolingDataSource.getConnection",
        ),
        (Pool("Jedis's connection pool (GenericObjectPool)"), "redis.clients.*Pool.getResource"),
        (Pool("a GenericObjectPool"), "org.apache.*ObjectPool.borrowObject"),
        (Pool("c3p0's connection pool"), "com.mchange.v2.resourcepool.BasicResourcePool.awaitAvailable"),
        (Pool("Tomcat's connection pool"), "org.apache.tomcat.jdbc.pool.ConnectionPool.borrowConnection"),
        (Pool("Agroal's connection pool"), "io.agroal.pool.ConnectionPool.handlerFromSharedCache"),
        (Pool("Druid's connection pool"), "com.alibaba.druid.pool.DruidDataSource.getConnectionInternal"),
        (Pool("H2's connection pool"), "org.h2.jdbcx.JdbcConnectionPool.getConnection"),
        (Pool("Oracle's connection pool"), "oracle.ucp.*.borrowConnection"),
        (Pool("MongoDB's connection pool"), "com.mongodb.internal.connection.ConcurrentPool.get"),
        (
            Pool("HttpClient's connection pool (AbstractConnPool)"),
            "org.apache.http.pool.AbstractConnPool.getPoolEntryBlocking",
        ),
        (
            Pool("HttpClient's connection pool"),
            "org.apache.hc.core5.pool.StrictConnPool$*.get org.apache.hc.core5.pool.LaxConnPool$*.get",
        ),
        (Peer, "jdk.internal.net.http.HttpClientImpl.send"),
        (Process, "java.lang.ProcessImpl.waitFor"),
        (
            Selector,
            "sun.nio.ch.SelectorImpl.lockAndDoSelect io.netty.channel.epoll.Native.epollWait
             io.netty.channel.kqueue.Native.keventWait",
        ),
        (
            Acceptor,
            "sun.nio.ch.ServerSocketChannelImpl.accept sun.nio.ch.NioSocketImpl.accept sun.nio.ch.Net.accept",
        ),
        (
            ServerLoop,
            "org.apache.tomcat.util.net.NioEndpoint$Poller.run org.eclipse.jetty.io.ManagedSelector.
             org.xnio.nio.WorkerThread.run sun.net.httpserver.ServerImpl$Dispatcher.run",
        ),
        (
            Housekeeping,
            "java.lang.ref. jdk.internal.ref. jdk.internal.vm.ThreadDumper java.lang.VirtualThread.unblock
             java.util.concurrent.DelayScheduler java.util.concurrent.ForkJoinPool.awaitWork
             sun.nio.ch.Poller.pollLoop sun.nio.ch.Poller.pollerLoop sun.management.ThreadImpl.dump",
        ),
        (
            Request,
            "jakarta.servlet.http.HttpServlet.service javax.servlet.http.HttpServlet.service
             org.apache.catalina.core.ApplicationFilterChain. org.apache.catalina.connector.CoyoteAdapter.service
             org.eclipse.jetty.server.Server.handle org.eclipse.jetty.server.handler.*.handle
             com.sun.net.httpserver.Filter$Chain.doFilter io.undertow.server.Connectors.executeRootHandler
             io.helidon.webserver.http.HttpRouting*.route io.grpc.stub.ServerCalls$UnaryServerCallHandler
             io.micronaut.web.router.AbstractRouteMatch.execute io.vertx.ext.web.impl.RouteState.handleContext
             org.glassfish.jersey.server.ServerRuntime.process org.jboss.resteasy.*.InvocationHandler.handle
             org.springframework.*.InvocableHandlerMethod.doInvoke",
        ),
        (Shutdown, "java.lang.ApplicationShutdownHooks.runHooks"),
        (EventLoop, "io.netty.channel.*EventLoop.run"),
        (
            Worker,
            "java.util.concurrent.ThreadPoolExecutor.runWorker java.util.concurrent.ForkJoinPool.runWorker
             java.util.TimerThread.mainLoop org.apache.tomcat.util.threads.ThreadPoolExecutor.runWorker
             org.quartz.simpl.SimpleThreadPool$WorkerThread.run
             org.eclipse.jetty.util.thread.QueuedThreadPool org.jboss.threads.EnhancedQueueExecutor$ThreadBody.run
             io.helidon.webserver.ConnectionHandler.run org.springframework.*MessageListenerContainer$",
        ),
        (
            Task,
            "java.util.concurrent.FutureTask.run java.util.concurrent.CompletableFuture$Async
             java.util.concurrent.ThreadPerTaskExecutor$ java.util.concurrent.StructuredTaskScope*.run",
        ),
        (ClassLoader, "java.lang.ClassLoader.loadClass org.apache.catalina.loader.*.loadClass
             org.eclipse.jetty.*ClassLoader.loadClass org.springframework.boot.loader.*.loadClass"),
        (
            Synchronized(LOAD_OUTSIDE),
            "java.util.concurrent.ConcurrentHashMap.compute java.util.concurrent.ConcurrentHashMap.merge
             com.google.common.cache.LocalCache$Segment.lockedGetOrLoad",
        ),
        (
            Synchronized("It runs the supplier inside `synchronized`: get the value once at start-up."),
            "com.google.common.base.Suppliers$*MemoizingSupplier.get",
        ),
        (
            Synchronized("It waits for a connection inside `synchronized`: limit its callers with a Semaphore of the pool's size."),
            "org.apache.http.pool.AbstractConnPool$2.get",
        ),
        (
            Synchronized("It takes the reporter's lock inside `synchronized`: finish spans on a platform thread."),
            "brave.RealSpan.finish",
        ),
        (
            Synchronized("Some releases of this driver talk to the database inside `synchronized`: use one that does not, or query from platform threads."),
            "org.h2.command.CommandRemote.execute org.h2.jdbc.Jdbc*Statement.execute
             com.mysql.cj.jdbc.ClientPreparedStatement.execute
             com.mysql.cj.jdbc.StatementImpl.execute org.postgresql.core.v3.QueryExecutorImpl.execute
             org.postgresql.core.v3.QueryExecutorImpl.fetch",
        ),
        (
            Advice("That is a row's lock. Find the transaction that has neither committed nor rolled back."),
            "org.h2.mvstore.tx.Transaction.waitFor",
        ),
        (
            Advice("Another thread is in the cache's loader for that key. Give the loader a timeout."),
            "com.google.common.cache.LocalCache$Segment.waitForLoadingValue",
        ),
        (
            Advice("An asynchronous logger's queue is full. Look at where its appender writes, or let it drop events."),
            "ch.qos.logback.core.AsyncAppenderBase.put org.apache.logging.log4j.core.async.EventRoute$*.logMessage",
        ),
        (
            Advice("Close each response, or read its entity to the end."),
            "org.apache.*.PoolingHttpClientConnectionManager$",
        ),
    ]
};

/// The starts of the names of virtual threads that serve one request. They tell when a stack is cut.
pub const REQUEST_THREADS: [&str; 1] = ["tomcat-handler-"];
/// The classes of futures that are done only when a server or a connection closes.
pub const CLOSE_FUTURES: [&str; 1] = ["io.netty.channel.AbstractChannel$CloseFuture"];
/// The platform thread that polls the pollers where those are virtual threads, before and from JDK 27.
pub const MASTER_POLLERS: [&str; 2] = ["MasterPoller", "Master-Poller"];
/// The starts of the names of platform threads that run no Java code.
pub const STACKLESS_THREADS: [&str; 10] = [
    "Signal Dispatcher",
    "Notification Thread",
    "Attach Listener",
    "DestroyJavaVM",
    "Service Thread",
    "Monitor Deflation Thread",
    "JFR ",
    "JDWP ",
    "JVMCI",
    "process reaper",
];

/// `method` is qualified, as in `a.B.c`.
pub fn origin(method: &str) -> Origin {
    let is_in = |packages: &str| packages.split(' ').any(|it| method.starts_with(it));
    match (is_in(LIBRARIES), is_in(JDK)) {
        (true, _) => Origin::Library,
        (false, true) => Origin::Jdk,
        (false, false) => Origin::Own,
    }
}

pub fn meaning(method: &str) -> Option<Meaning> {
    static PATTERNS: LazyLock<Vec<(&str, &str, Meaning)>> = LazyLock::new(|| {
        let rows = FRAMES.iter().flat_map(|&(meaning, patterns)| {
            let halves = |it: &'static str| it.split_once('*').unwrap_or((it, ""));
            let patterns = patterns.split_whitespace().map(halves);
            patterns.map(move |(start, later)| (start, later, meaning))
        });
        rows.collect()
    });
    let fits = |start, later| {
        method
            .strip_prefix(start)
            .is_some_and(|it: &str| it.contains(later))
    };
    PATTERNS.iter().find(|it| fits(it.0, it.1)).map(|it| it.2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pattern_is_hidden_by_an_earlier_row_or_lies_outside_the_known_packages() {
        for (expected, patterns) in FRAMES {
            for pattern in patterns.split_whitespace() {
                assert!(pattern.matches('*').count() <= 1, "{pattern}");
                let method = pattern.replace('*', "x");
                assert_eq!(meaning(&method), Some(*expected), "{pattern}");
                assert_ne!(origin(&method), Origin::Own, "{pattern}");
            }
        }
    }
}
