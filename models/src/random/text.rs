//! A random scenario as a `.pin` file, with only the declarations that it uses.

use std::fmt::{self, Write};

use super::{RandomScenario, Statement, topics::OBJECTS};

impl RandomScenario {
    fn write_body(&self, out: &mut String, head: &str, body: &[Statement]) -> fmt::Result {
        writeln!(out, "{head} {{")?;
        self.write_statements(out, body, 1)?;
        writeln!(out, "}}")
    }

    fn write_statements(
        &self,
        out: &mut String,
        statements: &[Statement],
        depth: usize,
    ) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for statement in statements {
            match *statement {
                Statement::Simple(text) => writeln!(out, "{indent}{text}")?,
                Statement::Computes(text, ref value) => {
                    writeln!(out, "{indent}{}", text.replace('E', value))?
                }
                Statement::Around(open, ref body, close) => {
                    writeln!(out, "{indent}{open}")?;
                    self.write_statements(out, body, depth + 1)?;
                    writeln!(out, "{indent}{close}")?;
                }
                Statement::OnThread(method, position, whole) => {
                    let position = position % self.threads.len();
                    let is_element = !whole && self.threads[position].count.is_some();
                    let index = if is_element { "[0]" } else { "" };
                    writeln!(out, "{indent}t{position}{index}.{method}()")?;
                }
            }
        }
        Ok(())
    }
}

fn names(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric())
        .any(|word| word == name)
}

impl fmt::Display for RandomScenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut code = String::new();
        for (position, thread) in self.threads.iter().enumerate() {
            // Each thread starts the next if that needs it, and joins it too if it is a platform
            // thread or has started it.
            let next = self.threads.get(position + 1);
            let on_next = |method| Statement::OnThread(method, position + 1, true);
            let start =
                next.filter(|it| it.modifiers.contains("unstarted") && thread.how_many() == 1);
            let join = next.filter(|_| thread.modifiers == "platform" || start.is_some());
            let start = start.map(|_| on_next("start")).into_iter();
            let (first, rest) = thread.body.split_at(1);
            let body = (start.chain(first.iter().cloned())).chain(join.map(|_| on_next("join")));
            let body = body.chain(rest.iter().cloned());
            let count = match thread.count {
                Some(_) if self.has_many => "[many]".to_owned(),
                Some(count) => format!("[{count}]"),
                None => String::new(),
            };
            let head = format!("{} t{position}{count}", thread.modifiers);
            self.write_body(&mut code, &head, &Vec::from_iter(body))?;
        }
        let (mut function, mut class) = (String::new(), String::new());
        self.write_body(&mut function, "", &self.function)?;
        self.write_body(&mut class, "class C", &self.class)?;
        let function = format!("fn f(){}", function.replace("f()", "init(C)"));
        let calls = names(&code, "f") || (names(&code, "C") && names(&class, "f"));
        code += if calls { &function } else { "" };
        code += if names(&code, "C") { &class } else { "" };

        writeln!(f, "carriers {}", self.carriers)?;
        self.max_pool
            .map_or(Ok(()), |max_pool| writeln!(f, "max_pool {max_pool}"))?;
        if self.expects {
            writeln!(f, "expect jdk25 safe")?;
        }
        let mut objects = String::new();
        for (name, declaration) in OBJECTS {
            if names(&code, name) || names(&objects, name) {
                writeln!(objects, "{declaration}")?;
            }
        }
        let objects = objects
            .replace("FAIR ", if self.fair { "fair " } else { "" })
            .replace("PERMITS", &self.permits.to_string())
            .replace("SIZE", &self.size.to_string());
        // The condition `d` is on one element of an array of locks, which so cannot be `[many]`.
        match self.has_many && !names(&code, "d") {
            true => write!(f, "{}{code}", objects.replace("[3]", "[many]")),
            false => write!(f, "{objects}{code}"),
        }
    }
}

impl fmt::Debug for RandomScenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
