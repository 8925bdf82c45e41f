/** Runs the scenario in rounds, and steers some of them. All of it is on the main thread. */
final class Director {
    /** How long a turn may take to come, and to come to rest, in milliseconds. */
    private static final int TURN_TIMEOUT = 2000, SETTLING = 400;
    /** How long daemons and service loops go on, once no other thread is left, before they are judged. */
    private static final int AFTERMATH = 1000;

    /** In nanoseconds: time enough for a woken thread to get a processor. */
    private static final int LONG_JITTER = 10_000_000;

    static volatile boolean steering;
    /** The longest random delay in this round, in nanoseconds. */
    private static volatile int jitter;
    /** In this round, threads try to take their steps at the same instant. */
    static volatile boolean meetings;
    static int parallelism;
    private static int round;
    private static String course = "", firstCourse;

    /** Never returns. It begins new rounds for `roundsFor` milliseconds after the first. */
    static void run(Runnable declare, int carriers, int maxPool, int roundsFor, String schedule) {
        parallelism = Math.min(carriers, maxPool);
        if (Boolean.getBoolean("scenario.endsWithInput")) Thread.ofPlatform().start(Director::endWithInput);
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "" + carriers);
        System.setProperty("jdk.virtualThreadScheduler.maxPoolSize", "" + maxPool);
        try {
            warmUp();
            long until = Long.MAX_VALUE;
            do {
                // Rounds 1, 2, 4, 8 and so on are steered, and all if a turn is itself a race. The others look for races too narrow to steer.
                round++;
                boolean steers = Integer.bitCount(round) == 1 || schedule.contains(" barges\n");
                meetings = !schedule.isEmpty() && !steers && round % 2 == 1;
                play(declare, steers ? schedule : "");
                if (round == 1) until = Watchdog.now() + roundsFor;
            } while (Watchdog.now() < until && carriersAlive() <= parallelism && !Watchdog.sawStall);
            if (Watchdog.sawStall) {
                System.out.println("Every carrier was held until a timeout, and then the threads went on.");
                Watchdog.exit("stall", 1);
            }
            System.out.println("Every thread that must end did so, in " + round + (round == 1 ? " round." : " rounds."));
            if (!schedule.isEmpty()) System.out.println(firstCourse);
            Watchdog.exit("finished", 0);
        } catch (Throwable thrown) {
            thrown.printStackTrace(System.out);
            Watchdog.exit("error", 2);
        }
    }

    /** Lets the program that started this JVM take it along, however that program ends. */
    private static void endWithInput() {
        try {
            System.in.readAllBytes();
        } catch (IOException closed) {
            // That is an end of the input too.
        }
        Runtime.getRuntime().halt(2);
    }

    static void dawdle() {
        // A thread that takes an unfair lock again at once can keep the woken one from it for seconds.
        int most = Watchdog.isInDoubt ? LONG_JITTER : jitter;
        if (most == 0) return;
        long until = System.nanoTime() + ThreadLocalRandom.current().nextInt(most);
        while (System.nanoTime() < until) Thread.onSpinWait();
    }

    static String whereItIs() { return "Round " + round + ". " + course; }

    /** The JDK sets up its scheduler, timers and pollers on first use, which must not be on a pinned thread. */
    private static void warmUp() throws Exception {
        Io.readFile();
        Selector.open().close();
        Actor actor = Harness.virtual("warm-up", 0, id -> {
            Harness.sleep();
            Harness.socketIo();
            Loader.run(() -> {});
        });
        actor.launch();
        while (actor.thread.isAlive()) Watchdog.tick();
        Actor.ended = actor.thread;
    }

    private static void play(Runnable declare, String schedule) throws Exception {
        Library.endRound();
        Actor.all.clear();
        Loop.forget();
        Watchdog.locks.clear();
        declare.run();
        List<Actor> actors = new ArrayList<>(Actor.all);
        if (round > 1) Collections.shuffle(actors);
        var random = ThreadLocalRandom.current();
        jitter = round % 4 == 0 || round < 3 ? 0 : 1 << (meetings ? random.nextInt(10, 15) : random.nextInt(8, 19));
        course = "It was not steered.";
        if (!schedule.isEmpty()) {
            steering = true;
            follow(schedule.lines().toList());
            steering = false;
            // Those at a gate go first: a livelock must be under way before its victims ask for a carrier.
            Thread.sleep(20);
            actors.forEach(Actor::wake);
        }
        if (round == 1) firstCourse = "Round 1. " + course;
        for (Actor actor : actors) {
            actor.launch();
            dawdle();
        }
        Watchdog.watch();
        // What daemons do after the others have ended still counts, and they may start more.
        while (actors.stream().anyMatch(actor -> actor.daemon || actor.serves)) {
            if (!await(() -> Actor.unfinished.get() > 0, AFTERMATH)) Watchdog.watchTheRest();
            if (Actor.unfinished.get() == 0) break;
            Watchdog.watch();
        }
        // No `join`, which could queue behind a thread of the scenario that has no carrier.
        await(() -> actors.stream().noneMatch(actor -> !actor.daemon && !actor.serves && actor.thread.isAlive()), TURN_TIMEOUT);
    }

    private static void follow(List<String> turns) throws IOException {
        Map<String, Actor> named = new HashMap<>();
        Actor.all.forEach(actor -> named.put(actor.name, actor));
        for (int taken = 0; taken < turns.size(); taken++) {
            course = "It was steered as far as turn " + (taken + 1) + " of " + turns.size() + ".";
            String[] words = turns.get(taken).split(" ");
            Actor actor = named.get(words[0]);
            String next = taken + 1 < turns.size() ? turns.get(taken + 1) : "";
            if (next.endsWith(" barges")) actor.successor = eager(named.get(next.split(" ")[0]));
            if (words[1].equals("queues")) actor.launch();
            else if (words[1].equals("barges")) await(() -> !actor.mayPass, SETTLING);
            else if (!take(actor, words[1], words.length > 2)) return;
        }
        course = "It was steered to the end of the schedule.";
    }

    /** A newcomer must follow a release at once, before the thread that the release wakes can run. */
    private static Actor eager(Actor newcomer) throws IOException {
        newcomer.launch();
        if (!await(() -> newcomer.gate != Actor.NO_GATE, TURN_TIMEOUT)) return null;
        newcomer.eager = true;
        await(() -> false, 1);
        return newcomer;
    }

    /** Gives a thread one turn, and says whether the schedule can go on. */
    private static boolean take(Actor actor, String what, boolean choice) throws IOException {
        boolean comes = actor.resting || actor.reading || actor.thread.getState() == Thread.State.NEW;
        actor.launch();
        actor.wake();
        BooleanSupplier arrived = () -> actor.gate != Actor.NO_GATE || actor.thread.getState() == Thread.State.TERMINATED;
        BooleanSupplier settled = () -> arrived.getAsBoolean() || actor.thread.getState() != Thread.State.RUNNABLE;
        long wait = Math.max(actor.due - Watchdog.now(), 0);
        if (what.equals("runs") && comes) return await(arrived, wait + TURN_TIMEOUT);
        if (what.equals("runs") || what.equals("times-out")) {
            // The JDK, and not the schedule, wakes it; and it may block again without reaching a gate.
            await(arrived, what.equals("runs") ? 10 : wait + 10);
            await(settled, SETTLING);
            return true;
        }
        if (!await(arrived, wait + TURN_TIMEOUT)) return false;
        // Some steps have no gate, such as leaving a monitor by `return`.
        if (actor.gate != (what.equals("ends") ? Actor.END : Integer.parseInt(what))) return true;
        actor.choice = choice;
        actor.mayPass = true;
        if (!await(() -> !actor.mayPass, TURN_TIMEOUT)) return false;
        // A thread that waits for a class looks as if it ran.
        await(settled, SETTLING);
        return true;
    }

    private static boolean await(BooleanSupplier condition, long millis) throws IOException {
        long until = Watchdog.now() + millis;
        while (!condition.getAsBoolean()) {
            if (Watchdog.now() > until) return false;
            Watchdog.tick();
        }
        return true;
    }

    /** A spare carrier left by one round would let the next do what the scenario cannot. */
    private static long carriersAlive() {
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) root = root.getParent();
        Thread[] threads = new Thread[2 * root.activeCount()];
        return Arrays.stream(threads, 0, root.enumerate(threads))
            .filter(thread -> thread.getClass().getSimpleName().equals("CarrierThread"))
            .count();
    }
}
