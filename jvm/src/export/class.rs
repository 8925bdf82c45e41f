//! The class `Scenario`: a field for each declaration, and a method for each body.

use super::body::Writer;
use super::names::quoted;
use super::schedule::Plan;
use super::symbols::{Fields, Symbols};
use pinproof_models::program::{Block, Declared, Program, Table};

/// A field, and the expression that makes it afresh for each round.
struct Field {
    declaration: String,
    assignment: String,
}

pub(super) fn write(program: &Program, plan: &Plan) -> String {
    let symbols = Symbols::new(program);
    let fields = fields(program, &symbols);
    let mut writer = Writer::new(&symbols);
    writer.nested("public class Scenario extends Harness {", "}", |out| {
        fields.iter().for_each(|it| out.line(&it.declaration));
        routines(out, program);
        out.line("");
        out.nested("static void declare() {", "}", |out| {
            fields.iter().for_each(|it| out.line(&it.assignment));
        });
        out.line("");
        out.line("// The way to the failure, if one is known. Each turn is a thread, and the line that it passes");
        out.line("// (with `yes` for a true maybe() or a yield that gives way), or `runs`, `times-out` or `ends`.");
        out.nested(
            r#"static final String SCHEDULE = """"#,
            r#"    """;"#,
            |out| {
                plan.turns.iter().for_each(|turn| out.line(turn));
            },
        );
        out.line("");
        main(out, program, plan.rounds_for);
    });
    writer.text
}

fn routines(out: &mut Writer, program: &Program) {
    let symbols = out.symbols;
    for (class, name) in program.classes.iter().zip(&symbols.classes) {
        out.line("");
        out.nested(&format!("static class {name} {{"), "}", |out| {
            out.nested("static { initialiser(id -> {", "}); }", |out| {
                out.gated_block(&class.body)
            });
            out.line("static void use() {}");
        });
    }
    let functions = program.functions.iter().map(|it| &it.body);
    for (body, name) in functions.zip(&symbols.functions) {
        method(out, name, body);
    }
    let threads = program.threads.declarations().iter();
    for (thread, name) in threads.zip(symbols.threads.iter()) {
        method(out, name, &thread.spec.body);
    }
}

fn method(out: &mut Writer, name: &str, body: &Block) {
    out.line("");
    let open = format!("static void {name}(int id) throws Exception {{");
    out.nested(&open, "}", |out| out.block(body));
}

fn main(out: &mut Writer, program: &Program, rounds_for: u32) {
    let carriers = program.carriers;
    let max_pool = program.pool().max_pool();
    let open = "public static void main(String[] args) throws Throwable {";
    out.nested(open, "}", |out| {
        if super::has_native_frame(program) {
            out.line("NativeFrame.link();");
        }
        out.line(&format!(
            "Director.run(Scenario::declare, /* carriers */ {carriers}, /* max_pool */ {max_pool}, \
             /* repeat for ms */ {rounds_for}, SCHEDULE);"
        ));
    });
}

fn fields(program: &Program, symbols: &Symbols) -> Vec<Field> {
    let mut all = Declarations(Vec::new());
    all.add("Int", &program.ints, &symbols.ints, |it, _| {
        format!("new Int({})", it.spec)
    });
    all.add("Object", &program.monitors, &symbols.monitors, |_, _| {
        "new Object()".to_owned()
    });
    all.add("ReentrantLock", &program.locks, &symbols.locks, |it, _| {
        format!("new ReentrantLock({})", it.spec.fair)
    });
    let (conditions, rwlocks) = (&program.conditions, &program.rwlocks);
    all.add("Condition", conditions, &symbols.conditions, |it, _| {
        let (lock, index) = program.locks.locate(it.spec);
        let field = symbols.locks.of(&lock.numbers);
        match lock.is_array {
            true => format!("{field}[{index}].newCondition()"),
            false => format!("{field}.newCondition()"),
        }
    });
    all.add(
        "ReentrantReadWriteLock",
        rwlocks,
        &symbols.rwlocks,
        |_, _| "new ReentrantReadWriteLock()".to_owned(),
    );
    let (semaphores, latches) = (&program.semaphores, &program.latches);
    all.add("Semaphore", semaphores, &symbols.semaphores, |it, _| {
        let (permits, fair) = (it.spec.permits, it.spec.fair);
        format!("watched(new Semaphore({permits}, {fair}))")
    });
    all.add("CountDownLatch", latches, &symbols.latches, |it, _| {
        format!("watched(new CountDownLatch({}))", it.spec)
    });
    all.add("BoundedQueue", &program.queues, &symbols.queues, |it, _| {
        format!("new BoundedQueue({})", it.spec)
    });
    all.add("Actor", &program.threads, &symbols.threads, |it, method| {
        let (thread, name) = (&it.spec, quoted(&it.name));
        let kind = if thread.is_virtual {
            "virtual"
        } else {
            "platform"
        };
        let daemon = if thread.daemon { ".daemon()" } else { "" };
        let unstarted = if thread.unstarted { ".unstarted()" } else { "" };
        let identity = match it.is_array {
            true => format!(r#""{name}[" + id + "]", id"#),
            false => format!(r#""{name}", 0"#),
        };
        format!("{kind}({identity}, Scenario::{method}){daemon}{unstarted}")
    });
    all.0
}

struct Declarations(Vec<Field>);

impl Declarations {
    fn add<T>(
        &mut self,
        class: &str,
        table: &Table<T>,
        fields: &Fields,
        make: impl Fn(&Declared<T>, &str) -> String,
    ) {
        for (declared, field) in table.declarations().iter().zip(fields.iter()) {
            let (one, size) = (make(declared, field), declared.numbers.len());
            let (brackets, value) = match declared.is_array {
                true => ("[]", format!("fill(new {class}[{size}], id -> {one})")),
                false => ("", one),
            };
            self.0.push(Field {
                declaration: format!("static {class}{brackets} {field};"),
                assignment: format!("{field} = {value};"),
            });
        }
    }
}
