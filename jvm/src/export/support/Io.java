/** Real I/O that needs no network. */
final class Io {
    private record Request(Actor reader, Pipe pipe, long due) {}

    private static final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private static final File FILE = new File(System.getProperty("java.home"), "lib/modules");

    /** A read from a pipe parks on the JDK's socket poller, as a read from a socket does. */
    static void awaitPeer() throws IOException {
        try (var source = ask()) {
            source.read(ByteBuffer.allocate(1));
        }
    }

    static void select() throws IOException {
        try (var source = ask(); var selector = Selector.open()) {
            source.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            selector.select();
        }
    }

    private static Pipe.SourceChannel ask() throws IOException {
        Pipe pipe = Pipe.open();
        Actor reader = Actor.current();
        reader.reading = true;
        requests.add(new Request(reader, pipe, Watchdog.now() + 2));
        return pipe.source();
    }

    /** The JDK asks for a spare carrier while a file is forced to its disk. */
    static void force() throws IOException {
        try (var file = FileChannel.open(Files.createTempFile("scenario", null), WRITE, DELETE_ON_CLOSE)) {
            file.force(true);
        }
    }

    /** Plays the remote peer, on the main thread. */
    static void answer() throws IOException {
        for (var each = requests.iterator(); each.hasNext(); ) {
            Request request = each.next();
            if (Director.steering && request.reader.reading || Watchdog.now() < request.due) continue;
            each.remove();
            request.pipe.sink().close();
        }
    }

    static void readFile() throws IOException {
        try (var file = new FileInputStream(FILE)) {
            file.read(new byte[4096]);
        }
    }
}
