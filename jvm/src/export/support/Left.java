/** How a block was left that runs as a lambda. */
enum Left {
    END, BREAK, CONTINUE, RETURN;

    static Left of(Consumer<Harness.Block> frame, Callable<Left> block) {
        Left[] left = new Left[1];
        frame.accept(() -> left[0] = block.call());
        return left[0];
    }
}

/** Runs code in a class loader that the JVM has called, which pins on every JDK. */
final class Loader extends ClassLoader {
    private final Harness.Block block;

    private Loader(Harness.Block block) { this.block = block; }

    static void run(Harness.Block block) {
        try {
            Class.forName("Missing", false, new Loader(block));
        } catch (ClassNotFoundException expected) {
            // The loader has nothing to load.
        }
    }

    @Override public Class<?> loadClass(String name) throws ClassNotFoundException {
        Actor.current().perform(id -> block.run());
        throw new ClassNotFoundException(name);
    }
}
