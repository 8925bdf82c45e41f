//! Which calls of the hook a method gets.
//!
//! Monitors are seen where they are entered. Locks and waits are seen inside the JDK's own methods,
//! which catches every way to call them, and each call in bytecode first says where it is.

use pinproof_classfile::{
    Access, Class, Code, Constant, Damage, Member, Reference,
    calls::{Call, Family},
    op,
};

use super::{
    emit::{Constants, Emitter},
    splice::{Plan, Unwind},
};
use crate::{
    event::{Op, Order, Place, Timeout},
    hash,
};

/// How much of a class is rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// It is no part of the JDK: its monitors, its calls and its initialiser.
    Program,
    /// It is a part of the JDK that can block or call back under a monitor: its monitors and calls.
    Library,
    /// Only the methods with which threads start, end and block.
    Primitives,
}

const JDK: [&str; 5] = ["java/", "javax/", "jdk/", "sun/", "com/sun/"];
const PHASER: &str = "java/util/concurrent/Phaser";
const PRIMITIVES: [&str; 6] = [
    "java/lang/Object",
    "java/lang/Thread",
    "java/lang/VirtualThread",
    "java/lang/ClassLoader",
    "java/util/concurrent/locks/LockSupport",
    "sun/nio/ch/NioSocketImpl",
];
const LIBRARIES: &str = "java/util/concurrent/ java/util/logging/ java/util/Collections$Synchronized \
    java/util/Hashtable java/util/Vector java/util/Properties java/util/Observable java/util/Timer \
    java/io/Buffered java/io/Piped java/io/Print java/io/Writer java/io/Reader sun/nio/cs/Stream \
    jdk/internal/misc/InternalLock java/net/InetAddress java/sql/ javax/ com/sun/ sun/rmi/ \
    sun/net/www/http/ sun/net/www/protocol/http sun/net/httpserver/ sun/security/ssl/ \
    jdk/internal/net/http/";

impl Scope {
    /// That of a class with a name like `java/lang/Thread`, unless it is to be left alone.
    pub fn of(class: &str) -> Option<Self> {
        if !is_jdk(class) {
            Some(Self::Program)
        } else if PRIMITIVES.contains(&class) {
            Some(Self::Primitives)
        } else {
            (LIBRARIES.split(' ').any(|it| class.starts_with(it))).then_some(Self::Library)
        }
    }
}

/// Whether a class with a name like `java/lang/Thread` is taken for the JDK's.
pub fn is_jdk(class: &str) -> bool {
    JDK.iter().any(|it| class.starts_with(it))
}

struct Method<'a, 'b> {
    class: &'a Class<'b>,
    owner: &'a str,
    name: &'a str,
    descriptor: &'a str,
    constants: &'a mut Constants,
    plan: Plan,
}

pub fn plan(
    class: &Class<'_>,
    member: &Member<'_>,
    code: &Code<'_>,
    scope: Scope,
    constants: &mut Constants,
) -> Result<Plan, Damage> {
    let mut method = Method {
        class,
        owner: class.name()?,
        name: class.pool.utf8(member.name)?,
        descriptor: class.pool.utf8(member.descriptor)?,
        constants,
        plan: Plan::default(),
    };
    if scope != Scope::Program {
        method.primitive();
    }
    let is_static = member.access.has(Access::STATIC);
    if (method.name, method.descriptor) == ("loadClass", "(Ljava/lang/String;)Ljava/lang/Class;") {
        let entry = method
            .own_class()
            .event(Place::new(Op::Loader).using_caller());
        method.region(entry);
    }
    // The other monitors of this map run none of the program's code but `equals`.
    let is_quiet = method
        .owner
        .starts_with("java/util/concurrent/ConcurrentHashMap")
        && !takes_a_function(method.name);
    if scope == Scope::Primitives || is_quiet {
        return Ok(method.plan);
    }
    if method.name == "<clinit>" && scope == Scope::Program {
        let place = method.place(Op::Initialiser, 0);
        let entry = method.own_class().event(place);
        method.region(entry);
    } else if member.access.has(Access::SYNCHRONIZED) {
        let place = method.monitor(0, scope);
        let monitor = if is_static {
            method.own_class()
        } else {
            method.emit().this()
        };
        let entry = monitor.event(place);
        method.region(entry);
    }
    for instruction in code.instructions() {
        let instruction = instruction?;
        let pc = instruction.pc;
        // Both calls lie outside the range that javac's handler guards, and outside the monitor.
        // Anywhere else, the JIT would take the monitors for unbalanced and refuse the method.
        match instruction.opcode {
            op::MONITORENTER => {
                let place = method.monitor(pc, scope);
                let event = method.emit().op(op::DUP).event(place);
                method.plan.before.insert(pc, event);
            }
            op::MONITOREXIT => {
                let leave = method.emit().hook("leave", "");
                method.plan.after.insert(pc, leave);
            }
            op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                let callee = class.pool.reference(instruction.index())?;
                let is_retried = || code.retries(&class.pool, &instruction);
                method.call(pc, callee, instruction.opcode, is_retried);
            }
            _ => {}
        }
    }
    Ok(method.plan)
}

