/** Holds a thread back until another is running beside it, so that their next steps overlap even on a busy machine. */
final class Meeting {
    /** In nanoseconds: how long to wait for another to come, and then for both to have a processor. */
    private static final int FOR_COMPANY = 200_000, FOR_PROCESSORS = 10_000_000;
    /** Only threads that run at the same time take turns at a counter this often. */
    private static final int CROSSINGS = 8;
    private static final AtomicInteger present = new AtomicInteger(), beats = new AtomicInteger(), held = new AtomicInteger();

    static void attend() {
        int meeting = held.get(), beat = beats.get(), crossings = 0;
        long came = System.nanoTime();
        present.incrementAndGet();
        while (held.get() == meeting && System.nanoTime() - came < (present.get() > 1 ? FOR_PROCESSORS : FOR_COMPANY)) {
            int before = beat;
            beat = beats.incrementAndGet();
            if (beat != before + 1 && ++crossings == CROSSINGS) held.incrementAndGet();
        }
        present.decrementAndGet();
    }
}
