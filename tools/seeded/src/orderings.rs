//! Each memory ordering in the runtime's source, weakened by one step on loom's platform.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use anyhow::{Context, Result};
use proc_macro2::Span;
use syn::{
    Expr, Ident,
    visit::{self, Visit},
};

use crate::{
    Options,
    cargo::{Tree, files_in},
    root,
    suite::{Part, Suite, first_to_catch},
    tally::Tally,
};

/// Both are read by `proofs/tests/pieces/proof.rs`.
const WEAKEN: &str = "PINPROOF_WEAKEN";
const VERDICT: &str = "weakened: ";

const PIECES: Part = Part {
    name: "pieces",
    folder: "proofs",
    target: "--workspace --test pieces",
    skip: &["twin", "litmus::"],
    with_ignored: true,
};

/// The orderings that are one step weaker than `ordering` is in `method`.
fn weaker(method: &str, ordering: &str) -> &'static [&'static str] {
    match (ordering, method) {
        ("SeqCst", "load") => &["Acquire"],
        ("SeqCst", "store") => &["Release"],
        ("SeqCst", _) => &["AcqRel"],
        ("AcqRel", _) => &["Acquire", "Release"],
        ("Acquire" | "Release", _) => &["Relaxed"],
        _ => &[],
    }
}

struct Weakening {
    /// It has no line number, so that it outlasts changes elsewhere in the file.
    name: String,
    line: usize,
    /// As the platform sees it: the place of the call, and the ordering.
    site: String,
    to: &'static str,
}

/// Finds the orderings in one file.
#[derive(Default)]
struct Scan {
    file: String,
    function: String,
    /// From `use ... as`.
    renamed: BTreeMap<String, String>,
    found: Vec<Weakening>,
}

impl Scan {
    /// The name that `expression` stands for, if it is bare or is in `Ordering`.
    fn name_of(&self, expression: &Expr) -> Option<String> {
        let Expr::Path(path) = expression else {
            return None;
        };
        let mut names = path.path.segments.iter().rev().map(|it| &it.ident);
        let name = names.next()?.to_string();
        let name = self.renamed.get(&name).cloned().unwrap_or(name);
        (names.next().is_none_or(|it| it == "Ordering")).then_some(name)
    }

    fn note(&mut self, method: &str, call: Span, ordering: &str, role: &str) {
        let Self { file, function, .. } = self;
        let (line, column) = (call.start().line, call.start().column + 1);
        for to in weaker(method, ordering) {
            let base = format!("{file}: {function}: {method}{role} from {ordering} to {to}");
            let earlier = self.found.iter().filter(|it| it.name.starts_with(&base));
            let name = match earlier.count() {
                0 => base,
                count => format!("{base} ({})", count + 1),
            };
            let site = format!("{file}:{line}:{column} {ordering}{role}");
            self.found.push(Weakening {
                name,
                line,
                site,
                to,
            });
        }
    }

    /// `place` is what `#[track_caller]` gives for the call.
    fn call<'a>(&mut self, method: &Ident, place: Span, arguments: impl Iterator<Item = &'a Expr>) {
        let method = method.to_string();
        for (position, argument) in arguments.enumerate() {
            let is_failure = (&*method, position) == ("compare_exchange", 3);
            let role = if is_failure { " on failure" } else { "" };
            match self.name_of(argument) {
                Some(name) => self.note(&method, place, &name, role),
                None => self.visit_expr(argument),
            }
        }
    }
}

impl Visit<'_> for Scan {
    fn visit_use_rename(&mut self, it: &syn::UseRename) {
        (self.renamed).insert(it.rename.to_string(), it.ident.to_string());
    }

    fn visit_signature(&mut self, it: &syn::Signature) {
        self.function = it.ident.to_string();
    }

    fn visit_expr_method_call(&mut self, it: &syn::ExprMethodCall) {
        self.visit_expr(&it.receiver);
        self.call(&it.method, it.method.span(), it.args.iter());
    }

    fn visit_expr_call(&mut self, it: &syn::ExprCall) {
        if let Expr::Path(path) = &*it.func
            && let names = &path.path.segments
            && let (Some(first), Some(last)) = (names.first(), names.last())
        {
            return self.call(&last.ident, first.ident.span(), it.args.iter());
        }
        visit::visit_expr_call(self, it);
    }

    /// An ordering that is not an argument is at no site, so it is reported as never executed.
    fn visit_expr(&mut self, it: &Expr) {
        if let (Some(name), Expr::Path(path)) = (self.name_of(it), it) {
            self.note("a value", path.path.segments[0].ident.span(), &name, "");
        }
        visit::visit_expr(self, it);
    }
}

fn list() -> Result<Vec<Weakening>> {
    let mut found = Vec::new();
    for file in files_in("runtime/src/*.rs")? {
        let syntax = syn::parse_file(&fs::read_to_string(root().join(&file))?)?;
        let mut scan = Scan {
            file,
            ..Scan::default()
        };
        scan.visit_file(&syntax);
        found.append(&mut scan.found);
    }
    Ok(found)
}

/// Prints what became of each, and returns what is wrong.
pub fn run(options: &Options) -> Result<Vec<String>> {
    let weakenings = list()?;
    let names: Vec<_> = weakenings.iter().map(|it| it.name.as_str()).collect();
    let tally = Tally::new(options, "tools/seeded/orderings.txt")?;
    let mut complaints = tally.strays(&names);
    let suite = Suite::measure(&Tree::project(), &[PIECES], &[(WEAKEN, "list")])?;
    let (mut tried, mut caught, mut explained) = (0, 0, 0);
    println!("| Weakening | Verdict | Proof |\n|---|---|---|");
    for weakening in weakenings.iter().filter(|it| options.selects(&it.name)) {
        let Weakening { name, site, to, .. } = weakening;
        eprintln!("trying {name} (line {})", weakening.line);
        let only_quick = tally.spares_slow_tests(name);
        let tests = (suite.reaching(site)).filter(|test| test.is_quick() || !only_quick);
        let catch = first_to_catch(tests, &[(WEAKEN, &format!("{site} to {to}"))])?;
        if let Some((test, run)) = &catch {
            let mut lines = run.output.lines();
            let verdict = lines.find_map(|line| line.strip_prefix(VERDICT));
            let verdict = verdict
                .with_context(|| format!("{test} gave no verdict on {name}:\n{}", run.output))?;
            println!("| {name} | `{verdict}` | `{test}` |");
        } else {
            let proofs = suite.reaching(site).count();
            println!("| {name} | survives | {proofs} execute it |");
        }
        complaints.extend(tally.objection(name, catch.is_some()));
        tried += 1;
        caught += usize::from(catch.is_some());
        explained += usize::from(catch.is_none() && tally.explains(name));
    }
    let unexplained = tried - caught - explained;
    println!(
        "\n{tried} weakenings: {caught} caught, {explained} explained, {unexplained} neither."
    );

    let executed = BTreeSet::from_iter(suite.0.iter().flat_map(|test| &test.reaches));
    let unlisted = (executed.iter()).filter(|&&site| weakenings.iter().all(|it| it.site != *site));
    complaints
        .extend(unlisted.map(|site| format!("executed, but not found in the source: {site}")));
    Ok(complaints)
}