fn takes_a_function(name: &str) -> bool {
    name.starts_with("compute") || name == "merge"
}

impl Method<'_, '_> {
    fn call(
        &mut self,
        pc: usize,
        callee: Reference<'_>,
        opcode: u8,
        is_retried: impl Fn() -> bool,
    ) {
        let Reference {
            class,
            name,
            descriptor,
        } = callee;
        let call = |family: Family| family.call(name, descriptor);
        // These are final in `Object` and `Thread`, and bytecode may name a subclass.
        let inherited = [Family::Object, Family::Thread].into_iter();
        let inherited =
            inherited.filter(|_| opcode != op::INVOKESTATIC && descriptor.ends_with('V'));
        let mut families = Family::of(class).into_iter().chain(inherited);
        let known = families.find_map(|family| Some((family, call(family)?)));

        // Within a queue or a future, it is the program's call that tells one use from another.
        let names_calls = !self.owner.starts_with("java/util/concurrent/");
        let before = match known {
            Some((Family::Object, Call::Signal)) => {
                let place = self.place(Op::Signal, pc);
                self.emit().op(op::DUP).event(place)
            }
            Some((_, Call::Release)) if class != "java/util/concurrent/Semaphore" => return,
            Some(_) if names_calls && is_retried() => self.at(self.label(pc) | Place::RETRIED),
            Some(_) if names_calls => self.at(self.label(pc)),
            Some(_) => Vec::new(),
            None if name == "loadClass" => self.at(Place::CALLED_FROM_JAVA),
            None if class.starts_with("java/util/") && takes_a_function(name) => {
                self.at(self.label(pc))
            }
            // The last to arrive calls this, before it lets any other go on.
            None if name == "onAdvance" && self.owner == PHASER => self.phase(Order::Opens),
            None => return,
        };
        self.plan
            .before
            .extend((!before.is_empty()).then_some((pc, before)));
        if let Some((Family::Thread | Family::Future | Family::Executor, Call::Await(_))) = known {
            let joined = self.order(Order::Joined);
            self.plan.after.insert(pc, joined);
        }
    }

