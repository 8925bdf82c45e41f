/** Real I/O that needs no network and writes no file. */
final class Io {
    private record Request(Actor reader, Pipe pipe, long due) {}

    private static final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private static final File FILE = new File(System.getProperty("java.home"), "lib/modules");

    /** A read from a pipe parks on the JDK's socket poller, as a read from a socket does. */
    static void awaitPeer() throws IOException {
        Pipe pipe = Pipe.open();
        Actor reader = Actor.current();
        reader.reading = true;
        requests.add(new Request(reader, pipe, Watchdog.now() + 2));
        try (var source = pipe.source()) {
            source.read(ByteBuffer.allocate(1));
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
