//! Puts the JDK's own classes in the place of the library's types.

use itertools::Itertools;
use pinproof_models::program::{LibraryCall, Program};

use super::body::Writer;

/// Whether the declaration at this position of the program's objects has no field in the Java.
pub(super) fn hides_object(program: &Program, declaration: usize) -> bool {
    let mut tasks = program.library.tasks();
    program.library.owner(declaration).is_some()
        || tasks.any(|it| it.carried.contains(&declaration))
}

/// The method for `call`, which asks the real object.
pub(super) fn write_call(out: &mut Writer, program: &Program, call: &LibraryCall) {
    let symbols = out.scope.symbols;
    let routine = &program.functions[call.function];
    let parameters = &symbols.locals[call.function][..routine.body.parameters];
    let is_array = program.library.objects[call.object].size.is_some();
    let captured = (call.block).map_or(0, |it| program.functions[it].body.parameters);
    let (index, rest) = parameters.split_at(is_array.into());
    let (arguments, captured) = rest.split_at(rest.len() - captured);

    let index = index.iter().map(|it| format!("[{it}]")).join("");
    let method = format!("{}{index}.{}", symbols.library[call.object], call.method);
    let captured = captured.iter().map(|it| format!(", {it}")).join("");
    let block = |id| (call.block).map(|it| format!("{}({id}{captured})", symbols.functions[it]));
    let at = format!("at({});", routine.body.block.end.line);
    let lines = match &call.task {
        Some(task) => vec![
            format!("int task$ = {}(id);", symbols.functions[task.claim]),
            format!(
                "{at} {method}({}[task$], () -> {{ {}{}; {}(task$, task$); }});",
                symbols.threads[task.threads],
                (task.begin.iter())
                    .map(|&it| format!("{}(task$, task$); ", symbols.functions[it]))
                    .join(""),
                block("task$").unwrap_or_default(),
                symbols.functions[task.finish]
            ),
            "return task$;".to_owned(),
        ],
        None => {
            let lambda = block("id").map(|it| format!("() -> {it}"));
            let real = format!("{method}({})", arguments.iter().chain(&lambda).join(", "));
            vec![match routine.has_result() {
                true => format!("{at} return {real} ? 1 : 0;"),
                false => format!("{at} {real};"),
            }]
        }
    };
    let result = if routine.has_result() { "int" } else { "void" };
    let parameters = parameters.iter().map(|it| format!(", int {it}")).join("");
    let name = &symbols.functions[call.function];
    let open = format!("static {result} {name}(int id{parameters}) throws Exception {{");
    out.nested(&open, "}", |out| lines.iter().for_each(|it| out.line(it)));
}