    /// The JDK's methods that block, wake, or put threads in order.
    fn primitive(&mut self) {
        // Other packages have classes of the same names, without the fields that are read here.
        if !self.owner.starts_with("java/") && !PRIMITIVES.contains(&self.owner) {
            return;
        }
        let (class, name) = (self.owner.rsplit('/').next().unwrap_or_default(), self.name);
        let bare = self.descriptor.starts_with("()");
        let called = |op| Place::new(op).using_caller();
        match (class, name) {
            ("ReentrantLock", _) => self.lock(Op::Lock, Op::Unlock),
            ("ReentrantReadWriteLock$ReadLock", _) => self.lock(Op::Read, Op::UnlockRead),
            ("ReentrantReadWriteLock$WriteLock", _) => self.lock(Op::Write, Op::UnlockWrite),
            ("Semaphore", "<init>") => {
                let permits = self.sync().load(op::ILOAD, 1);
                self.plan.exit = permits.hook("permits", "Ljava/lang/Object;I");
            }
            ("Semaphore", _) => self.lock(Op::Permit, Op::Release),
            ("CountDownLatch", "await") => {
                let entry = self.waiting(Self::sync, Op::Latch);
                self.region(entry);
                let passed = orders(self.sync(), Order::Passed);
                self.plan.exit.extend(passed);
            }
            ("CountDownLatch", "countDown") => {
                let signal = self.sync().event(called(Op::Signal));
                self.plan.entry = [signal, orders(self.sync(), Order::Opens)].concat();
            }
            (_, "signal" | "signalAll") if class.ends_with("Synchronizer$ConditionObject") => {
                self.plan.entry = self.emit().this().event(called(Op::Signal));
            }
            _ if class.ends_with("Synchronizer$ConditionObject") && name.starts_with("await") => {
                let entry = self.waiting(|it| it.emit().this(), Op::Await);
                self.region(entry);
            }
            ("Object", "wait") if self.descriptor == "(J)V" => {
                let arguments = self
                    .emit()
                    .this()
                    .load(op::LLOAD, 1)
                    .place(called(Op::Wait));
                let entry = arguments.hook("waits", "Ljava/lang/Object;JI");
                self.region(entry);
            }
            ("LockSupport", "park" | "parkNanos" | "parkUntil") => self.park(),
            ("LockSupport", "unpark") => {
                self.plan.entry = self
                    .emit()
                    .op(op::ALOAD_0)
                    .hook("wakes", "Ljava/lang/Thread;");
            }
            ("Thread", "sleep") => {
                let entry = self.own_class().event(called(Op::Sleep));
                self.region(entry);
            }
            ("Thread" | "VirtualThread", "start") if !bare || class == "Thread" => {
                self.plan.entry = self.emit().this().hook("starts", "Ljava/lang/Thread;");
            }
            ("VirtualThread", "afterDone" | "afterTerminate") => {
                self.plan.entry = self.emit().this().hook("ends", "Ljava/lang/Thread;");
            }
            ("Thread", "exit") => {
                // `join` waits on the thread's monitor, which the JVM notifies.
                self.plan.entry = self.emit().this().event(Place::new(Op::Signal));
                self.plan.exit = self.emit().this().hook("ends", "Ljava/lang/Thread;");
            }
            ("NioSocketImpl", "read") => self.socket("port", "localport", Op::Socket),
            ("NioSocketImpl", "write") => self.socket("localport", "port", Op::Signal),
            ("NioSocketImpl", "connect" | "accept") => {
                let place = self.place(Op::Socket, 0);
                self.plan.entry = self.own_class().event(place);
            }
            ("CyclicBarrier", "nextGeneration") => {
                self.plan.entry = orders(self.emit().this(), Order::Opens)
            }
            ("CyclicBarrier", "await") => {
                self.plan.exit = orders(self.emit().this(), Order::Passed)
            }
            ("Phaser", "arriveAndAwaitAdvance" | "awaitAdvance" | "awaitAdvanceInterruptibly") => {
                self.plan.exit = self.phase(Order::Passed)
            }
            // An `ArrayBlockingQueue` needs none: it signals for each item, whoever waits.
            ("LinkedBlockingQueue", "enqueue" | "dequeue") => {
                let class = self.class.this;
                let queue = self.emit().this().field(class, "capacity", "I");
                let arguments = queue.place(Place::new(Op::Signal));
                self.plan.entry = arguments.hook("queued", "Ljava/lang/Object;II");
            }
            ("CompletableFuture", "join") => self.plan.exit = self.order(Order::Joined),
            ("CompletableFuture$UniCompletion", "claim") => {
                let place = self.place(Op::Signal, 0).using_caller();
                self.plan.entry = self.emit().this().event(place);
            }
            ("CompletableFuture$Completion", "run" | "exec") => {
                self.plan.entry = self.emit().this().event(Place::new(Op::Stage));
            }
            ("ThreadPoolExecutor", "execute") => {
                let submit = self.work_queue().event(called(Op::Submit));
                self.plan.entry = [submit, self.order(Order::Submits)].concat();
            }
            ("ThreadPoolExecutor", "runWorker") => {
                let entry = self.work_queue().event(Place::new(Op::Worker));
                self.region(entry);
            }
            ("ThreadPoolExecutor", "getTask") => self.plan.exit = self.order(Order::Works),
            _ => {}
        }
    }

    /// The hold begins when it is asked for, so that a wait that never ends is in the record.
    fn lock(&mut self, take: Op, give: Op) {
        let call = Family::of(self.owner).and_then(|it| it.call(self.name, self.descriptor));
        let give = Place::new(give).using_caller();
        match call {
            Some(Call::Acquire(_)) => {
                self.plan.entry = self.waiting(Self::sync, take);
                self.plan.unwind = Some(Unwind {
                    code: self.sync().event(give),
                    needs_this: true,
                });
                if self.descriptor.ends_with('Z') {
                    let outcome = self.sync_after(op::DUP).place(give);
                    self.plan.exit = outcome.hook("tried", "ZLjava/lang/Object;I");
                }
            }
            // Last, so that a stack that overflows in the hook cannot leave the lock held.
            Some(Call::Release) => self.plan.exit = self.sync().event(give),
            _ => {}
        }
    }

