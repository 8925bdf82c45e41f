//! Compiles many mutants into one program, where a variable picks one.
//!
//! The runtime is generic, so to build each mutant on its own would build the proofs again each
//! time. Instead, a function starts with one switch for each of its mutants:
//!
//! ```text
//! match crate::chosen_mutant(..) { 7 => return { /* the body, with mutant 7 */ }, _ => {} }
//! ```

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    ops::Range,
};

use anyhow::{Context, Result};

use crate::{
    cargo::{Build, Files, Snapshot, Tree},
    mutants::Mutant,
    suite::REACHED,
};

/// Holds the number of the mutant. Without it, each function says when it is first called.
pub const CHOSEN: &str = "PINPROOF_MUTANT";

const CRATES: [&str; 3] = ["core/src/lib.rs", "runtime/src/lib.rs", "models/src/lib.rs"];

fn chooser() -> String {
    format!(
        r#"
fn chosen_mutant(function: &str, called: &std::sync::Once) -> usize {{
    static CHOSEN: std::sync::LazyLock<Option<usize>> =
        std::sync::LazyLock::new(|| std::env::var("{CHOSEN}").ok()?.parse().ok());
    CHOSEN.unwrap_or_else(|| {{
        called.call_once(|| eprintln!("{REACHED}{{function}}"));
        usize::MAX
    }})
}}
"#
    )
}

/// The mutants that have a switch.
pub struct Switches<'a> {
    project: &'a Snapshot,
    mutants: Vec<&'a Mutant>,
}

/// The text of the changed files, and the bytes of it that each mutant has.
struct Rendered<'a> {
    files: Files,
    arms: Vec<(&'a Mutant, Range<usize>)>,
}

impl<'a> Switches<'a> {
    /// Gives a switch to each mutant that can have one, and takes away those in which the compiler
    /// finds an error.
    pub fn that_compile(project: &'a Snapshot, mutants: &'a [Mutant]) -> Result<Self> {
        let mutants = mutants.iter().filter(|it| it.body.is_some()).collect();
        let mut switches = Self { project, mutants };
        loop {
            eprintln!("checking {} mutants", switches.mutants.len());
            let Rendered { files, arms } = switches.render()?;
            let errors = (project.copy(Build::Quick, &files)?)
                .cargo("check -p pinproof-runtime -p pinproof-models")?
                .errors;
            if errors.is_empty() {
                return Ok(switches);
            }
            for error in errors {
                let is_here = |(mutant, bytes): &&(&Mutant, Range<usize>)| {
                    let place = error.place().filter(|it| it.file_name == mutant.file);
                    place.is_some_and(|it| bytes.contains(&it.byte_start))
                };
                let (culprit, _) = (arms.iter().find(is_here))
                    .with_context(|| format!("an error in no mutant:\n{}", error.rendered))?;
                switches.mutants.retain(|it| it.number != culprit.number);
            }
        }
    }

    pub fn has(&self, mutant: &Mutant) -> bool {
        self.mutants.iter().any(|it| it.number == mutant.number)
    }

    /// A copy of the project with the switches.
    pub fn tree(&self) -> Result<Tree> {
        self.project.copy(Build::Optimised, &self.render()?.files)
    }

    fn render(&self) -> Result<Rendered<'a>> {
        let (mut files, mut arms) = (Files::new(), Vec::new());
        for file in BTreeSet::from_iter(self.mutants.iter().map(|it| &it.file)) {
            let source = self.project.text(file)?;
            let mut edits = BTreeMap::<usize, Vec<&Mutant>>::new();
            for &mutant in self.mutants.iter().filter(|it| it.file == *file) {
                let body = mutant.body.as_ref().expect("it has a switch");
                edits.entry(body.start).or_default().push(mutant);
            }
            let (mut text, mut done) = (String::new(), 0);
            // A switch cannot be thrown at compile time.
            let plain = |text: &str| text.replace("const fn ", "fn ");
            for (start, mutants) in edits {
                text += &plain(&source[done..start]);
                done = start;
                write!(
                    text,
                    "match crate::chosen_mutant({:?}, {{ static CALLED: std::sync::Once = \
                     std::sync::Once::new(); &CALLED }}) {{",
                    mutants[0].function()
                )?;
                for mutant in mutants {
                    let (from, body) = (text.len(), mutant.body.clone().unwrap_or_default());
                    let body = mutant.applied(source, body);
                    writeln!(text, "{} => return {{ {body} }},", mutant.number)?;
                    arms.push((mutant, from..text.len()));
                }
                text += "_ => {} }\n";
            }
            text += &plain(&source[done..]);
            files.insert(file.clone(), text);
        }
        for file in CRATES {
            let text = self.project.text(file)?.to_owned() + &chooser();
            files.insert(file.to_owned(), text);
        }
        Ok(Rendered { files, arms })
    }
}
