/** Runs code above a real native frame: a downcall straight into an upcall stub. */
final class NativeFrame {
    private static java.lang.invoke.MethodHandle downcall;

    static void link() throws Throwable {
        var linker = java.lang.foreign.Linker.nativeLinker();
        var signature = java.lang.foreign.FunctionDescriptor.ofVoid();
        var upcall = java.lang.invoke.MethodHandles.lookup().findStatic(NativeFrame.class, "upcall", signature.toMethodType());
        downcall = linker.downcallHandle(linker.upcallStub(upcall, signature, java.lang.foreign.Arena.global()), signature);
        cross();
    }

    static void run(Harness.Block block) {
        Actor.current().callback = id -> block.run();
        cross();
    }

    private static void cross() {
        try {
            downcall.invokeExact();
        } catch (Throwable thrown) {
            throw new IllegalStateException(thrown);
        }
    }

    private static void upcall() {
        Actor actor = Actor.current();
        if (actor != null) actor.perform(actor.callback);
    }
}