    /// The event that starts a wait, with the timeout that the method was given.
    fn waiting(&mut self, object: impl Fn(&mut Self) -> Emitter<'_>, op: Op) -> Vec<u8> {
        let (place, name, descriptor) = (Place::new(op).using_caller(), self.name, self.descriptor);
        let time = if descriptor.starts_with("(I") { 2 } else { 1 };
        let object = object(self);
        if descriptor.contains("/TimeUnit;") {
            let arguments = object
                .load(op::LLOAD, time)
                .load(op::ALOAD, time + 2)
                .place(place);
            arguments.hook(
                "timed",
                "Ljava/lang/Object;JLjava/util/concurrent/TimeUnit;I",
            )
        } else if name == "awaitNanos" {
            (object.load(op::LLOAD, time).place(place)).hook("timed", "Ljava/lang/Object;JI")
        } else if name == "awaitUntil" {
            object.event(place.within(Timeout::Long))
        } else if name.starts_with("try") {
            object.event(place.within(Timeout::Zero))
        } else {
            object.event(place)
        }
    }

    fn park(&mut self) {
        let (name, has_blocker) = (self.name, self.descriptor.starts_with("(L"));
        let place = Place::new(Op::Park).using_caller();
        let blocker = self.emit().op(if has_blocker {
            op::ALOAD_0
        } else {
            op::ACONST_NULL
        });
        let kind = blocker.call("kind", "(Ljava/lang/Object;)Ljava/lang/Object;");
        let entry = match name {
            "parkNanos" => (kind.load(op::LLOAD, has_blocker.into()).place(place))
                .hook("timed", "Ljava/lang/Object;JI"),
            "parkUntil" => kind.event(place.within(Timeout::Long)),
            _ => kind.event(place),
        };
        self.region(entry);
    }

    fn socket(&mut self, from: &str, to: &str, op: Op) {
        let (class, place) = (self.class.this, self.place(op, 0));
        let ports = self.emit().field(class, from, "I").field(class, to, "I");
        self.plan.entry = ports.place(place).hook("socket", "III");
    }

    /// Makes the whole method a region that `entry` opens, inside any that it has already.
    fn region(&mut self, entry: Vec<u8>) {
        let leave = self.emit().hook("leave", "");
        self.plan.entry.extend(entry);
        self.plan.exit.extend(&leave);
        self.plan.unwind.get_or_insert_default().code.extend(leave);
    }

    fn emit(&mut self) -> Emitter<'_> {
        Emitter::new(self.constants)
    }

    /// The object that both halves of a lock, and its conditions, share.
    fn sync(&mut self) -> Emitter<'_> {
        self.sync_after(op::NOP)
    }

    fn sync_after(&mut self, opcode: u8) -> Emitter<'_> {
        let lock = self.owner.split('$').next().unwrap_or_default();
        let (class, descriptor) = (self.class.this, format!("L{lock}$Sync;"));
        self.emit().op(opcode).field(class, "sync", &descriptor)
    }

    /// Before Java 5, `ldc` could not load a class. Its name stands in for it.
    fn own_class(&mut self) -> Emitter<'_> {
        let this = self.class.this;
        match *self.class.pool.get(this) {
            Constant::Class(name) if self.class.major < 49 => self.emit().string(name),
            _ => self.emit().constant(this),
        }
    }

    fn order(&mut self, order: Order) -> Vec<u8> {
        orders(self.emit().op(op::ACONST_NULL), order)
    }

    fn phase(&mut self, order: Order) -> Vec<u8> {
        let class = self.class.this;
        orders(
            self.emit().field(class, "root", &format!("L{PHASER};")),
            order,
        )
    }

    fn work_queue(&mut self) -> Emitter<'_> {
        let class = self.class.this;
        (self.emit()).field(class, "workQueue", "Ljava/util/concurrent/BlockingQueue;")
    }

    fn at(&mut self, label: u32) -> Vec<u8> {
        self.emit().place(Place(0).labelled(label)).hook("at", "I")
    }

    fn monitor(&self, pc: usize, scope: Scope) -> Place {
        match scope {
            Scope::Program => self.place(Op::Monitor, pc),
            _ => self.place(Op::Monitor, pc).using_caller(),
        }
    }

    fn place(&self, op: Op, pc: usize) -> Place {
        Place::new(op).labelled(self.label(pc))
    }

    fn label(&self, pc: usize) -> u32 {
        let names = [self.owner, self.name, self.descriptor].into_iter();
        hash(names.flat_map(str::bytes).chain(pc.to_le_bytes())) >> 8 & !Place::RETRIED
    }
}

fn orders(object: Emitter<'_>, order: Order) -> Vec<u8> {
    object
        .int(order as u32)
        .hook("orders", "Ljava/lang/Object;I")
}
