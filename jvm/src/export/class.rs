//! The class `Scenario`: a field for each declaration, and a method for each body.

use itertools::Itertools;

use super::body::Writer;
use super::library;
use super::names::quoted;
use super::schedule::Plan;
use super::symbols::Symbols;
use pinproof_models::program::{Declared, Object, Program};

/// A field, and the expression that makes it afresh for each round.
struct Field {
    declaration: String,
    assignment: String,
}

pub(super) fn write(program: &Program, plan: &Plan) -> String {
    let symbols = Symbols::new(program);
    let fields = fields(program, &symbols);
    let mut writer = Writer::new(program, &symbols);
    writer.nested("public class Scenario extends Harness {", "}", |out| {
        fields.iter().for_each(|it| out.line(&it.declaration));
        routines(out, program);
        out.line("");
        out.nested("static void declare() {", "}", |out| {
            fields.iter().for_each(|it| out.line(&it.assignment));
        });
        out.line("");
        out.line("// The way to the failure, if one is known. Each turn is a thread, and the line that it passes");
        out.line("// (with `yes` for a true maybe() or a yield that gives way), or `queues`, `runs`, `barges`, `times-out` or `ends`.");
        out.nested(
            r#"static final String SCHEDULE = """"#,
            r#"    """;"#,
            |out| {
                plan.turns.iter().for_each(|turn| out.line(turn));
            },
        );
        out.line("");
        main(out, program, plan);
    });
    writer.text
}

fn routines(out: &mut Writer, program: &Program) {
    let symbols = out.scope.symbols;
    let names = symbols
        .functions
        .iter()
        .chain(&symbols.classes)
        .chain(&symbols.threads);
    let classes = program.functions.len()..program.functions.len() + program.classes.len();
    for (position, (body, name)) in program.bodies().zip(names).enumerate() {
        let is_task = position
            .checked_sub(classes.end)
            .is_some_and(|it| program.library.is_task(it));
        if is_task || program.library.inner_functions.contains(&position) {
            continue;
        }
        out.line("");
        if let Some(call) = program
            .library
            .calls
            .iter()
            .find(|it| it.function == position)
        {
            library::write_call(out, program, call);
            continue;
        }
        if classes.contains(&position) {
            out.nested(&format!("static class {name} {{"), "}", |out| {
                out.body(
                    position,
                    body,
                    |_| "static { initialiser(id -> {".into(),
                    "}); }",
                    false,
                );
                out.line("static void use() {}");
            });
            continue;
        }
        let has_result = program
            .functions
            .get(position)
            .is_some_and(|it| it.has_result());
        let result = if has_result { "int" } else { "void" };
        let open = |more: &str| format!("static {result} {name}(int id{more}) throws Exception {{");
        out.body(position, body, open, "}", has_result);
    }
}

fn main(out: &mut Writer, program: &Program, plan: &Plan) {
    let (carriers, rounds_for) = (program.carriers, plan.rounds_for);
    let max_pool = program.pool().max_pool();
    let open = "public static void main(String[] args) throws Throwable {";
    out.nested(open, "}", |out| {
        if program.platform_pollers {
            out.line(r#"System.setProperty("jdk.pollerMode", "1");"#);
        }
        if plan.expects_stall {
            out.line("Watchdog.expectsStall = true;");
        }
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
    let objects = program.objects.declarations().iter().zip(&symbols.objects);
    let objects = objects
        .enumerate()
        .filter(|it| !library::hides_object(program, it.0));
    let objects = objects.map(|(_, (declared, name))| {
        let (class, arguments, is_watched) = match declared.spec {
            Object::Int(value) => ("AtomicInteger", value.to_string(), true),
            Object::Monitor => ("Object", String::new(), false),
            Object::Lock { fair } => ("ReentrantLock", fair.to_string(), true),
            Object::Condition { lock } => {
                return field(
                    declared,
                    name,
                    "Condition",
                    &new_condition(program, symbols, declared, lock),
                );
            }
            Object::RwLock { fair } => ("ReentrantReadWriteLock", fair.to_string(), false),
            Object::Future => ("Library.future", String::new(), false),
            Object::Semaphore { fair, permits } => {
                ("Semaphore", format!("{permits}, {fair}"), true)
            }
            Object::Latch(count) => ("CountDownLatch", count.to_string(), true),
            Object::Queue(room) => ("Library.queue", room.to_string(), false),
        };
        let new = format!("new {class}({arguments})");
        field(
            declared,
            name,
            class,
            &if is_watched {
                format!("watched({new})")
            } else {
                new
            },
        )
    });
    let threads = program.threads.declarations().iter().zip(&symbols.threads);
    let threads = threads.enumerate().map(|(position, (declared, method))| {
        let is_task = program.library.is_task(position);
        let body = if is_task {
            "null".to_owned()
        } else {
            format!("Scenario::{method}")
        };
        let (thread, name) = (&declared.spec, quoted(&declared.name));
        let kind = if thread.is_virtual {
            "virtual"
        } else {
            "platform"
        };
        let daemon = if thread.daemon { ".daemon()" } else { "" };
        let unstarted = if thread.unstarted || is_task {
            ".unstarted()"
        } else {
            ""
        };
        let identity = match declared.is_array {
            true => format!(r#""{name}[" + id + "]", id"#),
            false => format!(r#""{name}", 0"#),
        };
        field(
            declared,
            method,
            "Actor",
            &format!("{kind}({identity}, {body}){daemon}{unstarted}"),
        )
    });
    let real = program.library.objects.iter().zip(&symbols.library);
    let real = real.map(|(object, name)| {
        let class = format!("Library.{}", object.type_name);
        let new = format!("new {class}({})", object.argument.iter().format(""));
        sized_field(object.size, name, &class, &new)
    });
    objects.chain(real).chain(threads).collect()
}

fn new_condition(
    program: &Program,
    symbols: &Symbols,
    conditions: &Declared<Object>,
    lock: usize,
) -> String {
    if conditions.numbers.is_empty() {
        return "null".into();
    }
    let declarations = program.objects.declarations();
    let position = declarations.partition_point(|it| it.numbers.end <= lock);
    let (locks, field) = (&declarations[position], &symbols.objects[position]);
    match (conditions.is_array, locks.is_array) {
        (true, true) => format!("{field}[id].newCondition()"),
        (false, true) => format!("{field}[{}].newCondition()", lock - locks.numbers.start),
        (_, false) => format!("{field}.newCondition()"),
    }
}

/// The field `name`, whose value, or whose element `id`, is `one`.
fn field<T>(declared: &Declared<T>, name: &str, class: &str, one: &str) -> Field {
    sized_field(
        declared.is_array.then_some(declared.numbers.len()),
        name,
        class,
        one,
    )
}

fn sized_field(size: Option<usize>, name: &str, class: &str, one: &str) -> Field {
    let (brackets, value) = match size {
        Some(size) => ("[]", format!("fill(new {class}[{size}], id -> {one})")),
        None => ("", one.to_owned()),
    };
    Field {
        declaration: format!("static {class}{brackets} {name};"),
        assignment: format!("{name} = {value};"),
    }
}
